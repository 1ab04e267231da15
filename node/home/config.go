package home

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/pelletier/go-toml/v2"

	"creatura/ledger/codec"
)

// Environment variables that override the configuration file.
const (
	listenVariable    = "CREATURA_LISTEN"
	mdnsVariable      = "CREATURA_MDNS"
	machineIDVariable = "CREATURA_MACHINE_ID_FILE"
)

// InviteVariable holds the token with which a home that has no usable cell joins a fleet.
const InviteVariable = "CREATURA_INVITE"

const defaultFilesLimitBytes = 10 << 30

// Config is the settings of a home.
type Config struct {
	// ListenAddrs is a list of multiaddrs. If it is empty, the node uses ChooseListenAddrs.
	ListenAddrs []string `toml:"listen"`
	MDNS        bool     `toml:"mdns"`
	// MachineIDFile replaces the operating system's hardware identifier.
	MachineIDFile string `toml:"machine_id_file"`
	// FilesLimitBytes bounds the total size of the local copies of shared files.
	FilesLimitBytes ByteSize `toml:"files_limit"`
}

// ByteSize is a number of bytes whose text form has a unit, as in "10GiB".
type ByteSize uint64

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *ByteSize) UnmarshalText(text []byte) error {
	byteCount, err := humanize.ParseBytes(string(text))
	if err != nil {
		return err
	}
	*s = ByteSize(byteCount)
	return nil
}

// LoadConfig returns the defaults, overridden by the configuration file and then by the environment.
func (h Home) LoadConfig() (Config, error) {
	config := Config{MDNS: true, FilesLimitBytes: defaultFilesLimitBytes}
	path := h.joinPath(configFile)
	if err := config.applyFile(path); err != nil {
		return config, fmt.Errorf("reading %s: %w; it may set listen (a list of multiaddrs), mdns (true or false), "+
			"machine_id_file and files_limit (a size)", path, err)
	}
	if config.MachineIDFile != "" && !filepath.IsAbs(config.MachineIDFile) {
		config.MachineIDFile = h.joinPath(config.MachineIDFile)
	}
	err := config.applyEnvironment()
	return config, err
}

// applyFile does nothing if the file is missing. Users edit it, so it may have a byte order mark or be UTF-16.
func (c *Config) applyFile(path string) error {
	text, err := codec.ReadTextFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	err = toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(c)
	if decodeErr, ok := errors.AsType[*toml.DecodeError](err); ok {
		lineNumber, _ := decodeErr.Position()
		return fmt.Errorf("line %d: %w", lineNumber, decodeErr)
	}
	return err
}

func (c *Config) applyEnvironment() error {
	isSeparator := func(character rune) bool { return character == ',' || character == ' ' }
	if addrs := strings.FieldsFunc(os.Getenv(listenVariable), isSeparator); len(addrs) > 0 {
		c.ListenAddrs = addrs
	}
	c.MachineIDFile = cmp.Or(os.Getenv(machineIDVariable), c.MachineIDFile)
	mdnsValue := os.Getenv(mdnsVariable)
	switch strings.ToLower(strings.TrimSpace(mdnsValue)) {
	case "":
	case "off", "false", "no", "0":
		c.MDNS = false
	case "on", "true", "yes", "1":
		c.MDNS = true
	default:
		return fmt.Errorf("%s is %.20q; set it to on or off", mdnsVariable, mdnsValue)
	}
	return nil
}

// BuildPortableEnv returns the environment for a node that runs in another working directory: the path in
// CREATURA_MACHINE_ID_FILE is made absolute.
func BuildPortableEnv() []string {
	// A node that a run's hook starts is no part of that run, and must not be terminated with it. Nor
	// does a node need the invite, which its child processes would inherit.
	env := slices.DeleteFunc(
		os.Environ(),
		func(assignment string) bool {
			return strings.HasPrefix(assignment, RunVariable+"=") || strings.HasPrefix(assignment, InviteVariable+"=")
		},
	)
	path := os.Getenv(machineIDVariable)
	if path == "" {
		return env
	}
	absolutePath, err := filepath.Abs(path)
	if err != nil {
		return env
	}
	return append(env, machineIDVariable+"="+absolutePath)
}

// ListSettingsEnv returns the environment variables that override the configuration file, with absolute paths.
func ListSettingsEnv() []string {
	return slices.DeleteFunc(BuildPortableEnv(), func(assignment string) bool {
		name, _, _ := strings.Cut(assignment, "=")
		return name != listenVariable && name != mdnsVariable && name != machineIDVariable
	})
}

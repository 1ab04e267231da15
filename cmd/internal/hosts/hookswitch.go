package hosts

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"creatura/cmd/internal/hosts/jsonedit"
	"creatura/ledger/codec"
	"creatura/node/checkout"
)

// settingsLocation determines the paths of the settings that a tool reads besides the user's.
type settingsLocation struct {
	goos string
	// rootDirectory precedes the default paths of system settings. It is empty for the real ones.
	rootDirectory string
	// workingDirectory and repositoryDirectory are empty if there is none.
	workingDirectory, repositoryDirectory string
}

func newSettingsLocation(workingDirectory string) settingsLocation {
	worktree, _ := checkout.FindWorktree(workingDirectory)
	return settingsLocation{
		goos:                runtime.GOOS,
		workingDirectory:    workingDirectory,
		repositoryDirectory: worktree.Directory,
	}
}

// selectSystemDirectory returns the directory for l.goos.
func (l settingsLocation) selectSystemDirectory(linux, darwin, windows string) string {
	directory := linux
	switch l.goos {
	case "darwin":
		directory = darwin
	case windowsOS:
		directory = windows
	}
	return filepath.Join(l.rootDirectory, directory)
}

// getProgramDataDirectory returns the directory of system-wide application data on Windows.
func getProgramDataDirectory() string { return cmp.Or(os.Getenv("ProgramData"), "C:/ProgramData") }

// settingsScope is whom a settings file applies to.
type settingsScope uint8

const (
	systemScope settingsScope = iota
	userScope
	projectScope
)

// settingsLayer is a JSON or TOML file that need not exist.
type settingsLayer struct {
	scope settingsScope
	path  string
}

// newLayers returns one layer for each of names in directory, or none if directory is empty.
func newLayers(scope settingsScope, directory string, names ...string) []settingsLayer {
	if directory == "" {
		return nil
	}
	layers := make([]settingsLayer, len(names))
	for index, name := range names {
		layers[index] = settingsLayer{scope: scope, path: filepath.Join(directory, name)}
	}
	return layers
}

// readValue returns the value of a dotted key. It returns nil if the key is absent or the file is not valid.
func (l settingsLayer) readValue(key string) any {
	if info, err := os.Stat(l.path); err != nil || !info.Mode().IsRegular() {
		return nil // Opening a FIFO would block.
	}
	text, err := codec.ReadTextFile(l.path)
	if err != nil {
		return nil
	}
	var value any
	if filepath.Ext(l.path) == ".toml" {
		err = toml.Unmarshal([]byte(text), &value)
	} else if document, parseErr := jsonedit.Parse(text + "\n"); parseErr == nil { // The newline ends a last comment.
		value = jsonedit.Decode(document.Find())
	}
	if err != nil {
		return nil
	}
	for name := range strings.SplitSeq(key, ".") {
		table, _ := value.(map[string]any)
		value = table[name]
	}
	return value
}

// hookSwitch is a setting that can turn off the hooks in a tool's user settings.
type hookSwitch struct {
	// keys are the dotted names of the setting, with any aliases last.
	keys  []string
	isOff func(value any) bool
	// layers are in descending precedence.
	layers []settingsLayer
}

func isTrue(value any) bool  { return value == true }
func isFalse(value any) bool { return value == false }

// findProblem evaluates the switch in the first of layers that sets it.
func (s hookSwitch) findProblem(layers []settingsLayer) (problem, fix string) {
	for _, layer := range layers {
		for _, key := range s.keys {
			value := layer.readValue(key)
			if value == nil {
				continue
			}
			if !s.isOff(value) {
				return "", ""
			}
			literal, _ := json.Marshal(value) // It cannot fail for a value that isOff accepts.
			problem = fmt.Sprintf("%s is %.100s in %s, which turns hooks off", key, literal, layer.path)
			if layer.scope == systemScope {
				return problem, "Ask this computer's administrator to change that setting."
			}
			return problem, "Remove that setting."
		}
	}
	return "", ""
}

// findDisablingSetting describes a setting that turns the tool's hooks off in the project at location, or outside it.
func (h Host) findDisablingSetting(location settingsLocation) (problem, fix string) {
	if h.listHookSwitches == nil {
		return "", ""
	}
	isProjectLayer := func(layer settingsLayer) bool { return layer.scope == projectScope }
	for _, setting := range h.listHookSwitches(location) {
		globalLayers := slices.DeleteFunc(slices.Clone(setting.layers), isProjectLayer)
		for _, layers := range [][]settingsLayer{globalLayers, setting.layers} {
			if problem, fix := setting.findProblem(layers); problem != "" {
				return problem, fix
			}
		}
	}
	return "", ""
}

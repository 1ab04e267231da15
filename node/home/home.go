// Package home manages the directory of one cell: its layout, configuration, key files and locks, and the steps that
// create a cell or join it to a fleet.
//
// Clients import this package, so it must not depend on the storage engine or on the network stack.
package home

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"creatura/ledger/disk"
	"creatura/node/api"
)

// Names within a home.
const (
	cellKeyFile       = "cell.key"
	ownerKeyFile      = "owner.key"
	requestKeyFile    = "request.key"
	randomIDFile      = "vessel-id"
	configFile        = "config.toml"
	pricesFile        = "prices.toml"
	controlFile       = "control.json"
	notifyFile        = "notify.json"
	webConfigFile     = "web.json"
	backupRecordFile  = "backed-up"
	keysLockFile      = "keys.lock"
	nodeLockFile      = "node.lock"
	nodeLogFile       = "node.log"
	pidFile           = "node.pid"
	startMarkerFile   = "node.starting"
	portFile          = "port"
	highWaterFile     = "written"
	checksumStampFile = "checked"

	storeDirectory    = "store"
	filesDirectory    = "files"
	linksDirectory    = "links"
	spoolDirectory    = "spool"
	previousDirectory = "previous"
)

// Home is the absolute path of a cell's directory, which need not exist.
type Home string

// Find returns the home at directory. If directory is empty it uses $CREATURA_HOME, and then ~/.creatura.
func Find(directory string) (Home, error) {
	if directory == "" {
		directory = os.Getenv("CREATURA_HOME")
	}
	if directory == "" {
		return FindDefault()
	}
	absolutePath, err := filepath.Abs(directory)
	return Home(absolutePath), err
}

// FindDefault returns ~/.creatura.
func FindDefault() (Home, error) {
	userHome, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("%w; set CREATURA_HOME or pass --home", err)
	}
	return Find(filepath.Join(userHome, ".creatura"))
}

func (h Home) joinPath(name string) string { return filepath.Join(string(h), name) }

// StoreDirectory returns the directory of the ledger's store.
func (h Home) StoreDirectory() string { return h.joinPath(storeDirectory) }

// FilesDirectory returns the directory of the ciphertext of shared files.
func (h Home) FilesDirectory() string { return h.joinPath(filesDirectory) }

// LinksDirectory returns the directory of the tokens and the progress of channel links.
func (h Home) LinksDirectory() string { return h.joinPath(linksDirectory) }

// SpoolDirectory returns the directory of pending hook events.
func (h Home) SpoolDirectory() string { return h.joinPath(spoolDirectory) }

// HighWaterPath returns the file that records the end of the cell's own log outside the store.
func (h Home) HighWaterPath() string { return h.joinPath(highWaterFile) }

// ChecksumStampPath returns the file whose modification time is the last verification of the store's checksums.
func (h Home) ChecksumStampPath() string { return h.joinPath(checksumStampFile) }

// PricesPath returns the file in which the user overrides the prices of models.
func (h Home) PricesPath() string { return h.joinPath(pricesFile) }

// ControlPolicyPath returns the file that pins the control key, and says what it may do on this computer.
func (h Home) ControlPolicyPath() string { return h.joinPath(controlFile) }

// DestinationsPath returns the file with the URLs that notices go to.
func (h Home) DestinationsPath() string { return h.joinPath(notifyFile) }

// WebConfigPath returns the file with the web server's port and secret.
func (h Home) WebConfigPath() string { return h.joinPath(webConfigFile) }

// LogPath returns the log file of a background node.
func (h Home) LogPath() string { return h.joinPath(nodeLogFile) }

// StartMarkerPath returns the file that exists while a node is starting.
func (h Home) StartMarkerPath() string { return h.joinPath(startMarkerFile) }

// LockPath returns the file that Lock locks.
func (h Home) LockPath() string { return h.joinPath(nodeLockFile) }

// PIDPath returns the file that identifies the running node's process.
func (h Home) PIDPath() string { return h.joinPath(pidFile) }

// HasCell reports whether the home has a cell key.
func (h Home) HasCell() bool { return fileExists(h.joinPath(cellKeyFile)) }

// IsJoining reports whether the home has a pending join request.
func (h Home) IsJoining() bool { return fileExists(h.joinPath(requestKeyFile)) }

// RequireCell returns an api.NoCell error if the home has no cell key.
func (h Home) RequireCell() error {
	_, err := os.Stat(h.joinPath(cellKeyFile))
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if h.IsJoining() {
		return api.Errorf(
			api.NoCell,
			"%s has not finished joining a fleet; repeat `creatura join` with a valid invite, "+
				"or `creatura cell accept` after a request, or start a fleet of its own with `creatura cell init`",
			h,
		)
	}
	if len(h.ListGuestHomes()) > 0 {
		return api.Errorf(
			api.NoCell,
			"this computer is only a guest, in the memories that `creatura memory list` shows; "+
				"`creatura cell leave --guest MEMORY` ends that, and `creatura up` starts a fleet of its own",
		)
	}
	return api.Errorf(api.NoCell,
		"there is no cell in %s; start a fleet with `creatura up`, or join one with `creatura join`", h)
}

// CheckOwner fails if a node started by this process would create files that the home's owner cannot open.
func (h Home) CheckOwner() error {
	if owner, found := disk.FindOtherOwner(string(h)); found {
		return fmt.Errorf("%s belongs to the user with id %d; run creatura as that user, without sudo", h, owner.UserID)
	}
	return nil
}

func fileExists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

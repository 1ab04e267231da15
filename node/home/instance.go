package home

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"creatura/ledger/disk"
	"creatura/ledger/id"
)

// A copy of a file has a new inode and birth time. The store contains an empty sentinel file and a record of that
// file's identity, which therefore differ in every copy of the store.
const (
	sentinelFile = "instance"
	instanceFile = "instance.json"
)

// Instance identifies one copy of a home's store.
type Instance struct {
	SentinelIdentity string `json:"sentinel"`
	// RestoredAt is when a node last detected that the home had been restored from a backup, or zero.
	RestoredAt time.Time `json:"restored_at,omitzero"`
}

// LoadInstance returns the current instance, and whether the saved one belongs to another copy of the store. The store
// directory must exist.
func (h Home) LoadInstance() (instance Instance, isCopy bool, err error) {
	sentinelPath := filepath.Join(h.StoreDirectory(), sentinelFile)
	if !fileExists(sentinelPath) {
		if err := disk.WriteFile(sentinelPath, nil, 0o600); err != nil {
			return Instance{}, false, err
		}
	}
	currentIdentity, err := readFileIdentity(sentinelPath)
	if err != nil {
		return Instance{}, false, err
	}
	saved, found := readInstance(filepath.Join(h.StoreDirectory(), instanceFile))
	current := Instance{SentinelIdentity: currentIdentity, RestoredAt: saved.RestoredAt}
	return current, found && saved.SentinelIdentity != currentIdentity, nil
}

// readInstance treats an unreadable or invalid file as missing.
func readInstance(path string) (Instance, bool) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Instance{}, false
	}
	var instance Instance
	if err := json.Unmarshal(data, &instance); err != nil {
		return Instance{}, false
	}
	return instance, true
}

// SaveInstance writes instance, unless the file already has that content.
func (h Home) SaveInstance(instance Instance) error {
	data, err := json.Marshal(instance)
	if err != nil {
		return err
	}
	path := filepath.Join(h.StoreDirectory(), instanceFile)
	if savedData, _ := os.ReadFile(path); bytes.Equal(savedData, data) {
		return nil
	}
	return disk.WriteFile(path, data, 0o600)
}

// TrustDirectory returns the directory outside every home in which this user keeps the trust records of fleet, so that
// restoring a home from a backup does not revert them. It ignores XDG_STATE_HOME, which host tools do not pass on to
// the node.
func TrustDirectory(fleet id.Fleet) (string, error) {
	userHome, err := os.UserHomeDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(userHome, ".local", "state", "creatura", fleet.String()), nil
}

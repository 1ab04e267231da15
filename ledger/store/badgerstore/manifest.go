package badgerstore

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"creatura/ledger/disk"
	"creatura/ledger/store"
)

const manifestFileName = "store.json"

// manifest is read before Badger opens any file, so that a store in a newer format is left unmodified.
type manifest struct {
	Format     int `json:"format"`
	Generation int `json:"generation"`
}

// loadManifest reads the manifest, or creates it if the store is new.
func (e *engine) loadManifest() (manifest, error) {
	path := filepath.Join(e.dir, manifestFileName)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) && len(listMatchingFiles(e.dir, "[0-9]*")) == 0 {
		initial := manifest{Format: store.Format, Generation: 1}
		return initial, e.writeManifest(initial.Generation)
	}
	if err != nil {
		return manifest{}, classifyReadError(err)
	}

	var m manifest
	err = json.Unmarshal(data, &m)
	// The format is checked before err, because a newer format may have changed the types of the other fields.
	if m.Format > store.Format {
		return manifest{}, fmt.Errorf("the store in %s has format %d, which needs a newer creatura", e.dir, m.Format)
	}
	if err == nil && (m.Format < 1 || m.Generation < 1) {
		err = fmt.Errorf("invalid format %d or generation %d", m.Format, m.Generation)
	}
	if err != nil {
		return manifest{}, fmt.Errorf("reading %s: %w", path, newCorruptionError(err))
	}
	return m, nil
}

func (e *engine) writeManifest(generationNumber int) error {
	data, err := json.Marshal(manifest{Format: store.Format, Generation: generationNumber})
	if err != nil {
		return err
	}
	return disk.WriteFile(filepath.Join(e.dir, manifestFileName), data, 0o600)
}

// migrateFormat upgrades a store to the current format. It schedules the rebuild of the views before it writes the
// manifest, so that a crash between the two steps repeats the migration.
func (e *engine) migrateFormat(db *store.DB, generationNumber int) error {
	err := db.Update(func(txn *store.Txn) error {
		txn.PutBytes(store.RebuildPending, []byte{store.Format})
		return nil
	})
	if err != nil {
		return err
	}
	return e.writeManifest(generationNumber)
}

// listMatchingFiles returns the sorted names in dir that match pattern. An unreadable dir has none.
func listMatchingFiles(dir, pattern string) []string {
	names, _ := fs.Glob(os.DirFS(dir), pattern) // fails only for a malformed pattern
	return names
}

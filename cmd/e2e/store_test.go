package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"creatura/cmd/e2e/e2etest"
)

// listCorruptStores returns the store directories that the node renamed because they were corrupt.
func listCorruptStores(vessel *e2etest.Vessel) []string {
	directories, _ := filepath.Glob(vessel.Home().StoreDirectory() + ".*")
	return directories
}

// corruptFiles applies corrupt to every file in directory that matches pattern.
func corruptFiles(t *testing.T, directory, pattern string, corrupt func(path string, data []byte) error) {
	paths, _ := filepath.Glob(filepath.Join(directory, pattern))
	if len(paths) == 0 {
		t.Fatalf("no file in %s matches %s", directory, pattern)
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		requireNoError(t, err)
		requireNoError(t, corrupt(path, data))
	}
}

// overwriteBytes overwrites 40 bytes at a third of the file's length.
func overwriteBytes(path string, data []byte) error {
	if len(data) > 100 {
		copy(data[len(data)/3:], bytes.Repeat([]byte{0xA5}, 40))
	}
	return os.WriteFile(path, data, 0o600)
}

func truncateToHalf(path string, data []byte) error {
	return os.WriteFile(path, data[:len(data)/2], 0o600)
}
func removeFile(path string, _ []byte) error { return os.RemoveAll(path) }

// fillLedger appends entryCount generated entries to the ledger of vessel, and then opens the claim "the last before".
func fillLedger(t *testing.T, vessel *e2etest.Vessel, entryCount int) {
	cellLedger := vessel.OpenLedger()
	requireNoError(t, e2etest.NewWorkload(1, 1, entryCount).Fill(cellLedger, entryCount))
	requireNoError(t, cellLedger.Close())
	vessel.Claim("the last before")
}

package e2e

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"creatura/cmd/e2e/e2etest"
	"creatura/ledger/ledgertest"
)

// generateContent returns sizeBytes bytes of incompressible data. Equal sizes give equal data.
func generateContent(sizeBytes int) string {
	data := make([]byte, sizeBytes)
	_, _ = rand.NewChaCha8([32]byte{byte(sizeBytes)}).Read(data)
	return string(data)
}

// writeFile writes content to a path relative to the vessel's HOME, and creates its parent directories.
func writeFile(vessel *e2etest.Vessel, name, content string) {
	requireNoError(vessel.T, os.MkdirAll(filepath.Dir(vessel.Path(name)), 0o700))
	requireNoError(vessel.T, os.WriteFile(vessel.Path(name), []byte(content), 0o600))
}

func writeExecutable(vessel *e2etest.Vessel, name, content string) {
	// A child that inherited the open file would make its execution fail with ETXTBSY.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	writeFile(vessel, name, content)
	requireNoError(vessel.T, os.Chmod(vessel.Path(name), 0o700)) //nolint:gosec // The file is a program.
}

// listUserFiles returns the names in the vessel's HOME, except creatura's own directories.
func listUserFiles(vessel *e2etest.Vessel) (names []string) {
	files, _ := os.ReadDir(vessel.Dir)
	for _, dirEntry := range files {
		if dirEntry.Name() != ".creatura" && dirEntry.Name() != ".local" {
			names = append(names, dirEntry.Name())
		}
	}
	return names
}

func listBlobs(directory string) []string {
	paths, _ := filepath.Glob(filepath.Join(directory, strings.Repeat("?", 64)))
	return paths
}

func listHubBlobs(hub *e2etest.Hub) []string {
	return listBlobs(hub.Path("data", "fleets", "*", "files"))
}

func readFile(t ledgertest.T, path string) string {
	data, err := os.ReadFile(path)
	requireNoError(t, err)
	return string(data)
}

// readVesselFile returns the content of a path relative to the vessel's HOME.
func readVesselFile(vessel *e2etest.Vessel, name string) string {
	vessel.T.Helper()
	return readFile(vessel.T, vessel.Path(name))
}

// installBinary atomically replaces path with a copy of the binary under test that has the mtime modifiedAt.
func installBinary(t *testing.T, path string, modifiedAt time.Time) {
	temporaryPath := path + ".new"
	requireNoError(t, os.WriteFile(temporaryPath, []byte(readFile(t, binaryPath)), 0o700))
	requireNoError(t, os.Chtimes(temporaryPath, time.Time{}, modifiedAt))
	requireNoError(t, os.Rename(temporaryPath, path))
}

//go:build windows && wine

// Package windows tests the Windows build through the binary. The tests are a Windows program too.
package windows

import (
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/ledger/disk"
	"creatura/ledger/ledgertest"
)

// roleVariable makes the test binary run one of roles instead of the tests.
const roleVariable = "CREATURA_TEST_ROLE"

var (
	requireNoError = ledgertest.RequireNoError
	waitUntil      = ledgertest.WaitUntil

	roles = map[string]func(args []string) error{"host": runHostTool, "job": runInJob, "job-parent": runJobParent}

	binaryPath string
)

func TestMain(m *testing.M) {
	if role := roles[os.Getenv(roleVariable)]; role != nil {
		if err := role(os.Args[1:]); err != nil {
			log.Fatal(err)
		}
		return
	}
	var err error
	if binaryPath, err = exec.LookPath(os.Getenv("CREATURA_TEST_EXE")); err == nil {
		binaryPath, err = filepath.Abs(binaryPath)
	}
	if err != nil {
		log.Fatalf("CREATURA_TEST_EXE: %v; run `make test-windows`", err)
	}
	m.Run()
}

// newVessel returns a vessel without a cell, whose directory is its user's profile.
func newVessel(t *testing.T, name string) *e2etest.Vessel {
	vessel := e2etest.New(t, binaryPath, name)
	systemRoot := os.Getenv("SystemRoot")
	vessel.Env = append(vessel.Env, "USERPROFILE="+vessel.Dir, "TEMP="+os.TempDir(),
		"APPDATA="+vessel.Path("AppData", "Roaming"), "LOCALAPPDATA="+vessel.Path("AppData", "Local"),
		"SystemRoot="+systemRoot, "PATH="+filepath.Join(systemRoot, "system32"))
	// The node's console host has the home as its working directory, and exits after the node.
	t.Cleanup(func() {
		vessel.TryRun("node", "stop")
		requireNoError(t, disk.RetryWhileInUse(func() error { return os.RemoveAll(vessel.Dir) }))
	})
	return vessel
}

// newRoleCommand returns a command that runs the test binary in role.
func newRoleCommand(vessel *e2etest.Vessel, role string, args ...string) *exec.Cmd {
	program, err := os.Executable()
	requireNoError(vessel.T, err)
	cmd := vessel.NewProgramCommand(program, args...)
	cmd.Env = append(cmd.Env, roleVariable+"="+role)
	cmd.Stderr = os.Stderr
	return cmd
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	requireNoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	requireNoError(t, os.WriteFile(path, []byte(content), 0o600))
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	requireNoError(t, err)
	return string(content)
}

func assertContains(t *testing.T, text, expected string) {
	t.Helper()
	if !strings.Contains(text, expected) {
		t.Fatalf("expected %q in %q", expected, text)
	}
}

// assertNoLoggedErrors fails if the node has logged a failure that no command reported.
func assertNoLoggedErrors(t *testing.T, vessel *e2etest.Vessel) {
	t.Helper()
	output := readFile(t, vessel.Home().LogPath())
	if strings.Contains(output, "level=ERROR") || strings.Contains(output, "level=WARN") {
		t.Fatalf("the log of %s has errors:\n%s", vessel.Name, output)
	}
}

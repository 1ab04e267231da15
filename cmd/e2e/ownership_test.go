//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"creatura/node/api"
)

func TestRootStartsNoNodeInAnotherUsersHome(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	desk.Run("node", "stop")
	const userID = 1500
	if err := os.Chown(string(desk.Home()), userID, userID); err != nil {
		t.Skip("changing a directory's owner needs root")
	}

	startAgent(desk, "session", desk.Dir).sendPrompt()
	desk.AssertFails(1, "sudo", "who")
	assertEqual(t, "a node is running", desk.GetStatus().IsRunning, false)
	assertEqual(t, "what root owns in the spool", runScript(desk, "find .creatura/spool -user 0"), "")
	assertEqual(t, "the events in the spool", runScript(desk, "ls .creatura/spool | grep -c event"), "1\n")
}

func TestFIFOInSpoolIsQuarantined(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	requireNoError(t, os.MkdirAll(desk.Home().SpoolDirectory(), 0o700))
	requireNoError(t, syscall.Mkfifo(filepath.Join(desk.Home().SpoolDirectory(), "1-FIFO.event"), 0o600))
	waitForFinding(desk, "events", api.SeverityError, "1 hook event")
}

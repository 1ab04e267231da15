package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
	"creatura/node/client"
	"creatura/node/process"
)

func TestReadOnlyHomeWithStaleStartMarkerReportsTheCause(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	desk.Run("node", "stop")
	marker := desk.Home().StartMarkerPath()
	requireNoError(t, os.WriteFile(marker, nil, 0o600))
	requireNoError(t, os.Chtimes(marker, time.Time{}, time.Now().Add(-time.Hour)))
	requireNoError(t, os.Chmod(string(desk.Home()), 0o500)) //nolint:gosec // It is a directory.
	defer os.Chmod(string(desk.Home()), 0o700)              //nolint:gosec // It is a directory.

	assertFails(t, runUnprivileged(desk, "who"), 1, "read-only")
}

func TestStartMarkerThatIsNotAFileDoesNotBlockTheNode(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	desk.Run("node", "stop")
	marker := desk.Home().StartMarkerPath()
	requireNoError(t, os.MkdirAll(filepath.Join(marker, "content"), 0o700))
	requireNoError(t, os.Chtimes(marker, time.Time{}, time.Now().Add(-time.Hour)))
	desk.Run("who")
}

// Not parallel: a process forked while a copy is open for writing would keep that copy from running.
func TestMCPDoesNotRestartTheNodeAfterADowngrade(t *testing.T) {
	desk := newVessel(t, "desk")
	desk.Binary = desk.Path("creatura")
	installBinary(t, desk.Binary, time.Now())
	session := startMCP(t, desk.Init(), desk.Dir)
	session.assertSucceeds("who", nil, "")

	installBinary(t, desk.Binary, time.Now().Add(-time.Hour))
	desk.Run("node", "stop")
	desk.Run("node", "start")
	expectedCount := countNodeStarts(desk)
	session.assertSucceeds("who", nil, "")
	assertEqual(t, "the count of node starts", countNodeStarts(desk), expectedCount)
}

// Some package managers give all files one mtime, so only the node that the file starts reveals its version.
func TestClientAcceptsTheNodeThatItsOwnProgramStarts(t *testing.T) {
	desk := newVessel(t, "desk").Init()
	desk.Run("node", "start")
	for _, variable := range desk.Env {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	info, err := os.Stat(binaryPath)
	requireNoError(t, err)
	program := &client.Program{Path: binaryPath, Build: api.Build{Version: "v99.0.0", ModifiedAt: info.ModTime()}}
	nodeClient := client.New(desk.Home(), program)
	expectedCount := countNodeStarts(desk) + 1
	for range 2 {
		_, err := client.Call(t.Context(), nodeClient, api.GetStatus, api.None{})
		requireNoError(t, err)
		nodeClient.Close()
	}
	assertEqual(t, "the count of node starts", countNodeStarts(desk), expectedCount)
}

// freezeNode starts the vessel's node and suspends it with SIGSTOP.
func freezeNode(t *testing.T, vessel *e2etest.Vessel) process.ID {
	pid := vessel.StartNode().PID
	node, err := os.FindProcess(pid)
	requireNoError(t, err)
	t.Cleanup(func() { _ = node.Kill() })
	suspendProcess(t, node)
	return process.Identify(pid)
}

func TestCommandsFailAndNodeStopEndsAFrozenNode(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	desk.Claim("before")
	connectedClient := desk.NewClient()
	_, err := client.Call(t.Context(), connectedClient, api.GetStatus, api.None{})
	requireNoError(t, err)
	node := freezeNode(t, desk)

	callErr := make(chan error, 1)
	go func() {
		_, err := client.Call(t.Context(), connectedClient, api.GetStatus, api.None{})
		callErr <- err
	}()
	desk.AssertFails(1, "creatura node stop", "who")
	waitUntil(t, "the call on the open connection returns", func() bool { return len(callErr) > 0 })
	if err := <-callErr; err == nil || !strings.Contains(err.Error(), "creatura node stop") {
		t.Errorf("the call on the open connection returned %v", err)
	}

	assertEqual(t, "the output", desk.Run("node", "stop"), "The node has stopped.\n")
	waitUntil(t, "the node has exited", func() bool { return node.CheckLiveness(time.Now()) == process.Exited })
	desk.WaitForState("before", api.StateWorking)
}

// A 0.1.0 node writes no node.pid, and a copied home has the node.pid of the original.
func TestNodeStopSignalsOnlyTheNodeOfItsOwnHome(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	other := newVessel(t, "other").Init()
	otherPID := other.StartNode().PID
	node := freezeNode(t, desk)
	foreignRecord, err := os.ReadFile(other.Path(".creatura", "node.pid"))
	if err != nil || !json.Valid(foreignRecord) {
		t.Errorf("node.pid is %q (%v)", foreignRecord, err)
	}
	writeFile(desk, ".creatura/node.pid", string(foreignRecord))
	requireNoError(t, os.Remove(desk.Path(".creatura", "node.sock"))) // as for a node that froze during startup

	desk.Run("node", "stop")
	waitUntil(t, "the node has exited", func() bool { return node.CheckLiveness(time.Now()) == process.Exited })
	assertEqual(t, "the pid of the other home's node", other.GetStatus().PID, otherPID)
}

// suspendProcess sends SIGSTOP and blocks until every thread of target has stopped.
func suspendProcess(t *testing.T, target *os.Process) {
	requireNoError(t, target.Signal(syscall.SIGSTOP))
	waitUntil(t, "the process has stopped", func() bool {
		threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", target.Pid))
		requireNoError(t, err)
		return !slices.ContainsFunc(threads, func(path string) bool {
			status, _ := os.ReadFile(path)
			return !strings.Contains(string(status), "(stopped)")
		})
	})
}

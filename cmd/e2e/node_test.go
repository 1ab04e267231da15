package e2e

import (
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"creatura/node/api"
	"creatura/node/process"
)

func TestConcurrentCommandsStartOneNode(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	var group sync.WaitGroup
	for range 50 {
		group.Go(func() {
			if result := desk.TryRun("cell", "claim", "--goal", "goal"); result.ExitCode != 0 {
				t.Errorf("cell claim returned %+v", result)
			}
		})
	}
	group.Wait()
	assertEqual(t, "the count of node starts", countNodeStarts(desk), 1)
	assertEqual(t, "claim count", len(desk.ListWork()), 50)
	socket, err := desk.Home().SocketPath()
	requireNoError(t, err)
	for _, path := range []string{
		socket, string(desk.Home()), desk.Path(".creatura", "cell.key"), desk.Path(".creatura", "owner.key"),
	} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is accessible to other users (%v)", path, err)
		}
	}
}

// Not parallel: a process forked while the copy is open for writing would keep it from running.
func TestNewerBinaryReplacesOlderNode(t *testing.T) {
	desk := newVessel(t, "desk").Init()
	desk.Claim("before")
	oldPID := desk.GetStatus().PID
	newerBinary := desk.Path("newer")
	installBinary(t, newerBinary, time.Now().Add(time.Hour))

	desk.Binary = newerBinary
	desk.Claim("after")
	newPID := desk.GetStatus().PID
	desk.Binary = binaryPath
	assertEqual(t, "claim count", len(desk.ListWork()), 2)
	assertEqual(t, "the newer binary replaced the node", newPID != oldPID, true)
	assertEqual(t, "the node's pid after a command of the older binary", desk.GetStatus().PID, newPID)
}

func TestNodeSupportsLongHomePath(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk")
	desk.Env = append(desk.Env, "CREATURA_HOME="+desk.Path(strings.Repeat("a long name ", 12)))
	desk.Init().Claim("goal")
	desk.WaitForState("goal", api.StateWorking)
}

func TestNodeExitsWhenHomeIsDeleted(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	desk.Claim("in the old home")
	oldNode := process.Identify(desk.GetStatus().PID)
	requireNoError(t, os.RemoveAll(string(desk.Home())))
	desk.Init().Claim("in the new home")
	waitUntil(t, "the old node has exited", func() bool { return oldNode.CheckLiveness(time.Now()) == process.Exited })
	if !desk.GetStatus().IsRunning || desk.GetState("in the new home") != api.StateWorking {
		t.Error("the old node's exit stopped the new node")
	}
}

func TestInaccessibleSocketIsReportedAsSandbox(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	desk.Run("node", "start")
	socket, err := desk.Home().SocketPath()
	requireNoError(t, err)
	requireNoError(t, os.Chmod(socket, 0))
	defer func() { requireNoError(t, os.Chmod(socket, 0o600)) }()
	assertFails(t, runUnprivileged(desk, "who"), 1, "use creatura's MCP tools")
}

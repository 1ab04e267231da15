//go:build windows && wine

package windows

import (
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
	"creatura/node/process"
)

func assertClaimCount(t *testing.T, vessel *e2etest.Vessel, expected int) {
	t.Helper()
	if actual := len(vessel.ListWork()); actual != expected {
		t.Fatalf("%s lists %d claims, expected %d", vessel.Name, actual, expected)
	}
}

func TestConcurrentCommandsShareOneNode(t *testing.T) {
	const commandCount = 12
	desk := newVessel(t, "desk").Init()
	var commands sync.WaitGroup
	for range commandCount {
		commands.Go(func() {
			if result := desk.TryRun("cell", "claim", "--goal", goal); result.ExitCode != 0 {
				t.Errorf("cell claim returned %+v", result)
			}
		})
	}
	commands.Wait()
	assertClaimCount(t, desk, commandCount)
	if startCount := strings.Count(readFile(t, desk.Home().LogPath()), "node started"); startCount != 1 {
		t.Errorf("%d nodes started, expected 1", startCount)
	}
}

func TestKilledNodeKeepsItsEntries(t *testing.T) {
	desk := newVessel(t, "desk").Init()
	desk.Claim("before")
	desk.KillNode()
	desk.Claim("after")
	desk.Run("node", "stop")
	assertClaimCount(t, desk, 2)
	assertNoLoggedErrors(t, desk)
}

func TestReplacedExecutableReplacesNode(t *testing.T) {
	desk := newVessel(t, "desk")
	desk.Binary = desk.Path("Program Files", "creatura.exe")
	program := readFile(t, binaryPath)
	writeFile(t, desk.Binary, program)
	desk.Init().Claim("before")
	oldNode := process.Identify(desk.GetStatus().PID)

	if err := os.WriteFile(desk.Binary, []byte(program), 0o600); err == nil {
		t.Fatal("the executable of a running node was overwritten, expected a sharing violation")
	}
	oldPath := desk.Binary + ".old"
	requireNoError(t, os.Rename(desk.Binary, oldPath))
	writeFile(t, desk.Binary, program)
	requireNoError(t, os.Chtimes(desk.Binary, time.Time{}, time.Now().Add(time.Hour)))

	desk.Claim("after")
	waitUntil(t, "the old node has exited", func() bool { return oldNode.CheckLiveness(time.Now()) == process.Exited })
	requireNoError(t, os.Remove(oldPath))
	assertClaimCount(t, desk, 2)
	assertNoLoggedErrors(t, desk)
}

func TestStopReturnsAfterNodeHasExited(t *testing.T) {
	desk := newVessel(t, "desk").Init()
	node := process.Identify(desk.StartNode().PID)
	_, err := desk.NewClient().Stop(t.Context())
	requireNoError(t, err)
	if node.CheckLiveness(time.Now()) != process.Exited {
		t.Fatal("the node still has its executable open")
	}
}

func TestSharedFileAndDirectoryAreFetched(t *testing.T) {
	desk := newVessel(t, "desk").Init()
	laptop := desk.Invite(newVessel(t, "laptop"))
	content := strings.Repeat("line\r\n", 500_000)
	writeFile(t, desk.Path("traces", "día 1", "trace.log"), content)
	fileID := e2etest.RunJSON[api.Shared](desk, "cell", "share", `traces\día 1\trace.log`).ID.String()
	directoryID := e2etest.RunJSON[api.Shared](desk, "cell", "share", "traces").ID.String()
	e2etest.WaitForConvergence(desk, laptop)

	writeFile(t, laptop.Path("trace.log"), "to be replaced")
	laptop.Run("cell", "fetch", fileID, "--yes")
	laptop.Run("cell", "fetch", directoryID)
	for _, path := range []string{laptop.Path("trace.log"), laptop.Path("traces", "día 1", "trace.log")} {
		if actual := readFile(t, path); actual != content {
			t.Errorf("%s has %d bytes, expected the %d that were shared", path, len(actual), len(content))
		}
	}
	desk.AssertFails(2, "part of a creatura home", "cell", "share", `.CREATURA\cell.key`)
}

func TestRedactionRewritesStore(t *testing.T) {
	const secret = "the password is swordfish"
	desk := newVessel(t, "desk").Init()
	desk.Run("cell", "redact", desk.Claim(secret), "--yes")
	desk.Run("node", "stop")
	if matches := e2etest.FindFilesContaining(t, desk.Dir, secret); len(matches) > 0 {
		t.Errorf("expected no match, but %q", matches)
	}
	desk.Run("cell", "verify")
	assertNoLoggedErrors(t, desk)
}

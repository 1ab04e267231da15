package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

func TestMCPToolsActAsCallingSession(t *testing.T) {
	desk, laptop := newCellPair(t)
	shop := initRepository(desk)
	server := startMCP(t, desk, shop)
	listed, err := server.ListTools(t.Context(), nil)
	requireNoError(t, err)
	schemas, _ := json.Marshal(listed.Tools)
	if totalBytes := len(schemas) + len(server.InitializeResult().Instructions); totalBytes > 6000 {
		t.Errorf("the schemas and instructions take %d bytes", totalBytes)
	}
	if regexp.MustCompile(`endorse|revoke|invite|unshare|grant|"name":"(answer|control|notify|run)`).Match(schemas) {
		t.Error("a tool changes access")
	}

	// This process simulates the host tool, which after /clear has a new session and the same MCP server.
	host := &agent{vessel: desk, directory: shop, process: &exec.Cmd{Process: &os.Process{Pid: os.Getpid()}}}
	for _, session := range []string{"before-clear", "after-clear"} {
		host.session = session
		host.sendPrompt()
		server.assertSucceeds("post", arguments{"channel": "team", "text": "hello"},
			"as "+host.session+"@desk; another computer has it")
	}
	server.assertSucceeds("goal", arguments{"text": "First goal"}, "Opened")
	server.assertSucceeds("goal", arguments{"text": "Fix the checkout"}, "Opened")
	server.assertSucceeds("progress", arguments{"text": "no database", "blocked": true}, "Recorded")
	server.assertSucceeds("reserve", arguments{"globs": []string{"src/"}}, "Reserved")
	server.assertSucceeds("warn", arguments{"text": "main is frozen"}, "Warned")
	server.assertSucceeds("who", nil, `blocked after-clear@desk (claude) shop main "Fix the checkout" [you]`)
	laptop.WaitForState("First goal", api.StateEnded)

	server.meta = sdk.Meta{"sessionId": "from-codex"}
	server.assertFails("reserve", arguments{"globs": []string{"src/a.go"}}, "after-clear (claude on desk)")
	server.assertSucceeds("tasks", arguments{"action": "add", "text": "Write the tests"}, "ready")
	server.assertSucceeds("tasks", arguments{"action": "take"}, "│ Write the tests")
	server.assertSucceeds("tasks", nil, "from-codex@desk")
	server.assertSucceeds("release", arguments{"text": "they pass"}, "Released")
	server.assertSucceeds("notes", arguments{"ref": "fleet/api:auth", "text": "use tokens"}, "Wrote")
	server.assertSucceeds("notes", arguments{"ref": "fleet/api:auth"}, "by from-codex (codex on desk):\n  │ use tokens")
	server.assertSucceeds("notes", nil, "fleet/api:auth")

	for i := range 25 {
		postMessage(laptop, "team", fmt.Sprint("message ", i))
	}
	server.assertSucceeds("read", nil, "27")
	server.assertSucceeds("read", arguments{"channel": "team"}, "7 more unread")
	server.assertSucceeds("wait", nil, "message 24")
	server.assertSucceeds("wait", arguments{"seconds": 1}, "Nothing new")
	server.assertFails("read", arguments{"chanel": "team"}, "there are: before, channel")
	server.assertFails("post", arguments{"channel": "team"}, "text is missing")
	assertEqual(t, "the person's unread", getTeamChannel(desk).UnreadCount, 27)

	server.meta = nil
	server.assertSucceeds("handoff", arguments{"text": "out of time"}, "Handed off")
	assertEqual(t, "reservations after the hand-off", listReservations(desk), nil)
}

func TestMCPRejectsPathsOutsideProject(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	shop := initRepository(desk)
	writeFile(desk, "secret", "outside")
	writeFile(desk, "shop/report.txt", "inside")
	requireNoError(t, os.Symlink(desk.Dir, desk.Path("shop", "out")))
	requireNoError(t, os.Symlink(".git", desk.Path("shop", "meta")))
	server := startMCP(t, desk, shop)
	for _, path := range []string{"../secret", desk.Path("secret"), "out/secret", "out/.creatura/cell.key"} {
		server.assertFails("share", arguments{"path": path}, "")
	}
	startMCP(t, desk, desk.Dir).assertFails("share", arguments{"path": ".creatura/cell.key"}, "no project")
	response := server.assertSucceeds("share", arguments{"path": desk.Path("shop", "report.txt")}, "Shared")
	fileID := strings.Fields(response)[2]
	for _, path := range []string{
		"", "../copy", "out/copy", ".git/hooks/pre-commit", "meta/hooks/pre-commit", ".mcp.json",
	} {
		server.assertFails("fetch", arguments{"id": fileID, "path": path}, "")
	}
	server.assertSucceeds("fetch", arguments{"id": fileID, "path": "copies/report.txt"}, "Saved")
	server.assertSucceeds("fetch", nil, "report.txt")
	matchCount := len(e2etest.FindFilesContaining(t, desk.Dir, "inside"))
	gitMatchCount := len(e2etest.FindFilesContaining(t, desk.Path("shop", ".git"), "inside"))
	assertEqual(t, "copies outside .git", matchCount-gitMatchCount, 2)

	server.assertSucceeds("goal", arguments{"text": "no hook reports this session"}, "Opened")
	requireNoError(t, server.Close())
	desk.WaitForState("no hook reports this session", api.StateEnded)
}

func TestMCPShareExplainsUnreadablePath(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	runScript(desk, "mkdir project; echo text > outside; ln -s ../outside project/file; ln -s .. project/parent")
	session := startMCP(t, desk, desk.Path("project"))
	session.assertFails("share", arguments{"path": "file"}, "leads outside this session's project")
	session.assertFails("share", arguments{"path": "parent/outside"}, "leads outside this session's project")
	session.assertFails("share", arguments{"path": "missing"}, "does not exist in this session's project")
}

func TestMCPFetchKeepsExecutableBit(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	runScript(desk, "mkdir project; echo 'echo hello' > run.sh; chmod 755 run.sh")
	file := e2etest.RunJSON[api.Shared](desk, "cell", "share", "run.sh")
	startMCP(t, desk, desk.Path("project")).assertSucceeds("fetch", arguments{"id": file.ID.String()}, "Saved")
	info, err := os.Stat(desk.Path("project", "run.sh"))
	requireNoError(t, err)
	assertEqual(t, "mode", info.Mode().Perm(), 0o700)
}

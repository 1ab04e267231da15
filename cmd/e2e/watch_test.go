package e2e

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"creatura/cmd/e2e/e2etest"
)

func waitForTextRemoved(t *testing.T, terminal *e2etest.Terminal, text string) {
	t.Helper()
	waitUntil(t, "the screen no longer contains "+text, func() bool { return !strings.Contains(terminal.Text(), text) })
}

func TestWatchUpdatesOnRemoteChanges(t *testing.T) {
	desk, laptop := newCellPair(t)
	terminal := e2etest.NewTerminal(t, desk.NewCommand("watch"), 80, 24)
	terminal.WaitForText("No open work")
	claim := laptop.Claim(strings.Repeat("支払いを直す", 9)+" to its end", "--repo", "example.com/dev/api")
	desk.Claim("Keep \x1b]0;title\a\x1b[2J as text")
	worker := startAgent(laptop, "s1", initRepository(laptop))
	worker.sendPrompt()
	worker.sendEvent("PermissionRequest")
	terminal.WaitForText("Waiting for you (1)")
	terminal.WaitForText("Inbox (1)")
	terminal.WaitForText("Keep �]0;title")
	terminal.WaitForText("q quit")
	rows := strings.Split(terminal.Text(), "\n")
	assertEqual(t, "the header", strings.TrimSpace(rows[1]), "Inbox (1)")
	assertEqual(t, "the first group", strings.TrimSpace(rows[5]), "Waiting for you (1)")
	headerPrefix, _, _ := strings.Cut(rows[4], "AGE")
	rowPrefix, _, _ := strings.Cut(rows[10], "…")
	ageColumn := ansi.StringWidth(headerPrefix)
	if end := ansi.StringWidth(rowPrefix + "…  "); end != ageColumn && end != ageColumn-1 {
		t.Fatalf("wide characters misalign the columns:\n%s", terminal.Text())
	}
	terminal.Resize(220, 10)
	terminal.WaitForText("to its end")
	terminal.Resize(80, 24)
	waitForTextRemoved(t, terminal, "to its end")

	terminal.Type("g")
	terminal.WaitForText("example.com/dev/api (1)")
	terminal.Type("/支払\r")
	waitForTextRemoved(t, terminal, "Waiting for you")
	laptop.Run("cell", "progress", "--claim", claim, "--row", "half way")
	terminal.Type("\r")
	terminal.WaitForText("half way")
	terminal.Type("?")
	terminal.WaitForText("this help")

	desk.Run("task", "add", "--goal", "Write the tests")
	terminal.Type("?2")
	terminal.WaitForText("Write the tests")
	desk.Run("node", "stop")
	terminal.WaitForText("The node is stopped")
	desk.Run("task", "add", "--goal", "Write the docs")
	terminal.WaitForText("Write the docs")
	waitForTextRemoved(t, terminal, "The node is stopped")
	terminal.Type("q")
	<-terminal.Exited
}

func TestWatchReadsAndPostsWithoutColour(t *testing.T) {
	desk, laptop := newCellPair(t)
	postMessage(laptop, "team", "a short one")
	postMessage(laptop, "team", "the top\n"+strings.Repeat("more\n", 25)+"the end")
	postMessage(laptop, "team", "Is it fixed?")
	cmd := desk.NewCommand("watch")
	cmd.Env = append(cmd.Env, "NO_COLOR=1")
	terminal := e2etest.NewTerminal(t, cmd, 80, 24)
	terminal.WaitForText("Channels 3 new")
	terminal.Type("3")
	terminal.WaitForText("fleet/chats:team")
	terminal.Type("\r")
	terminal.WaitForText("the top")
	terminal.WaitForText("Channels 2 new")
	assertEqual(t, "unread, of which one is partly displayed", getTeamChannel(desk).UnreadCount, 2)
	terminal.Type("\x1b[6~")
	terminal.WaitForText("Is it fixed?")
	terminal.WaitForText("Channels 0 new")
	terminal.Type("pquite 直った\r")
	terminal.WaitForText("another computer has it")
	assertEqual(t, "the post", readMessages(laptop, "team")[3], "quite 直った")
	if strings.Contains(terminal.StyledText(), "\x1b[3") || strings.Contains(terminal.StyledText(), "\x1b[1") {
		t.Fatalf("NO_COLOR is ignored: %q", terminal.StyledText())
	}
	desk.AssertFails(2, "needs a terminal", "watch")
}

//go:build hosts

package e2e

import (
	"os"
	"strings"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

const attentionHeading = "New in creatura"

func TestHostEveryToolRunsHooksAndMCP(t *testing.T) {
	for name, settingsPath := range map[string]string{
		"claude":   claudeSettingsPath,
		"codex":    codexConfigPath,
		"gemini":   geminiSettingsPath,
		"opencode": ".config/opencode/opencode.json",
		"copilot":  ".copilot/mcp-config.json",
	} {
		t.Run(name, func(t *testing.T) {
			desk, laptop := newCellPair(t)
			host := newHostTool(t, desk, name, initRepository(desk))
			original := readFile(t, desk.Path(settingsPath))
			symlinkPath := desk.Path("creatura")
			requireNoError(t, os.Symlink(binaryPath, symlinkPath))
			setup := desk.NewCommand("setup", name, "--goal", "folder")
			setup.Env = append(setup.Env, "PATH="+desk.Dir) // so that setup writes the symlink's path
			desk.RequireSuccess(desk.RunCommand(setup))

			desk.Run("node", "stop") // the first hook must restart it
			host.runTurn(
				host.newWriteCall("hello.txt"),
				host.newMCPCall("post", arguments{"channel": "team", "text": "by MCP"}),
				host.newShellCall(binaryPath+" channel post team 'by shell'"),
			)
			if host.hasReceived(attentionHeading) {
				t.Error("the model received attention text although nothing is unread")
			}
			laptop.WaitForState("shop (main)", api.StateEnded)
			claim := laptop.ListWork("--all")[0]
			history := listEntries(laptop, "--path", claim.Claim.Short())
			if claim.Tool != name || claim.Repo != "example.com/dev/shop" || len(history) != 3 ||
				strings.Count(history[1].Summary, "×1") != 3 {
				t.Errorf("the claim is %+v, with the history %q", claim, summarizeEntries(history))
			}
			var authors []string
			for _, message := range e2etest.RunJSON[[]api.Message](laptop, "channel", "read", "team") {
				authors = append(authors, message.Session)
			}
			assertEqual(t, "the authors", authors, []string{claim.Session, claim.Session})
			imported := e2etest.RunJSON[api.HistoryImported](desk, "history", "import")
			assertEqual(t, "sessions that an import adds", imported.SessionCount, 0)
			assertNoFileContains(t, string(desk.Home()), "private greeting")
			t.Log(listProgressTotals(laptop))

			postMessage(laptop, "team", "a message from afar")
			laptop.Run("reserve", "kept/**", "--repo", claim.Repo)
			host.runTurn(host.newWriteCall("kept/a.txt"))
			for _, text := range []string{attentionHeading, "3 unread", "laptop (person) has reserved"} {
				assertEqual(t, "the model received "+text, host.hasReceived(text), true)
			}
			assertEqual(t, "the model received the message's text", host.hasReceived("from afar"), false)
			assertEqual(t, "the reserved directory was written", host.hasFile("kept"), false)

			requireNoError(t, os.Remove(symlinkPath))
			host.runTurn(host.newWriteCall("without.txt"))
			if !host.hasFile("without.txt") {
				t.Error("a missing binary blocked an edit")
			}
			desk.Run("setup", name, "--remove")
			assertEqual(t, "the settings", readFile(t, desk.Path(settingsPath)), original)
		})
	}
}

func TestHostClaudeCodeRespectsCodexReservation(t *testing.T) {
	desk, laptop := newCellPair(t)
	codex := newHostTool(t, laptop, "codex", initRepository(laptop))
	initRepository(desk)
	runScript(desk, "git commit -q --allow-empty -m Start; git worktree add -q -b fix ../elsewhere/tree")
	claude := newHostTool(t, desk, "claude", desk.Path("elsewhere", "tree"))
	desk.Run("setup", "claude")
	laptop.Run("setup", "codex")

	codex.startBlockedTurn(t, codex.newMCPCall("goal", arguments{"text": "Rework the login"}),
		codex.newMCPCall("reserve", arguments{"globs": []string{"auth/**"}}))
	claude.runTurn(claude.newWriteCall("auth/stopped.go"), claude.newWriteCall("auth/retried.go"),
		claude.newWriteCall("auth/retried.go"))
	assertEqual(t, "the denied edit was applied", claude.hasFile("auth/stopped.go"), false)
	assertEqual(t, "the retried edit was applied", claude.hasFile("auth/retried.go"), true)
	for _, text := range []string{"(codex on laptop) has reserved", "Rework the login"} {
		assertEqual(t, "the model received "+text, claude.hasReceived(text), true)
	}
}

func TestHostClaudeCodeResumeAndCrashAreRecorded(t *testing.T) {
	desk, laptop := newCellPair(t)
	claude := newHostTool(t, desk, "claude", initRepository(desk))
	desk.Run("setup", "claude", "--goal", "folder")
	claude.runTurn(claude.newShellCall("exit 3"))
	claude.headlessArgs = append(claude.headlessArgs, "--continue")
	cmd := claude.startBlockedTurn(t, claude.newShellCall(binaryPath+" cell progress --row 'from its own shell'"))
	laptop.WaitForState("shop (main)", api.StateWorking)
	requireNoError(t, cmd.Process.Kill())
	laptop.WaitForState("shop (main)", api.StateDead)
	assertSummaries(
		t,
		listEntries(laptop, "--path", laptop.ListWork()[0].Claim.Short()),
		"claim shop (main)",
		"progress Bash×1",
		"handoff the session ended",
		"resume resumed in "+claude.directory,
		"progress from its own shell",
		"handoff its process is gone",
	)
}

func TestHostMentionWakesIdleSession(t *testing.T) {
	for _, name := range []string{"claude", "codex"} {
		t.Run(name, func(t *testing.T) {
			session := startInteractiveSession(t, name, "--wake")
			postMessage(session.viewer, "team", "@"+session.getRow().Worker+" a message from afar")
			waitUntil(t, "the model receives the wake notification", func() bool {
				return session.hasReceived("you were mentioned in fleet/chats:team")
			})
			assertEqual(t, "the model received the message's text", session.hasReceived("from afar"), false)
		})
	}
}

package e2e

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

const (
	testPassphrase     = "velvet-orbit-9-quartz-maple-drum"
	passphraseFileName = "passphrase"
	privateCommand     = "deploy --to zebra-cluster"
)

// enableAnswers enables answers on target, and gives the passphrase to it and to senders.
func enableAnswers(target *e2etest.Vessel, senders ...*e2etest.Vessel) {
	for _, vessel := range append(senders, target) {
		writeFile(vessel, passphraseFileName, "\ufeff"+testPassphrase+"\r\n")
	}
	target.Run("control", "enable", "--answer", "--passphrase-file", target.Path(passphraseFileName))
}

func tryAnswer(vessel *e2etest.Vessel, item api.InboxItem, flags ...string) e2etest.Result {
	args := []string{"answer", item.ID.Short(), "--passphrase-file", vessel.Path(passphraseFileName)}
	return vessel.TryRun(append(args, flags...)...)
}

func listInbox(vessel *e2etest.Vessel) []api.InboxItem {
	return e2etest.RunJSON[[]api.InboxItem](vessel, "inbox")
}

// waitForItem returns the first item of kind whose summary contains summary.
func waitForItem(vessel *e2etest.Vessel, kind api.ItemKind, summary string) (item api.InboxItem) {
	vessel.T.Helper()
	waitUntil(vessel.T, fmt.Sprintf("the inbox has a %s with %q", kind, summary), func() bool {
		items := listInbox(vessel)
		index := slices.IndexFunc(items, func(item api.InboxItem) bool {
			return item.Kind == kind && strings.Contains(item.Summary, summary)
		})
		if index >= 0 {
			item = items[index]
		}
		return index >= 0
	})
	return item
}

func waitForInbox(vessel *e2etest.Vessel, expectedLine string) {
	vessel.T.Helper()
	waitForNoDifference(vessel.T, func() string {
		if line := strings.TrimSpace(vessel.Run("inbox", "--line")); line != expectedLine {
			return fmt.Sprintf("the inbox is %q, expected %q", line, expectedLine)
		}
		return ""
	})
}

// openDialog runs the hooks of a Claude Code dialog. The channel receives the result of `hook ask`.
func (a *agent) openDialog(tool, input string) <-chan e2etest.Result {
	const format = `{"session_id":%q,"cwd":%q,"hook_event_name":"PermissionRequest","tool_name":%q,"tool_input":%s}`
	payload := fmt.Sprintf(format, a.session, a.directory, tool, input)
	a.vessel.RunCommand(a.newHookCommand(payload, "cell", "hook"))
	return a.startAskHook(payload)
}

// startAskHook starts `hook ask`. The channel receives its result when it exits.
func (a *agent) startAskHook(payload string) <-chan e2etest.Result {
	cmd := a.newHookCommand(payload, "hook", "ask")
	var stdout strings.Builder
	cmd.Stdout = &stdout
	requireNoError(a.vessel.T, cmd.Start())
	a.vessel.T.Cleanup(func() { _ = cmd.Process.Kill() })
	result := make(chan e2etest.Result, 1)
	go func() {
		_ = cmd.Wait()
		result <- e2etest.Result{Stdout: stdout.String()}
	}()
	return result
}

func (a *agent) openShellDialog(command string) <-chan e2etest.Result {
	return a.openDialog("Bash", fmt.Sprintf(`{"command":%q}`, command))
}

func startPromptedAgent(vessel *e2etest.Vessel, session string) *agent {
	worker := startAgent(vessel, session, vessel.Dir)
	worker.sendPrompt()
	return worker
}

func TestInboxHasAllThatNeedsThePersonOnEveryComputer(t *testing.T) {
	desk, laptop := newCellPair(t)
	assertEqual(t, "the empty inbox", laptop.Run("inbox"), "Nothing needs you.\n")
	finished := startPromptedAgent(desk, "finished")
	finished.sendEvent("Stop")
	startPromptedAgent(desk, "failed").sendEvent("StopFailure", "error", "rate_limit")
	startPromptedAgent(desk, "asking").openDialog("AskUserQuestion", `{"questions":[{"question":"Which?"}]}`)
	startPromptedAgent(desk, "waiting").openShellDialog("make")
	startPromptedAgent(desk, "dead").kill()
	startPromptedAgent(desk, "blocked")
	desk.Run("progress", "--session", "blocked", "--row", "No database", "--blocked")
	desk.Run("channel", "create", "general")
	desk.Run("channel", "post", "general", "@person please look", "--session", "blocked")
	const allKinds = "1 permission, 1 question, 1 failed, 1 blocked, 1 dead, 1 mention, 1 finished"
	waitForInbox(laptop, allKinds)
	if output := laptop.Run("who"); !strings.HasPrefix(output, "Inbox: "+allKinds) {
		t.Errorf("who does not lead with the inbox:\n%s", output)
	}
	laptop.Run("release", "--claim", laptop.Claim("Ended last"), "--evidence", "Done")
	assertSubstrings(t, laptop.Run("who", "--limit", "1"), "Inbox: "+allKinds)
	assertSubstrings(t, laptop.Run("inbox"), "Bash: make", "Which?", "rate limit", "No database", "please look")

	laptop.Run("channel", "read", "general")
	laptop.Run("inbox", "dismiss", waitForItem(laptop, api.ItemDead, "").ID.Short())
	finished.sendPrompt()
	waitForInbox(desk, "1 permission, 1 question, 1 failed, 1 blocked")
	laptop.Run("inbox", "dismiss", "--all")
	waitForInbox(desk, "1 permission, 1 question")
	finished.sendEvent("Stop")
	waitForInbox(laptop, "1 permission, 1 question, 1 finished")
	laptop.AssertFails(4, "no inbox item", "inbox", "dismiss", "ffffffff")
	desk.Run("node", "stop")
	waitUntil(
		t,
		"the inbox is incomplete",
		func() bool { return strings.Contains(laptop.Run("inbox"), "desk is unreachable") },
	)
}

func TestPromptIsShownWholeAndStoredNowhere(t *testing.T) {
	desk, laptop := newCellPair(t)
	enableAnswers(desk, laptop)
	input := `{"command":"` + privateCommand + ` \u001b[2K\u202e\u200b\nrm -rf b","dangerouslyDisableSandbox":true}`
	output := startPromptedAgent(desk, claudeSession).openDialog("Bash", input)
	item := waitForItem(laptop, api.ItemPermission, privateCommand)
	expected := []string{
		privateCommand + " <U+001B>[2K<U+202E><U+200B>\n",
		"rm -rf b",
		"dangerouslyDisableSandbox: true",
	}
	assertSubstrings(t, laptop.Run("show", item.ID.Short()), expected...)

	assertFails(t, tryAnswer(laptop, item, "--choice", "1"), 2, "must allow or deny")
	result := tryAnswer(laptop, item, "--deny", "--message", "Use giraffe")
	assertSubstrings(t, laptop.RequireSuccess(result), "Denied")
	assertSubstrings(t, result.Stderr, expected...)
	assertSubstrings(t, (<-output).Stdout, `"behavior":"deny"`, `"message":"Use giraffe"`)
	waitForInbox(laptop, "")
	assertFails(t, tryAnswer(laptop, item, "--allow"), 4, "may have been answered")

	e2etest.WaitForConvergence(desk, laptop)
	assertSubstrings(t, laptop.Run("cell", "ledger", "--kind", "answer"), "deny", "Bash")
	for _, vessel := range []*e2etest.Vessel{desk, laptop} {
		if entries := vessel.Run("cell", "ledger", "--json"); strings.Contains(entries, "zebra") {
			t.Errorf("the ledger has the command: %s", entries)
		}
		assertNoFileContains(t, string(vessel.Home()), "zebra-cluster", "giraffe", testPassphrase)
	}
}

func TestPromptOutlastsRestartAndIsAnsweredThroughHub(t *testing.T) {
	desk, laptop, _ := newRelayedPair(t)
	enableAnswers(desk, laptop)
	const input = `{"questions":[{"question":"Which?","options":[{"label":"A"},{"label":"B"}],` +
		`"multiSelect":true},{"question":"Why?"}]}`
	output := startPromptedAgent(desk, claudeSession).openDialog("AskUserQuestion", input)
	earlier := waitForItem(desk, api.ItemQuestion, "Which?")
	desk.KillNode()
	desk.StartNode()
	var item api.InboxItem
	waitUntil(t, "the prompt has a new id", func() bool {
		item = waitForItem(laptop, api.ItemQuestion, "Which?")
		return item.ID != earlier.ID && item.IsAnswerable
	})
	assertFails(t, tryAnswer(laptop, item, "--choice", "2"), 2, "2 question(s)")
	assertFails(t, tryAnswer(laptop, item, "--choice", "1,7", "--choice", "No"), 2, "not an option")
	laptop.RequireSuccess(tryAnswer(laptop, item, "--choice", "2,a", "--choice", "It is small"))
	assertSubstrings(t, (<-output).Stdout, `"answers":{"Which?":"B, A","Why?":"It is small"}`)
}

func TestWatchRingsAndAnswersWhatWasDisplayed(t *testing.T) {
	desk, laptop := newCellPair(t)
	enableAnswers(desk)
	worker := startPromptedAgent(desk, claudeSession)
	screen := e2etest.NewTerminal(t, laptop.NewCommand("watch"), 100, 20)
	screen.WaitForText("working")
	output := worker.openShellDialog("first" + strings.Repeat("\n", 30) + "last")
	screen.WaitForText("Bash: first")
	waitUntil(t, "watch has rung", func() bool { return screen.HasOutput("\a\x1b]9;creatura: 1 permission") })
	screen.Type("\r")
	screen.WaitForText("a allow once")
	screen.Type("a")
	screen.WaitForText("Scroll through all of it first")
	screen.Type("  a")
	screen.WaitForText("Passphrase, to allow")
	screen.Type(testPassphrase + "\r")
	screen.WaitForText("Allowed once")
	assertSubstrings(t, (<-output).Stdout, `"behavior":"allow"`)
	assertEqual(t, "the passphrase was echoed", screen.HasOutput("velvet"), false)

	output = worker.openShellDialog("second")
	screen.WaitForText("Bash: second")
	screen.Type("\r")
	screen.WaitForText("command: second")
	screen.Type("dNot now\r")
	assertSubstrings(t, (<-output).Stdout, `"message":"Not now"`)

	worker.openShellDialog("third")
	inAgentShell := laptop.NewCommand("watch")
	inAgentShell.Env = append(inAgentShell.Env, "CODEX_SESSION_ID=0123")
	screen = e2etest.NewTerminal(t, inAgentShell, 100, 20)
	screen.WaitForText("Bash: third")
	screen.Type("\r")
	screen.WaitForText("command: third")
	screen.Type("a")
	screen.WaitForText("an agent's shell")
}

func TestJumpFocusesThePaneOrPrintsTheWay(t *testing.T) {
	desk, laptop := newCellPair(t)
	worker := startAgent(desk, claudeSession, desk.Dir)
	socket := desk.Path("t")
	prompt := worker.newHookCommand(
		`{"session_id":"`+claudeSession+`","hook_event_name":"UserPromptSubmit","prompt":"Go"}`,
		"cell",
		"hook",
	)
	prompt.Env = append(prompt.Env, "TMUX="+socket+",1,0", "TMUX_PANE=%0")
	desk.RunCommand(prompt)
	worker.openShellDialog("make")
	item := waitForItem(laptop, api.ItemPermission, "make")
	assertSubstrings(t, laptop.Run("jump"), "is on desk", "ssh -t -- ", " creatura jump "+item.Claim.Short())
	assertSubstrings(t, desk.Run("jump", item.ID.Short()), "cd "+desk.Dir)

	if _, err := exec.LookPath("tmux"); err != nil {
		t.Skip("the rest needs tmux")
	}
	desk.RunProgram("tmux", "-S", socket, "new-session", "-d", "sleep 60", ";", "new-window", "sleep 60")
	t.Cleanup(func() { desk.RunProgram("tmux", "-S", socket, "kill-server") })
	assertSubstrings(t, desk.Run("jump", item.Claim.Short()), "attach -t '%0'")
	assertEqual(t, "the active pane", desk.RunProgram("tmux", "-S", socket, "display", "-p", "#{pane_id}"), "%0\n")
}

func TestInboxFollowPrintsEachNewItemOnce(t *testing.T) {
	desk, laptop := newCellPair(t)
	screen := e2etest.NewTerminal(t, laptop.NewCommand("inbox", "--follow"), 120, 20)
	startPromptedAgent(desk, "first").openShellDialog("make first")
	screen.WaitForText("Bash: make first")
	laptop.Run("node", "stop")
	laptop.StartNode()
	startPromptedAgent(desk, "second").openShellDialog("make second")
	screen.WaitForText("Bash: make second")
	assertEqual(t, "the lines of the first item", strings.Count(screen.Text(), "make first"), 1)
}

//go:build hosts

package e2e

import (
	"net/http"
	"os/exec"
	"slices"
	"testing"

	"creatura/node/api"
)

var hostNames = []string{"claude", "codex", "copilot", "gemini", "opencode"}

func TestHostStatesAreTrue(t *testing.T) {
	for _, name := range hostNames {
		t.Run(name, func(t *testing.T) {
			session := startInteractiveSession(t, name)
			session.assertStaysIn("after a turn", api.StateIdle)
			checkPermissionStates(session)
			checkFailedState(session)
			checkStatesAfterRelease(session)
			checkEndedStates(session)
		})
	}
}

func TestHostCodexStatesAreTrueWithoutDaemon(t *testing.T) {
	session := newInteractiveSession(t, "codex")
	session.launch("--no-daemon")
	checkPermissionStates(session)
}

// TestHostOpenCodeStaysIdleAfterLateToolResult drives the installed plugin with an order of events that OpenCode
// produces only in some interruptions.
func TestHostOpenCodeStaysIdleAfterLateToolResult(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	desk.Run("setup", "opencode")
	const script = `
		const [pluginPath, directory, binary] = process.argv.slice(1), sessionID = "ses_1"
		const hooks = await (await import(pluginPath)).Creatura({ directory })
		await hooks["chat.message"]({ sessionID }, { parts: [{ type: "text", text: "Run it" }] })
		await hooks["tool.execute.before"]({ tool: "bash", sessionID }, { args: {} })
		await hooks.event({ event: { type: "session.idle", properties: { sessionID } } })
		await hooks["tool.execute.after"]({ tool: "bash", sessionID, args: {} })
		const { execFileSync } = await import("node:child_process")
		console.log(JSON.parse(execFileSync(binary, ["who", "--json"]))[0].state)`
	command := desk.NewCommand()
	nodeJSPath, err := exec.LookPath("node")
	requireNoError(t, err)
	pluginPath := desk.Path(".config/opencode/plugins/creatura.js")
	command.Args = []string{
		"node",
		"--input-type=module",
		"--eval",
		script,
		pluginPath,
		desk.Dir,
		command.Path,
	}
	command.Path = nodeJSPath
	result := desk.RunCommand(command)
	assertEqual(t, "the state; "+result.Stderr, result.Stdout, "idle\n")
}

func checkPermissionStates(session *interactiveSession) {
	session.submit("Run it", session.newAskingCall())
	session.waitForPermissionDialog()
	session.waitForState("at a permission prompt", api.StateWaiting)
	session.assertStaysIn("at a permission prompt", api.StateWaiting)
	session.press(escapeKey)
	session.waitForState("after Esc at a permission prompt", api.StateIdle)
	if session.name == "claude" || session.name == "codex" {
		waitForInbox(session.viewer, "")
	}

	session.submit("Run it again", session.newAskingCall())
	session.waitForPermissionDialog()
	session.waitForState("at a permission prompt", api.StateWaiting)
	session.press("\r")
	session.waitForState("in an approved command", api.StateWorking)
	session.assertStaysIn("in an approved command", api.StateWorking)
	row := session.getRow()
	assertEqual(session.t, "the activity", row.Activity, session.newAskingCall().name)
	assertEqual(session.t, "the row has a model", row.Model != "", true)
	session.interrupt()
	session.waitForState("after Esc in a tool call", api.StateIdle)
	assertEqual(session.t, "the activity after the turn", session.getRow().Activity, "")
}

func checkFailedState(session *interactiveSession) {
	session.setFailureStatus(http.StatusBadRequest)
	session.submit("Try it")
	session.waitForState("after an API error", api.StateFailed)
	session.assertStaysIn("after an API error", api.StateFailed)
	assertEqual(session.t, "the reason", session.getRow().Reason, "credit")
	session.setFailureStatus(0)
}

func checkStatesAfterRelease(session *interactiveSession) {
	session.submit("Finish", session.newMCPCall("release", arguments{"text": "Done"}), session.newAskingCall())
	session.waitForPermissionDialog()
	session.waitForState("at a prompt after a release", api.StateWaiting)
	session.press(escapeKey)
	session.waitForState("after Esc and a release", api.StateReleased)
	session.submit("Start again")
	session.waitForState("after a new turn", api.StateIdle)
}

// checkEndedStates skips Codex, whose daemon keeps a session for a minute after its terminal has left it.
func checkEndedStates(session *interactiveSession) {
	if session.name == "codex" {
		return
	}
	cleared := session.getRow()
	session.submit("/clear")
	if session.name == "opencode" { // It creates the new session with its first prompt.
		session.submit("Start afresh")
	}
	waitUntil(session.t, "the cleared session has ended", func() bool {
		return slices.ContainsFunc(session.viewer.ListWork("--all"), func(row api.Work) bool {
			return row.Claim == cleared.Claim && row.State == api.StateEnded
		})
	})
	session.submit("Go on")
	waitUntil(session.t, "the model has the prompt", func() bool { return session.hasReceived("Go on") })
	session.waitForState("after a turn of the new session", api.StateIdle)
	session.submit(session.exitCommand)
	session.waitForState("after the exit", api.StateEnded)
}

// The other tools do not end a turn while a subagent runs.
func TestHostIsWorkingWhileBackgroundSubagentRuns(t *testing.T) {
	for _, name := range []string{"claude", "codex"} {
		t.Run(name, func(t *testing.T) {
			session := startInteractiveSession(t, name)
			finishSubagent := session.blockSubagents()
			defer finishSubagent()
			session.submit("Delegate it", session.newBackgroundSubagentCall())
			waitUntil(t, "the turn has ended", func() bool { return len(listProgressTotals(session.viewer)) == 2 })
			session.waitForState("while a subagent runs", api.StateWorking)
			waitUntil(t, "the row has the subagent", func() bool { return session.getRow().Activity == "1 subagent" })
			finishSubagent()
			session.waitForState("after the subagent", api.StateIdle)
		})
	}
}

func TestHostStaysWaitingWhenSubagentFinishesCall(t *testing.T) {
	for name, readCall := range map[string]toolCall{
		"claude": {"Bash", arguments{"command": "echo finished"}},
		"codex":  {"exec_command", arguments{"cmd": "echo finished"}},
	} {
		t.Run(name, func(t *testing.T) {
			session := startInteractiveSession(t, name)
			startSubagent := session.blockSubagents()
			defer startSubagent()
			session.setSubagentScript(readCall)
			session.submit("Delegate it", session.newBackgroundSubagentCall(), session.newAskingCall())
			session.waitForPermissionDialog()
			session.waitForState("at a permission prompt", api.StateWaiting)
			startSubagent()
			waitUntil(
				t,
				"the subagent's call has finished",
				func() bool { return session.hasReceived("echo finished") },
			)
			session.assertStaysIn("after the subagent's call", api.StateWaiting)
		})
	}
}

func TestHostGoalFollowsGeneratedAndRenamedTitle(t *testing.T) {
	for name, title := range map[string]string{"claude": mockTitle, "codex": mockTitle, "copilot": firstPrompt} {
		t.Run(name, func(t *testing.T) {
			session := startInteractiveSession(t, name)
			waitUntil(t, "the goal is the generated title", func() bool { return session.getRow().Goal == title })
			session.submit("/rename Fix the checkout")
			waitUntil(
				t,
				"the goal is the new title",
				func() bool { return session.getRow().Goal == "Fix the checkout" },
			)
			if session.getRow().Model == "" {
				t.Error("the row has no model")
			}
		})
	}
}

func TestHostGoalIsTitleInHeadlessSession(t *testing.T) {
	for name, script := range map[string][]toolCall{
		"gemini":   {{"update_topic", arguments{"title": mockTitle, "summary": "A plan", "strategic_intent": "To greet"}}},
		"opencode": nil,
	} {
		t.Run(name, func(t *testing.T) {
			desk, laptop := newCellPair(t)
			host := newHostTool(t, desk, name, initRepository(desk))
			host.generatesTitles = true
			desk.Run("setup", name)
			host.runTurn(append(script, host.newShellCall("sleep 1"))...)
			laptop.WaitForState(mockTitle, api.StateEnded)
		})
	}
}

package e2e

import (
	"fmt"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

func startSessionMCP(t *testing.T, vessel *e2etest.Vessel, session string) *mcpSession {
	server := startMCP(t, vessel, vessel.Path("shop"))
	server.meta = sdk.Meta{"sessionId": session}
	return server
}

// getAttention returns what `hook attention` prints for event.
func (a *agent) getAttention(event string) string {
	payload := fmt.Sprintf(
		`{"session_id":%q,"cwd":%q,"hook_event_name":%q,"prompt":"Go"}`,
		a.session,
		a.directory,
		event,
	)
	return a.vessel.RequireSuccess(a.vessel.RunCommand(a.newHookCommand(payload, "hook", "attention")))
}

func TestAgentResumesAnotherAgentsHandOffByMCP(t *testing.T) {
	desk, laptop := newCellPair(t)
	cloneShop(desk, laptop)
	first, second := startSessionMCP(t, desk, "first"), startSessionMCP(t, laptop, "second")
	first.assertSucceeds("goal", arguments{"text": "Fix the checkout"}, "Opened")
	first.assertSucceeds("progress", arguments{"text": "The cart works"}, "Recorded")
	claim := desk.ListWork()[0].Claim.Short()
	e2etest.WaitForConvergence(desk, laptop)
	second.assertFails("resume", arguments{"id": claim}, "only the user can take it over")
	runScript(desk, "echo cart >cart; echo KEY=1 >.env")
	first.assertSucceeds("handoff", arguments{"text": "Payment remains"}, `omits ".env"`)

	laptop.WaitForState("Fix the checkout", api.StateHandedOff)
	assertSubstrings(t, second.assertSucceeds("who", nil, "Payment remains"), "claim "+claim)
	second.assertSucceeds("show", arguments{"id": claim}, "The cart works")
	assertSubstrings(t, second.assertSucceeds("resume", arguments{"id": claim}, "Applied its patch"), "Payment remains")
	assertFileContent(laptop, "shop/cart", "cart\n")

	runScript(laptop, "mkdir .claude; echo '{}' >.claude/settings.json; git add -f .claude; git commit -qm settings")
	second.assertSucceeds("handoff", arguments{"text": "Back"}, "1 commits")
	desk.WaitForState("Fix the checkout", api.StateHandedOff)
	first.assertFails("resume", arguments{"id": claim}, "an agent cannot apply")
	first.assertSucceeds("resume", arguments{"id": claim, "no_patch": true}, "You now hold")
	first.assertSucceeds("release", arguments{"text": "Tests pass"}, "Released")
	assertEqual(t, "the settings were applied", tryRunScript(desk, "test -e .claude").ExitCode == 0, false)
}

func TestAgentContinuesTheClaimThatItsPersonResumed(t *testing.T) {
	desk, laptop, claim := newHandedOffPair(t)
	runScript(laptop, "$C claim --goal 'My own work'; $C resume "+claim)
	worker := startAgent(laptop, "next", laptop.Path("shop", "new dir"))
	worker.sendPrompt()
	assertSubstrings(t, worker.getAttention("UserPromptSubmit"), "continues claim "+claim)
	assertEqual(t, "the second notice", worker.getAttention("UserPromptSubmit"), "")
	e2etest.WaitForConvergence(desk, laptop)
	sessionByGoal := map[string]string{}
	for _, row := range desk.ListWork("--all") {
		sessionByGoal[row.Goal] = row.Session
	}
	assertEqual(t, "the sessions", sessionByGoal, map[string]string{"Fix the checkout": "next", "My own work": ""})
}

func TestSessionIsBriefedOnceWithoutAnyonesText(t *testing.T) {
	desk, laptop, _ := newHandedOffPair(t)
	desk.Run("warn", "--text", "zebra")
	desk.Run("warn", "--text", "zebra again")
	desk.Run("task", "add", "--goal", "zebra", "--to", "laptop")
	desk.Run("task", "add", "--goal", "zebra", "--to", "desk")
	postMessage(desk, "team", "zebra")
	e2etest.WaitForConvergence(desk, laptop)
	worker := startAgent(laptop, "new", laptop.Path("shop"))
	briefing := worker.getAttention("SessionStart")
	assertSubstrings(
		t,
		briefing,
		"2 open warnings",
		"1 open hand-off in",
		"1 open task for",
		"who tool",
		"tasks tool",
		"1 unread",
	)
	if strings.Contains(briefing, "zebra") || strings.Contains(briefing, "out of time") {
		t.Errorf("the briefing has another's text: %s", briefing)
	}
	assertEqual(t, "the first prompt's context", worker.getAttention("UserPromptSubmit"), "")
	assertEqual(
		t,
		"a later prompt has the briefing",
		strings.Contains(worker.getAttention("UserPromptSubmit"), "open"),
		false,
	)
	elsewhere := startAgent(laptop, "elsewhere", laptop.Dir).getAttention("UserPromptSubmit")
	assertEqual(t, "a session elsewhere hears of the hand-off", strings.Contains(elsewhere, "hand-off"), false)
}

func TestAttemptedTaskIsReportedAndTakenOnlyByID(t *testing.T) {
	desk, laptop := newCellPair(t)
	author := startPromptedAgent(laptop, "author")
	taskID := e2etest.RunJSON[api.Task](
		laptop,
		"task",
		"add",
		"--goal",
		"Run the migration",
		"--session",
		"author",
	).ID.Short()
	e2etest.WaitForConvergence(desk, laptop)
	taker := startPromptedAgent(desk, "taker")
	desk.Run("task", "take", "--session", "taker")
	taker.sendEvent("SessionEnd", "reason", "clear")

	assertEqual(
		t,
		"the attempts",
		len(waitForTask(laptop, taskID, api.TaskReady, "attempted by taker@desk").Attempts),
		1,
	)
	assertEqual(t, "the item", waitForItem(laptop, api.ItemFailed, "open again").Task.Short(), taskID)
	waitUntil(t, "the author is told", func() bool {
		return strings.Contains(author.getAttention("UserPromptSubmit"), "Your task "+taskID)
	})
	desk.AssertFails(4, "only by its id: "+taskID, "task", "take")
	assertSubstrings(t, desk.Run("task", "take", taskID), "Attempted by taker@desk")
	waitForInbox(laptop, "")
}

func TestStuckTaskSaysWhyAndCanBeReassignedOrUnblocked(t *testing.T) {
	desk, _ := newCellPair(t)
	addTask := func(flags ...string) string {
		return e2etest.RunJSON[api.Task](
			desk,
			append([]string{"task", "add", "--goal", "Work"}, flags...)...).ID.Short()
	}
	assigned := addTask("--to", "laptop")
	desk.Run("cell", "revoke", "--cell", "laptop", "--reason", "Sold", "--yes")
	waitForTask(desk, assigned, api.TaskBlocked, "laptop was revoked")
	desk.AssertFails(3, "revoked", "task", "assign", assigned, "--to", "laptop")
	desk.Run("task", "assign", assigned, "--to", "desk")
	assertEqual(t, "the assignee", waitForTask(desk, assigned, api.TaskReady, "").Assignee, "desk")
	assertEqual(t, "no assignee", e2etest.RunJSON[api.Task](desk, "task", "assign", assigned).Assignee, "")

	withdrawn := addTask()
	dependent := addTask("--after", withdrawn+","+assigned)
	desk.Run("task", "withdraw", withdrawn)
	waitForTask(desk, dependent, api.TaskBlocked, withdrawn+", which was withdrawn")
	assertEqual(
		t,
		"the note",
		e2etest.RunJSON[api.Task](desk, "task", "unblock", dependent).Note,
		"waits for "+assigned,
	)
	desk.Run("task", "unblock", dependent, "--after", assigned)
	desk.Run("task", "take", dependent)
}

func TestSetupOffersToAllowReportingToolsAndUpOffersWake(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk")
	const original = `{"permissions": {"allow": ["mcp__creatura__who"]}}`
	writeFile(desk, claudeSettingsPath, original)
	assertSubstrings(t, desk.Run("setup", "claude"), "--allow-tools")
	assertNoFileContains(t, desk.Path(claudeSettingsPath), "mcp__creatura__goal")
	desk.Run("setup", "claude", "--remove")

	screen := e2etest.NewTerminal(t, desk.NewCommand("up"), 200, 30)
	for _, question := range []string{"Add creatura to", "only read or report", "Wake an idle session"} {
		screen.WaitForText(question)
		screen.Type("y\r")
	}
	screen.WaitForText("--wake=false")
	screen.WaitForText("No open work")
	desk.Run("setup", "claude")
	assertSubstrings(t, readFile(t, desk.Path(claudeSettingsPath)), "mcp__creatura__release", "hook wake")
	assertNoFileContains(t, desk.Path(claudeSettingsPath), "mcp__creatura__resume", "mcp__creatura__share")
	desk.Run("setup", "claude", "--remove")
	assertFileContent(desk, claudeSettingsPath, original)
}

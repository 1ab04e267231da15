package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
	"creatura/node/process"
)

// scriptedTool imitates `claude --print`. It logs its start, and executes a prompt that begins with "sh:".
const scriptedTool = `#!/bin/sh
prompt=$(cat)
echo "$CREATURA_RUN" >>"$HOME/starts"
printf '%s' "$prompt" >"$HOME/prompt"; echo "$@" >"$HOME/args"; env >"$HOME/env"; echo $PPID >"$HOME/supervisor"
hook() { printf '{"session_id":"run-%s","hook_event_name":"%s","prompt":"x"}' $$ $1 | CLAUDE_PID=$$ "$C" cell hook; }
hook UserPromptSubmit
export GIT_AUTHOR_NAME=a GIT_AUTHOR_EMAIL=a@example.com GIT_COMMITTER_NAME=a GIT_COMMITTER_EMAIL=a@example.com
case $prompt in sh:*) eval "${prompt#sh:}" ;; esac
hook Stop; hook SessionEnd
echo '{"type":"result","is_error":false,"result":"All done.","total_cost_usd":0.25,"permission_denials":['$denials']}'
`

// blockingPrompt changes a file, and then waits for the file ~/proceed.
const blockingPrompt = `sh: echo partial >partial; touch ~/blocked; until [ -e ~/proceed ]; do sleep 0.05; done`

// cloneShop gives each vessel a clone ~/shop of one repository, and the passphrase.
func cloneShop(first *e2etest.Vessel, others ...*e2etest.Vessel) {
	runScript(first, `git init -q --bare -b main shop.git; git clone -q shop.git shop 2>/dev/null
		cd shop; git checkout -qb main; seq 20 >lines; echo old >old; git add .; git commit -qm first; git push -q origin main`)
	for _, vessel := range others {
		runScript(vessel, "git clone -q "+first.Path("shop.git")+" shop")
	}
	for _, vessel := range append(others, first) {
		writeFile(vessel, passphraseFileName, testPassphrase)
	}
}

// enableRuns opts target in for ~/shop, with scriptedTool.
func enableRuns(target *e2etest.Vessel, flags ...string) {
	writeFile(target, "bin/claude", strings.ReplaceAll(scriptedTool, "$C\"", target.Binary+"\""))
	requireNoError(target.T, os.Chmod(target.Path("bin/claude"), 0o700)) //nolint:gosec // It must be executable.
	enable := target.NewCommand(
		append([]string{"control", "enable", "--run", "shop", "--passphrase-file", passphraseFileName}, flags...)...)
	enable.Env = append(enable.Env, "PATH="+target.Path("bin")+":/usr/bin:/bin")
	target.RequireSuccess(target.RunCommand(enable))
}

func newRunPair(t *testing.T, flags ...string) (server, laptop *e2etest.Vessel) {
	server, laptop = newCellPair(t)
	cloneShop(server, laptop)
	enableRuns(server, flags...)
	return server, laptop
}

func tryStartRun(sender *e2etest.Vessel, prompt string, flags ...string) e2etest.Result {
	args := slices.Concat([]string{"run", "--json", "--passphrase-file", sender.Path(passphraseFileName)}, flags)
	return sender.TryRunIn(sender.Path("shop"), append(args, "--", prompt)...)
}

// startRun returns the id of the task.
func startRun(sender *e2etest.Vessel, prompt string, flags ...string) string {
	sender.T.Helper()
	var task api.Task
	requireNoError(
		sender.T,
		json.Unmarshal([]byte(sender.RequireSuccess(tryStartRun(sender, prompt, flags...))), &task),
	)
	return task.ID.Short()
}

// waitForTask returns the task once it has state, and its note contains note.
func waitForTask(vessel *e2etest.Vessel, taskID string, state api.TaskState, note string) (task api.Task) {
	vessel.T.Helper()
	waitForNoDifference(vessel.T, func() string {
		result := vessel.TryRun("task", "list", "--all", "--json")
		var tasks []api.Task
		requireNoError(vessel.T, json.Unmarshal([]byte(result.Stdout), &tasks))
		for _, task = range tasks {
			if task.ID.Short() == taskID && task.State == state && strings.Contains(task.Note, note) {
				return ""
			}
		}
		return "expected task " + taskID + " to be " + string(state) + " with " + note + " in " + result.Stdout
	})
	return task
}

func waitForFile(vessel *e2etest.Vessel, name string) {
	vessel.T.Helper()
	waitUntil(vessel.T, name+" exists", func() bool {
		_, err := os.Stat(vessel.Path(name))
		return err == nil
	})
}

func countStarts(vessels ...*e2etest.Vessel) (startCount int) {
	for _, vessel := range vessels {
		content, _ := os.ReadFile(vessel.Path("starts"))
		startCount += strings.Count(string(content), "\n")
	}
	return startCount
}

func readProcess(t *testing.T, path string) process.ID {
	pid, err := strconv.Atoi(strings.TrimSpace(readFile(t, path)))
	requireNoError(t, err)
	return process.Identify(pid)
}

func waitForCleanUp(target *e2etest.Vessel) {
	target.T.Helper()
	waitUntil(target.T, "no worktree is left", func() bool {
		entries, _ := os.ReadDir(target.Path(".creatura-runs"))
		return len(entries) == 0 && strings.Count(runScript(target, "git worktree list"), "\n") == 1
	})
}

func TestRunReturnsAnswerCostAndPatchThroughHub(t *testing.T) {
	server, laptop, _ := newRelayedPair(t)
	cloneShop(server, laptop)
	assertFails(t, tryStartRun(laptop, "x", "--on", "desk"), 4, "control enable --run")
	enableRuns(server)
	assertFails(t, tryStartRun(laptop, "x", "--tool", "codex"), 4, "runs of codex")
	runScript(server, "echo own >own")
	ownCheckout := runScript(server, describeWorktree)
	server.Run("node", "stop")

	runScript(laptop, "echo pushed >pushed; git add pushed; git commit -qm pushed")
	assertFails(t, tryStartRun(laptop, "x"), 2, "push it, or pass --patch")
	runScript(laptop, "git push -q")
	taskID := startRun(laptop, "sh: cp pushed copied; git add .; git commit -qm Copy; rm old", "--on", "desk")
	laptop.AssertFails(3, "no patch yet", "task", "apply", taskID)
	laptop.AssertFails(3, "signed run", "task", "take", taskID)
	laptop.Run("node", "stop")
	start := server.NewCommand("node", "start")
	start.Env = append(start.Env, "CLAUDECODE=1", "GIT_INDEX_FILE=/dev/null")
	server.RequireSuccess(server.RunCommand(start))
	waitForTask(server, taskID, api.TaskDone, "")
	waitForCleanUp(server)
	assertEqual(t, "the target's own checkout", runScript(server, describeWorktree), ownCheckout)
	assertEqual(
		t,
		"the tool has the node's session",
		strings.Contains(readFile(t, server.Path("env")), "CLAUDECODE"),
		false,
	)
	waitUntil(t, "the hub has the result", func() bool { return isSyncedWithHubs(server) })
	server.Run("node", "stop")

	laptop.AssertFails(2, "in a clone", "task", "apply", taskID) // It has synchronized, or it would find no patch.
	assertSubstrings(t, laptop.Run("task", "wait", taskID), "is done", "All done.", "$0.25", "task apply "+taskID)
	assertEqual(t, "the item", waitForItem(laptop, api.ItemFinished, "All done.").ID.Short(), taskID)
	laptop.AssertFails(2, "creatura show", "jump", taskID)
	for range 2 {
		assertEqual(
			t,
			"the clone",
			runScript(laptop, "$C task apply "+taskID+" >&2; git status -s; git log -1 --format=%s; cat copied"),
			" D old\nCopy\npushed\n",
		)
	}
	waitForInbox(laptop, "")
	assertEqual(t, "the claims", len(laptop.ListWork("--all")), 1)
}

func TestRunMergesWithTheSendersLaterWork(t *testing.T) {
	server, laptop := newRunPair(t)
	runScript(laptop, "echo unpushed >unpushed; git add .; git commit -qm unpushed; echo a >draft; echo b >scratch")
	first := startRun(
		laptop,
		`sh: cat unpushed >>draft; rm scratch; sed -i.bak s/^2$/two/ lines; rm lines.bak`,
		"--patch",
	)
	second := startRun(laptop, `sh: sed -i.bak s/^2$/deux/ lines; rm lines.bak`, "--patch")
	unchanged := startRun(laptop, "Only look", "--patch", "--wait")
	laptop.AssertFails(4, "has no patch", "task", "apply", unchanged)
	waitForTask(laptop, first, api.TaskDone, "")
	waitForTask(laptop, second, api.TaskDone, "")

	runScript(
		laptop,
		"sed -i.bak s/^10$/ten/ lines; git commit -qm ten lines; sed -i.bak s/^19$/last/ lines; rm lines.bak",
	)
	const describe = "git status -s; grep '[a-z]' lines; cat draft; git log -1 --format=%s"
	const merged = " M lines\n?? draft\ntwo\nten\nlast\na\nunpushed\nten\n"
	for range 2 {
		assertEqual(t, "the clone", runScript(laptop, "$C task apply "+first+" >&2; "+describe), merged)
	}
	assertFails(t, tryRunScript(laptop, "$C task apply "+second), 3, "conflicts with changes in lines")
	assertEqual(t, "the clone after a conflict", runScript(laptop, describe), merged)
	assertFails(t, tryRunScript(laptop, "$C task apply "+second+" --branch main"), 3, "a new name")
	assertEqual(t, "the branch", runScript(laptop, "git stash -qu; $C task apply "+second+
		" --branch other >&2; git branch --show-current; grep '[a-z]' lines"), "other\ndeux\n")
	waitForCleanUp(server)
}

func TestRunWaitsForDependenciesAndForAFreeSlot(t *testing.T) {
	server, laptop := newRunPair(t, "--max-runs", "1")
	first := startRun(laptop, blockingPrompt)
	waitForFile(server, "blocked")
	laptop.WaitForState(blockingPrompt, api.StateWorking)
	waitUntil(t, "the run has a session", func() bool { return laptop.ListWork()[0].Session != "" })
	assertEqual(t, "the rows", len(laptop.ListWork("--all")), 1)
	dependency := e2etest.RunJSON[api.Task](laptop, "task", "add", "--goal", "Prepare").ID.Short()
	dependent := startRun(laptop, "Third", "--after", dependency)
	cancelled := startRun(laptop, "Never")
	second := startRun(laptop, "Second")
	laptop.Run("task", "cancel", cancelled)
	e2etest.WaitForConvergence(server, laptop)
	assertEqual(t, "starts", countStarts(server), 1)

	server.Run("node", "stop") // A run outlives its node.
	writeFile(server, "proceed", "")
	waitForTask(laptop, first, api.TaskDone, "")
	waitForTask(laptop, second, api.TaskDone, "")
	waitForTask(laptop, dependent, api.TaskBlocked, "waits for "+dependency)
	runScript(laptop, "$C task take "+dependency+"; $C release --evidence Prepared")
	waitForTask(laptop, dependent, api.TaskDone, "")
	waitForTask(laptop, cancelled, api.TaskCancelled, "")
	assertEqual(t, "starts", countStarts(server), 3)
	waitForCleanUp(server)
}

func TestCancelEndsTheProcessTreeAndKeepsTheWork(t *testing.T) {
	server, laptop := newRunPair(t)
	taskID := startRun(laptop, `sh: (sh -c 'trap "" TERM; echo $$ >~/orphan; exec sleep 600' &)
		env -i sleep 600 & echo $! >~/child; until [ -s ~/orphan ]; do sleep 0.05; done;`+blockingPrompt[len("sh:"):])
	waitForFile(server, "blocked")
	descendants := []process.ID{readProcess(t, server.Path("orphan")), readProcess(t, server.Path("child"))}
	laptop.Run("task", "cancel", taskID)
	assertFails(t, laptop.TryRun("task", "wait", taskID), 1, "ended as cancelled")
	for _, descendant := range descendants {
		assertEqual(t, "the liveness of a descendant", descendant.CheckLiveness(time.Now()), process.Exited)
	}
	assertEqual(t, "the work", runScript(laptop, "$C task apply "+taskID+" >&2; cat partial"), "partial\n")
	waitForInbox(laptop, "")
	waitForCleanUp(server)
}

func TestRunFailsAtALimitARefusalOrAnError(t *testing.T) {
	server, laptop := newRunPair(t)
	for prompt, cause := range map[string]string{
		`sh: denials='{"tool_name":"Bash","tool_use_id":"1"}'`:                   "refused calls of Bash",
		`sh: echo 'Not logged in' >&2; exit 1`:                                   "Not logged in",
		`sh: denials='{"tool_name":"mcp__creatura__share"}'`:                     "refused calls of mcp__creatura__share",
		"sh: " + binaryPath + " progress --session run-$$ --row Stuck --blocked": "reported that it is blocked",
		`sh: exit 0`: "before the end of its turn",
		`sh: git init -q nested; touch nested/work`: "its work stays in " + server.Path(".creatura-runs"),
	} {
		result := tryStartRun(laptop, prompt, "--wait")
		assertFails(t, result, 1, "ended as failed")
		assertSubstrings(t, result.Stdout, cause)
	}
	kept, err := filepath.Glob(server.Path(".creatura-runs", "*", "nested", "work"))
	requireNoError(t, err)
	assertEqual(t, "kept worktrees", len(kept), 1)
	private := waitForTask(laptop, startRun(laptop, "sh: echo KEY=1 >.env"), api.TaskDone, "omits .env")
	assertFileContent(server, filepath.Join(".creatura-runs", private.ID.Short(), ".env"), "KEY=1\n")

	enableRuns(server, "--max-time", "1s", "--max-cost", "0.5")
	waitForTask(laptop, startRun(laptop, blockingPrompt), api.TaskFailed, "time limit of 1s")
	assertSubstrings(t, readFile(t, server.Path("args")), "--max-budget-usd=0.5")
	waitForInbox(laptop, "7 failed, 1 finished")
}

func TestCrashedRunIsNotRestartedAndKeepsItsWork(t *testing.T) {
	server, laptop := newRunPair(t)
	taskID := startRun(laptop, "sh: echo $$ >~/tool;"+blockingPrompt[len("sh:"):])
	waitForFile(server, "blocked")
	tool := readProcess(t, server.Path("tool"))
	server.KillNode()
	server.RunProgram("kill", "-KILL", strconv.Itoa(readProcess(t, server.Path("supervisor")).PID))
	server.StartNode()
	task := waitForTask(laptop, taskID, api.TaskFailed, "interrupted")
	assertEqual(t, "the liveness of the tool", tool.CheckLiveness(time.Now()), process.Exited)
	assertEqual(
		t,
		"the work",
		runScript(laptop, "$C resume "+task.Claim.Short()+" >&2; git branch --show-current; cat partial"),
		"run-"+taskID+"\npartial\n",
	)
	waitForInbox(laptop, "")
	assertEqual(t, "starts", countStarts(server), 1)
	waitForCleanUp(server)
}

func TestOnlyOneOfSeveralWillingCellsTakesARun(t *testing.T) {
	desk, laptop, hub := newRelayedPair(t)
	server := desk.Invite(newRelayedVessel(t, "server"))
	cloneShop(desk, laptop, server)
	enableRuns(desk, "--max-runs", "8")
	enableRuns(server, "--max-runs", "8")
	waitForConnections(t, 1, desk, laptop, server)
	const runCount = 4
	var taskIDs []string
	for range runCount {
		taskIDs = append(taskIDs, startRun(laptop, "Look"))
	}
	for _, taskID := range taskIDs {
		waitForTask(laptop, taskID, api.TaskDone, "")
	}
	assertEqual(t, "starts", countStarts(desk, server), runCount)

	// Both targets get a run that they cannot start yet, and are then cut off from each other.
	dependency := e2etest.RunJSON[api.Task](laptop, "task", "add", "--goal", "Prepare").ID.Short()
	taskID := startRun(laptop, "Look", "--after", dependency)
	e2etest.WaitForConvergence(desk, laptop, server)
	laptop.Run("node", "stop")
	hub.Stop()
	for _, target := range []*e2etest.Vessel{desk, server} {
		runScript(target, "$C task take "+dependency+"; $C release --evidence Prepared")
		waitForTask(target, taskID, api.TaskReady, "")
	}
	// Each cell has had its turn to start the run once a later one for it alone is done.
	for _, target := range []*e2etest.Vessel{desk, server} {
		startRun(target, "Look", "--on", target.Name, "--wait")
	}
	assertEqual(t, "starts without a quorum", countStarts(desk, server), runCount+2)
	desk.Run("node", "stop")
	hub.Start()
	waitForTask(server, taskID, api.TaskDone, "")
	waitForTask(desk, taskID, api.TaskDone, "")
	assertEqual(t, "starts", countStarts(desk, server), runCount+3)
	waitForCleanUp(desk)
	waitForCleanUp(server)
}

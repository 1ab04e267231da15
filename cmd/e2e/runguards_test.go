package e2e

import (
	"os"
	"testing"
	"time"

	"creatura/cmd/e2e/e2etest"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/node/api"
	"creatura/node/client"
	"creatura/node/controlkey"
)

func TestOnlyASignedRunThatThePolicyPermitsStarts(t *testing.T) {
	server, laptop := newRunPair(t)
	prepare := func() api.RunDraft {
		request := api.RunRequest{Prompt: "Look", Repo: "shop"}
		draft, err := client.Call(t.Context(), laptop.NewClient(), api.PrepareRun, request)
		requireNoError(t, err)
		return draft
	}
	key := unlockKey(t, prepare().ControlKey, testPassphrase)
	sign := func(change func(*api.RunDraft)) api.AddRunRequest {
		draft := prepare()
		change(&draft)
		signed, err := key.SignRun(draft)
		requireNoError(t, err)
		return signed
	}
	send := func(sender *e2etest.Vessel, signed api.AddRunRequest) string {
		task, err := client.Call(t.Context(), sender.NewClient(), api.AddRun, signed)
		requireNoError(t, err)
		return task.ID.Short()
	}
	assertRejected := func(sender *e2etest.Vessel, signed api.AddRunRequest, cause string) {
		t.Helper()
		waitForTask(laptop, send(sender, signed), api.TaskFailed, "rejected it: "+cause)
	}
	keep := func(*api.RunDraft) {}

	unsigned := sign(keep)
	unsigned.Signed[len(unsigned.Signed)-1] ^= 1
	assertRejected(laptop, unsigned, "the run is not signed")
	altered := sign(keep)
	altered.Prompt = "Delete everything"
	assertRejected(laptop, altered, "the prompt differs")
	assertRejected(server, sign(keep), "the run was signed on another computer")
	assertRejected(
		laptop,
		sign(func(draft *api.RunDraft) { draft.Command.Fleet = id.Fleet{} }),
		"the run was signed for another",
	)
	assertRejected(laptop, sign(func(draft *api.RunDraft) {
		draft.Command.ExpiresAt = entry.NewTime(time.Now().Add(-time.Second))
	}), "the run has expired")
	assertRejected(
		laptop,
		sign(func(draft *api.RunDraft) { draft.Command.Targets[0].Repo = "other" }),
		`it has not enabled runs in "other"`,
	)
	assertRejected(
		laptop,
		sign(func(draft *api.RunDraft) { draft.Command.Targets[0].Tool = "codex" }),
		`it has not enabled runs of "codex"`,
	)
	assertRejected(laptop, sign(func(draft *api.RunDraft) { draft.Command.Targets[0].Cell = draft.Command.From }),
		"it has not enabled runs;")
	laptop.Run("task", "add", "--goal", "sh: true", "--to", "desk")
	startMCP(
		t,
		laptop,
		laptop.Path("shop"),
	).assertSucceeds("tasks", arguments{"action": "add", "text": "sh: true", "to": "desk"}, "ready")
	inAgentShell := laptop.NewCommand("run", "Look", "--passphrase-file", laptop.Path(passphraseFileName))
	inAgentShell.Dir, inAgentShell.Env = laptop.Path("shop"), append(inAgentShell.Env, "CODEX_SESSION_ID=0123")
	assertFails(t, laptop.RunCommand(inAgentShell), 1, "an agent's shell")

	signed := sign(keep)
	taskID := send(laptop, signed)
	done := waitForTask(laptop, taskID, api.TaskDone, "")
	_, err := client.Call(t.Context(), server.NewClient(), api.BeginRun, api.RunReference{Task: done.ID})
	assertEqual(t, "a second start is a conflict", api.HasCode(err, api.Conflict), true)
	assertRejected(laptop, signed, "its signed command is in another task too")
	assertEqual(t, "starts", countStarts(server), 1)

	// A run that waits for its target is judged by the policy and the trust records at its start.
	dependency := e2etest.RunJSON[api.Task](server, "task", "add", "--goal", "Prepare").ID
	taskID = send(laptop, sign(func(draft *api.RunDraft) { draft.Command.Dependencies = []id.Hash{dependency} }))
	waitForTask(server, taskID, api.TaskBlocked, "")
	server.Run("cell", "revoke", "--cell", "laptop", "--reason", "Stolen", "--yes")
	waitForTask(server, taskID, api.TaskFailed, "its sender was revoked")
	policy, err := controlkey.LoadPolicy(server.Home().ControlPolicyPath())
	requireNoError(t, err)
	assertEqual(
		t,
		"the default limits",
		policy.Runs.RunLimits,
		controlkey.RunLimits{MaxCount: 2, Timeout: 2 * time.Hour, MaxCostUSD: 10},
	)
	waitForCleanUp(server)
}

func TestRunPromptStaysAPrompt(t *testing.T) {
	server, laptop := newRunPair(t)
	const prompt = "--dangerously-skip-permissions '; touch ~/injected; ' $(touch ~/injected) `touch ~/injected`\n-x"
	startRun(laptop, prompt, "--wait")
	assertFileContent(server, "prompt", prompt)
	assertSubstrings(t, readFile(t, server.Path("args")), "--print")
	assertNoFileContains(t, server.Path("args"), "dangerously")
	startRun(laptop, "/clear", "--wait")
	assertFileContent(server, "prompt", "Task:\n/clear")
	_, err := os.Stat(server.Path("injected"))
	assertEqual(t, "the shell syntax had no effect", os.IsNotExist(err), true)
	waitForCleanUp(server)
}

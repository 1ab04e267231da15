package e2e

import (
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

func TestTitleBecomesGoalUntilRedacted(t *testing.T) {
	desk, laptop := newCellPair(t)
	const token = "ghp_" + "x7Kq2LmN9pRs4TuV8wYz1AbC3dEf5GhJ6kMn"
	worker := startAgent(laptop, "titled", initRepository(laptop))
	worker.sendEvent("UserPromptSubmit", "prompt", "Begin", "session_title", "unchosen-canary")
	desk.WaitForState("shop (main)", api.StateWorking)

	worker.hookFlags = []string{"--goal", "title"}
	worker.sendEvent("UserPromptSubmit", "prompt", "Go on", "session_title", "first-canary "+token)
	worker.sendEvent("UserPromptSubmit", "prompt", "Go on", "session_title", "second-canary")
	desk.WaitForState("second-canary", api.StateWorking)
	assertNoFileContains(t, string(laptop.Home()), "unchosen-canary", token)
	claim := desk.ListWork()[0].Claim
	hits := e2etest.RunJSON[[]api.Hit](desk, "search", "second-canary", "--repo", "shop")
	if len(hits) != 1 || hits[0].Claim != claim {
		t.Errorf("search returned %+v, expected one hit in claim %s", hits, claim.Short())
	}

	desk.Run("cell", "redact", claim.String())
	e2etest.WaitForConvergence(desk, laptop)
	worker.sendEvent("UserPromptSubmit", "prompt", "Go on", "session_title", "second-canary")
	assertEqual(t, "the goal", laptop.ListWork()[0].Goal, "[redacted]")
	worker.sendEvent("SessionEnd", "reason", "clear")
	worker.session = "cleared" // Claude Code keeps the title.
	worker.sendEvent("UserPromptSubmit", "prompt", "Go on", "session_title", "second-canary")
	desk.WaitForState("shop (main)", api.StateWorking)
	for _, vessel := range []*e2etest.Vessel{desk, laptop} {
		assertEqual(t, "the hit count", len(e2etest.RunJSON[[]api.Hit](vessel, "search", "canary")), 0)
	}
}

func TestOptOutStopsTitlesOfRunningSession(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	worker := startAgent(desk, "running", initRepository(desk))
	worker.hookFlags = []string{"--goal", "title"}
	for _, flag := range []string{"--goal=folder", "--remove"} {
		desk.Run("setup", "claude", "--goal=title")
		worker.sendEvent("UserPromptSubmit", "prompt", "Go on", "session_title", "before "+flag)
		desk.Run("setup", "claude", flag)
		worker.sendEvent("UserPromptSubmit", "prompt", "Go on", "session_title", "private-canary")
		assertEqual(t, "the goal", desk.ListWork()[0].Goal, "before "+flag)
	}
	assertNoFileContains(t, string(desk.Home()), "private-canary")
}

func TestWhoKeepsDeliberateHandOffUntilResumed(t *testing.T) {
	desk, laptop := newCellPair(t)
	worker := startAgent(desk, "exiting", initRepository(desk))
	worker.sendPrompt()
	worker.sendEvent("SessionEnd")
	claim := desk.Claim("Fix the build")
	desk.Run("handoff", "--claim", claim, "--reason", "It needs a Mac")
	task := addTask(desk, "Port it")
	desk.Run("task", "take", task)
	desk.Run("handoff", "--reason", "Out of time")
	e2etest.WaitForConvergence(desk, laptop)

	assertEqual(t, "the exited session's state", laptop.GetState("shop (main)"), api.StateEnded)
	assertEqual(t, "the row count", len(laptop.ListWork()), 2)
	assertSubstrings(t, laptop.Run("who"), "was handed off: It needs a Mac", "2 handed-off")

	laptop.Run("resume", claim)
	laptop.Run("task", "take", task)
	var states []api.State
	for _, row := range laptop.ListWork() {
		states = append(states, row.State)
	}
	assertEqual(t, "the states", states, []api.State{api.StateWorking, api.StateWorking})
}

func TestTitleWrittenOfflineIsErasedWithItsClaim(t *testing.T) {
	desk, laptop := newCellPair(t)
	worker := startAgent(laptop, "session", laptop.Dir)
	worker.hookFlags = []string{"--goal", "title"}
	worker.sendPrompt()
	claim := laptop.ListWork()[0].Claim
	e2etest.WaitForConvergence(desk, laptop)
	laptop.Run("node", "stop")
	desk.Run("cell", "redact", claim.String(), "--yes")
	desk.Run("node", "stop")
	worker.sendEvent("UserPromptSubmit", "prompt", "Go on", "session_title", "A confidential title")
	laptop.WaitForState("A confidential title", api.StateWorking)

	desk.Run("peer", "add", laptop.GetStatus().Addrs[0])
	waitUntil(t, "the title is erased", func() bool {
		return len(e2etest.RunJSON[[]api.Hit](laptop, "search", "confidential")) == 0
	})
}

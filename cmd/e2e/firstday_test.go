package e2e

import (
	"strings"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

func TestJoinAsksBeforeItAbandonsOtherCells(t *testing.T) {
	desk, laptop := newCellPair(t)
	token := newVessel(t, "new").Init().CreateInvite()
	terminal := e2etest.NewTerminal(t, desk.NewCommand("join", token), 500, 30)
	terminal.WaitForText("with laptop, and has its owner's key")
	terminal.Type("\n")
	terminal.WaitForText("nothing was changed")
	desk.Claim("Still in the fleet")
	laptop.WaitForState("Still in the fleet", api.StateWorking)
}

func TestRunningSessionRecordsNothingAfterUninstall(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	desk.Run("uninstall", "--yes")
	startAgent(desk, "loaded-hooks", "/tmp").sendPrompt()
	assertEqual(
		t,
		"the node runs",
		strings.Contains(desk.TryRun("node", "status", "--json").Stdout, `"running":true`),
		false,
	)
	assertEqual(t, "the open claims", len(desk.ListWork()), 0)

	desk.Run("up")
	startAgent(desk, "after-up", "/tmp").sendPrompt()
	assertEqual(t, "the open claims after up", len(desk.ListWork()), 1)
}

func TestPersonsClaimNeedsNoIDBesideSessions(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	startAgent(desk, "session-1", "/tmp").sendPrompt()
	desk.Claim("By the person")
	desk.Run("progress", "--row", "Waiting for a review", "--blocked")
	assertEqual(t, "the person's claim", desk.GetState("By the person"), api.StateBlocked)
	desk.Claim("Another by the person")
	desk.AssertFails(2, "3 open claims", "progress", "--row", "Ambiguous")
}

func TestDurationFlagsTakeDays(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	desk.Run("reserve", "/tmp/x/**", "--ttl", "7d")
	desk.AssertFails(2, "at most 7 days", "reserve", "/tmp/y/**", "--ttl", "8d")
}

func TestDoctorNamesJoinAfterAnUnfinishedOne(t *testing.T) {
	t.Parallel()
	laptop := newVessel(t, "laptop")
	laptop.Run("cell", "request", "--out", "request")
	output := laptop.TryRun("doctor").Stdout
	assertSubstrings(t, output, "has not finished joining", "Repeat `creatura join`")
	assertEqual(t, "doctor names up", strings.Contains(output, "creatura up"), false)
}

func TestShortTextIsNotACellID(t *testing.T) {
	desk, laptop := newCellPair(t)
	digits := strings.TrimPrefix(findCell(desk, "laptop").Cell.String(), "c-")
	desk.AssertFails(4, "no cell has the name or id", "cell", "revoke", "--cell", digits[:3], "--reason", "A typo")
	assertEqual(t, "the laptop is revoked", findCell(laptop, "laptop").IsRevoked, false)
	desk.Run("cell", "revoke", "--cell", digits[:4], "--reason", "Intended")
}

func TestUninstallSaysThatGuestStays(t *testing.T) {
	t.Parallel()
	desk, guest := newVessel(t, "desk").Init(), newVessel(t, "guest")
	desk.Run("app", "create", "design")
	guest.Run("join", desk.CreateInvite("--guest", "design"))
	assertSubstrings(t, guest.TryRun("uninstall", "--leave", "--yes").Stderr, "cell leave --guest")
}

package claims_test

import (
	"strings"
	"testing"
	"time"

	"creatura/node/api"
	"creatura/node/internal/servicetest"
)

func TestUnnamedClaimMustBeTheOnlyOpenOne(t *testing.T) {
	servicetest.Run(t, func(t *testing.T, node *servicetest.Node) {
		progress := api.ProgressRequest{Row: "tests pass"}
		failure := node.RequireError(api.NotFound, api.Progress, progress)
		servicetest.AssertEqual(t, "hint", failure.Hint.Action, api.HintOpenOrNameClaim)

		node.Call(api.Claim, api.ClaimRequest{Goal: "first"})
		node.Call(api.Progress, progress)

		node.Call(api.Claim, api.ClaimRequest{Goal: "second"})
		failure = node.RequireError(api.Ambiguous, api.Progress, progress)
		servicetest.AssertEqual(t, "hint", failure.Hint.Action, api.HintNameClaim)
	})
}

func TestReleaseIsFinal(t *testing.T) {
	servicetest.Run(t, func(_ *testing.T, node *servicetest.Node) {
		claimID := node.Call(api.Claim, api.ClaimRequest{Goal: "fix login"}).ID.String()
		node.Call(api.Release, api.EndRequest{Claim: claimID, Text: "merged"})
		node.RequireError(api.Conflict, api.Progress, api.ProgressRequest{Claim: claimID, Row: "one more change"})
	})
}

func TestClaimWithoutWorkerBecomesIdleAfterOneHour(t *testing.T) {
	servicetest.RunPair(t, func(t *testing.T, desk, laptop *servicetest.Node) {
		servicetest.Connect(desk, laptop)
		desk.Call(api.Claim, api.ClaimRequest{Goal: "fix login"})
		time.Sleep(time.Hour)
		claim := desk.Call(api.FindClaim, api.Target{})
		servicetest.AssertEqual(t, "state at the timeout", claim.State, api.StateWorking)
		time.Sleep(time.Second)
		claim = desk.Call(api.FindClaim, api.Target{})
		servicetest.AssertEqual(t, "state after the timeout", claim.State, api.StateIdle)
	})
}

func TestResumeOfHeldClaimRequiresTakeOver(t *testing.T) {
	servicetest.RunPair(t, func(t *testing.T, desk, laptop *servicetest.Node) {
		servicetest.Connect(desk, laptop)
		claimID := desk.Call(api.Claim, api.ClaimRequest{Goal: "fix login"}).ID.String()
		laptop.RequireError(api.NeedsConfirmation, api.Resume, api.ResumeRequest{Claim: claimID, DryRun: true})

		resumed := laptop.Call(api.Resume, api.ResumeRequest{Claim: claimID, TakeOver: true})
		servicetest.AssertEqual(t, "holder", resumed.Work.Name, "laptop")
	})
}

func TestGoalMustBeNonBlankAndWithinLimit(t *testing.T) {
	servicetest.Run(t, func(_ *testing.T, node *servicetest.Node) {
		node.RequireError(api.Usage, api.Claim, api.ClaimRequest{Goal: " \n"})
		node.RequireError(api.Usage, api.Claim, api.ClaimRequest{Goal: strings.Repeat("x", api.MaxTextBytes+1)})
		node.Call(api.Claim, api.ClaimRequest{Goal: strings.Repeat("x", api.MaxTextBytes)})
	})
}

//go:build netns && linux

package e2e

import (
	"testing"
	"time"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

func TestNetJoiningCellSeesCurrentWorkBeforeHistoryHasArrived(t *testing.T) {
	requireIsolation(t)
	const entryCount = 40_000 // These take two minutes on the link.
	namespaces := e2etest.SlowLink{BitsPerSecond: 1e6, RoundTrip: 10 * time.Millisecond}.CreateNamespaces(t)
	desk := newVessel(t, "desk").EnterNamespace(namespaces[0]).Init()
	earlyClaimID := desk.Claim("Released at the end")
	deskLedger := desk.OpenLedger()
	requireNoError(t, e2etest.NewWorkload(1, 0, entryCount).Fill(deskLedger, entryCount))
	requireNoError(t, deskLedger.Close())
	desk.Run("release", "--claim", earlyClaimID, "--evidence", "Done")
	desk.Claim("The newest claim")

	laptop := newVessel(t, "laptop").EnterNamespace(namespaces[1])
	laptop.Run("join", desk.CreateInvite())
	laptop.Claim("The joining cell's claim")
	result := laptop.TryRun("who")
	assertSubstrings(t, result.Stdout, "The newest claim", "The joining cell's claim")
	assertSubstrings(t, result.Stderr, "History is incomplete", "as desk reports")
	for _, row := range append(laptop.ListWork(), laptop.ListWork("--all")...) {
		assertEqual(
			t,
			"the released claim is listed",
			row.Goal == "Released at the end" && row.State != api.StateReleased,
			false,
		)
	}
	assertSubstrings(t, laptop.TryRun("search", "checkout").Stderr, "History is incomplete")
}

package e2e

import (
	"crypto/rand"
	"flag"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/ledger/identity"
	"creatura/ledger/ledgertest"
	"creatura/node/api"
	"creatura/node/client"
)

var cycleCount = flag.Int("cycles", 200, "how many cells TestJoinAndRevokeCyclesGrowLinearly endorses and revokes")

// endorseAndRevoke has the owner's running node endorse a new cell and revoke it, cycleCount times or until it fails.
func endorseAndRevoke(t *testing.T, owner *e2etest.Vessel, cycleCount int) error {
	node := owner.NewClient()
	for range cycleCount {
		keys := ledgertest.NewKeys(t)
		request := identity.JoinRequest{Keys: keys.Public, Name: "runner"}
		rand.Read(request.Creatura[:])
		signed, err := request.Sign(keys)
		requireNoError(t, err)
		if _, err := client.Call(t.Context(), node, api.Endorse, api.EndorseRequest{Request: signed}); err != nil {
			return err
		}
		revocation := api.RevokeRequest{Cell: keys.Cell().String(), Reason: "the job ended"}
		if _, err := client.Call(t.Context(), node, api.Revoke, revocation); err != nil {
			return err
		}
	}
	return nil
}

func TestJoinAndRevokeCyclesGrowLinearly(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	desk.Claim("before the cycles")
	requireNoError(t, endorseAndRevoke(t, desk, *cycleCount/10))
	earlyBytes := len(desk.Run("cell", "export", "--out", "-"))
	requireNoError(t, endorseAndRevoke(t, desk, *cycleCount-*cycleCount/10))
	finalBytes := len(desk.Run("cell", "export", "--out", "-"))

	t.Logf("the export has %d bytes after a tenth of %d cycles, and %d after all", earlyBytes, *cycleCount, finalBytes)
	if finalBytes > 11*earlyBytes {
		t.Error("the ledger grows faster than the number of cycles")
	}
	laptop := desk.Invite(newVessel(t, "laptop"))
	e2etest.WaitForConvergence(desk, laptop)
	laptop.WaitForState("before the cycles", api.StateWorking)
}

func TestEndorsedCellThatNeverJoinsHasAName(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	request := newVessel(t, "absent").Run("cell", "request", "--name", "absent", "--out", "-")
	desk.RunWithInput(request, "cell", "endorse", "--request", "-", "--out", "-")

	waitForFinding(desk, "members", api.SeverityWarning, "absent")
	desk.Run("cell", "revoke", "--cell", "absent", "--reason", "it never joined")
}

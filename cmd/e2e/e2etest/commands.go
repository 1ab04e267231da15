package e2etest

import (
	"fmt"
	"os"
	"slices"

	"creatura/ledger/ledgertest"
	"creatura/node/api"
)

// Init creates a fleet that the vessel owns.
func (v *Vessel) Init() *Vessel {
	v.T.Helper()
	v.Run("cell", "init", "--name", v.Name)
	return v
}

// Endorse adds joining to the fleet by request, endorse and accept, and returns it. flags apply to the request.
func (v *Vessel) Endorse(joining *Vessel, flags ...string) *Vessel {
	v.T.Helper()
	request := joining.Run(append([]string{"cell", "request", "--name", joining.Name, "--out", "-"}, flags...)...)
	endorsement := v.RunWithInput(request, "cell", "endorse", "--yes", "--request", "-", "--out", "-")
	joining.RunWithInput(endorsement, "cell", "accept", "--endorsement", "-")
	return joining
}

// CreateInvite returns the token of a new invite.
func (v *Vessel) CreateInvite(flags ...string) string {
	v.T.Helper()
	return RunJSON[api.Invitation](v, append([]string{"cell", "invite"}, flags...)...).Token
}

// Invite adds joining to the fleet by an invite token, and returns it.
func (v *Vessel) Invite(joining *Vessel) *Vessel {
	v.T.Helper()
	joining.Run("cell", "join", v.CreateInvite(), "--name", joining.Name)
	return joining
}

// Claim opens a claim and returns its id.
func (v *Vessel) Claim(goal string, flags ...string) string {
	v.T.Helper()
	return RunJSON[api.Entry](v, append([]string{"cell", "claim", "--goal", goal}, flags...)...).ID.String()
}

// ListWork returns the output of `who`.
func (v *Vessel) ListWork(flags ...string) []api.Work {
	v.T.Helper()
	return RunJSON[[]api.Work](v, append([]string{"who"}, flags...)...)
}

// ListFiles returns the output of `cell files`.
func (v *Vessel) ListFiles(flags ...string) []api.File {
	v.T.Helper()
	return RunJSON[[]api.File](v, append([]string{"cell", "files"}, flags...)...)
}

// ListCells returns the output of `cell list`.
func (v *Vessel) ListCells() []api.Cell { return RunJSON[[]api.Cell](v, "cell", "list") }

// GetDigest returns the output of `cell digest`.
func (v *Vessel) GetDigest() api.LedgerDigest { return RunJSON[api.LedgerDigest](v, "cell", "digest") }

// GetStatus returns the output of `node status`.
func (v *Vessel) GetStatus() api.NodeStatus { return RunJSON[api.NodeStatus](v, "node", "status") }

// StartNode starts the node if it is not running, and returns its status.
func (v *Vessel) StartNode() api.NodeStatus { return RunJSON[api.NodeStatus](v, "node", "start") }

// GetState returns the state of the first claim with goal in `who --all`, or "" if there is none.
func (v *Vessel) GetState(goal string) api.State {
	v.T.Helper()
	for _, row := range v.ListWork("--all") {
		if row.Goal == goal {
			return row.State
		}
	}
	return ""
}

// WaitForState blocks until GetState returns state for goal.
func (v *Vessel) WaitForState(goal string, state api.State) {
	v.T.Helper()
	description := fmt.Sprintf("%s lists %q as %q", v.Name, goal, state)
	ledgertest.WaitUntil(v.T, description, func() bool { return v.GetState(goal) == state })
}

// GetPeer returns the row of `peer list` for name, or the zero value if there is none.
func (v *Vessel) GetPeer(name string) api.Peer {
	for _, peer := range RunJSON[[]api.Peer](v, "peer", "list") {
		if peer.Name == name {
			return peer
		}
	}
	return api.Peer{}
}

// KillNode sends SIGKILL to the vessel's node and blocks until it has exited.
func (v *Vessel) KillNode() {
	v.T.Helper()
	status := v.GetStatus()
	if !status.IsRunning {
		v.T.Fatalf("%s has no running node", v.Name)
	}
	node, err := os.FindProcess(status.PID)
	ledgertest.RequireNoError(v.T, err)
	ledgertest.RequireNoError(v.T, node.Kill())
	ledgertest.WaitUntil(v.T, "the node has exited", func() bool { return !v.GetStatus().IsRunning })
}

// WaitForConvergence blocks until the vessels have equal digests and no entry waits for a key.
func WaitForConvergence(vessels ...*Vessel) {
	t := vessels[0].T
	t.Helper()
	ledgertest.WaitUntil(t, "the digests are equal", func() bool {
		expected := vessels[0].GetDigest()
		return expected.LockedCount == 0 && !slices.ContainsFunc(vessels[1:], func(vessel *Vessel) bool {
			actual := vessel.GetDigest()
			return actual.Digest != expected.Digest || actual.LockedCount > 0
		})
	})
}

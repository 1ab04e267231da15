package antientropy_test

import (
	"context"
	"io"
	"testing"

	"creatura/gossip/antientropy"
	"creatura/gossip/rpc"
	"creatura/ledger/identity"
	"creatura/ledger/ledgertest"
)

const pastReporterCount = 200

// newFleetWithPastReporters returns an owner with the records of many departed reporters, and a member that joined
// afterwards.
func newFleetWithPastReporters(t *testing.T) (owner, joined *ledgertest.Cell) {
	t.Helper()
	owner = ledgertest.NewFleet(t).NewCells(1)[0]
	invite := owner.Delegate(identity.RoleReporter)
	for range pastReporterCount {
		keys := ledgertest.NewKeys(t)
		_, err := owner.AddRecords(owner.SignAdmission(invite, identity.RoleReporter, keys))
		ledgertest.RequireNoError(t, err)
		_, err = owner.AddRecords(owner.SignDeparture(keys.Cell()))
		ledgertest.RequireNoError(t, err)
	}
	return owner, owner.Admit(owner.Delegate(identity.RoleMember))
}

func TestFetchGetsActiveCellsBeforePastCells(t *testing.T) {
	owner, joined := newFleetWithPastReporters(t)
	delegated := owner.Admit(owner.Delegate(identity.RoleMember))
	_, err := joined.AddRecords(owner.Trust().CoreRecords()...)
	ledgertest.RequireNoError(t, err)
	delegated.OpenClaim("goal")
	owner.OpenClaim("goal")
	owner.MergeFrom(delegated)

	knownCellCount := 0
	peer := interceptedPeer{Peer: &inMemoryPeer{cell: owner}, onPull: func() {
		if joined.Summary().CellCount < owner.Summary().CellCount {
			knownCellCount = len(joined.Trust().Cells())
		}
	}}
	_, err = antientropy.Fetch(t.Context(), joined.Ledger, peer)
	ledgertest.RequireNoError(t, err)
	if knownCellCount > pastReporterCount/4 {
		t.Errorf("the records of %d cells arrived before the members' logs", knownCellCount)
	}
	if joined.Summary() != owner.Summary() {
		t.Errorf("Summary = %+v, expected %+v", joined.Summary(), owner.Summary())
	}
}

func TestFetchFromJoiningMemberSkipsPastCells(t *testing.T) {
	owner, joined := newFleetWithPastReporters(t)
	joined.OpenClaim("goal")
	peer := &inMemoryPeer{cell: joined}
	result, err := antientropy.Fetch(t.Context(), owner.Ledger, peer)
	ledgertest.RequireNoError(t, err)
	if result.PulledCount == 0 || peer.transferredBytes > 5000 {
		t.Errorf(
			"pulled %d entries in %d bytes, expected some in at most 5000",
			result.PulledCount,
			peer.transferredBytes,
		)
	}
}

func TestDownloadOfDelegatedMemberIsIncompleteUntilSyncEnds(t *testing.T) {
	owner, joined := newFleetWithPastReporters(t)
	writeClaims(joined, 1000)
	writeClaims(joined, 1000)
	pullCount := 0
	peer := interceptedPeer{Peer: &inMemoryPeer{cell: joined}, onPull: func() {
		pullCount++
		if _, isIncomplete := owner.GetDownloadProgress(); pullCount == 1 && !isIncomplete {
			t.Error("the ledger is reported as complete before the download")
		}
	}}
	_, err := antientropy.Fetch(t.Context(), owner.Ledger, peer)
	ledgertest.RequireNoError(t, err)
	if _, isIncomplete := owner.GetDownloadProgress(); isIncomplete || pullCount == 0 {
		t.Errorf("isIncomplete = %t after %d pulls", isIncomplete, pullCount)
	}
}

func TestInterruptedDownloadStaysIncompleteAfterRestart(t *testing.T) {
	cells := ledgertest.NewFleet(t).NewCells(3)
	source, joined, other := cells[0], cells[1], cells[2]
	writeClaims(source, 1000)
	writeClaims(source, 1000)
	for _, cell := range []*ledgertest.Cell{joined, other} {
		if _, err := antientropy.Fetch(
			t.Context(),
			cell.Ledger,
			pullFailingPeer{&inMemoryPeer{cell: source}},
		); err == nil {
			t.Fatal("the fetch was not interrupted")
		}
	}
	assertIncomplete := func(step string, expected bool) {
		joined.Restart()
		if _, isIncomplete := joined.GetDownloadProgress(); isIncomplete != expected {
			t.Errorf("isIncomplete = %t after %s", isIncomplete, step)
		}
	}
	assertIncomplete("an interruption", true)
	syncCells(t, joined, other)
	assertIncomplete("a sync with an incomplete peer", true)
	syncCells(t, joined, source)
	assertIncomplete("the download", false)
}

type pullFailingPeer struct{ rpc.Peer }

func (p pullFailingPeer) Call(ctx context.Context, method string, body []byte) (io.ReadCloser, error) {
	if method == antientropy.MethodPull {
		return nil, io.ErrClosedPipe
	}
	return p.Peer.Call(ctx, method, body)
}

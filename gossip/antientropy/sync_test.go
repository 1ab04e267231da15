package antientropy_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"testing"

	"pgregory.net/rapid"

	"creatura/gossip/antientropy"
	"creatura/gossip/rpc"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/ledgertest"
	"creatura/ledger/work"
)

// inMemoryPeer serves the ledger of cell and counts the traffic.
type inMemoryPeer struct {
	cell                        *ledgertest.Cell
	requester                   id.Cell
	callCount, transferredBytes int
}

func (p *inMemoryPeer) Call(_ context.Context, method string, body []byte) (io.ReadCloser, error) {
	var response bytes.Buffer
	_, _ = antientropy.Serve(p.cell.Ledger, p.requester, method, body, &response) // the response reports the error
	p.callCount++
	p.transferredBytes += len(body) + response.Len()
	return io.NopCloser(&response), nil
}

// interceptedPeer calls onPull before it forwards a pull request.
type interceptedPeer struct {
	rpc.Peer
	onPull func()
}

func (p interceptedPeer) Call(ctx context.Context, method string, body []byte) (io.ReadCloser, error) {
	if method == antientropy.MethodPull {
		p.onPull()
	}
	return p.Peer.Call(ctx, method, body)
}

func syncCells(t ledgertest.T, client, server *ledgertest.Cell) (antientropy.Result, *inMemoryPeer) {
	t.Helper()
	peer := &inMemoryPeer{cell: server}
	result, err := antientropy.Sync(context.Background(), client.Ledger, peer)
	ledgertest.RequireNoError(t, err)
	return result, peer
}

func writeClaims(cell *ledgertest.Cell, claimCount int) {
	var claims []entry.Content
	for index := range claimCount {
		claims = append(claims, &work.Claim{Goal: fmt.Sprint("goal ", index)})
	}
	cell.AppendEntries(claims...)
}

func TestSecondSyncTransfersNothing(t *testing.T) {
	cells := ledgertest.NewFleet(t).NewCells(2)
	for range 10 { // more than one push request holds
		writeClaims(cells[0], 1000)
	}
	writeClaims(cells[1], 2)
	result, _ := syncCells(t, cells[0], cells[1])
	if result.PushedCount != 10001 || result.PulledCount != 3 {
		t.Errorf("first sync = %+v, expected 10001 pushed and 3 pulled", result)
	}
	if cells[0].Summary() != cells[1].Summary() {
		t.Error("the summaries differ")
	}
	result, peer := syncCells(t, cells[1], cells[0])
	if result.PulledCount+result.PushedCount != 0 || peer.callCount != 1 || peer.transferredBytes > 200 {
		t.Errorf("second sync = %+v in %d calls and %d bytes, expected no entries in 1 call and at most 200 bytes",
			result, peer.callCount, peer.transferredBytes)
	}
}

func TestSyncAfterFetchPushesAllEntries(t *testing.T) {
	cells := ledgertest.NewFleet(t).NewCells(2)
	writeClaims(cells[0], 3)
	writeClaims(cells[1], 30)
	_, err := antientropy.Fetch(t.Context(), cells[0].Ledger, &inMemoryPeer{cell: cells[1]})
	ledgertest.RequireNoError(t, err)
	cells[0].Restart()
	result, _ := syncCells(t, cells[0], cells[1])
	if result.PushedCount != 4 {
		t.Errorf("PushedCount = %d, expected 4", result.PushedCount)
	}
	ledgertest.AssertConverged(t, cells...)
}

func TestLogReplicatesWhileWriterIsOffline(t *testing.T) {
	fleet := ledgertest.NewFleet(t)
	cells := fleet.NewCells(3)
	hub := fleet.Open(nil)
	writeClaims(cells[0], 5)
	syncCells(t, cells[0], hub)
	syncCells(t, cells[1], hub)
	syncCells(t, cells[2], cells[1])
	ledgertest.AssertConverged(t, cells...)
}

func TestSyncOfForkedLogSkipsCommonPrefix(t *testing.T) {
	cell := ledgertest.NewFleet(t).NewCells(1)[0]
	writeClaims(cell, 2000)
	clone := cell.Clone()
	writeClaims(cell, 10)
	writeClaims(clone, 5)
	result, peer := syncCells(t, cell, clone)
	if result.PulledCount != 5 || result.PushedCount != 10 || peer.transferredBytes > 12_000 {
		t.Errorf("pulled %d and pushed %d entries in %d bytes, expected 5 and 10 in at most 12000",
			result.PulledCount, result.PushedCount, peer.transferredBytes)
	}
	ledgertest.AssertConverged(t, cell, clone)
}

func TestOneSyncMakesAnyTwoLedgersEqual(t *testing.T) {
	ledgertest.CheckProperty(t, 25, func(t *rapid.T) {
		fleet := ledgertest.NewFleet(t)
		cells := append(fleet.NewCells(3), fleet.Open(nil))
		drawCell := func() *ledgertest.Cell { return cells[rapid.IntRange(0, len(cells)-1).Draw(t, "cell")] }
		for range rapid.IntRange(20, 60).Draw(t, "stepCount") {
			cell := drawCell()
			switch action := rapid.IntRange(0, 19).Draw(t, "action"); {
			case action == 19:
				cell.Revoke(cells[2].Self(), rapid.Uint64Range(0, 12).Draw(t, "cutoffSeq"))
			case action >= 16 && len(cells) < 7:
				cells = append(cells, cell.Clone())
			case action >= 9:
				peer := drawCell()
				syncCells(t, cell, peer)
				if cell.Summary().Digest != peer.Summary().Digest {
					t.Fatalf("the digests differ after a sync: %+v and %+v", cell.Summary(), peer.Summary())
				}
			case cell.Keys != nil && cell.Trust().IsActive(cell.Self()):
				writeClaims(cell, 1+action%3)
			}
		}
	})
}

func TestSyncSendsRedactionThatWasAddedAfterCompare(t *testing.T) {
	fleet := ledgertest.NewFleet(t)
	cells := fleet.NewCells(2)
	writer, receiver := cells[0], cells[1]
	syncCells(t, writer, receiver)
	writer.OpenClaim("a secret")
	redaction := fleet.Sign(&identity.Redaction{Cell: writer.Self(), Entry: writer.ListTips()[0]})
	addRedaction := func() {
		_, err := writer.AddRecords(redaction)
		ledgertest.RequireNoError(t, err)
	}

	peer := interceptedPeer{Peer: &inMemoryPeer{cell: receiver}, onPull: addRedaction}
	_, err := antientropy.Sync(t.Context(), writer.Ledger, peer)
	ledgertest.RequireNoError(t, err)
	if writer.Summary().Digest != receiver.Summary().Digest {
		t.Error("the digests differ")
	}
}

func FuzzServe(f *testing.F) {
	cell := ledgertest.NewFleet(f).NewCells(1)[0]
	cell.OpenClaim("goal")
	expected := cell.Summary()
	f.Add([]byte{0xa1, 0x01, 0xa0})
	f.Add(append([]byte{'r', 0, 0, 1, 0}, cell.ListBatches()[0]...))
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, method := range []string{antientropy.MethodCompare, antientropy.MethodPull, antientropy.MethodPush} {
			_, _ = antientropy.Serve(cell.Ledger, id.Cell{}, method, body, io.Discard)
		}
		if actual := cell.Summary(); actual != expected {
			t.Fatalf("summary = %+v, expected %+v", actual, expected)
		}
	})
}

func TestServerSendsAReporterOnlyItsOwnLog(t *testing.T) {
	owner := ledgertest.NewFleet(t).NewCells(1)[0]
	invite := owner.Delegate(identity.RoleReporter)
	reporter, other := owner.Admit(invite), owner.Admit(invite)
	for _, cell := range []*ledgertest.Cell{owner, reporter, other} {
		cell.OpenClaim("goal")
	}
	owner.MergeFrom(reporter, other)

	// The client is a member's ledger, so it asks for everything, as a modified reporter could.
	client := owner.CloneEmpty()
	_, _ = antientropy.Sync(t.Context(), client.Ledger, &inMemoryPeer{cell: owner, requester: reporter.Self()})
	storedEntries := client.ListEntries()
	if len(storedEntries) == 0 {
		t.Error("the reporter did not get its own log")
	}
	for _, stored := range storedEntries {
		if stored.Cell() != reporter.Self() {
			t.Fatalf("the reporter got entry %d of %s", stored.Seq(), stored.Cell().Short())
		}
	}
	if client.Trust().Member(other.Self()) != nil {
		t.Error("the reporter learned of another reporter")
	}
}

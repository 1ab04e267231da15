package badgerstore_test

import (
	"errors"
	"fmt"
	"testing"

	"creatura/ledger"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/ledgertest"
	"creatura/ledger/store/badgerstore"
	"creatura/ledger/work"
)

// The scenario has writes, a merge, a revocation and a redaction. Each of its commits fails in turn, once with the
// data persisted and once without.
func TestFailedCommitLosesNoEntryAndReusesNoSequenceNumber(t *testing.T) {
	hasFailedCommit := true
	for commitNumber := 1; hasFailedCommit && !t.Failed(); commitNumber++ {
		for _, isPersisted := range []bool{false, true} {
			t.Run(fmt.Sprint(commitNumber, isPersisted), func(t *testing.T) {
				hasFailedCommit = runFailureScenario(t, commitNumber, isPersisted)
			})
		}
	}
}

// recordingWriter appends claims to a cell's log, and records what the cell acknowledged and published.
type recordingWriter struct {
	cell               *ledgertest.Cell
	acknowledgedHashes []id.Hash
	publishedBatches   [][]byte
}

func (w *recordingWriter) appendClaim() error {
	// A restart drops the callback.
	w.cell.OnAppend(func(batch []byte) { w.publishedBatches = append(w.publishedBatches, batch) })
	var hash id.Hash
	err := w.cell.Update(func(tx *ledger.Tx) error {
		appended, err := tx.Append(&work.Claim{Goal: "own"}, w.cell.Clock)
		if err != nil {
			return err
		}
		hash = appended.Hash
		return nil
	})
	if err != nil {
		return err
	}
	w.acknowledgedHashes = append(w.acknowledgedHashes, hash)
	return nil
}

func dropResult(_ any, err error) error { return err }

// runFailureScenario reports whether the scenario reached the commit with the given number.
func runFailureScenario(t *testing.T, commitNumber int, isPersisted bool) bool {
	fleet := ledgertest.NewFleet(t)
	cells := fleet.NewCells(3)
	cell, revoked, observer := cells[0], cells[1], cells[2]
	revoked.OpenClaim("pinned")
	revoked.OpenClaim("not pinned")
	batch := revoked.ListBatches()[0]
	pinned := revoked.ListEntries()[1].Ref()
	revocation := fleet.Sign(&identity.Revocation{Cell: revoked.Self(), Pins: []id.Ref{pinned}})
	redaction := fleet.Sign(&identity.Redaction{Cell: revoked.Self(), Entry: pinned})
	writer := &recordingWriter{cell: cell}
	steps := []func() error{
		writer.appendClaim,
		func() error { return dropResult(cell.Merge(batch)) },
		writer.appendClaim,
		func() error { return dropResult(cell.AddRecords(revocation)) },
		writer.appendClaim,
		func() error { return dropResult(cell.AddRecords(redaction)) },
		func() error { return cell.Compact() },
		writer.appendClaim,
	}

	hasFailedCommit := false
	badgerstore.InjectCommitFailure(t, commitNumber, isPersisted)
	for _, runStep := range steps {
		err := runStep()
		if err == nil {
			continue
		}
		hasFailedCommit = true
		if !errors.Is(err, ledger.ErrReopenRequired) {
			t.Fatalf("step returned %v, expected %v", err, ledger.ErrReopenRequired)
		}
		if err := writer.appendClaim(); !errors.Is(err, ledger.ErrReopenRequired) {
			t.Fatalf("write after a failed commit returned %v, expected %v", err, ledger.ErrReopenRequired)
		}
		cell.Restart()
		ledgertest.RequireNoError(t, runStep())
	}
	badgerstore.ClearCommitFailure()

	assertLogIntact(t, writer, observer)
	return hasFailedCommit
}

// assertLogIntact checks that everything the writer published or stored forms one log with all acknowledged entries.
func assertLogIntact(t *testing.T, writer *recordingWriter, observer *ledgertest.Cell) {
	t.Helper()
	for _, batch := range writer.publishedBatches {
		ledgertest.RequireNoError(t, dropResult(observer.Merge(batch)))
	}
	observer.MergeFrom(writer.cell)
	ledgertest.AssertConverged(t, writer.cell, observer)
	observer.ReadSnapshot(func(snapshot *ledger.Snapshot) {
		for _, hash := range writer.acknowledgedHashes {
			if snapshot.Work.GetClaim(hash) == nil {
				t.Fatalf("acknowledged entry %s is lost", hash.Short())
			}
		}
		if snapshot.GetLogStatus(writer.cell.Self()).DisplacedCount > 0 {
			t.Fatal("the log has forked")
		}
	})
}

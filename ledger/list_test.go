package ledger_test

import (
	"slices"
	"testing"

	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/index"
	"creatura/ledger/ledgertest"
	"creatura/ledger/work"
)

func TestScanOfOneKindFindsEveryEntryInAndAfterIndexedPages(t *testing.T) {
	const pageSize = index.EntriesPerPage
	cell := ledgertest.NewFleet(t).NewCells(1)[0]
	expected := []uint64{2, pageSize, 3*pageSize + 1, 4 * pageSize, 6*pageSize + 1, 6*pageSize + 9}
	var contents []entry.Content
	for seq := uint64(2); seq < 6*pageSize+20; seq++ { // The first entry is a key wrap.
		if slices.Contains(expected, seq) {
			contents = append(contents, &work.Warning{Text: "rare"})
		} else {
			contents = append(contents, &work.Heartbeat{})
		}
	}
	for chunk := range slices.Chunk(contents, pageSize) {
		cell.AppendEntries(chunk...)
	}
	ledgertest.RequireNoError(t, cell.BuildIndex(func() bool { return false }))

	cell.ReadSnapshot(func(snapshot *ledger.Snapshot) {
		for _, isNewestFirst := range []bool{false, true} {
			var actual []uint64
			for listed := range snapshot.ScanEntriesOfKind(id.Cell{}, entry.KindWarning, isNewestFirst) {
				actual = append(actual, listed.Seq)
			}
			if !slices.Equal(actual, expected) {
				t.Errorf("with isNewestFirst = %t, the scan yields %v, expected %v", isNewestFirst, actual, expected)
			}
			slices.Reverse(expected)
		}
	})
}

package ledgertest

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"creatura/ledger"
	"creatura/ledger/id"
)

// MergeFrom merges the trust records and the entries of each of sources.
func (c *Cell) MergeFrom(sources ...*Cell) {
	c.fleet.t.Helper()
	for _, source := range sources {
		var export bytes.Buffer
		_, err := source.Export(&export)
		RequireNoError(c.fleet.t, err)
		_, err = c.Import(&export)
		RequireNoError(c.fleet.t, err)
	}
}

// SyncAll exchanges entries and reconciles keys among cells until their digest no longer changes.
func SyncAll(cells ...*Cell) {
	first, others := cells[0], cells[1:]
	var previousDigest id.Hash
	for previousDigest != first.Summary().Digest {
		first.MergeFrom(others...)
		previousDigest = first.Summary().Digest
		for _, cell := range cells {
			cell.MergeFrom(first)
			if err := cell.ReconcileKeys(); !errors.Is(err, ledger.ErrNotMember) {
				RequireNoError(cell.fleet.t, err)
			}
		}
		first.MergeFrom(others...)
	}
}

// WrapAllKeys commits ledger.Tx.WrapAllKeys, and returns the key wraps for the join response of member.
func (c *Cell) WrapAllKeys(member id.Cell) ([][]byte, error) {
	var wraps [][]byte
	err := c.Update(func(tx *ledger.Tx) error {
		var err error
		wraps, err = tx.WrapAllKeys(member)
		return err
	})
	return wraps, err
}

// FormatViews formats the digest, the work views and the entry list, for a comparison of two cells.
func (c *Cell) FormatViews() string {
	var text strings.Builder
	printLine := func(values ...any) { fmt.Fprintln(&text, values...) }
	c.ReadSnapshot(func(snapshot *ledger.Snapshot) {
		summary := snapshot.Summary()
		undecryptedCount := snapshot.ListMissingKeys(nil).CountEntries()
		printLine("digest", summary.Digest.Short(), "entries", summary.EntryCount, "undecrypted", undecryptedCount)
		for claim := range snapshot.Work.ScanClaims("") {
			printLine(
				"claim",
				claim.ID.Short(),
				claim.CurrentGoal(),
				claim.HandOffReason,
				claim.FinalBranch,
				claim.Holder,
				claim.Latest(),
				claim.Note,
				len(claim.Heads),
			)
			for _, listed := range snapshot.ListClaimHistory(claim) {
				printLine(" ", listed.Hash.Short())
			}
		}
		for _, claim := range slices.Concat(snapshot.Work.ListOpenClaims(), snapshot.Work.ListUnfinishedSince(0)) {
			printLine("listed", claim.ID.Short())
		}
		for task := range snapshot.Work.ScanTasks("") {
			printLine("task", task.ID.Short(), task.Definition, task.Assignment, task.RemovedDependencies)
			printLine(" ", task.Declined, task.Withdrawn)
			for _, cell := range snapshot.Trust().Cells() {
				status := task.RunStatuses[cell]
				printLine(" ", status.Hash.Short(), status.Content.Stage)
			}
		}
		for _, task := range snapshot.Work.ListOpenTasks() {
			printLine("open", task.ID.Short())
		}
		for _, cell := range snapshot.Trust().Cells() {
			printLine("offer", cell.Short(), snapshot.Work.GetRunOffer(cell))
		}
		printLine(snapshot.Work.ListWarningsSince(0), snapshot.Work.ListHubs())
		for listed := range snapshot.ScanEntries(id.Cell{}, false) {
			location := fmt.Sprintf("%s %d", listed.Cell.Short(), listed.Seq)
			printLine(location, listed.Hash.Short(), listed.Kind, listed.IsDisplaced, listed.IsRedacted)
		}
	})
	return text.String()
}

// AssertConverged ends the test unless cells have the same digest and the same views.
func AssertConverged(t T, cells ...*Cell) {
	t.Helper()
	expected := cells[0].FormatViews()
	for i, cell := range cells[1:] {
		if actual := cell.FormatViews(); actual != expected {
			t.Fatalf("cell 0 has\n%s\nand cell %d has\n%s", expected, i+1, actual)
		}
	}
}

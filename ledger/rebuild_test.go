package ledger_test

import (
	"testing"

	"creatura/ledger"
	"creatura/ledger/channels"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/ledgertest"
	"creatura/ledger/work"
)

// writeClaims appends claimCount claims, each with its release, in commits of 100 claims.
func writeClaims(t *testing.T, cell *ledgertest.Cell, claimCount int) {
	for range claimCount / 100 {
		requireNoError(t, cell.Update(func(tx *ledger.Tx) error {
			for range 100 {
				cell.Clock++
				claim, err := tx.Append(&work.Claim{Goal: "history"}, cell.Clock)
				if err != nil {
					return err
				}
				if _, err := tx.Append(&work.Release{Claim: claim.Hash, Evidence: "merged"}, cell.Clock); err != nil {
					return err
				}
			}
			return nil
		}))
	}
}

func TestLongRebuildServesReadsAndIncludesConcurrentWrites(t *testing.T) {
	fleet := ledgertest.NewFleet(t)
	earlyMember := fleet.NewCells(1)[0]
	earlyMember.OpenClaim("sealed with a key that arrives during the rebuild")
	cells := fleet.NewCells(3)
	owner, writer, reference := cells[0], cells[1], cells[2]
	writeClaims(t, writer, 4000)
	secretID := writer.OpenClaim("a secret")
	owner.MergeFrom(writer, earlyMember)
	addRecords(t, earlyMember, fleet.Records...)
	var keyWrap []byte
	earlyMember.OnAppend(func(batch []byte) { keyWrap = batch })
	requireNoError(t, earlyMember.ReconcileKeys())
	found, err := owner.FindEntries(t.Context(), 1, func(hash id.Hash) bool { return hash == secretID })
	requireNoError(t, err)

	err = owner.Update(func(tx *ledger.Tx) error { return tx.AddRecord(fleet.Sign(tx.NewRedaction(found[0]))) })
	requireNoError(t, err)
	writer.OnAppend(func(batch []byte) { mergeBatch(t, owner, batch) })
	roundCount := 0
	for ; owner.GetClaim(secretID).Goal != entry.RedactedText; roundCount++ {
		postText(owner, owner.FleetMemory(), "local")
		postText(writer, writer.FleetMemory(), "remote")
		owner.OpenClaim("during the rebuild")
		mergeBatch(t, owner, keyWrap)
	}
	if roundCount == 0 {
		t.Fatal("no read or write ran during the rebuild")
	}
	requireNoError(t, owner.WaitForRebuild(t.Context()))

	reference.MergeFrom(owner)
	ledgertest.AssertConverged(t, reference, owner)
	messageNumbers := map[uint32]bool{}
	for _, message := range owner.ListMessages(owner.FleetMemory(), channels.TeamAddress) {
		messageNumbers[message.Number] = true
	}
	if len(messageNumbers) != 2*roundCount {
		t.Errorf("%d messages have %d distinct numbers", 2*roundCount, len(messageNumbers))
	}
	owner.Restart()
	ledgertest.AssertConverged(t, reference, owner)
}

func TestRebuildResumesAfterRestart(t *testing.T) {
	cells := ledgertest.NewFleet(t).NewCells(3)
	owner, writer, reference := cells[0], cells[1], cells[2]
	writeClaims(t, writer, 3000)
	owner.MergeFrom(writer)
	owner.Revoke(writer.Self(), 5000)

	owner.Restart()
	requireNoError(t, owner.WaitForRebuild(t.Context()))
	reference.MergeFrom(owner)
	requireNoError(t, reference.WaitForRebuild(t.Context()))
	ledgertest.AssertConverged(t, reference, owner)
}

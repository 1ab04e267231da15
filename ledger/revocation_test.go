package ledger_test

import (
	"errors"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/ledgertest"
)

func TestRevocationsConvergeInAnyDeliveryOrder(t *testing.T) {
	ledgertest.CheckProperty(t, 40, func(t *rapid.T) {
		cells := ledgertest.NewFleet(t).NewCells(4)
		compromised, first, second, observer := cells[0], cells[1], cells[2], cells[3]
		compromised.OpenClaim("a") // This is entry 2, after the key wrap.
		attacker := compromised.Clone()
		attacker.OpenClaim("rewritten")
		for _, goal := range []string{"b", "c", "d", "e"} {
			compromised.OpenClaim(goal)
		}
		first.MergeFrom(compromised)
		second.MergeFrom(compromised)
		records := []identity.Record{first.Revoke(compromised.Self(), 5), second.Revoke(compromised.Self(), 4)}

		entries := slices.Concat(compromised.ListEntries(), attacker.ListEntries())
		for _, i := range drawPermutation(t, len(entries)+len(records)) {
			if i < len(records) {
				addRecords(t, observer, records[i])
			} else {
				mergeBatch(t, observer, entries[i-len(records)])
			}
		}
		// The observer may have dropped the entries between the two pins, which prove that both pin one history.
		observer.MergeFrom(first, second)
		first.MergeFrom(second)
		second.MergeFrom(first)
		assertGoals(t, observer, "a", "b", "c")
		observer.Restart()
		ledgertest.AssertConverged(t, first, second, observer)
	})
}

func TestRevokedKeyCannotRewritePinnedHistory(t *testing.T) {
	cells := ledgertest.NewFleet(t).NewCells(2)
	compromised, owner := cells[0], cells[1]
	compromised.OpenClaim("authentic")
	attacker := compromised.Clone()
	attacker.OpenClaim("forged")
	compromised.OpenClaim("authentic too")
	owner.MergeFrom(compromised)
	owner.Revoke(compromised.Self(), 3)

	observer := owner.CloneEmpty()
	observer.MergeFrom(attacker)
	assertGoals(t, observer)
	observer.MergeFrom(owner)
	assertGoals(t, observer, "authentic", "authentic too")

	compromised.OpenClaim("later")
	result, err := observer.Merge(compromised.ListBatches()[0])
	if err != nil || result.DroppedCount != 1 || !errors.Is(result.Reason, ledger.ErrRevokedEntry) {
		t.Errorf("Merge of an entry after the pin = %+v, %v; expected one dropped entry", result, err)
	}
	if count := observer.Summary().QuarantinedCount; count != 1 {
		t.Errorf("%d entries are in quarantine, expected only the forged one", count)
	}
	ledgertest.AssertConverged(t, owner, observer)
}

func TestRevokedCellCannotDecryptLaterEntries(t *testing.T) {
	cells := ledgertest.NewFleet(t).NewCells(3)
	owner, revoked, outdated := cells[0], cells[1], cells[2]
	owner.OpenClaim("before")
	owner.Revoke(revoked.Self(), 0)
	owner.OpenClaim("after")

	// The revoked cell ignores its revocation, and requests the new key from a cell that lacks the revocation.
	mergeBatch(t, revoked, owner.ListBatches()[0])
	mergeBatch(t, outdated, owner.ListBatches()[0])
	requireNoError(t, revoked.ReconcileKeys())
	outdated.MergeFrom(revoked)
	requireNoError(t, outdated.ReconcileKeys())
	revoked.MergeFrom(outdated)
	assertGoals(t, outdated, "after", "before")
	assertGoals(t, revoked, "before")
}

func TestKeyIsNotWrappedWhileAnEarlierRevocationIsMissing(t *testing.T) {
	cells := ledgertest.NewFleet(t).NewCells(4)
	owner, outdated, first, second := cells[0], cells[1], cells[2], cells[3]
	firstRevocation := owner.Revoke(first.Self(), 0)
	secondRevocation := owner.Revoke(second.Self(), 0)
	owner.OpenClaim("after both revocations")

	// A hub omits the first revocation, which the key references only as the parent of the second.
	addRecords(t, outdated, secondRevocation)
	mergeBatch(t, outdated, slices.Concat(owner.ListEntries()...))
	outdated.OpenClaim("while one is missing")
	transferKeys(t, outdated, first)
	first.MergeFrom(outdated)
	assertGoals(t, first)

	addRecords(t, outdated, firstRevocation)
	ledgertest.SyncAll(owner, outdated)
	assertGoals(t, owner, "after both revocations", "while one is missing")
}

func TestPinnedBranchWithInvalidSignatureAtForkIsReplicated(t *testing.T) {
	fleet := ledgertest.NewFleet(t)
	cells := fleet.NewCells(2)
	owner, attacker := cells[0], cells[1]
	attacker.OpenClaim("before the fork")
	firstBranch, secondBranch := attacker.ForkAtInvalidSignature()
	mergeBatch(t, owner, slices.Concat(attacker.ListBatches()[0], firstBranch))
	mergeBatch(t, owner, secondBranch)
	pins := []id.Ref{entry.Entry(secondBranch).Ref()}
	addRecords(t, owner, fleet.Sign(&identity.Revocation{Cell: attacker.Self(), Pins: pins}))

	observer := owner.CloneEmpty()
	observer.MergeFrom(owner)
	assertGoals(t, observer, "before the fork")
	ledgertest.AssertConverged(t, owner, observer)
}

package trust

import (
	"maps"
	"slices"

	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/work"
	"creatura/node/internal/database"
	"creatura/node/internal/lookup"
)

// ListFormerOwnerCells returns the cells that are known to have had the owner's key, if none of them is active. No
// record states which cells have it, so this infers them from the entries that only such a cell writes.
func ListFormerOwnerCells(snapshot *ledger.Snapshot) []id.Cell {
	trust := snapshot.Trust()
	members := trust.Members()
	if len(trust.ActiveMembers()) == len(members) {
		return nil
	}
	isOwnerCell := map[id.Cell]bool{}
	var unsponsored []id.Cell
	for _, cell := range members {
		isEndorsed := trust.Member(cell).Delegation == nil
		admission := snapshot.Work.GetAdmission(cell)
		switch {
		case admission != nil && (isEndorsed || admission.Cell == cell):
			isOwnerCell[admission.Cell] = true
		case isEndorsed:
			unsponsored = append(unsponsored, cell)
		}
		if findFirstEntry(snapshot, cell, entry.KindRevocationReason) != nil {
			isOwnerCell[cell] = true
		}
	}
	if founder, found := findOldestCell(snapshot, unsponsored); found {
		isOwnerCell[founder] = true
	}
	ownerCells := slices.SortedFunc(maps.Keys(isOwnerCell), id.Cell.Compare)
	if slices.ContainsFunc(ownerCells, trust.IsActive) {
		return nil
	}
	return ownerCells
}

// findOldestCell identifies the founder among cells that 0.1.0 endorsed, which wrote no admissions.
func findOldestCell(snapshot *ledger.Snapshot, cells []id.Cell) (oldest id.Cell, found bool) {
	var oldestAt entry.Time
	for _, cell := range cells {
		hello := findFirstEntry(snapshot, cell, entry.KindHello)
		if hello != nil && (!found || hello.Time < oldestAt) {
			oldest, oldestAt, found = cell, hello.Time, true
		}
	}
	return oldest, found
}

func findFirstEntry(snapshot *ledger.Snapshot, cell id.Cell, kind entry.Kind) *ledger.ListedEntry {
	for listed := range snapshot.ScanEntriesOfKind(cell, kind, false) {
		if listed.Kind == kind {
			return listed
		}
	}
	return nil
}

// AnnounceOwnerCell appends an admission of this cell if it has the owner's key, and the other members could otherwise
// conclude that no active cell has it.
func (a *Authority) AnnounceOwnerCell() error {
	if a.Owner == nil || !a.DB.Trust().IsActiveMember(a.DB.Self()) || a.DB.CheckCanSign() != nil {
		return nil //nolint:nilerr // Every write reports this error to its client.
	}
	formerCells, err := a.DB.Read(func(snapshot *ledger.Snapshot) ([]id.Cell, error) {
		return ListFormerOwnerCells(snapshot), nil
	})
	if err != nil || len(formerCells) == 0 {
		return err
	}
	return a.DB.Update(func(tx *ledger.Tx) error {
		admission := &work.Admission{Cell: tx.Self(), Name: lookup.FindBareName(&tx.Snapshot, tx.Self())}
		_, err := tx.Append(admission, database.Now())
		return err
	})
}

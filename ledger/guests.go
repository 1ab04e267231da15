package ledger

import (
	"slices"

	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/memory"
	"creatura/ledger/work"
)

// foldMembershipCopy adds a copy that a steward wrote to the views. It needs no grant, because a guest learns the
// grants from it.
func (tx *Tx) foldMembershipCopy(opened *entry.Opened, membership *memory.MembershipCopy) {
	epoch, isSteward := tx.findStewardEpoch(opened, membership)
	if !isSteward {
		return
	}
	isGuest := tx.trust.GetRole(tx.ledger.self) == identity.RoleGuest
	newUnshares, isNewest := memory.FoldMembershipCopy(tx.txn, opened, membership, epoch, isGuest)
	if !isNewest || !isGuest {
		return
	}
	for cell, name := range membership.Names {
		tx.Work.FoldAdmission(opened, &work.Admission{Cell: cell, Name: name})
	}
	delete(tx.accessCache, opened.Memory)
	if !tx.defersOtherMemories && slices.ContainsFunc(newUnshares, tx.canInvalidateFolds) {
		tx.needsRebuild = true
	}
}

// findStewardEpoch returns the latest epoch in which the author of opened was the steward of its memory.
func (s *Snapshot) findStewardEpoch(opened *entry.Opened, membership *memory.MembershipCopy) (uint32, bool) {
	for _, succession := range slices.Backward(s.trust.Successions(opened.Memory)) {
		if succession.Steward == opened.Cell {
			return succession.Epoch, true
		}
	}
	_, isCreator := s.logs.get(opened.Cell).Locate(s.txn, membership.GetCreation(opened.Memory))
	return 0, isCreator
}

// UpdateMembershipCopy appends a copy of the membership of access for its guests, unless the latest one is current or
// this cell is not the steward. getName returns the name of a cell.
func (tx *Tx) UpdateMembershipCopy(access *memory.Access, getName func(id.Cell) string, timestamp entry.Time) error {
	grantees := access.ListGrantees()
	isGuest := func(cell id.Cell) bool { return tx.trust.GetRole(cell) == identity.RoleGuest }
	if access.Steward != tx.ledger.self || !slices.ContainsFunc(grantees, isGuest) {
		return nil
	}
	names := map[id.Cell]string{}
	for _, cell := range grantees {
		names[cell] = getName(cell)
	}
	membership := memory.NewMembershipCopy(tx.txn, access, names)
	if membership == nil {
		return nil
	}
	_, err := tx.AppendIn(access, membership, timestamp)
	return err
}

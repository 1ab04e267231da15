package memories

import (
	"slices"
	"time"

	"creatura/ledger"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/memory"
	"creatura/node/internal/database"
	"creatura/node/internal/lookup"
)

// InformGuests appends what the guests of a memory lack and cannot read in the fleet's memory: its current membership,
// and the records of its attachments.
func (s *Service) InformGuests(tx *ledger.Tx, memoryID id.Hash) error {
	access := tx.GetMemory(memoryID)
	getName := func(cell id.Cell) string { return lookup.FindBareName(&tx.Snapshot, cell) }
	if err := tx.UpdateMembershipCopy(access, getName, database.Now()); err != nil {
		return err
	}
	return s.Catalog.InformGuests(tx, access)
}

// InformAllGuests calls InformGuests for the memories of which this cell is the steward. It covers a renamed member,
// and a file that a cell of 0.1.0 has attached.
func (s *Service) InformAllGuests() error {
	trust := s.DB.Trust()
	isGuest := func(cell id.Cell) bool { return trust.GetRole(cell) == identity.RoleGuest }
	if !trust.IsActiveMember(s.DB.Self()) || !slices.ContainsFunc(trust.ActiveCells(), isGuest) {
		return nil
	}
	return s.DB.UpdateInBatches(func(tx *ledger.Tx) error {
		for _, access := range tx.ListMemories() {
			if access.Steward != s.DB.Self() || tx.IsFull() {
				continue
			}
			if err := s.InformGuests(tx, access.ID); err != nil {
				return err
			}
		}
		return nil
	})
}

// retireIfUnusedGuest ends the connections of a guest that is in no memory.
func retireIfUnusedGuest(tx *ledger.Tx, cell id.Cell) error {
	hasCell := func(access *memory.Access) bool { return access.CanRead(cell) }
	member := tx.Trust().Member(cell)
	if member.Role != identity.RoleGuest || !member.IsActive() || slices.ContainsFunc(tx.ListMemories(), hasCell) {
		return nil
	}
	return tx.RetireCell(cell, time.Now())
}

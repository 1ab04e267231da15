package membership

import (
	"errors"
	"time"

	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/memory"
	"creatura/node/api"
	"creatura/node/internal/database"
)

// storeGuestInvite records which memory the invite of delegation opens.
func (s *Service) storeGuestInvite(
	tx *ledger.Tx, inviteID id.Hash, delegation *identity.Delegation, req api.InviteRequest,
) error {
	access, err := s.Memories.FindStewardedMemory(&tx.Snapshot, req.GuestMemory)
	if err != nil {
		return err
	}
	invitesTable.Put(tx, inviteID[:], storedInvite{
		ExpiresAt: entry.NewTime(time.Unix(delegation.ExpiresAt, 0)), GuestMemory: access.ID, CanWrite: req.CanWrite,
	})
	return nil
}

// grantGuestAccess shares the memory of a guest's invite with it.
func (s *Service) grantGuestAccess(tx *ledger.Tx, inviteID id.Hash, guest id.Cell) error {
	invite, found := invitesTable.Get(&tx.Snapshot, inviteID[:])
	access := tx.GetMemory(invite.GuestMemory)
	if !found || access.Steward != s.DB.Self() {
		return newClosedInviteError(errors.New("the inviter is no longer the memory's steward; ask for a new invite"))
	}
	share := &memory.Share{StewardAction: access.NewStewardAction(guest), CanWrite: invite.CanWrite}
	if err := tx.AdmitMember(share, database.Now()); err != nil {
		return err
	}
	return s.Memories.InformGuests(tx, access.ID)
}

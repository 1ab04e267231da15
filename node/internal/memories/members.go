package memories

import (
	"context"

	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/memory"
	"creatura/node/api"
	"creatura/node/internal/database"
	"creatura/node/internal/lookup"
	"creatura/node/internal/network"
	"creatura/node/internal/refs"
)

// findManagedMemory returns a memory whose members a steward chooses.
func (s *Service) findManagedMemory(snapshot *ledger.Snapshot, text string) (*memory.Access, error) {
	access, err := s.Refs.FindMemory(snapshot, text)
	if err != nil {
		return nil, err
	}
	name := refs.GetMemoryName(snapshot, access)
	switch {
	case access.IsFleet():
		cause := api.Errorf(api.Conflict, "every member is in the fleet's memory, and no other cell can be")
		return nil, api.WithHint(cause, api.HintInviteOrRevoke)
	case access.Class == memory.ClassPrivate:
		const format = "%s is private to one creatura, on all its computers; to share, create a group memory"
		return nil, api.Errorf(api.Conflict, format, name)
	case access.Class == "":
		return nil, refs.NewIncompleteMemoryError(name)
	}
	return access, nil
}

// memberChange changes the membership of one cell.
type memberChange func(*ledger.Tx, *memory.Access, id.Cell) error

// changeMembers applies change to each cell of req. Each has its own commit, because one may add many key wraps.
func (s *Service) changeMembers(ctx context.Context, req api.MembersRequest, change memberChange) (api.Memory, error) {
	if len(req.Cells) == 0 {
		return api.Memory{}, api.WithHint(api.Errorf(api.Usage, "no cell is named"), api.HintNameMembers)
	}
	// Synchronize first, so that a removal pins all the cell's entries and a new member receives every key.
	network.SyncAll(ctx, s.Network, false)
	var described api.Memory
	for i := range req.Cells {
		var err error
		described, err = s.DB.Write(ctx, func(tx *ledger.Tx) (api.Memory, error) {
			access, cells, err := s.authorizeMemberChange(&tx.Snapshot, req)
			if err != nil {
				return api.Memory{}, err
			}
			if err := change(tx, access, cells[i]); err != nil {
				return api.Memory{}, err
			}
			if err := s.InformGuests(tx, access.ID); err != nil {
				return api.Memory{}, err
			}
			return s.describeMemory(&tx.Snapshot, tx.GetMemory(access.ID)), nil
		})
		if err != nil {
			return api.Memory{}, err
		}
	}
	network.SyncAll(ctx, s.Network, false)
	return described, nil
}

// FindStewardedMemory returns a memory whose members this cell chooses.
func (s *Service) FindStewardedMemory(snapshot *ledger.Snapshot, text string) (*memory.Access, error) {
	access, err := s.findManagedMemory(snapshot, text)
	if err != nil {
		return nil, err
	}
	if access.Steward != s.DB.Self() {
		const format = "only the steward of %s, which is %s, can change its members"
		stewardName := lookup.GetCellName(snapshot, access.Steward)
		cause := api.Errorf(api.NotWritable, format, refs.GetMemoryName(snapshot, access), stewardName)
		return nil, api.WithHint(cause, api.HintSetSteward)
	}
	return access, nil
}

// authorizeMemberChange resolves req, and fails unless this cell is the memory's steward.
func (s *Service) authorizeMemberChange(
	snapshot *ledger.Snapshot, req api.MembersRequest,
) (*memory.Access, []id.Cell, error) {
	access, err := s.FindStewardedMemory(snapshot, req.Memory)
	if err != nil {
		return nil, nil, err
	}
	stewardName := lookup.GetCellName(snapshot, access.Steward)
	var cells []id.Cell
	for _, name := range req.Cells {
		cell, err := lookup.FindCell(snapshot, name)
		if err != nil {
			return nil, nil, err
		}
		if cell == access.Steward {
			return nil, nil, api.Errorf(api.Conflict, "%s is the steward, and so always a writer; omit it", stewardName)
		}
		cells = append(cells, cell)
	}
	return access, cells, nil
}

func (s *Service) shareMemory(ctx context.Context, req api.MembersRequest) (api.Memory, error) {
	return s.changeMembers(ctx, req, func(tx *ledger.Tx, access *memory.Access, cell id.Cell) error {
		if err := lookup.CheckRecipient(&tx.Snapshot, cell); err != nil {
			return err
		}
		writeGrants := access.ListGrants(cell, true)
		if len(writeGrants) > 0 && !req.CanWrite {
			if err := tx.RemoveGrants(access, cell, writeGrants, database.Now()); err != nil {
				return err
			}
		}
		return tx.AdmitMember(
			&memory.Share{StewardAction: access.NewStewardAction(cell), CanWrite: req.CanWrite},
			database.Now(),
		)
	})
}

func (s *Service) unshareMemory(ctx context.Context, req api.MembersRequest) (api.Memory, error) {
	return s.changeMembers(ctx, req, func(tx *ledger.Tx, access *memory.Access, cell id.Cell) error {
		grants := access.ListGrants(cell, false)
		if len(grants) == 0 {
			return nil
		}
		if err := tx.RemoveGrants(access, cell, grants, database.Now()); err != nil {
			return err
		}
		return retireIfUnusedGuest(tx, cell)
	})
}

func (s *Service) setSteward(ctx context.Context, req api.StewardRequest) (api.Memory, error) {
	if err := s.Authority.CheckOwner(); err != nil {
		return api.Memory{}, err
	}
	// Synchronize first, so that the succession pins every action of the former steward.
	network.SyncAll(ctx, s.Network, true)
	memoryID, err := s.DB.Write(ctx, func(tx *ledger.Tx) (id.Hash, error) { return s.writeSuccession(tx, req) })
	if err != nil {
		return api.Memory{}, err
	}
	if _, err := s.Authority.PublishRecords(ctx); err != nil {
		return api.Memory{}, err
	}
	return s.DB.Read(func(snapshot *ledger.Snapshot) (api.Memory, error) {
		return s.describeMemory(snapshot, snapshot.GetMemory(memoryID)), nil
	})
}

func (s *Service) writeSuccession(tx *ledger.Tx, req api.StewardRequest) (memoryID id.Hash, err error) {
	access, err := s.findManagedMemory(&tx.Snapshot, req.Memory)
	if err != nil {
		return id.Hash{}, err
	}
	successor, err := lookup.FindActiveMember(&tx.Snapshot, req.Cell)
	if err != nil {
		return id.Hash{}, err
	}
	if successor == access.Steward {
		return access.ID, nil
	}
	succession := &identity.Succession{
		Memory: access.ID, Steward: successor, FormerSteward: access.Steward,
		Pins: tx.ListPins(access.Steward, entry.MaxSeq), Epoch: access.Epoch + 1,
	}
	return access.ID, s.Authority.AddRecord(tx, succession)
}

package membership

import (
	"context"
	"strconv"

	"creatura/ledger"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/internal/database"
	"creatura/node/internal/input"
	"creatura/node/internal/lookup"
	"creatura/node/internal/network"
)

func (s *Service) revokeCell(ctx context.Context, req api.RevokeRequest) (api.Revocation, error) {
	if err := s.Authority.CheckOwner(); err != nil {
		return api.Revocation{}, err
	}
	if err := input.SanitizeRequiredText(ctx, "reason", &req.Reason); err != nil {
		return api.Revocation{}, err
	}
	// Synchronize first, so that the cut excludes no legitimate entry that only a peer stores.
	network.SyncAll(ctx, s.Network, true)
	revoked, err := s.DB.Read(
		func(snapshot *ledger.Snapshot) (id.Cell, error) { return lookup.FindCell(snapshot, req.Cell) },
	)
	if err != nil {
		return api.Revocation{}, err
	}
	if err := s.ratifySponsoredCells(revoked); err != nil {
		return api.Revocation{}, err
	}
	revocation, err := s.DB.WriteOnce(ctx, func(tx *ledger.Tx) (api.Revocation, error) {
		return s.writeRevocation(tx, req)
	})
	if err != nil {
		return api.Revocation{}, err
	}
	syncedCount, err := s.Authority.PublishRecords(ctx)
	if err != nil {
		return api.Revocation{}, err
	}
	cell, err := s.Roster.GetCell(revocation.Cell.Cell)
	if err != nil {
		return api.Revocation{}, err
	}
	cell.Name = revocation.Name // The cut may have excluded the cell's Hello.
	return api.Revocation{Cell: cell, UpTo: revocation.UpTo, InformedCount: syncedCount}, nil
}

// ratifySponsoredCells keeps the cells that sponsor has admitted valid after its revocation.
func (s *Service) ratifySponsoredCells(sponsor id.Cell) error {
	if !s.DB.Trust().GetRole(sponsor).IsRestricted() {
		isSponsored := func(member *identity.Member) bool { return member.Sponsor == sponsor }
		return s.Authority.AddRecords(s.DB.Trust().ListRatifications(isSponsored))
	}
	return nil
}

func (s *Service) writeRevocation(tx *ledger.Tx, req api.RevokeRequest) (api.Revocation, error) {
	cell, err := lookup.FindCell(&tx.Snapshot, req.Cell)
	if err != nil {
		return api.Revocation{}, err
	}
	if cell == s.DB.Self() && !s.Roster.Self.IsOnOtherHardware {
		const message = "a cell cannot revoke itself, because its peers would then reject its connections; " +
			"restore the owner's backup on another computer and revoke it from there"
		return api.Revocation{}, api.Errorf(api.Conflict, message)
	}
	name := lookup.GetCellName(&tx.Snapshot, cell)
	highestSeq := tx.GetLogStatus(cell).HighestSeq
	lastTrustedSeq := highestSeq
	if req.UpTo != nil {
		lastTrustedSeq = *req.UpTo
	}
	if lastTrustedSeq > highestSeq {
		const format = "this cell stores the log of %s only up to entry %d, so it cannot pin entry %d"
		cause := api.Errorf(api.Conflict, format, name, highestSeq, lastTrustedSeq)
		return api.Revocation{}, api.WithHint(cause, api.HintLowerRevocationCut, strconv.FormatUint(highestSeq, 10))
	}
	statement := tx.Trust().NewRevocation(cell, tx.ListPins(cell, lastTrustedSeq))
	if err := s.Authority.AddRecord(tx, statement); err != nil {
		return api.Revocation{}, err
	}
	if s.DB.CheckCanSign() == nil {
		// Appending also rotates this cell's key, and the revoked cell does not receive the new one.
		if _, err := tx.Append(&work.RevocationReason{Cell: cell, Reason: req.Reason}, database.Now()); err != nil {
			return api.Revocation{}, err
		}
	}
	return api.Revocation{Cell: api.Cell{Cell: cell, Name: name}, UpTo: lastTrustedSeq}, nil
}

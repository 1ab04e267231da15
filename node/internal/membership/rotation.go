package membership

import (
	"context"
	"errors"
	"slices"
	"strings"

	"creatura/ledger"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/node/api"
	"creatura/node/home"
	"creatura/node/internal/lookup"
	"creatura/node/internal/network"
)

// errOwnerKeyChanged is the cause of the shutdown after which the node opens its ledger under another owner key.
var errOwnerKeyChanged = errors.New("the owner's key has changed")

func (s *Service) rotateOwner(ctx context.Context, req api.RotateRequest) (api.OwnerKey, error) {
	if err := s.DB.CheckIsMember(); err != nil {
		return api.OwnerKey{}, err
	}
	// Synchronize first, so that the rotation pins the records that only a peer stores.
	network.SyncAll(ctx, s.Network, true)
	owner, err := home.NewRotatedOwner(s.OwnJoinResponse)
	if err != nil {
		return api.OwnerKey{}, err
	}
	var rotated *identity.Trust
	result, err := s.DB.Read(func(snapshot *ledger.Snapshot) (api.OwnerKey, error) {
		rotated, err = planRotation(snapshot, owner, req.ReinstatedCells)
		if err != nil {
			return api.OwnerKey{}, err
		}
		return describeOwnerKey(snapshot, rotated), nil
	})
	if err != nil {
		return api.OwnerKey{}, err
	}
	if self := rotated.Member(s.DB.Self()); !self.IsActive() {
		cause := api.Errorf(api.Conflict, "this cell is not an active member, so the other cells would reject it")
		return api.OwnerKey{}, api.WithHint(cause, api.HintReinstateCell, s.DB.Self().Short())
	}
	if !req.IsConfirmed {
		const format = "every invite ends, each other computer and hub must accept the new key, and these stay trusted: %s"
		return api.OwnerKey{}, api.Errorf(api.NeedsConfirmation, format, strings.Join(result.TrustedCells, ", "))
	}
	if err := s.DB.StageRatifications(rotated.Records()); err != nil {
		return api.OwnerKey{}, err
	}
	records := append(rotated.CoreRecords(), rotated.ListCellRecords(s.DB.Self())...)
	return result, s.installRotation(ctx, home.Rotation{OwnerKey: owner.Keys.Public.Signing, Records: records}, owner)
}

// planRotation returns the trust records as they would be under owner.
func planRotation(snapshot *ledger.Snapshot, owner *home.Owner, reinstatedNames []string) (*identity.Trust, error) {
	var reinstatedCells []id.Cell
	for _, name := range reinstatedNames {
		cell, err := lookup.FindCell(snapshot, name)
		if err != nil {
			return nil, err
		}
		if !snapshot.Trust().Member(cell).IsRevoked() {
			return nil, api.Errorf(
				api.Conflict,
				"this cell has no revocation of %s, and the rotation voids any that it has not received; omit it",
				name,
			)
		}
		reinstatedCells = append(reinstatedCells, cell)
	}
	return snapshot.Trust().Rotate(owner.Keys, reinstatedCells)
}

func describeOwnerKey(snapshot *ledger.Snapshot, trust *identity.Trust) api.OwnerKey {
	described := api.OwnerKey{
		Owner: trust.Fleet(), Fingerprint: trust.OwnerKeys().Fingerprint().String(), TrustedCells: []string{},
	}
	for _, cell := range trust.ActiveCells() {
		described.TrustedCells = append(described.TrustedCells, lookup.FormatCell(snapshot, cell))
	}
	slices.Sort(described.TrustedCells)
	return described
}

func (s *Service) acceptOwner(ctx context.Context, req api.AcceptOwnerRequest) (api.OwnerKey, error) {
	fingerprint, err := identity.ParseOwnerFingerprint(req.Fingerprint)
	if err != nil {
		return api.OwnerKey{}, api.Errorf(
			api.Usage,
			"%.80q is not the fingerprint of an owner key: %v",
			req.Fingerprint,
			err,
		)
	}
	describe := func(trust *identity.Trust) (api.OwnerKey, error) {
		return s.DB.Read(
			func(snapshot *ledger.Snapshot) (api.OwnerKey, error) { return describeOwnerKey(snapshot, trust), nil },
		)
	}
	current := s.DB.Trust()
	if current.OwnerKeys().Fingerprint() == fingerprint {
		return describe(current)
	}
	mesh, err := s.Network.RequireMesh()
	if err != nil {
		return api.OwnerKey{}, err
	}
	rotated, err := mesh.FetchRotation(ctx, fingerprint)
	if err != nil {
		const format = "nothing was changed, because no cell or hub has sent that key (%v); " +
			"check the fingerprint, and that a computer or hub with the new key is online"
		return api.OwnerKey{}, api.Errorf(api.NotFound, format, err)
	}
	ownerKeys := rotated.OwnerKeys()
	if current.IsReplacedKey(ownerKeys.Current()) {
		const format = "nothing was changed, because this cell's owner key has replaced that one; " +
			"on the computers that still have it, run `creatura owner accept %s`"
		return api.OwnerKey{}, api.Errorf(api.Conflict, format, current.OwnerKeys().Fingerprint())
	}
	if rotated.Member(s.DB.Self()) == nil {
		const message = "nothing was changed, because this cell joined without the knowledge of the computer with the new key; " +
			"join again with an invite from there"
		return api.OwnerKey{}, api.Errorf(api.Conflict, message)
	}
	result, err := describe(rotated)
	if err != nil {
		return api.OwnerKey{}, err
	}
	return result, s.installRotation(ctx, home.Rotation{OwnerKey: ownerKeys.Rotated, Records: rotated.Records()}, nil)
}

func (s *Service) installRotation(ctx context.Context, rotation home.Rotation, owner *home.Owner) error {
	if err := s.Home.InstallRotation(ctx, rotation, owner); err != nil {
		return err
	}
	s.DB.Lifecycle.Stop(errOwnerKeyChanged)
	return nil
}

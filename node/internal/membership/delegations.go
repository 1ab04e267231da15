package membership

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"creatura/gossip"
	"creatura/gossip/rpc"
	"creatura/gossip/trustproto"
	"creatura/ledger"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/home"
	"creatura/node/internal/database"
	"creatura/node/internal/lookup"
	"creatura/node/internal/network"
	"creatura/node/internal/roster"
)

// admissionSyncTimeout is how long the admission of a member waits for a revocation that only a peer has.
const admissionSyncTimeout = 2 * time.Second

var errUnknownInvite = errors.New("the invite has not reached this member yet")

// createDelegation returns an invite that a delegation backs.
func (s *Service) createDelegation(
	ctx context.Context,
	mesh *gossip.Mesh,
	req api.InviteRequest,
) (api.Invitation, error) {
	isGuest := req.Role == identity.RoleGuest
	token, err := mesh.NewDelegatedToken(req.Role, !isGuest)
	if err != nil {
		return api.Invitation{}, err
	}
	inviteKeys, err := token.ParseInviteKeys()
	if err != nil {
		return api.Invitation{}, err
	}
	delegation := &identity.Delegation{
		InviteKey: inviteKeys.Public.Signing, Role: req.Role, ExpiresAt: time.Now().Add(req.TTL).Unix() + 1,
		MaxUseCount: req.MaxUseCount, RetireTimeout: req.RetireTimeout,
	}
	inviteID := delegation.InviteKey.InviteID()
	if isGuest {
		delegation.Sponsor = s.DB.Self() // Only the steward can share the memory.
	}
	invite, err := s.DB.Write(ctx, func(tx *ledger.Tx) (api.Invite, error) {
		if isGuest {
			if err := s.storeGuestInvite(tx, inviteID, delegation, req); err != nil {
				return api.Invite{}, err
			}
		}
		if err := s.Authority.AddRecord(tx, delegation); err != nil {
			return api.Invite{}, err
		}
		return describeDelegation(&tx.Snapshot, tx.Trust().Invite(inviteID)), nil
	})
	if err != nil {
		return api.Invitation{}, err
	}
	informedCount, err := s.Authority.PublishRecords(ctx)
	return api.Invitation{Invite: invite, Token: token.String(), InformedCount: informedCount}, err
}

func describeDelegation(snapshot *ledger.Snapshot, invite *identity.Invite) api.Invite {
	described := api.Invite{
		ID: invite.ID, Role: invite.Role, ExpiresAt: time.Unix(invite.ExpiresAt, 0).UTC(), State: api.InviteOpen,
		UseCount: snapshot.Trust().CountUses(invite.ID), MaxUseCount: invite.MaxUseCount,
		IsEphemeral: invite.RetireTimeout > 0,
	}
	switch err := snapshot.Trust().CheckInvite(invite, time.Now()); {
	case errors.Is(err, identity.ErrInviteRevoked):
		described.State = api.InviteRevoked
	case described.UseCount >= invite.MaxUseCount:
		described.State = api.InviteUsed
	case err != nil:
		described.State = api.InviteExpired
	}
	if stored, found := invitesTable.Get(snapshot, invite.ID[:]); found {
		described.Memory = snapshot.GetMemoryName(snapshot.GetMemory(stored.GuestMemory))
	}
	return described
}

// AdmitApplicant implements [gossip.InvitePolicy]. The admission, any grant and the key wraps are one commit.
func (s *Service) AdmitApplicant(request *identity.JoinRequest, application *identity.Application) ([]byte, error) {
	ctx := s.DB.Lifecycle.Context()
	if err := home.ValidateName(request.Name); err != nil {
		return nil, err
	}
	if err := s.verifyApplication(ctx, application); err != nil {
		return nil, err
	}
	cell := request.Keys.Signing.Cell()
	response, err := s.DB.Write(ctx, func(tx *ledger.Tx) (*identity.JoinResponse, error) {
		invite := tx.Trust().Invite(application.Invite)
		if existing := tx.Trust().Member(cell); existing == nil {
			if err := s.writeAdmission(tx, invite, request, application); err != nil {
				return nil, err
			}
		} else if !existing.IsActive() || existing.Delegation != invite {
			return nil, newKeyConflictError(cell)
		} else if !invite.IsOpen {
			return nil, newClosedInviteError(identity.ErrInviteRevoked)
		}
		return s.buildAdmissionResponse(tx, cell)
	})
	if err != nil {
		return nil, err
	}
	s.Network.AnnounceEntries()
	s.Log.Info("admitted", "cell", cell.Short())
	return response.Seal(request.Keys)
}

// verifyApplication checks that the applicant has the private key of a known invite.
func (s *Service) verifyApplication(ctx context.Context, application *identity.Application) error {
	invite := s.DB.Trust().Invite(application.Invite)
	if invite == nil || !invite.CanBeSponsoredBy(s.DB.Self()) {
		return errUnknownInvite
	}
	if err := application.Verify(invite.InviteKey); err != nil {
		return err
	}
	if invite.Role == identity.RoleMember {
		// A member gets the fleet's keys, which no later revocation of the invite takes back.
		ctx, cancel := context.WithTimeout(ctx, admissionSyncTimeout)
		defer cancel()
		network.SyncAll(ctx, s.Network, true)
	}
	return s.DB.CheckCanSign()
}

func newClosedInviteError(cause error) error {
	return &rpc.RemoteError{Code: trustproto.CodeInviteClosed, Message: cause.Error()}
}

func (s *Service) writeAdmission(
	tx *ledger.Tx, invite *identity.Invite, request *identity.JoinRequest, application *identity.Application,
) error {
	if err := tx.Trust().CheckInvite(invite, time.Now()); err != nil {
		return newClosedInviteError(err)
	}
	// Containers share a machine id, so here no cell keeps the name of another on its vessel.
	name := roster.ChooseDistinctName(&tx.Snapshot, request.Name, id.Vessel{})
	admission := &identity.Admission{
		Role: invite.Role, Application: *application, Vessel: s.OwnJoinResponse.Salt.DeriveVessel(request.Hardware),
	}
	record, err := s.DB.SignRecord(admission)
	if err != nil {
		return err
	}
	if err := tx.AddRecord(record); err != nil {
		return err
	}
	cell := request.Keys.Signing.Cell()
	if _, err := tx.Append(&work.Admission{Cell: cell, Name: name}, database.Now()); err != nil {
		return err
	}
	if invite.Role == identity.RoleGuest {
		return s.grantGuestAccess(tx, invite.ID, cell)
	}
	return nil
}

func (s *Service) buildAdmissionResponse(tx *ledger.Tx, cell id.Cell) (*identity.JoinResponse, error) {
	response := s.newJoinResponse(&tx.Snapshot)
	response.Name = lookup.FindBareName(&tx.Snapshot, cell)
	role := tx.Trust().GetRole(cell)
	if role.IsRestricted() {
		response.Salt = identity.Salt{}
		response.Records = append(response.Records, tx.Trust().ListCellRecords(cell)...)
	}
	if role == identity.RoleReporter {
		return response, nil
	}
	var err error
	response.Wraps, err = tx.WrapAllKeys(cell)
	return response, err
}

func (s *Service) listInvites(_ context.Context, req api.InvitesRequest) ([]api.Invite, error) {
	if err := s.DB.CheckIsMember(); err != nil {
		return nil, err
	}
	return s.DB.Read(func(snapshot *ledger.Snapshot) ([]api.Invite, error) {
		return slices.DeleteFunc(describeInvites(snapshot), func(invite api.Invite) bool {
			return !req.All && invite.State != api.InviteOpen
		}), nil
	})
}

// describeInvites returns the fleet's delegations and this cell's one-use invites, sorted by expiry.
func describeInvites(snapshot *ledger.Snapshot) []api.Invite {
	invites := []api.Invite{}
	for _, invite := range snapshot.Trust().ListInvites() {
		invites = append(invites, describeDelegation(snapshot, invite))
	}
	for hash, stored := range invitesTable.Scan(snapshot, nil) {
		if snapshot.Trust().Invite(id.Hash(hash)) == nil {
			invites = append(invites, stored.describe(id.Hash(hash)))
		}
	}
	slices.SortFunc(
		invites,
		func(a, b api.Invite) int { return cmp.Or(a.ExpiresAt.Compare(b.ExpiresAt), a.ID.Compare(b.ID)) },
	)
	return invites
}

func (s *Service) findInvite(text string) (api.Invite, error) {
	return s.DB.Read(func(snapshot *ledger.Snapshot) (api.Invite, error) {
		return lookup.FindByPrefix(text, lookup.ObjectType[api.Invite]{
			Name: "invite", ListHint: api.HintListInvites,
			Scan: func(prefix id.Prefix) iter.Seq[api.Invite] {
				isOther := func(invite api.Invite) bool { return !prefix.Matches(invite.ID) }
				return slices.Values(slices.DeleteFunc(describeInvites(snapshot), isOther))
			},
			Format: func(invite api.Invite) string { return invite.ID.Short() },
		})
	})
}

func (s *Service) revokeInvite(ctx context.Context, req api.RevokeInviteRequest) (api.RevokedInvite, error) {
	if err := s.Authority.CheckOwner(); err != nil {
		return api.RevokedInvite{}, err
	}
	invite, err := s.findInvite(req.ID)
	if err != nil {
		return api.RevokedInvite{}, err
	}
	if s.DB.Trust().Invite(invite.ID) == nil {
		return s.deleteOneUseInvite(ctx, invite)
	}
	// Synchronize first, so that the ratifications cover the cells that other members have admitted.
	network.SyncAll(ctx, s.Network, true)
	isAdmitted := func(member *identity.Member) bool {
		return member.Delegation != nil && member.Delegation.ID == invite.ID
	}
	if s.DB.Trust().Invite(invite.ID).IsOpen {
		statements := append(
			s.DB.Trust().ListRatifications(isAdmitted),
			s.DB.Trust().NewDelegationRevocation(invite.ID),
		)
		if err := s.Authority.AddRecords(statements); err != nil {
			return api.RevokedInvite{}, err
		}
	}
	result := api.RevokedInvite{Cells: []api.Cell{}}
	for _, cell := range s.DB.Trust().ActiveCells() {
		if !isAdmitted(s.DB.Trust().Member(cell)) {
			continue
		}
		described, err := s.revokeIfRequested(ctx, cell, req.RevokesCells)
		if err != nil {
			return api.RevokedInvite{}, err
		}
		result.Cells = append(result.Cells, described)
	}
	if result.InformedCount, err = s.Authority.PublishRecords(ctx); err != nil {
		return api.RevokedInvite{}, err
	}
	result.Invite, err = s.findInvite(invite.ID.String())
	return result, err
}

func (s *Service) revokeIfRequested(ctx context.Context, cell id.Cell, isRequested bool) (api.Cell, error) {
	if isRequested {
		if err := s.ratifySponsoredCells(cell); err != nil {
			return api.Cell{}, err
		}
		_, err := s.DB.Write(ctx, func(tx *ledger.Tx) (api.Revocation, error) {
			return s.writeRevocation(tx, api.RevokeRequest{Cell: cell.String(), Reason: "its invite was revoked"})
		})
		if err != nil {
			return api.Cell{}, err
		}
	}
	return s.Roster.GetCell(cell)
}

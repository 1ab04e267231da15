package membership

import (
	"context"
	"errors"
	"slices"
	"time"

	"creatura/gossip"
	"creatura/gossip/hubproto"
	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/store"
	"creatura/node/api"
	"creatura/node/internal/lookup"
)

const (
	maxInviteTTL     = 7 * 24 * time.Hour
	maxDelegationTTL = 366 * 24 * time.Hour
	maxUseCount      = 1_000_000
)

// storedInvite admits one cell until it expires. Its key is the hash of the token's secret.
type storedInvite struct {
	ExpiresAt entry.Time   `cbor:"1,keyasint"`
	Creatura  *id.Creatura `cbor:"2,keyasint,omitempty"`
	// UsedBy may redeem the invite again, in case its response was lost.
	UsedBy *id.Cell `cbor:"3,keyasint,omitempty"`
	// GuestMemory is set, with CanWrite, if the key is instead the id of a guest's delegation.
	GuestMemory id.Hash `cbor:"4,keyasint,omitzero"`
	CanWrite    bool    `cbor:"5,keyasint,omitempty"`
}

func (i storedInvite) isForGuest() bool { return i.GuestMemory != id.Hash{} }

func (i storedInvite) describe(inviteID id.Hash) api.Invite {
	described := api.Invite{
		ID: inviteID, Role: identity.RoleMember, State: api.InviteOpen, ExpiresAt: i.ExpiresAt.Std(), MaxUseCount: 1,
	}
	if i.UsedBy != nil {
		described.State, described.UseCount = api.InviteUsed, 1
	} else if i.isExpired() {
		described.State = api.InviteExpired
	}
	return described
}

func (i storedInvite) isExpired() bool { return time.Now().After(i.ExpiresAt.Std()) }

var invitesTable = ledger.NewLocalTable[storedInvite](store.Invites)

func (s *Service) createInvite(ctx context.Context, req api.InviteRequest) (api.Invitation, error) {
	if err := s.Authority.CheckOwner(); err != nil {
		return api.Invitation{}, err
	}
	if err := validateInviteRequest(req); err != nil {
		return api.Invitation{}, err
	}
	mesh, err := s.Network.RequireMesh()
	if err != nil {
		return api.Invitation{}, err
	}
	if err := s.DB.CheckCanSign(); errors.Is(err, ledger.ErrNotMember) {
		return api.Invitation{}, err
	}
	create := s.createOneUseInvite
	if req.Role != "" {
		create = s.createDelegation
	}
	invitation, err := create(ctx, mesh, req)
	for _, status := range mesh.ListPeers() {
		if status.IsHub && status.IsConnected {
			invitation.HubCount++
		}
	}
	return invitation, err
}

func validateInviteRequest(req api.InviteRequest) error {
	maxTTL := maxInviteTTL
	if req.Role != "" {
		maxTTL = maxDelegationTTL
	}
	roles := []identity.Role{identity.RoleMember, identity.RoleReporter, identity.RoleGuest}
	switch {
	case req.TTL <= 0 || req.TTL > maxTTL:
		const format = "invalid invite lifetime %v: must be positive and at most %d days"
		return api.Errorf(api.Usage, format, req.TTL, maxTTL/(24*time.Hour))
	case req.Role == "":
		return nil
	case !slices.Contains(roles, req.Role) || (req.Role == identity.RoleGuest) != (req.GuestMemory != ""):
		return api.Errorf(api.Usage, "invalid role %.40q: must be member or reporter", req.Role)
	case req.MaxUseCount < 1 || req.MaxUseCount > maxUseCount:
		return api.Errorf(api.Usage, "invalid use limit %d: must be between 1 and %d", req.MaxUseCount, maxUseCount)
	case req.RetireTimeout < 0:
		return api.Errorf(api.Usage, "invalid retirement timeout %v: must be positive", req.RetireTimeout)
	case req.Creatura != "":
		return api.Errorf(api.Usage, "only a plain invite can add a cell to an existing creatura")
	}
	return nil
}

func (s *Service) createOneUseInvite(
	ctx context.Context,
	mesh *gossip.Mesh,
	req api.InviteRequest,
) (api.Invitation, error) {
	creatura, err := s.findOptionalCreatura(req.Creatura)
	if err != nil {
		return api.Invitation{}, err
	}
	token := mesh.NewToken(time.Now().Add(req.TTL), creatura)
	if err := s.StoreInvite(token); err != nil {
		return api.Invitation{}, err
	}
	mesh.PublishInvites(ctx)
	invite := storedInvite{ExpiresAt: token.ExpiresAt}.describe(token.Hash())
	return api.Invitation{Invite: invite, Token: token.String()}, nil
}

func (s *Service) deleteOneUseInvite(ctx context.Context, invite api.Invite) (api.RevokedInvite, error) {
	return s.DB.Write(ctx, func(tx *ledger.Tx) (api.RevokedInvite, error) {
		invitesTable.Delete(tx, invite.ID[:])
		invite.State = api.InviteRevoked
		return api.RevokedInvite{Invite: invite, Cells: []api.Cell{}}, nil
	})
}

func (s *Service) findOptionalCreatura(text string) (*id.Creatura, error) {
	if text == "" {
		return nil, nil
	}
	return s.DB.Read(func(snapshot *ledger.Snapshot) (*id.Creatura, error) {
		creatura, err := lookup.FindCreatura(snapshot, text)
		return &creatura, err
	})
}

// StoreInvite makes token redeemable, and deletes the expired invites.
func (s *Service) StoreInvite(token *gossip.Token) error {
	return s.DB.Update(func(tx *ledger.Tx) error {
		for key, invite := range invitesTable.Scan(&tx.Snapshot, nil) {
			if invite.isExpired() {
				invitesTable.Delete(tx, key)
			}
		}
		hash := token.Hash()
		invitesTable.Put(tx, hash[:], storedInvite{ExpiresAt: token.ExpiresAt, Creatura: token.Creatura})
		return nil
	})
}

// ListOpenInvites implements [gossip.InvitePolicy].
func (s *Service) ListOpenInvites() []hubproto.InviteHash {
	var openInvites []hubproto.InviteHash
	// A failed read only prevents joining through a hub.
	_ = s.DB.View(func(snapshot *ledger.Snapshot) error {
		for hash, invite := range invitesTable.Scan(snapshot, nil) {
			if invite.UsedBy == nil && !invite.isExpired() && !invite.isForGuest() {
				openInvites = append(openInvites, hubproto.InviteHash{Hash: id.Hash(hash), ExpiresAt: invite.ExpiresAt})
			}
		}
		return nil
	})
	return openInvites
}

// RedeemInvite implements [gossip.InvitePolicy].
func (s *Service) RedeemInvite(inviteHash id.Hash, request *identity.JoinRequest) ([]byte, error) {
	ctx := s.DB.Lifecycle.Context()
	cell := request.Keys.Signing.Cell()
	invite, err := s.DB.Write(ctx, func(tx *ledger.Tx) (storedInvite, error) {
		invite, found := invitesTable.Get(&tx.Snapshot, inviteHash[:])
		if !found || invite.isExpired() || invite.isForGuest() || s.Authority.Owner == nil {
			return invite, errors.New(
				"the invite has expired, was revoked or was not created by this cell; ask for a new one",
			)
		}
		if invite.UsedBy != nil && *invite.UsedBy != cell {
			return invite, errors.New("the invite was used already; ask for a new one")
		}
		invite.UsedBy = &cell
		invitesTable.Put(tx, inviteHash[:], invite)
		return invite, nil
	})
	if err != nil {
		return nil, err
	}
	reuseCreatura := invite.Creatura != nil && *invite.Creatura == request.Creatura
	return s.admitCell(ctx, request, reuseCreatura)
}

// Package membership changes who is in the fleet: invites, admissions, revocations, departures and the owner's key.
package membership

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"

	"creatura/gossip"
	"creatura/ledger"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/home"
	"creatura/node/internal/database"
	"creatura/node/internal/lookup"
	"creatura/node/internal/memories"
	"creatura/node/internal/network"
	"creatura/node/internal/roster"
	"creatura/node/internal/server"
	"creatura/node/internal/trust"
	"creatura/node/workers"
)

// Service changes the fleet's membership. It implements [gossip.InvitePolicy].
type Service struct {
	DB        *database.DB
	Network   network.Network
	Authority *trust.Authority
	Roster    *roster.Service
	Memories  *memories.Service
	Tracker   *workers.Tracker
	Home      home.Home
	Log       *slog.Logger
	// OwnJoinResponse is the response with which this cell joined.
	OwnJoinResponse *identity.JoinResponse
}

// Register adds the service's routes.
func (s *Service) Register(router *server.Router) {
	router.Handle(api.Endorse, s.endorseRequest)
	router.Handle(api.CreateInvite, s.createInvite)
	router.Handle(api.ListInvites, s.listInvites)
	router.Handle(api.RevokeInvite, s.revokeInvite)
	router.Handle(api.Leave, s.leaveFleet)
	router.Handle(api.RotateOwner, s.rotateOwner)
	router.Handle(api.AcceptOwner, s.acceptOwner)
	router.Handle(api.Revoke, s.revokeCell)
	router.Handle(api.GetCharter, s.getCharter)
}

func (s *Service) endorseRequest(ctx context.Context, req api.EndorseRequest) (api.Endorsement, error) {
	if err := s.Authority.CheckOwner(); err != nil {
		return api.Endorsement{}, err
	}
	request, err := identity.ParseJoinRequest(req.Request)
	if err != nil {
		cause := fmt.Errorf("the join request is not valid: %w", err)
		return api.Endorsement{}, api.WithHint(cause, api.HintCreateJoinRequest)
	}
	sealedResponse, err := s.admitCell(ctx, request, req.ReuseCreatura)
	if err != nil {
		return api.Endorsement{}, err
	}
	cell, err := s.Roster.GetCell(request.Keys.Signing.Cell())
	if err != nil {
		return api.Endorsement{}, err
	}
	cell.Name = cmp.Or(cell.Name, request.Name)
	fingerprint := request.Fingerprint(s.OwnJoinResponse.GetOwnerKeys().Current())
	return api.Endorsement{Cell: cell, Fingerprint: fingerprint, JoinResponse: sealedResponse}, nil
}

// admitCell endorses request, unless it already has, and returns the sealed response. The endorsement and the key
// wraps are one commit, so a failed join adds no member.
func (s *Service) admitCell(ctx context.Context, request *identity.JoinRequest, reuseCreatura bool) ([]byte, error) {
	if err := home.ValidateName(request.Name); err != nil {
		return nil, err
	}
	endorsement := request.NewEndorsement(s.Authority.Owner.Salt)
	var name string
	wraps, err := s.DB.Write(ctx, func(tx *ledger.Tx) ([][]byte, error) {
		if err := checkEndorsement(&tx.Snapshot, endorsement, reuseCreatura); err != nil {
			return nil, err
		}
		name = lookup.FindCellName(&tx.Snapshot, endorsement.Cell()) // It is set if the request is repeated.
		switch {
		case name != "":
		case reuseCreatura: // The cell may be the successor of the one with that name.
			name = request.Name
		default:
			name = roster.ChooseDistinctName(&tx.Snapshot, request.Name, endorsement.Vessel)
		}
		return s.writeEndorsement(tx, endorsement, name)
	})
	if err != nil {
		return nil, err
	}
	response, err := s.buildJoinResponse()
	if err != nil {
		return nil, err
	}
	response.Wraps, response.Name = wraps, name
	s.Log.Info("endorsed", "cell", endorsement.Cell().Short())
	return response.Seal(request.Keys)
}

// writeEndorsement returns the key wraps for the endorsed cell.
func (s *Service) writeEndorsement(tx *ledger.Tx, endorsement *identity.Endorsement, name string) ([][]byte, error) {
	cell := endorsement.Cell()
	if tx.Trust().Member(cell) != nil {
		return tx.WrapAllKeys(cell)
	}
	if err := s.Authority.AddRecord(tx, endorsement); err != nil {
		return nil, err
	}
	wraps, err := tx.WrapAllKeys(cell)
	if err != nil {
		return nil, err
	}
	if s.DB.CheckCanSign() == nil {
		if _, err := tx.Append(&work.Admission{Cell: cell, Name: name}, database.Now()); err != nil {
			return nil, err
		}
	}
	return wraps, nil
}

func checkEndorsement(snapshot *ledger.Snapshot, endorsement *identity.Endorsement, reuseCreatura bool) error {
	if existing := snapshot.Trust().Member(endorsement.Cell()); existing != nil {
		if !existing.IsActive() || existing.Delegation != nil || *existing.Endorsement != *endorsement {
			return newKeyConflictError(endorsement.Cell())
		}
		return nil
	}
	if reuseCreatura {
		return nil
	}
	for _, cell := range slices.Concat(snapshot.Trust().Members(), snapshot.Trust().ActiveCells()) {
		if snapshot.Trust().Member(cell).Creatura == endorsement.Creatura {
			const format = "the new cell requests to be the same creatura as %s (%s), which the owner must allow"
			return api.Errorf(api.NeedsConfirmation, format, lookup.GetCellName(snapshot, cell), endorsement.Creatura)
		}
	}
	return nil
}

func newKeyConflictError(cell id.Cell) error {
	const format = "the key of cell %s is revoked, or has a different endorsement; " +
		"delete request.key from its home and make a new request"
	return api.Errorf(api.Conflict, format, cell.Short())
}

func (s *Service) buildJoinResponse() (*identity.JoinResponse, error) {
	return s.DB.Read(func(snapshot *ledger.Snapshot) (*identity.JoinResponse, error) {
		return s.newJoinResponse(snapshot), nil
	})
}

// newJoinResponse returns the fields that are the same for every joining member.
func (s *Service) newJoinResponse(snapshot *ledger.Snapshot) *identity.JoinResponse {
	return &identity.JoinResponse{
		Owner:        s.OwnJoinResponse.Owner,
		RotatedOwner: s.OwnJoinResponse.RotatedOwner,
		Salt:         s.OwnJoinResponse.Salt,
		Records:      snapshot.Trust().CoreRecords(),
		Hubs:         gossip.ListHubAddrs(snapshot, s.OwnJoinResponse.Hubs),
		Peers:        s.listMemberAddrs(snapshot),
	}
}

func (s *Service) listMemberAddrs(snapshot *ledger.Snapshot) []string {
	if !s.Network.IsOnline() {
		return s.OwnJoinResponse.Peers
	}
	addrs := s.Network.Addrs()
	for _, status := range s.Network.ListPeers() {
		if snapshot.Trust().IsActive(status.Cell) {
			addrs = append(addrs, status.Addrs...)
		}
	}
	return addrs
}

func (s *Service) getCharter(context.Context, api.None) (api.FleetCharter, error) {
	response, err := s.buildJoinResponse()
	if err != nil {
		return api.FleetCharter{}, err
	}
	return api.FleetCharter{Records: response.Records, Peers: response.Peers, Hubs: response.Hubs}, nil
}

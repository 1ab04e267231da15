package relay

import (
	"errors"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"creatura/gossip/hubproto"
	"creatura/gossip/rpc"
	"creatura/gossip/transport"
	"creatura/gossip/trustproto"
	"creatura/ledger"
	"creatura/ledger/id"
	"creatura/ledger/identity"
)

// errUnknownCaller is the response to every failed authentication, so that none reveals which fleets the hub serves.
var errUnknownCaller = errors.New("this cell is not a member of a fleet that the hub serves; " +
	"the hub's trust file must hold the output of `creatura cell owner-key`")

func newUnauthorizedError(cause error) *rpc.RemoteError {
	return &rpc.RemoteError{Code: "unauthorized", Message: "unauthorized: " + cause.Error()}
}

// authorizeRequest checks a request by its header, before any of its body is read.
func (h *Hub) authorizeRequest(
	conn network.Conn, signed hubproto.SignedRequest,
) (*hubproto.Request, *clientConn, error) {
	request, err := signed.Parse()
	if err != nil {
		return nil, nil, newUnauthorizedError(errUnknownCaller)
	}
	fleet, cell, err := h.authenticateRequest(conn, request, signed)
	if errors.Is(err, ledger.ErrReopenRequired) {
		return nil, nil, err
	}
	if err != nil {
		return nil, nil, newUnauthorizedError(errUnknownCaller)
	}
	if err := request.CheckTime(time.Now()); err != nil {
		return nil, nil, newUnauthorizedError(err)
	}
	if member := fleet.ledger.Trust().Member(cell); !member.IsActive() {
		cause := errors.New("the owner has revoked this cell")
		if !member.IsRevoked() {
			cause = errors.New("this cell is no longer in the fleet")
		}
		rejection := newUnauthorizedError(cause)
		rejection.Revocation = member.EndRecord
		return nil, nil, rejection
	}
	client, isNew, err := h.clients.admitMember(conn, fleet, cell, h.config.MaxCellCount)
	if err != nil {
		return nil, nil, err
	}
	if isNew {
		h.config.Log.Info("cell connected", "fleet", fleet.id, "cell", cell)
	}
	if err := client.limiter.Wait(h.ctx); err != nil {
		return nil, nil, err
	}
	err = fleet.recordRequestID(signed.ID(), request.SignedAt)
	if errors.Is(err, errReplayed) {
		return nil, nil, newUnauthorizedError(err)
	}
	if err != nil {
		return nil, nil, err
	}
	return request, client, nil
}

// authenticateRequest checks that request, which is parsed from signed, is addressed to this hub, is signed by a cell
// that a trusted owner endorsed, and arrived on that cell's own connection.
func (h *Hub) authenticateRequest(
	conn network.Conn, request *hubproto.Request, signed hubproto.SignedRequest,
) (*fleet, id.Cell, error) {
	fleetID, _ := request.Endorsement.Fleet() // A malformed record matches no fleet.
	fleet := h.fleets[fleetID]
	if fleet == nil || request.FleetID != fleet.id.String() || string(request.HubID) != string(h.host.ID()) {
		return nil, id.Cell{}, errUnknownCaller
	}
	key, err := transport.GetRemoteKey(conn)
	if err != nil {
		return nil, id.Cell{}, err
	}
	if err := signed.Verify(key); err != nil {
		return nil, id.Cell{}, err
	}
	cell := key.Cell()
	if err := trustproto.AcceptCredentials(fleet.ledger, cell, []identity.Record{request.Endorsement}); err != nil {
		return nil, id.Cell{}, err
	}
	if fleet.ledger.Trust().Member(cell) == nil {
		return nil, id.Cell{}, errUnknownCaller
	}
	return fleet, cell, nil
}

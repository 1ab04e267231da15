package relay

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"sync"
	"time"

	"creatura/artifacts"
	"creatura/gossip/antientropy"
	"creatura/gossip/hubproto"
	"creatura/gossip/rpc"
	"creatura/gossip/transport"
	"creatura/gossip/trustproto"
	"creatura/ledger"
	"creatura/ledger/codec"
	"creatura/ledger/id"
	"creatura/ledger/identity"
)

const (
	// maxSmallBodyBytes limits the body of every request except an upload.
	maxSmallBodyBytes = 2 << 20
	// uploadSlotTTL is how long a slot waits for its body. A slower upload continues without the slot, so that frozen
	// cells do not block the others. Each connection still has at most one upload in memory.
	uploadSlotTTL = time.Second
)

var (
	errBodyHashMismatch = errors.New("the body does not match the signed hash")
	errUnknownInvite    = errors.New("unknown invite: it was used or has expired, or the inviter is offline")
)

// serveRequest serves hubproto.Protocol.
func (h *Hub) serveRequest(stream *transport.Stream, header []byte) {
	request, client, err := h.authorizeRequest(stream.Conn(), header)
	if err != nil {
		h.metrics.rejectedRequests.Inc()
		if h.metrics.rejectionLogLimiter.Allow() {
			h.config.Log.Warn("request rejected", "peer", stream.Conn().RemotePeer(), "error", err)
		}
		_ = rpc.WriteError(stream, err)
		return
	}
	_ = h.serveAuthorized(stream, request, client) // the response reports the error
}

func (h *Hub) serveAuthorized(stream *transport.Stream, request *hubproto.Request, client *clientConn) error {
	maxBodyBytes := maxSmallBodyBytes
	onBodyRead := func() {}
	if request.Method == antientropy.MethodPush || request.Method == artifacts.MethodPut {
		maxBodyBytes = rpc.MaxMessageBytes
		// Without this lock, one slow cell could take all of its fleet's slots.
		client.uploadMu.Lock()
		defer client.uploadMu.Unlock()
		client.fleet.uploadSlots <- struct{}{}
		releaseSlot := sync.OnceFunc(func() { <-client.fleet.uploadSlots })
		defer releaseSlot()
		slotTimer := time.AfterFunc(uploadSlotTTL, releaseSlot)
		onBodyRead = func() { slotTimer.Stop() }
	}
	body, err := stream.ReadBody(maxBodyBytes)
	onBodyRead()
	if err != nil {
		return rpc.WriteError(stream, err)
	}
	if sha256.Sum256(body) != request.BodyHash {
		h.metrics.rejectedRequests.Inc()
		return rpc.WriteError(stream, newUnauthorizedError(errBodyHashMismatch))
	}
	h.metrics.servedRequests.WithLabelValues(client.fleet.id.String()).Inc()
	return h.dispatchMethod(client, request.Method, body, stream)
}

func (h *Hub) dispatchMethod(client *clientConn, method string, body []byte, w io.Writer) error {
	fleet := client.fleet
	switch method {
	case hubproto.MethodRegister:
		if client.role.IsRestricted() {
			return rpc.WriteError(w, antientropy.ErrForbidden)
		}
		var registration hubproto.Registration
		if err := codec.Decode(body, &registration); err != nil {
			return rpc.WriteError(w, err)
		}
		h.clients.registerClient(client, registration.Invites)
		return rpc.WriteResponse(w, true)
	case hubproto.MethodWait:
		var request hubproto.WaitRequest
		if err := codec.Decode(body, &request); err != nil {
			return rpc.WriteError(w, err)
		}
		return rpc.WriteResponse(w, h.waitForStateChange(client, request))
	}
	if client.role != identity.RoleReporter && fleet.files.Serve(h.ctx, method, body, w) {
		return nil
	}
	result, err := antientropy.Serve(fleet.ledger, client.cell, method, body, w)
	pushErr := errors.Join(err, result.Reason)
	if method == antientropy.MethodPush && pushErr != nil {
		h.config.Log.Warn("push not fully stored", "fleet", fleet.id, "cell", client.cell, "error", pushErr.Error())
	}
	return err
}

// waitForStateChange returns the fleet's state once it differs from that in request, or after hubproto.LongPollTimeout.
func (h *Hub) waitForStateChange(client *clientConn, request hubproto.WaitRequest) hubproto.FleetState {
	fleet, knownVersion := client.fleet, request.StateVersion
	ctx, cancel := context.WithTimeout(h.ctx, hubproto.LongPollTimeout)
	defer cancel()
	for {
		ledgerChanged := fleet.ledger.Changed()
		online := h.clients.getOnlineSet(fleet)
		state := hubproto.FleetState{
			StateVersion: hubproto.GetLedgerVersion(fleet.ledger, client.cell, request),
			OwnerTag:     ledger.ComputeOwnerTag(fleet.ledger.Trust().OwnerKeys()),
		}
		state.OnlineVersion = online.version
		if state.OnlineVersion != knownVersion.OnlineVersion {
			state.OnlineCells = online.cells
		}
		if state.StateVersion != knownVersion || ctx.Err() != nil {
			return state
		}
		select {
		case <-ledgerChanged:
		case <-online.replaced:
		case <-ctx.Done():
		}
	}
}

// serveInvitee serves hubproto.InviteeProtocol.
func (h *Hub) serveInvitee(stream *transport.Stream, inviteHash []byte) {
	if len(inviteHash) != len(id.Hash{}) || !h.clients.admitInvitee(stream.Conn(), id.Hash(inviteHash)) {
		h.metrics.rejectedRequests.Inc()
		_ = rpc.WriteError(stream, newUnauthorizedError(errUnknownInvite))
		return
	}
	_ = rpc.WriteResponse(stream, true)
}

// serveSponsors serves hubproto.SponsorsProtocol.
func (h *Hub) serveSponsors(stream *transport.Stream, header []byte) {
	var inviteID id.Hash
	copy(inviteID[:], header)
	fleet := h.findFleet(func(trust *identity.Trust) bool { return trust.Invite(inviteID) != nil })
	code, cause := "unauthorized", errors.New("the hub does not know the invite")
	if fleet != nil {
		invite := fleet.ledger.Trust().Invite(inviteID)
		if cause = fleet.ledger.Trust().CheckInvite(invite, time.Now()); cause == nil {
			_ = rpc.WriteResponse(stream, h.clients.admitApplicant(stream.Conn(), fleet, invite))
			return
		}
		code = trustproto.CodeInviteClosed
	}
	h.metrics.rejectedRequests.Inc()
	_ = rpc.WriteError(stream, &rpc.RemoteError{Code: code, Message: cause.Error()})
}

package gossip

import (
	"context"
	"io"
	"sync"
	"time"

	"creatura/gossip/antientropy"
	"creatura/gossip/hubproto"
	"creatura/gossip/rpc"
	"creatura/gossip/syncutil"
	"creatura/gossip/transport"
	"creatura/ledger"
	"creatura/ledger/codec"
	"creatura/ledger/entry"
	"creatura/ledger/identity"
)

// restrictedProtocol is cellProtocol between a member and a reporter or guest. Those take no part in gossipsub, the DHT
// or mDNS, and accept no connection. They dial members and hubs, and make the requests that their role allows.
const restrictedProtocol = "/creatura/restricted/1"

// methodReport carries a reporter's presence, which the member publishes.
const methodReport = "report"

// minRestrictedPollInterval limits how often a reporter or guest asks one member for changes.
const minRestrictedPollInterval = 100 * time.Millisecond

// restrictedServer serves restrictedProtocol.
type restrictedServer struct {
	ledger    *ledger.Ledger
	presences *presenceTable
	pubsub    *pubsubService
	ctx       context.Context
	// handleGuestRequest may be nil.
	handleGuestRequest func(method string, body []byte, w io.Writer) bool
}

func (s *restrictedServer) serveRequest(stream *transport.Stream, header []byte) {
	key, err := transport.GetRemoteKey(stream.Conn())
	if err != nil {
		return
	}
	requester := s.ledger.Trust().Member(key.Cell())
	ownRole := s.ledger.Role()
	if !requester.IsActive() || requester.Role.IsRestricted() == ownRole.IsRestricted() {
		_ = rpc.WriteError(stream, &rpc.RemoteError{Code: "unauthorized", Message: ErrNotAdmitted.Error()})
		return
	}
	body, err := stream.ReadBody(rpc.MaxMessageBytes)
	if err != nil {
		return
	}
	method := string(header)
	hasGuest := requester.Role == identity.RoleGuest || ownRole == identity.RoleGuest
	switch {
	case hasGuest && s.handleGuestRequest != nil && s.handleGuestRequest(method, body, stream):
	case ownRole.IsRestricted():
		_ = rpc.WriteError(stream, antientropy.ErrForbidden)
	case method == hubproto.MethodWait:
		s.serveWait(stream, requester, body)
	case method == methodReport:
		s.serveReport(stream, requester, body)
	default:
		result, _ := antientropy.Serve(s.ledger, requester.Cell(), method, body, stream) // The response has the error.
		if result.AddedCount > 0 {
			s.pubsub.digestDue.Notify()
		}
	}
}

// serveWait is a hub's long poll, without the list of online cells.
func (s *restrictedServer) serveWait(w io.Writer, requester *identity.Member, body []byte) {
	var request hubproto.WaitRequest
	if err := codec.Decode(body, &request); err != nil {
		_ = rpc.WriteError(w, err)
		return
	}
	ctx, cancel := context.WithTimeout(s.ctx, hubproto.LongPollTimeout)
	defer cancel()
	for {
		changed := s.ledger.Changed()
		version := hubproto.GetLedgerVersion(s.ledger, requester.Cell(), request)
		if version != request.StateVersion || ctx.Err() != nil {
			_ = rpc.WriteResponse(w, version)
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

func (s *restrictedServer) serveReport(stream *transport.Stream, requester *identity.Member, body []byte) {
	message, err := entry.ParseEphemeral(body)
	if err != nil || message.Cell() != requester.Cell() || requester.Role != identity.RoleReporter {
		_ = rpc.WriteError(stream, antientropy.ErrForbidden)
		return
	}
	if err := s.presences.handlePresence(body, stream.Conn().RemotePeer()); err != nil {
		_ = rpc.WriteError(stream, err)
		return
	}
	s.pubsub.publishMessage(tagExtensionPresence, body)
	_ = rpc.WriteResponse(stream, true)
}

// pollLoop schedules a sync whenever the member of session has something new for this reporter or guest.
func (s *syncer) pollLoop(session *peerSession) {
	request := hubproto.WaitRequest{OwnerTag: ledger.ComputeOwnerTag(s.ledger.Trust().OwnerKeys())}
	for delay := time.Duration(0); syncutil.Sleep(session.ctx, delay); {
		var version hubproto.StateVersion
		if err := rpc.Call(session.ctx, session, hubproto.MethodWait, codec.Encode(request), &version); err != nil {
			delay = maxSyncCooldownDelay
			continue
		}
		if version != request.StateVersion {
			request.StateVersion = version
			session.resync.Notify()
		}
		delay = minRestrictedPollInterval
	}
}

// reportPresence sends a reporter's presence to each connected member that has its key.
func (p *presencePublisher) reportPresence(message entry.EphemeralMessage) {
	ctx, cancel := context.WithTimeout(p.tasks.ctx, failoverTimeout)
	defer cancel()
	var reports sync.WaitGroup
	for _, session := range p.sessions.listSessions() {
		reports.Go(func() {
			if rpc.IsRemoteError(rpc.Call(ctx, session, methodReport, message, new(bool))) {
				session.resync.Notify() // That delivers the key, and is followed by another presence.
			}
		})
	}
	reports.Wait()
}

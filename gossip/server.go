package gossip

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/libp2p/go-libp2p/core/peer"

	"creatura/gossip/antientropy"
	"creatura/gossip/rpc"
	"creatura/gossip/transport"
	"creatura/ledger"
	"creatura/ledger/codec"
	"creatura/ledger/entry"
	"creatura/ledger/id"
)

// cellProtocol carries the requests between members. The header of a request is its method.
const cellProtocol = "/creatura/cell/1"

// The methods of cellProtocol, besides those of anti-entropy and Config.HandleRequest.
const (
	methodPresence    = "presence"
	methodResubscribe = "resubscribe"
)

// peerServer serves cellProtocol.
type peerServer struct {
	ledger    *ledger.Ledger
	members   *membership
	sessions  *sessionTable
	prober    *prober
	presences *presenceTable
	publisher *presencePublisher
	pubsub    *pubsubService
	// ctx is passed to handleRequest, which may be nil.
	ctx           context.Context
	handleRequest func(ctx context.Context, requester rpc.Peer, method string, body []byte, w io.Writer) bool
}

func (s *peerServer) serveRequest(stream *transport.Stream, header []byte) {
	body, err := stream.ReadBody(rpc.MaxMessageBytes)
	if err != nil {
		return
	}
	switch method := string(header); method {
	case methodPresence:
		var cells []id.Cell
		if err := codec.Decode(body, &cells); err != nil {
			return
		}
		_ = rpc.WriteResponse(stream, s.listPresenceMessages(cells))
	case methodResubscribe:
		s.pubsub.resubscribeDue.Notify()
		_ = rpc.WriteResponse(stream, true)
	default:
		caller := requester{server: s, peerID: stream.Conn().RemotePeer()}
		if s.handleRequest != nil && s.handleRequest(s.ctx, caller, method, body, stream) {
			return
		}
		result, _ := antientropy.Serve(s.ledger, id.Cell{}, method, body, stream) // the response reports the error
		if result.AddedCount > 0 {
			s.pubsub.digestDue.Notify()
		}
	}
}

// listPresenceMessages returns the signed presence of each live cell in cells, as far as one response has room.
func (s *peerServer) listPresenceMessages(cells []id.Cell) []entry.EphemeralMessage {
	var messages []entry.EphemeralMessage
	totalBytes := 0
	slices.SortFunc(cells, id.Cell.Compare)
	for _, cell := range slices.Compact(cells) {
		var message entry.EphemeralMessage
		if cell == s.ledger.Self() {
			message, _, _ = s.publisher.buildMessage(nil) // nil on failure
		} else {
			message = s.presences.getLiveMessage(cell)
		}
		totalBytes += len(message)
		if message != nil && totalBytes < rpc.MaxMessageBytes/2 {
			messages = append(messages, message)
		}
	}
	return messages
}

// requester is the member whose request is being served. Each call to it has its own watchdog.
type requester struct {
	server *peerServer
	peerID peer.ID
}

// Call implements rpc.Peer.
func (r requester) Call(ctx context.Context, method string, body []byte) (io.ReadCloser, error) {
	session := r.server.sessions.getSession(r.peerID)
	if session == nil {
		return nil, fmt.Errorf("peer %.12s is not connected", r.peerID)
	}
	watched := newWatchedPeer(r.server.members, r.server.prober.newFleetWatchdog(), r.peerID, session)
	return watched.Call(ctx, method, body)
}

package gossip

import (
	"context"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/protocol"

	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"golang.org/x/time/rate"

	"creatura/gossip/syncutil"
	"creatura/gossip/transport"
	"creatura/ledger/id"
)

// peerSession is the state of a member for as long as it has at least one connection.
type peerSession struct {
	linkState
	memberHost host.Host
	protocolID protocol.ID
	peerID     peer.ID
	cell       id.Cell
	// ctx is done when the session closes.
	ctx    context.Context
	cancel context.CancelFunc
	// resync schedules a fetch from the member.
	resync syncutil.Signal
	// batchLimiter limits the member's gossip of entries, and otherLimiter the rest of its gossip.
	batchLimiter, otherLimiter *rate.Limiter

	// Only the maintainer's goroutine uses these.
	unsubscribedDuration time.Duration
	nextHolePunchAt      time.Time
}

// Call implements rpc.Peer.
func (s *peerSession) Call(ctx context.Context, method string, body []byte) (io.ReadCloser, error) {
	return transport.Call(ctx, s.memberHost, s.peerID, s.protocolID, []byte(method), body)
}

func (s *peerSession) listConns() []network.Conn { return s.memberHost.Network().ConnsToPeer(s.peerID) }

// sessionTable holds the session of every connected member or, in a second table, of every reporter and guest.
type sessionTable struct {
	memberHost host.Host
	protocolID protocol.ID
	// changes is notified when a session opens and when any connection closes.
	changes syncutil.Notifier

	mu       sync.Mutex
	sessions map[peer.ID]*peerSession
}

func newSessionTable(memberHost host.Host, protocolID protocol.ID) *sessionTable {
	return &sessionTable{memberHost: memberHost, protocolID: protocolID, sessions: map[peer.ID]*peerSession{}}
}

// getSession returns nil if peerID has no session.
func (t *sessionTable) getSession(peerID peer.ID) *peerSession {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.sessions[peerID]
}

// listSessions returns the sessions in random order.
func (t *sessionTable) listSessions() []*peerSession {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.AppendSeq(make([]*peerSession, 0, len(t.sessions)), maps.Values(t.sessions))
}

func (t *sessionTable) countSessions() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.sessions)
}

// ensureSession returns the session of peerID, and opens one that lasts at most as long as ctx if there is none.
func (t *sessionTable) ensureSession(
	ctx context.Context, peerID peer.ID, cell id.Cell,
) (session *peerSession, isNew bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if existing := t.sessions[peerID]; existing != nil {
		return existing, false
	}
	session = &peerSession{
		memberHost:   t.memberHost,
		protocolID:   t.protocolID,
		peerID:       peerID,
		cell:         cell,
		resync:       syncutil.NewSignal(),
		batchLimiter: rate.NewLimiter(maxMessagesPerSecond, maxMessagesPerSecond),
		otherLimiter: rate.NewLimiter(maxMessagesPerSecond, maxMessagesPerSecond),
	}
	session.ctx, session.cancel = context.WithCancel(ctx)
	t.sessions[peerID] = session
	t.changes.Notify()
	return session, true
}

// closeIfDisconnected returns the session of peerID, if any, and closes it if it has no connection left. In that case
// it calls onClose under the table's lock, so that onClose precedes the member's next session.
func (t *sessionTable) closeIfDisconnected(
	peerID peer.ID, onClose func(id.Cell),
) (session *peerSession, isClosed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	session = t.sessions[peerID]
	if session == nil || len(session.listConns()) > 0 {
		return session, false
	}
	delete(t.sessions, peerID)
	session.cancel()
	onClose(session.cell)
	return session, true
}

// waitForSession returns the session of a connected peer once it is admitted. It returns nil if the peer disconnects,
// admissionTimeout elapses or ctx is done first.
func (t *sessionTable) waitForSession(ctx context.Context, peerID peer.ID) *peerSession {
	var session *peerSession
	t.changes.WaitUntil(ctx, admissionTimeout, func() bool {
		session = t.getSession(peerID)
		return session != nil || !hasConn(t.memberHost.Network(), peerID)
	})
	return session
}

// scheduleSync schedules a fetch from peerID, if it has a session. Pending requests coalesce.
func (t *sessionTable) scheduleSync(peerID peer.ID) {
	if session := t.getSession(peerID); session != nil {
		session.resync.Notify()
	}
}

package gossip

import (
	"context"
	"slices"
	"time"

	"creatura/ledger/identity"

	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
	"golang.org/x/time/rate"
)

const (
	minRedialDelay = 500 * time.Millisecond
	maxRedialDelay = 10 * time.Second
	// A member that was last seen more than inactivityTimeout ago backs off up to maxInactiveRedialDelay. It dials
	// this cell when it comes online.
	inactivityTimeout      = 10 * time.Minute
	maxInactiveRedialDelay = time.Minute

	// targetSessionCount is where a cell stops dialing. Gossip reaches the other members indirectly.
	targetSessionCount     = 32
	maxConcurrentDialCount = 16

	// A DHT lookup queries many peers, so only the first initialLookupCount for a member ignore lookupInterval. The
	// very first may run before the routing table is filled.
	initialLookupCount = 2
	lookupInterval     = 30 * time.Minute
)

// redialer dials disconnected members, with exponential backoff. Only the maintainer's goroutine uses it.
type redialer struct {
	host          host.Host
	members       *membership
	addresses     *addressBook
	sessions      *sessionTable
	presences     *presenceTable
	hubs          *hubPool
	dialer        *dialer
	dht           *dhtDiscovery
	tasks         *taskGroup
	lookupLimiter *rate.Limiter

	attempts map[peer.ID]*dialAttempt
	// dialCtx covers the dials since the last reset.
	dialCtx     context.Context
	cancelDials context.CancelFunc
}

// dialAttempt is the latest dial of one peer.
type dialAttempt struct {
	done         chan struct{}
	addrs        []ma.Multiaddr
	retryDelay   time.Duration
	retryAt      time.Time
	lastLookupAt time.Time
	lookupCount  int
}

func (a *dialAttempt) isRunning() bool {
	select {
	case <-a.done:
		return false
	default:
		return true
	}
}

func (a *dialAttempt) isLookupDue() bool {
	return a.lookupCount < initialLookupCount || time.Since(a.lastLookupAt) > lookupInterval
}

func newLookupLimiter() *rate.Limiter {
	return rate.NewLimiter(rate.Every(maxRedialDelay), initialLookupCount*maxConcurrentDialCount)
}

// reset cancels the running dials and clears all backoff. It must also precede the first dialDisconnected.
func (r *redialer) reset() {
	if r.cancelDials != nil {
		r.cancelDials()
	}
	r.attempts = map[peer.ID]*dialAttempt{}
	r.dialCtx, r.cancelDials = context.WithCancel(r.tasks.ctx)
}

// dialDisconnected starts the dials that are due, and reports whether any peer is disconnected.
func (r *redialer) dialDisconnected() bool {
	disconnected := r.dialer.listDisconnected()
	runningCount := r.pruneAttempts(disconnected)
	freeSlotCount := min(maxConcurrentDialCount, targetSessionCount-r.sessions.countSessions()) - runningCount
	if r.members.getSelf().Role == identity.RoleReporter && r.sessions.countSessions() > 0 {
		return false // One member relays for a reporter.
	}
	for _, peerID := range disconnected {
		if freeSlotCount <= 0 {
			break
		}
		if attempt := r.planAttempt(peerID); attempt != nil {
			r.startAttempt(peerID, attempt)
			freeSlotCount--
		}
	}
	return len(disconnected) > 0
}

// pruneAttempts deletes the expired attempts of peers that are not in disconnected, which is sorted. It returns the
// number of running attempts.
func (r *redialer) pruneAttempts(disconnected []peer.ID) int {
	runningCount := 0
	for peerID, attempt := range r.attempts {
		if attempt.isRunning() {
			runningCount++
			continue
		}
		_, isDisconnected := slices.BinarySearch(disconnected, peerID)
		if !isDisconnected && time.Now().After(attempt.retryAt) {
			delete(r.attempts, peerID)
		}
	}
	return runningCount
}

// planAttempt returns the next attempt for peerID, or nil if none is due. A change of addresses resets the backoff.
func (r *redialer) planAttempt(peerID peer.ID) *dialAttempt {
	addrs := r.addresses.listAddrs(peerID)
	if len(addrs) == 0 && len(r.host.Peerstore().Addrs(peerID)) == 0 && !r.isLookupCandidate(peerID) {
		return nil
	}
	attempt := &dialAttempt{done: make(chan struct{}), addrs: addrs, retryDelay: minRedialDelay}
	previous := r.attempts[peerID]
	if previous == nil || !slices.EqualFunc(addrs, previous.addrs, ma.Multiaddr.Equal) {
		return attempt
	}
	if previous.isRunning() || time.Now().Before(previous.retryAt) {
		return nil
	}
	attempt.retryDelay = min(2*previous.retryDelay, r.getMaxRetryDelay(peerID))
	attempt.lastLookupAt = previous.lastLookupAt
	attempt.lookupCount = previous.lookupCount
	return attempt
}

func (r *redialer) startAttempt(peerID peer.ID, attempt *dialAttempt) {
	attempt.retryAt = time.Now().Add(attempt.retryDelay)
	r.attempts[peerID] = attempt
	canLookUp := r.isLookupCandidate(peerID) && attempt.isLookupDue() && r.lookupLimiter.Allow()
	if canLookUp {
		attempt.lastLookupAt = time.Now()
		attempt.lookupCount++
	}
	ctx := r.dialCtx
	r.tasks.spawn(func() {
		defer close(attempt.done)
		err := r.dialer.dialDirect(ctx, peerID, attempt.addrs)
		if err != nil && canLookUp {
			r.dht.findAndDial(ctx, peerID)
		}
	})
}

func (r *redialer) getMaxRetryDelay(peerID peer.ID) time.Duration {
	if time.Since(r.addresses.getLastSeenAt(peerID)) > inactivityTimeout {
		return maxInactiveRedialDelay
	}
	return maxRedialDelay
}

// isLookupCandidate reports whether peerID is a member that is neither live nor online at a hub, and there is a
// connected member to query.
func (r *redialer) isLookupCandidate(peerID peer.ID) bool {
	cell, isMember := r.members.getIndex().cellByPeer[peerID]
	if !isMember || r.members.getSelf().Role.IsRestricted() || r.sessions.countSessions() == 0 {
		return false
	}
	return !r.presences.isLive(cell) && len(r.hubs.listRelays(cell)) == 0
}

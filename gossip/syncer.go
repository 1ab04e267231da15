package gossip

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"creatura/gossip/antientropy"
	"creatura/gossip/rpc"
	"creatura/gossip/syncutil"
	"creatura/ledger"
)

const (
	// antiEntropyInterval is the period of the syncs that repair any loss of gossip.
	antiEntropyInterval = 30 * time.Second
	// maxSkippedSyncCount limits how many periodic syncs in a row matching digests can replace.
	maxSkippedSyncCount = 20
	minSyncRetryDelay   = 250 * time.Millisecond
	// maxSyncCooldownDelay limits the pause after a sync, which is otherwise as long as the sync.
	maxSyncCooldownDelay = 2 * time.Second

	// A sync waits for the slot for as long as the ledger gains minCatchUpEntryCount entries in each slotWaitInterval.
	slotWaitInterval     = 400 * time.Millisecond
	minCatchUpEntryCount = 1000
)

// syncFunc is antientropy.Sync or antientropy.Fetch.
type syncFunc func(context.Context, *ledger.Ledger, rpc.Peer) (antientropy.Result, error)

// syncer runs anti-entropy with members and hubs.
type syncer struct {
	ledger          *ledger.Ledger
	members         *membership
	addresses       *addressBook
	presences       *presenceTable
	log             *slog.Logger
	onEntriesPulled func()
	// onReported is called on a reporter after each sync, which may have delivered the key of its presence.
	onReported func()
	// changes is notified when hasSynced is set.
	changes   syncutil.Notifier
	hasSynced atomic.Bool
	// slot is a semaphore of one, which keeps concurrent syncs from downloading the same backlog.
	slot chan struct{}
}

// syncLoop fetches from a member until its session closes. It never pushes: the member runs the same loop, so each
// entry is transferred once. A reporter or guest also pushes, because no member fetches from it.
func (s *syncer) syncLoop(session *peerSession) {
	exchange := antientropy.Fetch
	if s.ledger.Role().IsRestricted() {
		exchange = antientropy.Sync
	}
	retryDelay := minSyncRetryDelay
	for {
		startedAt := time.Now()
		interval := s.members.scaleInterval(antiEntropyInterval + rand.N(antiEntropyInterval/4))
		_, err := s.syncMember(session.ctx, session, exchange)
		if session.ctx.Err() != nil {
			return
		}
		if err != nil {
			s.log.Warn("sync failed", "cell", session.cell.Short(), "error", err)
			interval = retryDelay
			retryDelay = min(2*retryDelay, antiEntropyInterval)
		} else {
			retryDelay = minSyncRetryDelay
		}
		// A slow sync indicates load, which frequent syncs would increase.
		cooldownDelay := min(time.Since(startedAt), maxSyncCooldownDelay)
		syncutil.Sleep(session.ctx, s.members.scaleInterval(cooldownDelay))
		if !waitForSyncTrigger(session, interval) {
			return
		}
	}
}

// waitForSyncTrigger blocks until session.resync fires or interval elapses without a matching digest. It returns false
// if the session closes.
func waitForSyncTrigger(session *peerSession, interval time.Duration) bool {
	for range maxSkippedSyncCount {
		waitStartedAt := time.Now()
		select {
		case <-session.resync:
			return true
		case <-session.ctx.Done():
			return false
		case <-time.After(interval):
		}
		if session.getStatus().SyncedAt.Before(waitStartedAt) {
			break
		}
	}
	return true
}

// syncMember syncs with a member, fetches missing presence from it, and records the outcome.
func (s *syncer) syncMember(ctx context.Context, session *peerSession, exchange syncFunc) (antientropy.Result, error) {
	result, err := s.runExchange(ctx, session, exchange)
	if err == nil {
		s.addresses.recordSync(session.peerID)
		if s.ledger.Role().IsRestricted() {
			s.onReported()
		} else {
			s.presences.fetchMissing(ctx, session)
		}
	}
	// This is last, so that waitForFirstSync also covers the presence.
	session.recordSync(ctx, result, err)
	return result, err
}

func (s *syncer) runExchange(ctx context.Context, remote rpc.Peer, exchange syncFunc) (antientropy.Result, error) {
	if s.tryAcquireSlot(ctx) {
		defer func() { <-s.slot }()
	}
	result, err := exchange(ctx, s.ledger, remote)
	if result.PulledCount > 0 {
		s.onEntriesPulled()
	}
	if err == nil && !s.hasSynced.Swap(true) {
		s.changes.Notify()
	}
	return result, err
}

// tryAcquireSlot waits for the slot only while its holder makes progress, so a stalled peer does not block other syncs.
func (s *syncer) tryAcquireSlot(ctx context.Context) bool {
	for {
		previousEntryCount := s.ledger.Summary().EntryCount
		select {
		case s.slot <- struct{}{}:
			return true
		case <-ctx.Done():
			return false
		case <-time.After(slotWaitInterval):
		}
		if s.ledger.Summary().EntryCount < previousEntryCount+minCatchUpEntryCount {
			return false
		}
	}
}

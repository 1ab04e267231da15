package gossip

import (
	"context"
	"sync"
	"time"

	"creatura/gossip/antientropy"
	"creatura/gossip/syncutil"
	"creatura/ledger"
)

// firstSyncTimeout is how long an operation waits for the first sync with a peer that has just connected.
const firstSyncTimeout = time.Second

// linkState is the result of the latest exchanges with a member or a hub.
type linkState struct {
	// changes is notified after each sync or failure, and when a hub's registration completes.
	changes syncutil.Notifier

	mu        sync.Mutex
	roundTrip time.Duration
	syncedAt  time.Time
	tips      ledger.TipSet
	lastErr   error
}

// getStatus returns a PeerStatus in which only RoundTrip, SyncedAt, Tips and Err are set.
func (s *linkState) getStatus() PeerStatus {
	s.mu.Lock()
	defer s.mu.Unlock()
	return PeerStatus{RoundTrip: s.roundTrip, SyncedAt: s.syncedAt, Tips: s.tips, Err: s.lastErr}
}

func (s *linkState) recordSuccess(peerTips ledger.TipSet) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.syncedAt = time.Now()
	s.tips = peerTips
	s.lastErr = nil
	s.changes.Notify()
}

func (s *linkState) recordFailure(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastErr = err
	s.changes.Notify()
}

func (s *linkState) recordTips(peerTips ledger.TipSet, roundTrip time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tips = peerTips
	s.roundTrip = roundTrip
}

// recordSync records the outcome of a sync, unless the sync failed because ctx is done.
func (s *linkState) recordSync(ctx context.Context, result antientropy.Result, err error) {
	switch {
	case err == nil:
		s.recordSuccess(result.PeerTips)
	case ctx.Err() == nil:
		s.recordFailure(err)
	}
}

// matchDigest is [ledger.Summary.Matches] for local. It records a match as a successful sync.
func (s *linkState) matchDigest(local *ledger.Ledger, ownerTag, baseDigest, digest []byte) bool {
	isMatch := false
	// A store failure counts as a mismatch, and the sync that follows reports it.
	_ = local.View(func(snapshot *ledger.Snapshot) error {
		isMatch = snapshot.Summary().Matches(ownerTag, baseDigest, digest)
		if isMatch {
			s.recordSuccess(snapshot.Tips(ledger.Scope{}))
		}
		return nil
	})
	return isMatch
}

// waitForFirstSync blocks for at most firstSyncTimeout, so that the caller's next read includes the peer's entries.
func (s *linkState) waitForFirstSync(ctx context.Context) {
	s.changes.WaitUntil(ctx, firstSyncTimeout, func() bool { return !s.getStatus().SyncedAt.IsZero() })
}

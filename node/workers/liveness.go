package workers

import (
	"time"

	"creatura/gossip/presence"
	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/work"
	"creatura/node/process"
)

const (
	// UnwatchedSessionTimeout is how long a session may be inactive if its process is unknown or shared.
	UnwatchedSessionTimeout = 2 * time.Hour
	// turnIdleTimeout is how long a turn may be inactive before its worker is reported as idle. It covers an
	// interruption that the host tool reports neither by a hook nor in its files.
	turnIdleTimeout = 15 * time.Minute
	// maxReapInterval is the gap between two calls of ReapDeadWorkers that indicates a suspension of the computer.
	maxReapInterval = time.Minute
)

// ListLiveWorkers returns the presence of each worker that holds a claim, or that is waiting for its user.
func (t *Tracker) ListLiveWorkers(snapshot *ledger.Snapshot) []presence.Worker {
	now := time.Now()
	var liveWorkers []presence.Worker
	for stored := range t.scanWorkers(snapshot, "") {
		prompt := t.findOpenPrompt(&stored)
		if prompt != nil && stored.State != presence.Waiting {
			stored.State, stored.StateChangedAt = presence.Waiting, prompt.OpenedAt
		}
		claimID := t.findPresenceClaim(snapshot, &stored)
		if claimID == (id.Hash{}) {
			continue
		}
		live := presence.Worker{
			Claim:          claimID,
			Model:          stored.Model,
			State:          stored.State,
			LastActiveAt:   stored.LastActiveAt,
			Edits:          t.listRecentEdits(snapshot, stored.Session, now),
			StateChangedAt: stored.StateChangedAt,
		}
		if stored.State == presence.Working && now.Sub(stored.LastActiveAt.Std()) > turnIdleTimeout {
			live.State = presence.Idle
		}
		if stored.State == presence.Idle {
			live.FailureReason = stored.FailureReason
			live.HasFinishedTurn = stored.TurnEndedAt != 0 && !stored.WasInterrupted
			live.CanWake = t.wakeWaiters.hasWaiter(stored.Session)
		}
		t.addDetails(&live, &stored)
		if prompt != nil {
			live.PromptID, live.IsQuestion = prompt.Prompt.ID, len(prompt.Prompt.Questions) > 0
		}
		liveWorkers = append(liveWorkers, live)
	}
	return liveWorkers
}

// findPresenceClaim returns the claim under which the worker is shown, or zero. A waiting worker without a claim is
// shown under the one that it ended.
func (t *Tracker) findPresenceClaim(snapshot *ledger.Snapshot, stored *worker) id.Hash {
	if stored.Claim != (id.Hash{}) || stored.State != presence.Waiting {
		return stored.Claim
	}
	lastClaim := t.getLastClaim(snapshot, stored.Session)
	if lastClaim == nil || lastClaim.Holder.Cell != t.self || lastClaim.Holder.Session != stored.Session {
		return id.Hash{}
	}
	return lastClaim.ID
}

// checkTermination reports whether the worker is dead, and returns the reason for its hand-off. Inactivity
// before wokenAt does not count.
func (w *worker) checkTermination(now, wokenAt time.Time) (reason string, isDead bool) {
	lastActiveAt := w.LastActiveAt.Std()
	liveness := w.Process.CheckLiveness(lastActiveAt)
	if liveness == process.Exited {
		return "its process is gone", true
	}
	isUnwatched := liveness == process.Unknown || w.IsProcessShared
	if isUnwatched && min(now.Sub(lastActiveAt), now.Sub(wokenAt)) > UnwatchedSessionTimeout {
		return "its session timed out", true
	}
	return "", false
}

// deadWorker is a worker as it was stored when it was found dead.
type deadWorker struct {
	worker
	reason string
}

// ReapDeadWorkers hands off the claims of each worker whose process has exited or whose session has timed out.
// It must be called every few seconds, and calls must not overlap.
func (t *Tracker) ReapDeadWorkers() error {
	now := time.Now().Round(0) // The monotonic clock stops during a suspension.
	if !t.lastReapAt.IsZero() && now.Sub(t.lastReapAt) > maxReapInterval {
		t.wokenAt = now
	}
	t.lastReapAt = now
	deadWorkers, err := t.listDeadWorkers(now)
	if err != nil || len(deadWorkers) == 0 {
		return err
	}
	// A session that ended normally spooled that event before its process exited, and must not be reported as dead.
	if err := t.DrainSpool(); err != nil {
		return err
	}
	defer t.onPresenceChange()
	return t.ledger.UpdateInBatches(func(tx *ledger.Tx) error {
		for _, dead := range deadWorkers {
			update := t.loadWorker(tx, dead.Session, entry.NewTime(now))
			// The next call checks a worker that has changed, because that takes I/O.
			hasChanged := update.Process != dead.Process || update.LastActiveAt != dead.LastActiveAt
			if !update.isLive || hasChanged {
				continue
			}
			isComplete, err := update.endSession(work.HandOff{Reason: dead.reason, IsWorkerDead: true})
			if err != nil || !isComplete {
				return err
			}
		}
		return nil
	})
}

func (t *Tracker) listDeadWorkers(now time.Time) ([]deadWorker, error) {
	var deadWorkers []deadWorker
	err := t.ledger.View(func(snapshot *ledger.Snapshot) error {
		for stored := range t.scanWorkers(snapshot, "") {
			if reason, isDead := stored.checkTermination(now, t.wokenAt); isDead {
				deadWorkers = append(deadWorkers, deadWorker{worker: stored, reason: reason})
			}
		}
		return nil
	})
	return deadWorkers, err
}

// AdoptOrphanClaims creates a worker for each session of this cell that has an open claim but no worker, as after a
// rebuild of the store. Without a worker, nothing would end the claim.
func (t *Tracker) AdoptOrphanClaims() error {
	return t.ledger.UpdateInBatches(func(tx *ledger.Tx) error {
		for _, claim := range tx.Work.ListOpenClaims() {
			if tx.IsFull() {
				break
			}
			session := claim.Holder.Session
			if claim.Holder.Cell != t.self || session == "" {
				continue
			}
			if workerTable.Has(&tx.Snapshot, t.makeSessionKey(session)) {
				continue
			}
			update := t.loadWorker(tx, session, claim.Latest().Rank.Time)
			update.State = presence.Idle
			update.setCurrentClaim(claim.ID, claim.Holder.SessionContext)
			update.save()
		}
		return nil
	})
}

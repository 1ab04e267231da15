package workers

import (
	"cmp"

	"creatura/gossip/presence"
	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/work"
	"creatura/node/process"
	"creatura/node/spool"
)

// eventOutcome is the result of applying an event.
type eventOutcome struct {
	// hasPresenceChanged is set if the event changed what peers know about the worker.
	hasPresenceChanged bool
	// isPartial is set if the transaction is full, and the event must be applied again in the next one.
	isPartial bool
}

// applyEvent appends a bounded number of entries, unless event ends a session.
func (t *Tracker) applyEvent(tx *ledger.Tx, event spooledEvent) (eventOutcome, error) {
	update := t.loadWorker(tx, event.Session, event.Time)
	if event.Kind == spool.Ended {
		isComplete, err := update.endSession(work.HandOff{Reason: event.Reason, IsAutomatic: true})
		return eventOutcome{hasPresenceChanged: update.isLive, isPartial: !isComplete}, err
	}
	if event.IsObservation() && !update.isCorrectedBy(event.Event) {
		return eventOutcome{}, nil
	}
	previous := update.worker
	if err := update.acquireClaim(event.Event); err != nil {
		return eventOutcome{}, err
	}
	if !update.isLive {
		return eventOutcome{}, nil // The session was never prompted, or the event arrived after its end.
	}
	if event.Process != (process.ID{}) {
		update.Process = event.Process
		update.IsProcessShared = event.IsProcessShared
	}
	if event.Model != "" && event.Agent == "" {
		update.Model = event.Model
	}
	if event.Transcript.Path != "" && event.Agent == "" {
		update.Transcript = event.Transcript
	}
	update.StartedAt = cmp.Or(update.StartedAt, event.Time)
	update.trackContext(event.SessionContext)
	if err := update.recordTitle(event.Title); err != nil {
		return eventOutcome{}, err
	}
	if err := update.advanceState(event); err != nil {
		return eventOutcome{}, err
	}
	if update.State != previous.State {
		update.StateChangedAt = event.Time
		if previous.State == presence.Waiting {
			update.StoppedWaitingAt = event.Time
		}
	}
	update.save()
	hasChanged := update.State != previous.State ||
		update.FailureReason != previous.FailureReason ||
		update.Model != previous.Model ||
		update.Claim != previous.Claim ||
		update.SessionContext != previous.SessionContext ||
		len(event.EditedPaths) > 0
	return eventOutcome{hasPresenceChanged: hasChanged}, nil
}

// acquireClaim gives a claim to a session that has none. A prompt continues a claim that awaits an agent in its
// directory. Otherwise it resumes the session's last claim if event calls for that, or opens an implied one for a
// prompt.
func (u *workerUpdate) acquireClaim(event *spool.Event) error {
	if u.currentClaim != nil {
		return nil
	}
	if event.Kind == spool.Prompted {
		if claim := u.tracker.findAwaitingClaim(&u.tx.Snapshot, event.Directory); claim != nil {
			_, err := u.tx.Append(claim.NewResume(event.SessionContext), u.updatedAt)
			u.setCurrentClaim(claim.ID, event.SessionContext)
			u.ContinuedClaim = claim.ID
			return err
		}
	}
	if lastClaim := u.findResumableClaim(); lastClaim != nil && isResumedBy(lastClaim, event) {
		sessionContext := event.SessionContext
		if sessionContext.Directory == "" { // Only the events at the boundaries of a turn have a location.
			sessionContext = lastClaim.Holder.SessionContext
		}
		if _, err := u.tx.Append(lastClaim.NewResume(sessionContext), u.updatedAt); err != nil {
			return err
		}
		u.setCurrentClaim(lastClaim.ID, sessionContext)
		u.PromptedAt = max(u.PromptedAt, event.Time) // The transcript's earlier turns are already counted.
		return nil
	}
	if event.Kind != spool.Prompted {
		return nil
	}
	appended, err := u.tx.Append(newImpliedClaim(event.Goal, event.SessionContext), u.updatedAt)
	if err != nil {
		return err
	}
	u.setCurrentClaim(appended.Hash, event.SessionContext)
	return nil
}

// isResumedBy reports whether event continues the work of claim, which is handed off. Any later event disproves a
// death.
func isResumedBy(claim *work.ClaimState, event *spool.Event) bool {
	latest := claim.Latest()
	isAfterDeath := latest.IsWorkerDead && event.Time > latest.Rank.Time && claim.Holder.Session == event.Session
	return isAfterDeath || event.Kind == spool.Prompted || event.Kind == spool.Resumed
}

// findResumableClaim returns the session's last claim if it was handed off, unless its task has since been closed or
// taken by another claim.
func (u *workerUpdate) findResumableClaim() *work.ClaimState {
	claim := u.tracker.getLastClaim(&u.tx.Snapshot, u.Session)
	if claim == nil || claim.Latest().Kind != entry.KindHandOff {
		return nil
	}
	if u.tx.Work.IsSuperseded(claim, u.tx.Trust().IsActive) {
		return nil
	}
	return claim
}

// trackContext records a change of branch or worktree under an implied claim. It ignores a directory that is outside
// every repository.
func (u *workerUpdate) trackContext(current work.SessionContext) {
	if u.currentClaim == nil || !u.currentClaim.IsImplied || current.Repo == "" {
		return
	}
	u.SessionContext = current
	u.HasContextChanged = current != u.currentClaim.Holder.SessionContext
}

package workers

import (
	"slices"

	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/reservations"
	"creatura/ledger/work"
)

// workerUpdate is a worker that one transaction is changing. Changes to its fields are stored by save.
type workerUpdate struct {
	worker
	tracker *Tracker
	tx      *ledger.Tx
	// key is the session's key in each table of this package.
	key []byte
	// updatedAt is the time of the entries that the update appends.
	updatedAt entry.Time
	// isLive is set if the worker is stored, or has acquired a claim in this update.
	isLive bool
	// currentClaim is the state of Claim, or nil if the session does not hold it.
	currentClaim *work.ClaimState
}

// loadWorker starts an update of the worker of session, which need not exist.
func (t *Tracker) loadWorker(tx *ledger.Tx, session string, updatedAt entry.Time) *workerUpdate {
	update := &workerUpdate{tracker: t, tx: tx, key: t.makeSessionKey(session), updatedAt: updatedAt}
	update.worker, update.isLive = workerTable.Get(&tx.Snapshot, update.key)
	update.Session = session
	update.currentClaim = update.getHeldClaim(update.Claim)
	if update.currentClaim == nil {
		update.Claim = id.Hash{}
	}
	return update
}

// save stores the worker as active at updatedAt.
func (u *workerUpdate) save() {
	u.LastActiveAt = max(u.LastActiveAt, u.updatedAt)
	workerTable.Put(u.tx, u.key, u.worker)
}

// getHeldClaim returns nil unless the session still holds claimID. A command or another cell may have ended or resumed
// the claim since the worker was saved.
func (u *workerUpdate) getHeldClaim(claimID id.Hash) *work.ClaimState {
	claim := u.tx.Work.GetClaim(claimID)
	if claim == nil || claim.IsEnded() || claim.Holder.Cell != u.tracker.self || claim.Holder.Session != u.Session {
		return nil
	}
	return claim
}

// setCurrentClaim makes claimID the session's current claim. The previous one, if still held, joins EarlierClaims.
func (u *workerUpdate) setCurrentClaim(claimID id.Hash, sessionContext work.SessionContext) {
	u.EarlierClaims = slices.DeleteFunc(u.EarlierClaims, func(earlierID id.Hash) bool {
		return earlierID == claimID || u.getHeldClaim(earlierID) == nil
	})
	if u.Claim != claimID && u.getHeldClaim(u.Claim) != nil {
		u.EarlierClaims = append(u.EarlierClaims, u.Claim)
	}
	u.Claim = claimID
	u.SessionContext = sessionContext
	u.HasContextChanged = false
	u.isLive = true
	u.currentClaim = u.tx.Work.GetClaim(claimID)
	lastClaimTable.Put(u.tx, u.key, claimID)
}

// endSession appends a copy of template for each claim that the session holds, releases its reservations and deletes
// the worker. If the transaction fills up first, isComplete is false and the caller repeats the call in the next one.
func (u *workerUpdate) endSession(template work.HandOff) (isComplete bool, err error) {
	lastBranch := u.tracker.getCurrentBranch(&u.worker)
	for _, claimID := range append([]id.Hash{u.Claim}, u.EarlierClaims...) {
		claim := u.getHeldClaim(claimID)
		if claim == nil {
			continue
		}
		if u.tx.IsFull() {
			break
		}
		handOff := template
		handOff.Step = claim.NextStep()
		handOff.Tools = u.ToolCallCounts
		if claim.Holder.Directory == u.Directory && claim.Holder.Branch != lastBranch {
			handOff.Branch = lastBranch
		}
		if _, err := u.tx.Append(&handOff, u.updatedAt); err != nil {
			return false, err
		}
		u.ToolCallCounts = nil
	}
	if err := u.releaseReservations(); err != nil {
		return false, err
	}
	if u.tx.IsFull() {
		if u.isLive {
			// Unlike save, this keeps LastActiveAt, so that a session that timed out is still dead in the next call.
			workerTable.Put(u.tx, u.key, u.worker)
		}
		return false, nil
	}
	if u.isLive && u.Transcript.Path != "" {
		endedSessionTable.Put(u.tx, u.key, u.worker)
	}
	workerTable.Delete(u.tx, u.key)
	notificationTable.Delete(u.tx, u.key)
	return true, nil
}

func (u *workerUpdate) releaseReservations() error {
	belongsToSession := func(reservation *reservations.Reservation) bool { return reservation.Session == u.Session }
	_, err := u.tx.Unreserve(belongsToSession, u.updatedAt)
	return err
}

// appendHandOff ends claim automatically, without marking it as finished.
func appendHandOff(tx *ledger.Tx, claim *work.ClaimState, reason string, endedAt entry.Time) error {
	_, err := tx.Append(&work.HandOff{Step: claim.NextStep(), Reason: reason, IsAutomatic: true}, endedAt)
	return err
}

package workers

import (
	"cmp"
	"slices"
	"time"

	"creatura/gossip/presence"
	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/work"
	"creatura/node/process"
)

// minActivityInterval is the resolution of a worker's last activity. It saves a write for each of a burst of commands.
const minActivityInterval = time.Second

// OpenClaim appends an explicit claim and makes it the current claim of its session, if it has one. The session's
// implied claim is handed off. With shouldReplace, so is a current explicit claim that is not for a task.
func (t *Tracker) OpenClaim(
	tx *ledger.Tx,
	claim *work.Claim,
	shouldReplace bool,
	openedAt entry.Time,
) (*entry.Opened, error) {
	if claim.Session == "" {
		return tx.Append(claim, openedAt)
	}
	update := t.loadWorker(tx, claim.Session, openedAt)
	current := update.currentClaim
	if shouldReplace && current != nil && !current.IsImplied && current.Task == (id.Hash{}) {
		if err := appendHandOff(tx, current, "the session stated another goal", openedAt); err != nil {
			return nil, err
		}
	}
	claimWithTool := *claim
	claimWithTool.Tool = cmp.Or(claim.Tool, update.Tool)
	return update.switchClaim(&claimWithTool, claimWithTool.SessionContext)
}

// ResumeClaim appends resume and makes its claim the current claim of its session, if it has one. The session's implied
// claim is handed off, unless that is the resumed one.
func (t *Tracker) ResumeClaim(tx *ledger.Tx, resume *work.Resume, resumedAt entry.Time) (*entry.Opened, error) {
	if resume.Session == "" {
		return tx.Append(resume, resumedAt)
	}
	update := t.loadWorker(tx, resume.Session, resumedAt)
	if update.Claim == resume.Claim {
		update.currentClaim = nil
	}
	return update.switchClaim(resume, resume.SessionContext)
}

// switchClaim hands off the current claim if it is implied, and appends content, which opens or resumes the next one.
func (u *workerUpdate) switchClaim(content entry.Content, sessionContext work.SessionContext) (*entry.Opened, error) {
	if u.currentClaim != nil && u.currentClaim.IsImplied {
		handOff := &work.HandOff{
			Step: u.currentClaim.NextStep(), Reason: "the session stated its goal", IsAutomatic: true, IsReplaced: true,
		}
		if _, err := u.tx.Append(handOff, u.updatedAt); err != nil {
			return nil, err
		}
	}
	appended, err := u.tx.Append(content, u.updatedAt)
	if err != nil {
		return nil, err
	}
	claimID := appended.Hash
	if step := work.GetStep(content); step != nil {
		claimID = step.Claim
	}
	u.setCurrentClaim(claimID, sessionContext)
	u.State = presence.Working
	u.save()
	return appended, nil
}

// RecordActivity updates the worker that holds claim after a command has appended a step to it. If the session has no
// open claim left, its reservations are released.
func (t *Tracker) RecordActivity(tx *ledger.Tx, claim *work.ClaimState, activeAt entry.Time) error {
	if claim.Holder.Cell != t.self || claim.Holder.Session == "" {
		return nil
	}
	update := t.loadWorker(tx, claim.Holder.Session, activeAt)
	switch {
	case update.currentClaim != nil:
		if activeAt.Std().Sub(update.LastActiveAt.Std()) < minActivityInterval {
			return nil
		}
	case !claim.IsEnded():
		update.setCurrentClaim(claim.ID, claim.Holder.SessionContext)
	default:
		update.restoreEarlierClaim()
	}
	if update.currentClaim != nil {
		update.save()
		return nil
	}
	if update.Process == (process.ID{}) {
		workerTable.Delete(tx, update.key) // The session has no hooks, so no event will end it.
	} else {
		update.save()
	}
	return update.releaseReservations()
}

// restoreEarlierClaim makes the newest earlier claim that the session still holds its current one.
func (u *workerUpdate) restoreEarlierClaim() {
	for _, claimID := range slices.Backward(u.EarlierClaims) {
		if claim := u.getHeldClaim(claimID); claim != nil {
			u.setCurrentClaim(claimID, claim.Holder.SessionContext)
			return
		}
	}
}

// AbandonClaim hands off claim, and prevents the next prompt of its session from resuming it.
func (t *Tracker) AbandonClaim(tx *ledger.Tx, claim *work.ClaimState, reason string, endedAt entry.Time) error {
	if err := appendHandOff(tx, claim, reason, endedAt); err != nil {
		return err
	}
	lastClaim := t.getLastClaim(&tx.Snapshot, claim.Holder.Session)
	if lastClaim != nil && lastClaim.ID == claim.ID {
		lastClaimTable.Delete(tx, t.makeSessionKey(claim.Holder.Session))
	}
	return t.RecordActivity(tx, tx.Work.GetClaim(claim.ID), endedAt)
}

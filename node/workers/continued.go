package workers

import (
	"creatura/ledger"
	"creatura/ledger/work"
)

// findAwaitingClaim returns the newest claim that waits for an agent in directory: one that this cell's person has
// resumed there, or that of a run. It returns nil if there is none.
func (t *Tracker) findAwaitingClaim(snapshot *ledger.Snapshot, directory string) *work.ClaimState {
	var newest *work.ClaimState
	for _, claim := range snapshot.Work.ListOpenClaims() {
		holder := claim.Holder
		if holder.Cell != t.self || holder.Session != "" || holder.Directory != directory || directory == "" {
			continue
		}
		isAwaiting := holder.Rank.Epoch > 0 || isRunClaim(snapshot, claim)
		if isAwaiting && (newest == nil || holder.Rank.Time > newest.Holder.Rank.Time) {
			newest = claim
		}
	}
	return newest
}

func isRunClaim(snapshot *ledger.Snapshot, claim *work.ClaimState) bool {
	task := snapshot.Work.GetTask(claim.Task)
	return task != nil && task.IsRun() && !task.IsClosed()
}

// FindContinuedClaim returns the claim that session has taken over from its person, or takes over with the prompt whose
// event may not have been applied yet. It returns nil if there is none.
func (t *Tracker) FindContinuedClaim(snapshot *ledger.Snapshot, session work.SessionContext) *work.ClaimState {
	stored, _ := workerTable.Get(snapshot, t.makeSessionKey(session.Session))
	claim := snapshot.Work.GetClaim(stored.Claim)
	switch {
	case claim == nil || claim.IsEnded() || claim.Holder.Session != session.Session:
		claim = t.findAwaitingClaim(snapshot, session.Directory)
	case stored.ContinuedClaim != claim.ID:
		return nil
	}
	if claim == nil || isRunClaim(snapshot, claim) {
		return nil
	}
	return claim
}

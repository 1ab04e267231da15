package usage

import (
	"iter"

	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/index"
	"creatura/ledger/turns"
	"creatura/ledger/work"
)

// Series is the usage of one group over some time. It is valid only during the scan that yields it.
type Series struct {
	turns.Group
	// Session is set only in a scan by session.
	Session string
	// IsFromSteps is set if the counts come from progress entries, which name no model and may lack tokens.
	IsFromSteps bool
	Intervals   iter.Seq2[entry.Time, turns.Counts]
}

// ScanSeries yields all usage from since on, and some before it.
func ScanSeries(snapshot *ledger.Snapshot, since entry.Time, isBySession bool) iter.Seq[Series] {
	return func(yield func(Series) bool) {
		if isBySession {
			for session, block := range snapshot.Turns().ScanBlocksBySession(since) {
				if !yield(Series{Group: block.Group, Session: session, Intervals: block.ScanIntervals()}) {
					return
				}
			}
		} else {
			for block := range snapshot.Turns().ScanBlocks(since) {
				if !yield(Series{Group: block.Group, Intervals: block.ScanIntervals()}) {
					return
				}
			}
		}
		scanStepSeries(snapshot, since)(yield)
	}
}

// scanStepSeries yields the counts in the steps of the sessions that have no usage entry.
func scanStepSeries(snapshot *ledger.Snapshot, since entry.Time) iter.Seq[Series] {
	type holderKey struct {
		claim id.Hash
		epoch uint32
	}
	// A holder is nil if its steps do not count.
	holders := map[holderKey]*work.SessionContext{}
	return func(yield func(Series) bool) {
		for _, cell := range snapshot.Trust().ListCellsSince(since.Std()) {
			for _, page := range snapshot.ListActivitySince(cell, since) {
				for _, step := range page.StepUsage {
					key := holderKey{step.Claim, step.Epoch}
					holder, isCached := holders[key]
					if !isCached {
						holder = findHolder(snapshot, step.Claim, step.Epoch)
						if holder != nil && holder.Session != "" && snapshot.Turns().HasUsage(holder.Session) {
							holder = nil
						}
						holders[key] = holder
					}
					if holder != nil && !yield(newStepSeries(cell, holder, step)) {
						return
					}
				}
			}
		}
	}
}

func newStepSeries(cell id.Cell, holder *work.SessionContext, step index.StepUsage) Series {
	return Series{
		Cell:        cell,
		Tool:        holder.Tool,
		Repo:        holder.Repo,
		Session:     holder.Session,
		IsFromSteps: true,
		Intervals:   func(yield func(entry.Time, turns.Counts) bool) { yield(step.Start, step.Counts) },
	}
}

// findHolder returns the session that held a claim in epoch, or nil if the entry that names it has not arrived.
func findHolder(snapshot *ledger.Snapshot, claimID id.Hash, epoch uint32) *work.SessionContext {
	claim := snapshot.Work.GetClaim(claimID)
	if claim == nil {
		return nil
	}
	if claim.Holder.Rank.Epoch == epoch {
		return new(claim.Holder.SessionContext)
	}
	for _, step := range snapshot.ListClaimHistory(claim) {
		if opening, ok := step.Value.(*work.Claim); ok && epoch == 0 {
			return &opening.SessionContext
		}
		if resume, ok := step.Value.(*work.Resume); ok && resume.Epoch == epoch {
			return &resume.SessionContext
		}
	}
	return nil
}

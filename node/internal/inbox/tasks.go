package inbox

import (
	"cmp"
	"slices"
	"time"

	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/internal/lookup"
	"creatura/node/internal/tasks"
)

// endedRunTTL is how long the result of a run stays in the inbox.
const endedRunTTL = 7 * 24 * time.Hour

// listTaskItems returns the results of runs, and the tasks that someone took and left unfinished.
func listTaskItems(snapshot *ledger.Snapshot) []api.InboxItem {
	endedRuns := snapshot.Work.ListRunsEndedSince(entry.NewTime(time.Now().Add(-endedRunTTL)))
	var items []api.InboxItem
	for _, task := range slices.Concat(snapshot.Work.ListOpenTasks(), endedRuns) {
		if !task.IsRun() && len(task.ClaimIDs) == 0 {
			continue
		}
		item, needsPerson := describeTask(snapshot, task)
		if needsPerson && !snapshot.Control().IsDismissed(item.Key) {
			items = append(items, item)
		}
	}
	return items
}

// describeTask gives the item the task's ID, so that the task commands accept it.
func describeTask(snapshot *ledger.Snapshot, task *work.TaskState) (api.InboxItem, bool) {
	described := tasks.Describe(snapshot, task)
	item := api.InboxItem{ID: task.ID, Task: task.ID, Kind: api.ItemFailed, Goal: described.Goal}
	if run := described.Run; run != nil {
		if described.State == api.TaskDone {
			item.Kind = api.ItemFinished
		}
		item.Key = id.Sum("inbox run", task.ID[:], []byte(described.State))
		item.Name, item.Cell, item.Tool, item.Session = described.Assignee, described.Cell, run.Tool, described.Session
		item.Since = cmp.Or(run.EndedAt, described.AddedAt)
		item.Summary = lookup.TruncateLine(cmp.Or(described.Note, run.Answer), summaryRuneCount)
		claim := snapshot.Work.GetClaim(described.Claim)
		isResumed := claim != nil && !run.EndedAt.IsZero() && claim.Holder.Rank.Time.Std().After(run.EndedAt)
		return item, described.State == api.TaskDone || described.State == api.TaskFailed && !isResumed
	}
	if described.State != api.TaskReady || len(described.Attempts) == 0 {
		return api.InboxItem{}, false
	}
	attempt := described.Attempts[len(described.Attempts)-1]
	claim := snapshot.Work.GetClaim(attempt.Claim)
	holder := claim.Holder
	item.Key = id.Sum("inbox attempt", attempt.Claim[:])
	item.Name, item.Cell = lookup.GetCellName(snapshot, holder.Cell), holder.Cell
	item.Tool, item.Session, item.Since = holder.Tool, holder.Session, attempt.EndedAt
	item.Summary = lookup.TruncateLine("the task is open again: "+attempt.Reason, summaryRuneCount)
	// A death has an item of its own, and a person knows what they have left.
	return item, holder.Session != "" && !claim.Latest().IsWorkerDead
}

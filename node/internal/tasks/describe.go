package tasks

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"creatura/ledger"
	"creatura/ledger/id"
	"creatura/ledger/memory"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/internal/lookup"
)

// Describe combines task with the state of its claims and dependencies.
func Describe(snapshot *ledger.Snapshot, task *work.TaskState) api.Task {
	content := task.Definition.Content
	described := api.Task{
		ID:           task.ID,
		Goal:         content.Goal,
		State:        api.TaskReady,
		Repo:         content.Repo,
		Dependencies: task.ListDependencies(),
		From:         lookup.GetAuthor(snapshot, task.Definition.Cell, content.Actor).Name,
		AddedAt:      task.Definition.Time.Std(),
	}
	if task.IsRun() {
		describeRun(&described, snapshot, task)
		return described
	}
	assignee := task.GetAssignee()
	if assignee != (id.Cell{}) {
		described.Assignee, described.AssigneeID = lookup.GetCellName(snapshot, assignee), assignee
	}
	described.Attempts = listAttempts(snapshot, task)
	claim := snapshot.Work.FindHolder(task, snapshot.Trust().IsActive)
	if claim != nil {
		setHolder(&described, snapshot, claim)
	}
	declineReason, isDeclined := task.Declined[assignee]
	blockers := ListBlockers(snapshot, task)
	switch {
	case task.IsDone:
		described.State = api.TaskDone
	case len(task.Withdrawn) > 0:
		described.State = api.TaskWithdrawn
		described.Note = getWithdrawalReason(task)
	case claim != nil:
		described.State = api.TaskTaken
	case assignee != (id.Cell{}) && !snapshot.Trust().IsActive(assignee):
		described.State = api.TaskBlocked
		described.Note = described.Assignee + " was revoked; assign the task to another cell"
	case len(blockers) > 0:
		described.State = api.TaskBlocked
		described.Note = describeBlockers(snapshot, blockers, "unblock the task or withdraw it")
	case isDeclined:
		described.State = api.TaskDeclined
		described.Note = declineReason
	case len(described.Attempts) > 0:
		last := described.Attempts[len(described.Attempts)-1]
		described.Note = fmt.Sprintf("attempted by %s: %s", last.Holder, last.Reason)
	}
	return described
}

func getWithdrawalReason(task *work.TaskState) string {
	return slices.Max(slices.Collect(maps.Values(task.Withdrawn)))
}

func getHolderName(snapshot *ledger.Snapshot, claim *work.ClaimState) string {
	return lookup.GetAuthor(snapshot, claim.Holder.Cell, memory.Actor{Session: claim.Holder.Session}).Name
}

func setHolder(described *api.Task, snapshot *ledger.Snapshot, claim *work.ClaimState) {
	described.Holder = getHolderName(snapshot, claim)
	described.Claim = claim.ID
	described.Cell = claim.Holder.Cell
	described.Session = claim.Holder.Session
}

// listAttempts returns the claims on task that ended without completing it, oldest first.
func listAttempts(snapshot *ledger.Snapshot, task *work.TaskState) []api.TaskAttempt {
	var attempts []api.TaskAttempt
	for _, claimID := range task.ClaimIDs {
		claim := snapshot.Work.GetClaim(claimID)
		if claim == nil || claim.Release != nil || !claim.IsEnded() && snapshot.Trust().IsActive(claim.Holder.Cell) {
			continue
		}
		latest := claim.Latest()
		attempt := api.TaskAttempt{
			Claim:   claimID,
			Holder:  getHolderName(snapshot, claim),
			EndedAt: latest.Rank.Time.Std(),
		}
		switch {
		case !claim.IsEnded():
			attempt.Reason = "its cell was revoked"
		case latest.IsWorkerDead:
			attempt.Reason = "its session died"
		case latest.IsAutomatic:
			attempt.Reason = "its session left it unfinished"
		default:
			attempt.Reason = claim.HandOffReason.Text
		}
		attempts = append(attempts, attempt)
	}
	slices.SortFunc(attempts, func(a, b api.TaskAttempt) int {
		return cmp.Or(a.EndedAt.Compare(b.EndedAt), a.Claim.Compare(b.Claim))
	})
	return attempts
}

// ListBlockers returns the dependencies of task that are not done.
func ListBlockers(snapshot *ledger.Snapshot, task *work.TaskState) []id.Hash {
	return slices.DeleteFunc(task.ListDependencies(), func(dependency id.Hash) bool {
		// A fully redacted task can be neither taken nor withdrawn, so it would block its dependents forever.
		isErased := snapshot.Trust().Redaction(dependency) != nil && snapshot.Work.GetTask(dependency) == nil
		return isErased || snapshot.Work.IsTaskDone(dependency)
	})
}

// describeBlockers adds nextStep if one of blockers will never be done.
func describeBlockers(snapshot *ledger.Snapshot, blockers []id.Hash, nextStep string) string {
	for _, blockerID := range blockers {
		blocker := snapshot.Work.GetTask(blockerID)
		if blocker != nil && blocker.IsClosed() {
			state := Describe(snapshot, blocker).State
			outcome := strings.Replace("was "+string(state), "was failed", "has failed", 1)
			return fmt.Sprintf("waits for %s, which %s; %s", blockerID.Short(), outcome, nextStep)
		}
	}
	return "waits for " + lookup.FormatList(blockers, id.Hash.Short)
}

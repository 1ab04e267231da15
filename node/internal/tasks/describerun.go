package tasks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"creatura/ledger"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/internal/lookup"
)

// describeRun derives the state from the targets' statuses alone, because the agent may release its claim at any time.
func describeRun(described *api.Task, snapshot *ledger.Snapshot, task *work.TaskState) {
	command := task.DecodeRun()
	described.Run = &api.RunDetails{
		Commit: command.Commit, BasePatch: command.BasePatch, ExpiresAt: command.ExpiresAt.Std(),
	}
	if runner := task.FindRunner(); runner != nil {
		described.Run.Tool = command.Targets[command.FindTarget(runner.Cell)].Tool
		describeStartedRun(described, snapshot, task, runner)
		return
	}
	if len(command.Targets) == 1 {
		described.AssigneeID = command.Targets[0].Cell
	}
	var names, tools, rejections []string
	for _, target := range command.Targets {
		name := lookup.GetCellName(snapshot, target.Cell)
		names = append(names, name)
		if !slices.Contains(tools, target.Tool) {
			tools = append(tools, target.Tool)
		}
		if status := task.RunStatuses[target.Cell]; status.Content.Stage == work.RunRejected {
			rejections = append(rejections, fmt.Sprintf("%s rejected it: %s", name, status.Content.Reason))
			described.Run.EndedAt = status.Time.Std()
		} else if !snapshot.Trust().IsActive(target.Cell) {
			rejections = append(rejections, name+" was revoked")
		}
	}
	described.Assignee = strings.Join(names, ", ")
	described.Run.Tool = strings.Join(tools, ", ")
	blockers := ListBlockers(snapshot, task)
	switch {
	case len(task.Withdrawn) > 0:
		described.State = api.TaskCancelled
		described.Note = getWithdrawalReason(task)
	case len(rejections) == len(command.Targets):
		described.State = api.TaskFailed
		described.Note = strings.Join(rejections, "; ")
	case time.Now().After(command.ExpiresAt.Std()):
		described.State = api.TaskFailed
		described.Note = "it expired before any computer reported its start"
		described.Run.EndedAt = command.ExpiresAt.Std()
	case len(blockers) > 0:
		described.State = api.TaskBlocked
		described.Note = describeBlockers(snapshot, blockers, "cancel this run, and start another")
		described.Run.EndedAt = time.Time{}
	default:
		described.Note = "waits until " + strings.Join(names, " or ") + " is online and has a free slot"
		described.Run.EndedAt = time.Time{}
	}
}

func describeStartedRun(
	described *api.Task, snapshot *ledger.Snapshot, task *work.TaskState, runner *work.Authored[work.RunStatus],
) {
	status := runner.Content
	described.Assignee, described.AssigneeID = lookup.GetCellName(snapshot, runner.Cell), runner.Cell
	described.Holder, described.Cell, described.Claim = described.Assignee, runner.Cell, status.Claim
	if claim := snapshot.Work.GetClaim(status.Claim); claim != nil && claim.Holder.Cell == runner.Cell &&
		claim.Holder.Session != "" {
		setHolder(described, snapshot, claim)
	}
	details := described.Run
	details.Commit = cmp.Or(details.Commit, status.Commit)
	switch {
	case status.Stage.IsFinished():
		described.State = api.TaskState(status.Stage)
		described.Note = status.Reason
		details.EndedAt, details.Answer = runner.Time.Std(), status.Answer
		details.CostUSD, details.Patch = status.CostUSD, status.Patch
	case !snapshot.Trust().IsActive(runner.Cell):
		described.State = api.TaskFailed
		described.Note = described.Assignee + " was revoked, and may still be running it; `creatura task cancel` there stops it"
	case len(task.Withdrawn) > 0:
		described.State = api.TaskRunning
		described.IsCancelRequested = true
		described.Note = "stops when " + described.Assignee + " receives the cancellation"
	default:
		described.State = api.TaskRunning
	}
}

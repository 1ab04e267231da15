package claims

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"creatura/gossip/presence"
	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/internal/lookup"
	"creatura/node/internal/roster"
	"creatura/node/workers"
)

const (
	// idleTimeout is how long after its last entry a claim without a live worker still counts as working.
	idleTimeout = time.Hour
	// maxFileCount bounds the recently edited files that one claim lists.
	maxFileCount = 32
)

// Describe combines claim with the status of its holder. It reports false if the claim's first entry has not arrived.
func Describe(
	snapshot *ledger.Snapshot, claim *work.ClaimState, statuses *roster.Statuses,
) (api.Work, bool) {
	holder := claim.Holder
	goal := claim.CurrentGoal()
	if redaction := snapshot.Trust().Redaction(claim.ID); redaction != nil {
		holder.Cell = cmp.Or(holder.Cell, redaction.Cell)
		goal = entry.RedactedText
	} else if !claim.IsOpened {
		return api.Work{}, false
	}
	status := statuses.Get(holder.Cell)
	if status == nil { // A redaction can name a cell that was never endorsed.
		return api.Work{}, false
	}
	latest := claim.Latest()
	described := api.Work{
		Claim:          claim.ID,
		Goal:           goal,
		Cell:           holder.Cell,
		Vessel:         status.Cell.Vessel,
		Name:           roster.GetDisplayName(status.Cell),
		SessionContext: holder.SessionContext,
		Worker:         work.ShortenSession(holder.Session),
		UpdatedAt:      status.Presence.ToLocalTime(latest.Rank.Time),
		Note:           claim.Note.Text,
		IsEscalated:    latest.IsEscalated,
		IsForked:       status.Cell.DisplacedCount > 0,
		Task:           claim.Task,
	}
	if claim.IsOpened {
		described.StartedAt = claim.StartedAt.Std()
	}
	worker, hasWorker := status.WorkerByClaim[claim.ID]
	if hasWorker && (!claim.IsEnded() || worker.State == presence.Waiting) {
		addLiveWorker(&described, worker, status)
	} else if claim.FinalBranch.Text != "" && claim.FinalBranch.Time == latest.Rank.Time {
		final := holder.SessionContext
		final.Branch = claim.FinalBranch.Text
		setContext(&described, final)
	}
	described.State = computeState(claim, status, described.UpdatedAt)
	if !hasWorker && !claim.IsEnded() && holder.Session != "" {
		followSession(&described, snapshot, status)
	}
	switch described.State {
	case api.StateUnreachable:
		described.LastSeenAt = status.Cell.LastSeenAt
	case api.StateBlocked:
		described.Reason = claim.Note.Text
	case api.StateFailed:
		described.Reason = worker.FailureReason
	case api.StateHandedOff:
		if claim.IsEnded() {
			described.Reason = claim.HandOffReason.Text
		}
	}
	return described, true
}

// addLiveWorker updates described with what presence has and the ledger does not.
func addLiveWorker(described *api.Work, worker presence.Worker, status *roster.CellStatus) {
	if activeAt := status.Presence.ToLocalTime(worker.LastActiveAt); activeAt.After(described.UpdatedAt) {
		described.UpdatedAt = activeAt
	}
	for _, edit := range worker.Edits[:min(len(worker.Edits), maxFileCount)] {
		described.Files = append(described.Files, edit.Path.Path)
	}
	described.Model = worker.Model
	if status.Presence.IsLive {
		described.Activity = formatActivity(worker.Activity)
		described.SubagentCount = worker.Activity.SubagentCount
	}
	if worker.CurrentContext != nil {
		setContext(described, *worker.CurrentContext)
	}
}

// followSession corrects a claim that its session has left open while it works under a later one.
func followSession(described *api.Work, snapshot *ledger.Snapshot, status *roster.CellStatus) {
	worker, found := status.FindSessionWorker(snapshot, described.Session)
	if !found {
		return
	}
	if described.State == api.StateWorking && worker.State != presence.Working {
		described.State = api.StateIdle
	}
	if current := worker.CurrentContext; current != nil && current.Directory == described.Directory {
		setContext(described, *current)
	}
}

func setContext(described *api.Work, current work.SessionContext) {
	if described.Goal == workers.DeriveImpliedGoal(described.SessionContext) {
		described.Goal = workers.DeriveImpliedGoal(current)
	}
	described.Repo = current.Repo
	described.Branch = current.Branch
	described.Directory = current.Directory
}

func formatActivity(activity presence.Activity) string {
	call := strings.TrimSpace(activity.ToolName + " " + activity.Path)
	subagents := fmt.Sprint(activity.SubagentCount, " subagents")
	if activity.SubagentCount == 1 {
		subagents = "1 subagent"
	}
	switch {
	case activity.SubagentCount <= 0:
		return call
	case call == "":
		return subagents
	default:
		return call + ", " + subagents
	}
}

func computeState(claim *work.ClaimState, status *roster.CellStatus, updatedAt time.Time) api.State {
	latest := claim.Latest()
	worker, hasWorker := status.WorkerByClaim[claim.ID]
	isInProgress := hasWorker || claim.Holder.Session == "" && status.Cell.IsActive()
	if isInProgress && latest.IsWorkerDead && status.Cell.Role == identity.RoleReporter {
		latest = work.Head{} // The reporter has returned after its retirement, and does not know of that hand-off.
	}
	switch {
	// The session may ask for a permission in the turn in which it ended its claim.
	case hasWorker && worker.State == presence.Waiting && status.Presence.IsLive && status.Cell.IsActive():
		return api.StateWaiting
	case latest.Kind == entry.KindRelease:
		return api.StateReleased
	case latest.IsWorkerDead:
		return api.StateDead
	case latest.IsAutomatic:
		return api.StateEnded
	case latest.Kind == entry.KindHandOff:
		return api.StateHandedOff
	case !status.Cell.IsActive(): // Such a cell cannot write the hand-off itself.
		return api.StateHandedOff
	case !status.Presence.IsLive:
		return api.StateUnreachable
	case hasWorker && worker.FailureReason != "":
		return api.StateFailed
	case latest.IsBlocked:
		return api.StateBlocked
	case hasWorker && worker.State == presence.Idle, !hasWorker && time.Since(updatedAt) > idleTimeout:
		return api.StateIdle
	}
	return api.StateWorking
}

// DescribeWithPatch is Describe for a single claim. It adds the status of the claim's newest patch.
func (s *Service) DescribeWithPatch(snapshot *ledger.Snapshot, claim *work.ClaimState) (api.Work, error) {
	described, isComplete := Describe(snapshot, claim, s.Roster.GetStatuses(snapshot))
	if !isComplete {
		cause := api.Errorf(api.NotFound, "only part of claim %s has arrived", claim.ID.Short())
		return api.Work{}, api.WithHint(cause, api.HintSync)
	}
	patch := snapshot.Work.FindPatch(claim)
	if patch.File == (id.Hash{}) {
		return described, nil
	}
	isAppliedHere := claim.AppliedPatch.File == patch.File && claim.AppliedPatch.Cell == s.DB.Self()
	isCreatedHere := patch.Cell == s.DB.Self()
	described.Patch = &api.PatchStatus{
		File:         patch.File,
		From:         lookup.GetCellName(snapshot, patch.Cell),
		Time:         patch.Rank.Time.Std(),
		IsInWorktree: isCreatedHere || isAppliedHere,
		IsBehind:     patch.Rank.Epoch < claim.Holder.Rank.Epoch,
	}
	return described, nil
}

func (s *Service) findClaim(ctx context.Context, target api.Target) (api.Work, error) {
	if err := s.DB.WaitForMigration(ctx); err != nil {
		return api.Work{}, err
	}
	return s.DB.Read(func(snapshot *ledger.Snapshot) (api.Work, error) {
		claim, err := s.resolveUnreleasedClaim(snapshot, target)
		if err != nil {
			return api.Work{}, err
		}
		return s.DescribeWithPatch(snapshot, claim)
	})
}

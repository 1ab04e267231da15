package tasks

import (
	"context"
	"fmt"

	"creatura/ledger"
	"creatura/ledger/id"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/internal/database"
	"creatura/node/internal/input"
	"creatura/node/internal/lookup"
	"creatura/node/internal/network"
	"creatura/node/internal/server"
)

// take is the stored response of a take, so its JSON must stay compatible across an upgrade.
type take struct {
	TaskID  id.Hash `json:"Task"`
	ClaimID id.Hash `json:"Claim"`
}

func newTakenError(task api.Task) error {
	cause := api.Errorf(api.Conflict, "task %s is taken by %s", task.ID.Short(), task.Holder)
	return api.WithHint(cause, api.HintListReadyTasks)
}

func (s *Service) takeTask(ctx context.Context, req api.TaskRequest) (api.Task, error) {
	if err := input.SanitizeSessionContext(ctx, &req.SessionContext); err != nil {
		return api.Task{}, err
	}
	taken, err := s.DB.WriteOnce(ctx, func(tx *ledger.Tx) (take, error) { return s.writeTake(tx, req) })
	if err != nil {
		return api.Task{}, err
	}
	s.OnWorkersChanged()
	isConfirmed := network.SyncForConflicts(ctx, s.Network, len(s.DB.Trust().ActiveMembers()))
	task, err := s.DB.Read(func(snapshot *ledger.Snapshot) (api.Task, error) {
		if patch := snapshot.Work.FindPatch(snapshot.Work.GetClaim(taken.ClaimID)); patch.File != (id.Hash{}) {
			const format = "%s left a patch of this task; `creatura resume %s` applies it."
			warning := fmt.Sprintf(format, lookup.GetCellName(snapshot, patch.Cell), taken.ClaimID.Short())
			server.GetCall(ctx).AddWarning(warning)
		}
		return Describe(snapshot, snapshot.Work.GetTask(taken.TaskID)), nil
	})
	if err != nil {
		return api.Task{}, err
	}
	if task.Claim != taken.ClaimID {
		if err := s.AbandonLostTasks(); err != nil {
			return api.Task{}, err
		}
		return api.Task{}, newTakenError(task)
	}
	task.IsProvisional = !isConfirmed
	return task, nil
}

func (s *Service) writeTake(tx *ledger.Tx, req api.TaskRequest) (take, error) {
	task, err := s.selectTask(&tx.Snapshot, req)
	if err != nil {
		return take{}, err
	}
	if err := checkNotRun(task); err != nil {
		return take{}, err
	}
	actor, err := s.Sessions.ResolveActor(&tx.Snapshot, api.Actor{Tool: req.Tool, Session: req.Session})
	if err != nil {
		return take{}, err
	}
	described := Describe(&tx.Snapshot, task)
	isCallerHolder := actor.Session != "" && described.Cell == s.DB.Self() && described.Session == actor.Session
	if described.State == api.TaskTaken && isCallerHolder {
		return take{TaskID: task.ID, ClaimID: described.Claim}, nil
	}
	if err := s.checkCanTake(task, described); err != nil {
		return take{}, err
	}
	claim := &work.Claim{Goal: task.Definition.Content.Goal, Task: task.ID, SessionContext: req.SessionContext}
	claim.Session = actor.Session
	written, err := s.Tracker.OpenClaim(tx, claim, false, database.Now())
	if err != nil {
		return take{}, err
	}
	return take{TaskID: task.ID, ClaimID: written.Hash}, nil
}

// selectTask returns the task that req names, or else the oldest that is ready for its repository. A task with
// an attempt may be half done, so it is never selected unless named.
func (s *Service) selectTask(snapshot *ledger.Snapshot, req api.TaskRequest) (*work.TaskState, error) {
	if req.ID != "" {
		return findTask(snapshot, req.ID)
	}
	var attempted []id.Hash
	for _, task := range ListReady(snapshot, s.DB.Self()) {
		repo := task.Definition.Content.Repo
		if repo != "" && req.Repo != "" && !lookup.MatchesRepo(snapshot, req.Repo, repo) {
			continue
		}
		if len(task.ClaimIDs) == 0 {
			return task, nil
		}
		attempted = append(attempted, task.ID)
	}
	cause := api.Errorf(api.NotFound, "no task is ready for this cell in this repository")
	if len(attempted) > 0 {
		const format = "no new task is ready; an attempted one may be half done, and is taken only by its id: %s"
		cause = api.Errorf(api.NotFound, format, lookup.FormatList(attempted, id.Hash.Short))
	}
	return nil, api.WithHint(cause, api.HintListTasks)
}

func (s *Service) checkCanTake(task *work.TaskState, described api.Task) error {
	switch {
	case described.State == api.TaskTaken:
		return newTakenError(described)
	case !isAssignable(task, s.DB.Self()):
		const format = "task %s is for %s; assign it to this cell first"
		return api.Errorf(api.Conflict, format, task.ID.Short(), described.Assignee)
	case described.State == api.TaskReady, described.State == api.TaskDeclined:
		return nil
	}
	state := string(described.State)
	if described.Note != "" {
		state += ": " + described.Note
	}
	return api.WithHint(api.Errorf(api.Conflict, "task %s is %s", task.ID.Short(), state), api.HintListReadyTasks)
}

// AbandonLostTasks hands off this cell's claims on tasks that are withdrawn or held by another claim, and notifies
// their workers.
func (s *Service) AbandonLostTasks() error { return s.DB.UpdateInBatches(s.abandonLostClaims) }

// abandonLostClaims does as much of AbandonLostTasks as fits in tx.
func (s *Service) abandonLostClaims(tx *ledger.Tx) error {
	for _, claim := range tx.Work.ListOpenClaims() {
		if tx.IsFull() {
			break
		}
		if claim.Task == (id.Hash{}) || claim.Holder.Cell != s.DB.Self() {
			continue
		}
		reason, isLost := explainLoss(&tx.Snapshot, claim)
		if !isLost {
			continue
		}
		s.Tracker.EnqueueNotification(tx, claim.Holder.Session, "You no longer hold your task: "+reason+".")
		if err := s.Tracker.AbandonClaim(tx, claim, reason, database.Now()); err != nil {
			return err
		}
	}
	return nil
}

func explainLoss(snapshot *ledger.Snapshot, claim *work.ClaimState) (reason string, isLost bool) {
	task := snapshot.Work.GetTask(claim.Task)
	if task == nil || task.IsRun() {
		return "", false
	}
	described := Describe(snapshot, task)
	switch {
	case described.State == api.TaskWithdrawn:
		return fmt.Sprintf("task %s was withdrawn", task.ID.Short()), true
	case described.Claim != claim.ID:
		return fmt.Sprintf("task %s was %s by %s", task.ID.Short(), described.State, described.Holder), true
	}
	return "", false
}

package tasks

import (
	"cmp"
	"context"

	"creatura/ledger"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/internal/database"
	"creatura/node/internal/input"
	"creatura/node/internal/lookup"
	"creatura/node/internal/network"
)

// rejectionWriter appends a Decline or a Withdraw for an open task.
type rejectionWriter func(*ledger.Tx, *work.TaskState, api.TaskRequest) error

func (s *Service) declineTask(ctx context.Context, req api.TaskRequest) (api.Task, error) {
	return s.rejectTask(ctx, req, s.writeDecline)
}

func (s *Service) withdrawTask(ctx context.Context, req api.TaskRequest) (api.Task, error) {
	task, err := s.rejectTask(ctx, req, s.writeWithdrawal)
	if err == nil && task.Run != nil {
		// The target must stop even if this computer sleeps right after the response.
		network.SyncForConflicts(ctx, s.Network, len(s.DB.Trust().ActiveMembers()))
	}
	return task, err
}

func (s *Service) rejectTask(ctx context.Context, req api.TaskRequest, write rejectionWriter) (api.Task, error) {
	if err := input.SanitizeText(ctx, "reason", &req.Reason, api.MaxFieldBytes); err != nil {
		return api.Task{}, err
	}
	return s.DB.WriteOnce(ctx, func(tx *ledger.Tx) (api.Task, error) {
		task, err := findOpenTask(&tx.Snapshot, req.ID)
		if err != nil {
			return api.Task{}, err
		}
		if err := write(tx, task, req); err != nil {
			return api.Task{}, err
		}
		return Describe(&tx.Snapshot, tx.Work.GetTask(task.ID)), nil
	})
}

func (s *Service) writeDecline(tx *ledger.Tx, task *work.TaskState, req api.TaskRequest) error {
	if err := checkNotRun(task); err != nil {
		return err
	}
	if !isAssignable(task, s.DB.Self()) {
		const format = "task %s is for %s, and only that cell can decline it; anyone can withdraw it"
		assignee := lookup.GetCellName(&tx.Snapshot, task.GetAssignee())
		return api.Errorf(api.Conflict, format, task.ID.Short(), assignee)
	}
	claim := tx.Work.FindHolder(task, tx.Trust().IsActive)
	if claim != nil && claim.Holder.Cell == s.DB.Self() {
		if req.Session != "" && !work.MatchesSession(claim.Holder.Session, req.Session) {
			return newTakenError(Describe(&tx.Snapshot, task))
		}
		reason := cmp.Or(req.Reason, "the task was declined")
		if err := s.Tracker.AbandonClaim(tx, claim, reason, database.Now()); err != nil {
			return err
		}
	}
	_, err := tx.Append(&work.Decline{Task: task.ID, Reason: req.Reason}, database.Now())
	return err
}

func (s *Service) writeWithdrawal(tx *ledger.Tx, task *work.TaskState, req api.TaskRequest) error {
	if _, err := tx.Append(&work.Withdraw{Task: task.ID, Reason: req.Reason}, database.Now()); err != nil {
		return err
	}
	return s.abandonLostClaims(tx)
}

package tasks

import (
	"context"
	"slices"

	"creatura/ledger"
	"creatura/ledger/id"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/internal/database"
	"creatura/node/internal/lookup"
)

func (s *Service) assignTask(ctx context.Context, req api.AssignTaskRequest) (api.Task, error) {
	return s.changeTask(ctx, req.ID, func(snapshot *ledger.Snapshot, task *work.TaskState) (*work.TaskChange, error) {
		if described := Describe(snapshot, task); described.State == api.TaskTaken {
			const format = "task %s is taken by %s, who must decline it or hand it off first"
			return nil, api.Errorf(api.Conflict, format, task.ID.Short(), described.Holder)
		}
		if req.Assignee == "" {
			return task.NewAssignment(id.Cell{}), nil
		}
		assignee, err := lookup.FindActiveMember(snapshot, req.Assignee)
		return task.NewAssignment(assignee), err
	})
}

func (s *Service) unblockTask(ctx context.Context, req api.UnblockTaskRequest) (api.Task, error) {
	return s.changeTask(ctx, req.ID, func(snapshot *ledger.Snapshot, task *work.TaskState) (*work.TaskChange, error) {
		blockers := ListBlockers(snapshot, task)
		if len(blockers) == 0 {
			return nil, api.Errorf(api.Conflict, "task %s waits for no other task", task.ID.Short())
		}
		removed, err := ResolveDependencies(snapshot, req.Dependencies)
		if err != nil {
			return nil, err
		}
		for _, dependency := range removed {
			if !slices.Contains(blockers, dependency) {
				const format = "task %s does not wait for %s, only for %s"
				listed := lookup.FormatList(blockers, id.Hash.Short)
				return nil, api.Errorf(api.Usage, format, task.ID.Short(), dependency.Short(), listed)
			}
		}
		if len(removed) == 0 {
			removed = slices.DeleteFunc(slices.Clone(blockers), func(blockerID id.Hash) bool {
				blocker := snapshot.Work.GetTask(blockerID)
				return blocker != nil && !blocker.IsClosed()
			})
		}
		if len(removed) == 0 {
			removed = blockers
		}
		return &work.TaskChange{Task: task.ID, RemovedDependencies: removed}, nil
	})
}

type changeBuilder func(*ledger.Snapshot, *work.TaskState) (*work.TaskChange, error)

func (s *Service) changeTask(ctx context.Context, taskID string, buildChange changeBuilder) (api.Task, error) {
	return s.DB.WriteOnce(ctx, func(tx *ledger.Tx) (api.Task, error) {
		task, err := findOpenTask(&tx.Snapshot, taskID)
		if err != nil {
			return api.Task{}, err
		}
		if err := checkNotRun(task); err != nil {
			return api.Task{}, err
		}
		change, err := buildChange(&tx.Snapshot, task)
		if err != nil {
			return api.Task{}, err
		}
		if _, err := tx.Append(change, database.Now()); err != nil {
			return api.Task{}, err
		}
		return Describe(&tx.Snapshot, tx.Work.GetTask(task.ID)), nil
	})
}

func findOpenTask(snapshot *ledger.Snapshot, text string) (*work.TaskState, error) {
	task, err := findTask(snapshot, text)
	if err == nil && task.IsClosed() {
		const format = "task %s is %s already, which is final"
		return nil, api.Errorf(api.Conflict, format, task.ID.Short(), Describe(snapshot, task).State)
	}
	return task, err
}

func checkNotRun(task *work.TaskState) error {
	if !task.IsRun() {
		return nil
	}
	const format = "task %s is a signed run, which only its target takes and nobody changes; it can be cancelled"
	return api.Errorf(api.Conflict, format, task.ID.Short())
}

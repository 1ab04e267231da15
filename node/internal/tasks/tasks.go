// Package tasks adds, lists, takes, changes, declines and withdraws shared tasks.
package tasks

import (
	"cmp"
	"context"
	"slices"
	"time"

	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/internal/database"
	"creatura/node/internal/input"
	"creatura/node/internal/lookup"
	"creatura/node/internal/network"
	"creatura/node/internal/server"
	"creatura/node/internal/sessions"
	"creatura/node/workers"
)

// Service manages tasks.
type Service struct {
	DB       *database.DB
	Network  network.Syncer
	Tracker  *workers.Tracker
	Sessions *sessions.Service
	// OnWorkersChanged is called after a write that may have changed this cell's presence.
	OnWorkersChanged func()
}

// Register adds the service's routes.
func (s *Service) Register(router *server.Router) {
	router.Handle(api.AddTask, s.addTask)
	router.Handle(api.ListTasks, s.listTasks)
	router.Handle(api.TakeTask, s.takeTask)
	router.Handle(api.DeclineTask, s.declineTask)
	router.Handle(api.WithdrawTask, s.withdrawTask)
	router.Handle(api.AssignTask, s.assignTask)
	router.Handle(api.UnblockTask, s.unblockTask)
	router.Handle(api.AwaitTask, s.awaitTask)
}

// stateOrder is the order of a listing.
var stateOrder = []api.TaskState{
	api.TaskRunning, api.TaskReady, api.TaskTaken, api.TaskBlocked, api.TaskDeclined, api.TaskFailed, api.TaskDone,
	api.TaskCancelled, api.TaskWithdrawn,
}

// endedRunTTL is how long the default listing has a run that has ended.
const endedRunTTL = 24 * time.Hour

func findTask(snapshot *ledger.Snapshot, text string) (*work.TaskState, error) {
	return lookup.FindByPrefix(text, lookup.ObjectType[*work.TaskState]{
		Name: "task", ListHint: api.HintListTasks, Scan: snapshot.Work.ScanTasks,
		Format: func(task *work.TaskState) string { return lookup.FormatGoal(task.ID, task.Definition.Content.Goal) },
	})
}

// isAssignable reports whether task is for cell or for anyone.
func isAssignable(task *work.TaskState, cell id.Cell) bool {
	assignee := task.GetAssignee()
	return assignee == (id.Cell{}) || assignee == cell
}

// ListReady returns the tasks that cell can take now and has not declined, oldest first.
func ListReady(snapshot *ledger.Snapshot, cell id.Cell) []*work.TaskState {
	ready := slices.DeleteFunc(snapshot.Work.ListOpenTasks(), func(task *work.TaskState) bool {
		_, isDeclined := task.Declined[cell]
		return isDeclined || task.IsRun() || !isAssignable(task, cell) ||
			Describe(snapshot, task).State != api.TaskReady
	})
	slices.SortStableFunc(
		ready,
		func(a, b *work.TaskState) int { return cmp.Compare(a.Definition.Time, b.Definition.Time) },
	)
	return ready
}

func (s *Service) listTasks(_ context.Context, req api.TasksRequest) ([]api.Task, error) {
	return s.DB.Read(func(snapshot *ledger.Snapshot) ([]api.Task, error) {
		var selected []*work.TaskState
		switch {
		case req.Ready:
			selected = ListReady(snapshot, s.DB.Self())
		case req.All:
			selected = slices.Collect(snapshot.Work.ScanTasks(""))
		default:
			endedRuns := snapshot.Work.ListRunsEndedSince(entry.NewTime(time.Now().Add(-endedRunTTL)))
			selected = append(snapshot.Work.ListOpenTasks(), endedRuns...)
		}
		described := make([]api.Task, len(selected))
		for i, task := range selected {
			described[i] = Describe(snapshot, task)
		}
		slices.SortStableFunc(described, func(a, b api.Task) int {
			byState := slices.Index(stateOrder, a.State) - slices.Index(stateOrder, b.State)
			return cmp.Or(byState, a.AddedAt.Compare(b.AddedAt))
		})
		return described, nil
	})
}

func (s *Service) addTask(ctx context.Context, req api.AddTaskRequest) (api.Task, error) {
	if err := input.SanitizeRequiredText(ctx, "goal", &req.Goal); err != nil {
		return api.Task{}, err
	}
	if err := input.SanitizeRepo(ctx, &req.Repo); err != nil {
		return api.Task{}, err
	}
	return s.DB.WriteOnce(ctx, func(tx *ledger.Tx) (api.Task, error) {
		content, err := s.buildTask(&tx.Snapshot, req)
		if err != nil {
			return api.Task{}, err
		}
		written, err := tx.Append(content, database.Now())
		if err != nil {
			return api.Task{}, err
		}
		return Describe(&tx.Snapshot, tx.Work.GetTask(written.Hash)), nil
	})
}

func (s *Service) buildTask(snapshot *ledger.Snapshot, req api.AddTaskRequest) (*work.Task, error) {
	actor, err := s.Sessions.ResolveActor(snapshot, req.Actor)
	if err != nil {
		return nil, err
	}
	task := &work.Task{Goal: req.Goal, Repo: req.Repo, Actor: actor}
	if req.Assignee != "" {
		task.Assignee, err = lookup.FindActiveMember(snapshot, req.Assignee)
		if err != nil {
			return nil, err
		}
	}
	task.Dependencies, err = ResolveDependencies(snapshot, req.Dependencies)
	return task, err
}

// ResolveDependencies returns the IDs of the tasks that texts name.
func ResolveDependencies(snapshot *ledger.Snapshot, texts []string) ([]id.Hash, error) {
	if len(texts) > api.MaxDependencies {
		const format = "the task has %d dependencies, and the limit is %d; group some under an intermediate task"
		return nil, api.Errorf(api.Usage, format, len(texts), api.MaxDependencies)
	}
	var taskIDs []id.Hash
	for _, text := range texts {
		dependency, err := findTask(snapshot, text)
		if err != nil {
			return nil, err
		}
		taskIDs = append(taskIDs, dependency.ID)
	}
	return taskIDs, nil
}

func (s *Service) awaitTask(ctx context.Context, req api.AwaitTaskRequest) (api.Task, error) {
	known, err := s.DB.Read(
		func(snapshot *ledger.Snapshot) (*work.TaskState, error) { return findTask(snapshot, req.ID) },
	)
	// This node may have just started, or woken up.
	if api.HasCode(err, api.NotFound) || err == nil && req.Timeout == 0 && !known.IsClosed() {
		network.SyncAll(ctx, s.Network, true)
	}
	var described api.Task
	err = s.DB.WaitUntil(ctx, req.Timeout, func(snapshot *ledger.Snapshot) (bool, error) {
		task, err := findTask(snapshot, req.ID)
		if err != nil {
			return false, err
		}
		described = Describe(snapshot, task)
		return described.State != req.State || described.Note != req.Note, nil
	})
	return described, err
}

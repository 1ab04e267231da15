package runs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"creatura/gossip/syncutil"
	"creatura/ledger"
	"creatura/ledger/codec"
	"creatura/ledger/id"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/controlkey"
	"creatura/node/internal/database"
	"creatura/node/internal/network"
	"creatura/node/internal/tasks"
)

const (
	// scheduleDelay bounds the rate of passes while entries arrive.
	scheduleDelay = 10 * time.Millisecond
	// pollInterval applies while a run for this cell is open. It detects expiry, and a supervisor that has died.
	pollInterval = 2 * time.Second
	// freshTaskTTL is the age from which a task may have a cancellation that has not arrived yet.
	freshTaskTTL = 2 * time.Second
	syncTimeout  = 10 * time.Second
)

// Run starts the runs for this cell, until ctx is canceled. They outlive it.
func (s *Service) Run(ctx context.Context) {
	if s.DB.WaitForMigration(ctx) == nil && s.DB.CheckCanSign() == nil {
		_, err := s.publishOffer(ctx, api.None{})
		s.DB.Lifecycle.ReportError("publishing the policy for runs", err)
	}
	var attempts sync.WaitGroup
	defer attempts.Wait()
	for syncutil.Sleep(ctx, scheduleDelay) {
		changed := s.DB.Changed()
		hasOpenRuns, err := s.scheduleRuns(ctx, &attempts)
		if ctx.Err() == nil {
			s.DB.Lifecycle.ReportError("scheduling runs", err)
		}
		var poll <-chan time.Time
		if hasOpenRuns {
			poll = time.After(pollInterval)
		}
		select {
		case <-changed:
		case <-s.Trigger:
		case <-poll:
		case <-ctx.Done():
		}
	}
}

// publishOffer appends an offer if the home's policy differs from the last one.
func (s *Service) publishOffer(ctx context.Context, _ api.None) (api.None, error) {
	defer s.Trigger.Notify()
	policy, _ := controlkey.LoadPolicy(s.Home.ControlPolicyPath()) // An unreadable policy permits nothing.
	offer := policy.NewRunOffer()
	ref, err := s.DB.Write(ctx, func(tx *ledger.Tx) (id.Ref, error) {
		if bytes.Equal(codec.Encode(offer), codec.Encode(tx.Work.GetRunOffer(s.DB.Self()))) {
			return id.Ref{}, nil
		}
		written, err := tx.Append(offer, database.Now())
		if err != nil {
			return id.Ref{}, err
		}
		return written.Ref, nil
	})
	if ref != (id.Ref{}) && err == nil {
		network.DeliverEntry(ctx, s.Network, ref)
	}
	return api.None{}, err
}

// listOwnRuns returns the open runs that this cell has started or may start, oldest first.
func (s *Service) listOwnRuns(snapshot *ledger.Snapshot) []*work.TaskState {
	self := s.DB.Self()
	own := slices.DeleteFunc(snapshot.Work.ListOpenRuns(), func(task *work.TaskState) bool {
		stage := task.GetRunStage(self)
		isAvailable := stage != work.RunRejected && task.DecodeRun().FindTarget(self) >= 0 && task.FindRunner() == nil
		return stage != work.RunStarted && !isAvailable
	})
	slices.SortStableFunc(
		own,
		func(a, b *work.TaskState) int { return cmp.Compare(a.Definition.Time, b.Definition.Time) },
	)
	return own
}

func (s *Service) countStarted(runs []*work.TaskState) (startedCount int) {
	for _, task := range runs {
		if task.GetRunStage(s.DB.Self()) == work.RunStarted {
			startedCount++
		}
	}
	return startedCount
}

// verifyRun reports why this cell must never start task.
func (s *Service) verifyRun(
	snapshot *ledger.Snapshot, task *work.TaskState, policy controlkey.Policy,
) (controlkey.AcceptedRun, error) {
	if !snapshot.Trust().IsActive(task.Definition.Cell) {
		return controlkey.AcceptedRun{}, errors.New("its sender was revoked")
	}
	if snapshot.Work.IsRunReplayed(task) {
		return controlkey.AcceptedRun{}, errors.New("its signed command is in another task too")
	}
	return policy.VerifyRun(task.Definition, snapshot.Trust().Fleet(), s.DB.Self(), time.Now())
}

// schedule is the result of one pass over the open runs.
type schedule struct {
	// statuses are rejections, and bids to take back.
	statuses []*work.RunStatus
	// supervised are the runs that need a supervisor: those that have started, and those that can start now.
	supervised []*work.TaskState
}

func (s *Service) planSchedule(snapshot *ledger.Snapshot, policy controlkey.Policy) schedule {
	var plan schedule
	runs := s.listOwnRuns(snapshot)
	freeSlotCount := policy.Runs.MaxCount - s.countStarted(runs)
	for _, task := range runs {
		stage := task.GetRunStage(s.DB.Self())
		if stage == work.RunStarted {
			plan.supervised = append(plan.supervised, task)
			continue
		}
		_, err := s.verifyRun(snapshot, task, policy)
		switch {
		case err != nil:
			plan.statuses = append(
				plan.statuses,
				&work.RunStatus{Task: task.ID, Stage: work.RunRejected, Reason: err.Error()},
			)
		case freeSlotCount > 0 && len(tasks.ListBlockers(snapshot, task)) == 0 && s.canCompete(snapshot, task):
			freeSlotCount--
			plan.supervised = append(plan.supervised, task)
		case stage == work.RunBid:
			plan.statuses = append(plan.statuses, &work.RunStatus{Task: task.ID, Stage: work.RunYielded})
		}
	}
	return plan
}

func (s *Service) scheduleRuns(ctx context.Context, attempts *sync.WaitGroup) (hasOpenRuns bool, err error) {
	hasOpenRuns, err = s.DB.Read(func(snapshot *ledger.Snapshot) (bool, error) {
		return len(s.listOwnRuns(snapshot)) > 0, nil
	})
	if !hasOpenRuns || s.DB.IsFoldingBacklog() || s.DB.CheckCanSign() != nil {
		return hasOpenRuns, err
	}
	policy, _ := controlkey.LoadPolicy(s.Home.ControlPolicyPath()) // An unreadable policy permits nothing.
	plan, err := s.DB.Read(
		func(snapshot *ledger.Snapshot) (schedule, error) { return s.planSchedule(snapshot, policy), nil },
	)
	if err != nil {
		return true, err
	}
	for _, status := range plan.statuses {
		if err := s.appendBeforeStart(ctx, status); err != nil {
			return true, err
		}
	}
	for _, task := range plan.supervised {
		if _, isInProgress := s.attempts.LoadOrStore(task.ID, nil); isInProgress {
			continue
		}
		attempts.Go(func() {
			err := s.attemptRun(ctx, task)
			if ctx.Err() == nil {
				s.DB.Lifecycle.ReportError("starting run "+task.ID.Short(), err)
			}
			s.attempts.Delete(task.ID)
		})
	}
	return true, nil
}

// appendBeforeStart appends status, unless this cell has started or rejected the run since status was planned.
func (s *Service) appendBeforeStart(ctx context.Context, status *work.RunStatus) error {
	_, err := s.DB.Write(ctx, func(tx *ledger.Tx) (api.None, error) {
		stage := tx.Work.GetTask(status.Task).GetRunStage(s.DB.Self())
		if stage.HasStarted() || stage == work.RunRejected || stage == status.Stage {
			return api.None{}, nil
		}
		_, err := tx.Append(status, database.Now())
		return api.None{}, err
	})
	return err
}

// attemptRun returns when the run's supervisor has exited, or at once if the run cannot have a new one now.
func (s *Service) attemptRun(ctx context.Context, task *work.TaskState) error {
	switch {
	case task.GetRunStage(s.DB.Self()) == work.RunStarted:
	case len(task.DecodeRun().Targets) > 1:
		if hasWon, err := s.competeForRun(ctx, task); !hasWon {
			return err
		}
	case time.Since(task.Definition.Time.Std()) > freshTaskTTL:
		syncCtx, cancel := context.WithTimeout(ctx, syncTimeout)
		network.SyncAll(syncCtx, s.Network, false)
		cancel()
	}
	return s.runSupervisor(ctx, task.ID)
}

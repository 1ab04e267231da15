package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"creatura/gossip/syncutil"
	"creatura/ledger"
	"creatura/ledger/disk"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/checkout"
	"creatura/node/controlkey"
	"creatura/node/home"
	"creatura/node/internal/database"
	"creatura/node/internal/input"
	"creatura/node/internal/network"
	"creatura/node/internal/tasks"
	"creatura/node/process"
)

// failedSupervisorDelay keeps a supervisor that cannot record the end of its run from restarting in a loop.
const failedSupervisorDelay = 15 * pollInterval

// runSupervisor starts a supervisor for taskID, unless one holds its lock, and waits for it or for the end of ctx.
func (s *Service) runSupervisor(ctx context.Context, taskID id.Hash) error {
	lockPath := s.Home.RunLockPath(taskID)
	lock := flock.New(lockPath)
	if isFree, err := lock.TryLock(); !isFree {
		return err
	}
	if err := lock.Unlock(); err != nil {
		return err
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	logFile, err := disk.OpenLog(s.Home.LogPath())
	if err != nil {
		return err
	}
	defer logFile.Close()
	//nolint:noctx // The supervisor outlives the node, so that a restart or an upgrade interrupts no run.
	cmd := exec.Command(program, "node", "supervise", "--home", string(s.Home), taskID.String())
	cmd.Dir, cmd.Env, cmd.Stderr = string(s.Home), home.BuildPortableEnv(), logFile.File
	exited := make(chan error, 1)
	if err := process.StartDetached(cmd); err != nil {
		exited <- err
	} else {
		go func() { exited <- cmd.Wait() }()
	}
	select {
	case err = <-exited:
	case <-ctx.Done():
	}
	// A supervisor that was killed is replaced at once.
	if exitErr, hasExited := errors.AsType[*exec.ExitError](err); err != nil && (!hasExited || exitErr.Exited()) {
		syncutil.Sleep(ctx, failedSupervisorDelay)
	}
	return err
}

func findRun(snapshot *ledger.Snapshot, taskID id.Hash) (*work.TaskState, error) {
	task := snapshot.Work.GetTask(taskID)
	if task == nil || !task.IsRun() {
		return nil, api.Errorf(api.NotFound, "there is no run %s", taskID.Short())
	}
	return task, nil
}

// beginRun is the only place where a run starts. It repeats every check in the commit that records the start, so a run
// starts at most once, whoever calls it and whatever crashes.
func (s *Service) beginRun(ctx context.Context, req api.RunReference) (api.RunOrder, error) {
	policy, _ := controlkey.LoadPolicy(s.Home.ControlPolicyPath()) // An unreadable policy permits nothing.
	worktree, err := s.Home.CreateRunDirectory(req.Task)
	if err != nil {
		return api.RunOrder{}, err
	}
	headCommit, err := s.resolveHead(ctx, req.Task, policy)
	if err != nil {
		return api.RunOrder{}, err
	}
	return s.DB.WriteOnce(ctx, func(tx *ledger.Tx) (api.RunOrder, error) {
		task, err := findRun(&tx.Snapshot, req.Task)
		if err != nil {
			return api.RunOrder{}, err
		}
		command := task.DecodeRun()
		order := api.RunOrder{Worktree: worktree, BasePatch: command.BasePatch}
		if status := task.RunStatuses[s.DB.Self()].Content; status.Stage == work.RunStarted {
			order.IsInterrupted, order.Claim, order.Commit = true, status.Claim, status.Commit
			return order, nil
		}
		accepted, err := s.verifyRun(&tx.Snapshot, task, policy)
		if err != nil || !s.canStart(&tx.Snapshot, task, policy) {
			return api.RunOrder{}, api.Errorf(api.Conflict, "run %s cannot start now", task.ID.Short())
		}
		order.Prompt, order.Tool, order.Clone = task.Definition.Content.Goal, accepted.Tool, accepted.Repo.Directory
		order.Commit = cmp.Or(command.Commit, headCommit)
		claim, err := tx.Append(&work.Claim{
			Goal: order.Prompt, Task: task.ID, Repo: accepted.Repo.Name, Directory: worktree, Tool: accepted.Tool,
		}, database.Now())
		if err != nil {
			return api.RunOrder{}, err
		}
		order.Claim = claim.Hash
		status := &work.RunStatus{Task: task.ID, Stage: work.RunStarted, Claim: claim.Hash, Commit: order.Commit}
		_, err = tx.Append(status, database.Now())
		return order, err
	})
}

func (s *Service) canStart(snapshot *ledger.Snapshot, task *work.TaskState, policy controlkey.Policy) bool {
	isPending := !task.IsClosed() && task.FindRunner() == nil && task.GetRunStage(s.DB.Self()) != work.RunRejected
	hasFreeSlot := s.countStarted(s.listOwnRuns(snapshot)) < policy.Runs.MaxCount
	return isPending && hasFreeSlot && s.isChosen(task) && len(tasks.ListBlockers(snapshot, task)) == 0
}

// resolveHead returns HEAD of the clone for a command that names no commit. If that fails, the supervisor reports that
// it has no commit.
func (s *Service) resolveHead(ctx context.Context, taskID id.Hash, policy controlkey.Policy) (string, error) {
	clone, err := s.DB.Read(func(snapshot *ledger.Snapshot) (string, error) {
		task, err := findRun(snapshot, taskID)
		if err != nil || task.DecodeRun().Commit != "" {
			return "", err
		}
		accepted, _ := s.verifyRun(snapshot, task, policy)
		return accepted.Repo.Directory, nil
	})
	if clone == "" {
		return "", err
	}
	commit, _ := checkout.RunGit(ctx, filepath.Join(clone, ".git"), "rev-parse", "--quiet", "--verify", "HEAD")
	return commit, nil
}

// findOwnClaim returns nil if the agent has handed off the claim of task, and someone has resumed it elsewhere.
func (s *Service) findOwnClaim(snapshot *ledger.Snapshot, task *work.TaskState) *work.ClaimState {
	claim := snapshot.Work.GetClaim(task.RunStatuses[s.DB.Self()].Content.Claim)
	if claim == nil || claim.Holder.Cell != s.DB.Self() || filepath.Base(claim.Holder.Directory) != task.ID.Short() {
		return nil
	}
	return claim
}

func (s *Service) getUsage(ctx context.Context, req api.RunReference) (api.RunUsage, error) {
	if err := s.Usage.Refresh(ctx); err != nil {
		return api.RunUsage{}, err
	}
	return s.DB.Read(func(snapshot *ledger.Snapshot) (api.RunUsage, error) {
		task, err := findRun(snapshot, req.Task)
		if err != nil {
			return api.RunUsage{}, err
		}
		session := findRunSession(snapshot, task.RunStatuses[s.DB.Self()].Content.Claim)
		if session == "" {
			return api.RunUsage{}, nil
		}
		summaries, err := s.Usage.SummarizeSessions(snapshot, []string{session}, 0)
		if err != nil {
			return api.RunUsage{}, err
		}
		return api.RunUsage{Session: session, UsageTotals: summaries[0].UsageTotals}, nil
	})
}

// findRunSession returns the session that first continued claimID, or an empty string.
func findRunSession(snapshot *ledger.Snapshot, claimID id.Hash) string {
	claim := snapshot.Work.GetClaim(claimID)
	if claim == nil {
		return ""
	}
	for _, step := range snapshot.ListClaimHistory(claim) {
		if resume, isResume := step.Value.(*work.Resume); isResume && resume.Epoch == 1 {
			return resume.Session
		}
	}
	return ""
}

// finishRun records the result, and ends the run's claim.
func (s *Service) finishRun(ctx context.Context, result work.RunStatus) (api.None, error) {
	answerErr := input.SanitizeText(ctx, "answer", &result.Answer, api.MaxTextBytes)
	if err := errors.Join(answerErr, input.SanitizeText(ctx, "reason", &result.Reason, api.MaxTextBytes)); err != nil {
		return api.None{}, err
	}
	ref, err := s.DB.WriteOnce(ctx, func(tx *ledger.Tx) (id.Ref, error) {
		task, err := findRun(&tx.Snapshot, result.Task)
		if err != nil {
			return id.Ref{}, err
		}
		started := task.RunStatuses[s.DB.Self()].Content
		if started.Stage != work.RunStarted || !result.Stage.IsFinished() {
			return id.Ref{}, api.Errorf(api.Conflict, "run %s is not running here", task.ID.Short())
		}
		result.Claim, result.Commit = started.Claim, started.Commit
		if reason := explainUnfinished(&tx.Snapshot, started.Claim); result.Stage == work.RunDone && reason != "" {
			result.Stage, result.Reason = work.RunFailed, strings.TrimSuffix(reason+"; "+result.Reason, "; ")
		}
		if claim := s.findOwnClaim(&tx.Snapshot, task); claim != nil && claim.Release == nil {
			if _, err := tx.Append(newFinalStep(claim, result), database.Now()); err != nil {
				return id.Ref{}, err
			}
		}
		written, err := tx.Append(&result, database.Now())
		if err != nil {
			return id.Ref{}, err
		}
		return written.Ref, nil
	})
	if err == nil {
		s.winningBids.Delete(result.Task)
		network.DeliverEntry(ctx, s.Network, ref)
	}
	return api.None{}, err
}

// explainUnfinished returns an empty string unless the agent itself has said that it did not finish claimID.
func explainUnfinished(snapshot *ledger.Snapshot, claimID id.Hash) string {
	claim := snapshot.Work.GetClaim(claimID)
	if claim == nil || claim.Release != nil {
		return ""
	}
	if isHandedOff(claim) {
		return "the agent handed off claim " + claimID.Short()
	}
	for _, step := range slices.Backward(snapshot.ListClaimHistory(claim)) {
		if progress, isProgress := step.Value.(*work.Progress); isProgress && progress.IsBlocked {
			return "the agent reported that it is blocked, in claim " + claimID.Short()
		} else if isProgress {
			break
		}
	}
	return ""
}

func isHandedOff(claim *work.ClaimState) bool {
	return claim.HandOffReason.Text != ""
}

// newFinalStep releases the claim of a run that is done. It hands off any other with its patch, so that it can be
// resumed. The step repeats no text of result, which a redaction would have to find.
func newFinalStep(claim *work.ClaimState, result work.RunStatus) entry.Content {
	text := fmt.Sprintf("run %s ended as %s", result.Task.Short(), result.Stage)
	if result.Stage == work.RunDone {
		return &work.Release{Step: claim.NextStep(), Evidence: text}
	}
	handOff := &work.HandOff{Step: claim.NextStep(), Reason: text, IsAutomatic: !isHandedOff(claim)}
	if !handOff.IsAutomatic {
		handOff.Reason = claim.HandOffReason.Text
	}
	if result.Patch != (id.Hash{}) {
		handOff.Patch = &result.Patch
	}
	return handOff
}

// Package supervisor is the process that serves one run on its target. It prepares the worktree, runs the host tool
// under the home's limits, and reports the result. It outlives the node that starts it. If it dies, the node starts
// another, which only saves the work and reports the interruption.
package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"creatura/cmd/internal/hosts"
	"creatura/gossip/syncutil"
	"creatura/ledger/id"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/checkout"
	"creatura/node/client"
	"creatura/node/client/workflow"
	"creatura/node/controlkey"
	"creatura/node/process"
	"creatura/node/scrub"
)

const (
	// lockTimeout outlasts the node's probe of the lock.
	lockTimeout    = time.Second
	lockRetryDelay = 10 * time.Millisecond
	nodeRetryDelay = time.Second
)

var (
	errCancelled   = errors.New("the run was cancelled")
	errInterrupted = errors.New("it was interrupted by a crash or a shutdown, and was not restarted")
)

// supervisor is the state of one Run.
type supervisor struct {
	runner *workflow.Runner
	// passiveClient does not undo `node stop`. Only the result is worth starting a node for.
	passiveClient *client.Client
	taskID        id.Hash
	order         api.RunOrder
	limits        controlkey.RunLimits
	// startState is zero if an earlier supervisor prepared the worktree.
	startState worktreeState
}

// Run serves the run of taskID, if the node lets it begin. Canceling ctx stops the tool, and still reports the result.
func Run(ctx context.Context, runner *workflow.Runner, taskID id.Hash) error {
	lock := flock.New(runner.Home.RunLockPath(taskID))
	lockCtx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	if _, err := lock.TryLockContext(lockCtx, lockRetryDelay); err != nil {
		return fmt.Errorf("locking run %s: %w", taskID.Short(), err)
	}
	defer lock.Unlock()

	policy, _ := controlkey.LoadPolicy(runner.Home.ControlPolicyPath()) // With an unreadable one, nothing begins.
	if err := resetEnvironment(policy.Runs.SearchPath); err != nil {
		return err
	}
	order, err := client.Call(context.WithoutCancel(ctx), runner.Client, api.BeginRun, api.RunReference{Task: taskID})
	if api.HasCode(err, api.Conflict) {
		return nil
	}
	if err != nil {
		return err
	}
	s := &supervisor{
		runner:        runner,
		passiveClient: client.New(runner.Home, nil),
		taskID:        taskID,
		order:         order,
		limits:        policy.Runs.RunLimits,
	}
	defer s.passiveClient.Close()
	result, failure := hosts.RunResult{}, errInterrupted
	if !order.IsInterrupted {
		result, failure = s.executeOrder(ctx)
	}
	if err := s.reportResult(context.WithoutCancel(ctx), result, failure); err != nil {
		return err
	}
	_ = os.Remove(lock.Path()) // It fails on Windows, and leaves an empty file.
	return os.RemoveAll(runner.Home.RunDenialsPath(taskID))
}

// resetEnvironment removes what the node inherited from the session or the git hook that happened to start it.
func resetEnvironment(searchPath string) error {
	for _, assignment := range os.Environ() {
		name, _, _ := strings.Cut(assignment, "=")
		if name != "" && (hosts.IsSessionVariable(name) || checkout.IsRepositoryVariable(name)) {
			if err := os.Unsetenv(name); err != nil {
				return err
			}
		}
	}
	if searchPath == "" {
		return nil
	}
	return os.Setenv("PATH", searchPath)
}

// executeOrder returns nil only if the tool completed its turn without a refused call.
func (s *supervisor) executeOrder(parent context.Context) (hosts.RunResult, error) {
	ctx, stop := context.WithCancelCause(context.WithoutCancel(parent))
	defer stop(nil)
	defer context.AfterFunc(parent, func() { stop(errInterrupted) })()
	timeoutErr := fmt.Errorf("it reached the time limit of %v", s.limits.Timeout)
	defer time.AfterFunc(s.limits.Timeout, func() { stop(timeoutErr) }).Stop()
	go s.watchCancellation(ctx, stop)

	var result hosts.RunResult
	err := s.prepareWorktree(ctx)
	if err == nil {
		result, err = s.runTool(ctx, stop)
	}
	if err != nil && ctx.Err() != nil {
		return result, context.Cause(ctx)
	}
	return result, err
}

func (s *supervisor) watchCancellation(ctx context.Context, stop context.CancelCauseFunc) {
	request := api.AwaitTaskRequest{ID: s.taskID.String(), Timeout: api.MaxWait}
	for ctx.Err() == nil {
		task, err := client.Call(ctx, s.passiveClient, api.AwaitTask, request)
		if task.IsCancelRequested || task.State.IsFinal() { // The latter means that this cell was revoked.
			stop(errCancelled)
		}
		if err != nil {
			syncutil.Sleep(ctx, nodeRetryDelay)
		}
		request.State, request.Note = task.State, task.Note
	}
}

// reportResult ends what is left of the tool, saves its work, records the result, and then deletes the worktree.
func (s *supervisor) reportResult(ctx context.Context, result hosts.RunResult, failure error) error {
	s.terminateTree(ctx, process.ID{})
	usage, err := client.Call(ctx, s.runner.Client, api.GetRunUsage, api.RunReference{Task: s.taskID})
	if err != nil {
		return err
	}
	if err := s.endSession(usage.Session); err != nil {
		return err
	}
	status := work.RunStatus{
		Task:    s.taskID,
		Stage:   work.RunDone,
		Answer:  truncateText(result.Answer),
		CostUSD: result.CostUSD,
	}
	if status.CostUSD == nil && usage.InputTokens+usage.OutputTokens > 0 {
		status.CostUSD = usage.CostUSD
	}
	var reasons []string
	switch {
	case errors.Is(failure, errCancelled):
		status.Stage = work.RunCancelled
	case failure != nil:
		status.Stage = work.RunFailed
		reasons = append(reasons, failure.Error())
	}
	saved, err := s.saveWork(ctx)
	status.Patch = saved.patch
	switch {
	case err != nil:
		status.Stage = work.RunFailed
		reasons = append(
			reasons,
			fmt.Sprintf("its work stays in %s, because no patch could be made: %v", s.order.Worktree, err),
		)
	case saved.omittedPaths != "":
		const format = "the patch omits %s, which may be private, so the worktree %s was kept"
		reasons = append(reasons, fmt.Sprintf(format, saved.omittedPaths, s.order.Worktree))
	}
	status.Reason = truncateText(strings.Join(reasons, "; "))
	if _, err := client.Call(ctx, s.runner.Client, api.FinishRun, status); err != nil {
		return err
	}
	if err != nil || saved.omittedPaths != "" {
		return nil //nolint:nilerr // The result has the error.
	}
	return s.removeWorktree(ctx)
}

// truncateText masks credentials first, because a part of one would not be recognized.
func truncateText(text string) string {
	const ellipsis = "…"
	text = scrub.MaskSecrets(text)
	if len(text) <= api.MaxTextBytes {
		return text
	}
	return strings.ToValidUTF8(text[:api.MaxTextBytes-len(ellipsis)], "") + ellipsis
}

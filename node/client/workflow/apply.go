package workflow

import (
	"context"
	"errors"

	"creatura/artifacts/patch"
	"creatura/ledger/id"
	"creatura/node/api"
)

// AppliedRun is the result of ApplyRun.
type AppliedRun struct {
	api.Task
	// Directory is the worktree.
	Directory string `json:"folder"`
	// IsMerged is set if the run's changes were merged into other work. Any commits of the run are then uncommitted.
	IsMerged bool `json:"merged"`
}

// ApplyRun lays the patch of a run on the clone that contains the working directory. With a branch, it switches to that
// branch at the run's exact state. Otherwise it stays on the current one, and merges if that has moved on.
func (r *Runner) ApplyRun(ctx context.Context, taskID, branch string) (AppliedRun, error) {
	task, err := r.Call(ctx, api.AwaitTask, api.AwaitTaskRequest{ID: taskID})
	if err != nil {
		return AppliedRun{}, err
	}
	if err := checkHasPatch(task); err != nil {
		return AppliedRun{}, err
	}
	location, err := r.Client.LocateDirectory(ctx, ".", task.Repo)
	if err != nil {
		return AppliedRun{}, err
	}
	if !location.MatchesRepo {
		return AppliedRun{}, api.Errorf(
			api.Usage,
			"task %s is about %s; run this in a clone of that",
			task.ID.Short(),
			task.Repo,
		)
	}
	applied := AppliedRun{Task: task, Directory: location.Directory}
	ctx, stop := r.UI.CancelOnInterrupt(ctx) // An interrupted patch must roll back.
	defer stop()
	result, err := r.applyRunPatch(ctx, &applied, branch)
	if errors.Is(err, patch.ErrWouldOverwrite) && branch == "" {
		const format = "%v. Nothing was changed. With your own changes committed or stashed, --branch NAME checks out the run's result"
		return AppliedRun{}, api.Errorf(api.Conflict, format, err)
	}
	if errors.Is(err, patch.ErrWouldOverwrite) {
		return AppliedRun{}, api.Errorf(api.Conflict, "%v", err)
	}
	if err != nil {
		return AppliedRun{}, err
	}
	r.printPatchNotices(result)
	_, _ = r.Call(ctx, api.DismissItems, api.DismissRequest{IDs: []string{task.ID.String()}}) // It may be gone already.
	return applied, nil
}

func checkHasPatch(task api.Task) error {
	switch {
	case task.Run == nil:
		return api.Errorf(
			api.Usage,
			"task %s is not a run; `creatura resume` applies the patch of a claim",
			task.ID.Short(),
		)
	case !task.State.IsFinal():
		const format = "run %s is %s, and has no patch yet; `creatura task wait %[1]s` waits for it"
		return api.Errorf(api.Conflict, format, task.ID.Short(), task.State)
	case task.Run.Patch == id.Hash{}:
		return api.Errorf(
			api.NotFound,
			"run %s has no patch; `creatura show %[1]s` shows how it ended",
			task.ID.Short(),
		)
	}
	return nil
}

func (r *Runner) applyRunPatch(ctx context.Context, applied *AppliedRun, branch string) (patch.Result, error) {
	worktree := patch.Worktree(applied.Directory)
	bundle, err := r.OpenPatch(ctx, applied.Run.Patch)
	if err != nil {
		return patch.Result{}, err
	}
	base := patch.Base{Commit: applied.Run.Commit}
	var earlierBundles []patch.Bundle
	if applied.Run.BasePatch != (id.Hash{}) {
		baseBundle, err := r.OpenPatch(ctx, applied.Run.BasePatch)
		if err != nil {
			return patch.Result{}, err
		}
		base.Bundle, earlierBundles = &baseBundle, []patch.Bundle{baseBundle}
	}
	if branch != "" {
		commit, err := worktree.ResolveBranch(ctx, branch)
		if err == nil && commit != "" && commit != bundle.Metadata.Head && commit != base.Commit {
			err = api.Errorf(api.Conflict, "the branch %s has other commits; give --branch a new name", branch)
		}
		if err != nil {
			return patch.Result{}, err
		}
		bundle.Metadata.Branch = branch
		return worktree.Apply(ctx, bundle, earlierBundles)
	}
	position, err := worktree.ReadPosition(ctx)
	if err != nil {
		return patch.Result{}, err
	}
	// A fast-forward keeps the run's commits.
	if hasCommits := bundle.Metadata.Head != base.Commit; hasCommits &&
		(position.Commit == base.Commit || position.Commit == bundle.Metadata.Head) {
		bundle.Metadata.Branch = position.Branch
		if result, err := worktree.Apply(ctx, bundle, earlierBundles); !errors.Is(err, patch.ErrWouldOverwrite) {
			return result, err
		}
	}
	applied.IsMerged = true
	return worktree.Merge(ctx, bundle, base)
}

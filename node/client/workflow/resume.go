package workflow

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"creatura/artifacts/patch"
	"creatura/ledger/id"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/checkout"
)

// maxLocalPatchCount bounds the earlier patches of other cells that a resume compares the worktree with.
const maxLocalPatchCount = 2

// ResumeOptions are the parameters of Resume.
type ResumeOptions struct {
	Claim string
	Actor api.Actor
	// SkipPatch leaves the worktree unchanged.
	SkipPatch bool
	// ProjectDirectory is set for an agent, which may be sandboxed. The patch then goes to no other worktree, and may
	// change no settings.
	ProjectDirectory string
}

// ResumeResult is a resumed claim.
type ResumeResult struct {
	api.Resumed
	// AppliedPatch describes the patch that was applied to the worktree, and is nil if none was.
	AppliedPatch *api.PatchStatus `json:"-"`
}

// Resume applies the claim's patch to a local worktree, and then makes the actor the claim's holder. If the patch
// cannot be applied, the claim and the worktree are unchanged.
func (r *Runner) Resume(ctx context.Context, opts ResumeOptions) (ResumeResult, error) {
	request := api.ResumeRequest{Claim: opts.Claim, DryRun: true, Tool: opts.Actor.Tool, Session: opts.Actor.Session}
	plan, err := r.CallWithConfirmation(ctx, api.Resume, &request, &request.TakeOver, "Take it over")
	if api.HasCode(err, api.NeedsConfirmation) && opts.ProjectDirectory != "" {
		err = api.Errorf(api.Conflict, "%v; only the user can take it over", errors.Unwrap(err))
	}
	if err != nil {
		return ResumeResult{}, err
	}
	worktree, isPatchApplied, err := r.prepareWorktree(ctx, plan, opts)
	if err != nil {
		return ResumeResult{}, fmt.Errorf("the claim was not resumed: %w", err)
	}

	var result ResumeResult
	if isPatchApplied {
		request.AppliedPatch = *plan.Patch
		result.AppliedPatch = plan.Work.Patch
	}
	request.DryRun = false
	request.Claim = plan.Work.Claim.String()
	request.Repo = worktree.Repo
	request.Branch = worktree.Branch
	request.Directory = worktree.Directory
	result.Resumed, err = r.Call(ctx, api.Resume, request)
	return result, err
}

// prepareWorktree returns the location in which the work continues, and whether it applied the claim's patch there.
func (r *Runner) prepareWorktree(
	ctx context.Context, plan api.Resumed, opts ResumeOptions,
) (work.SessionContext, bool, error) {
	claim := plan.Work
	needsPatch := plan.Patch != nil && !opts.SkipPatch
	localDirectory := r.getLocalDirectory(claim)
	worktree, err := r.findWorktree(ctx, claim, opts.ProjectDirectory, ".", localDirectory)
	if err != nil && needsPatch {
		return work.SessionContext{}, false, err
	}
	if err != nil {
		workingDirectory, _ := os.Getwd()
		location := work.SessionContext{Repo: claim.Repo, Branch: claim.Branch, Directory: workingDirectory}
		return location, false, nil //nolint:nilerr // Only a patch requires a clone.
	}

	// The worktree in which the work continued after the hand-off is ahead of the patch.
	hasOutdatedPatch := claim.Patch != nil && claim.Patch.IsBehind && claim.Patch.IsInWorktree
	if hasOutdatedPatch && worktree.Directory == localDirectory {
		r.UI.PrintWarning("The claim's patch was not applied again, because this worktree already has it.")
		return worktree, false, nil
	}
	if !needsPatch {
		return worktree, false, nil
	}
	if err := r.applyPatch(ctx, *plan.Patch, worktree.Directory, opts.ProjectDirectory != ""); err != nil {
		return work.SessionContext{}, false, err
	}
	if patchedWorktree, found := checkout.FindWorktree(worktree.Directory); found {
		worktree.Branch = patchedWorktree.ReadBranch()
	}
	return worktree, true, nil
}

func (r *Runner) applyPatch(ctx context.Context, fileID id.Hash, worktree string, isForAgent bool) error {
	ctx, stop := r.UI.CancelOnInterrupt(ctx) // An interrupted patch must roll back.
	defer stop()
	result, err := r.fetchAndApplyPatch(ctx, fileID, worktree, isForAgent)
	if errors.Is(err, patch.ErrWouldOverwrite) {
		err = api.Errorf(api.Conflict, "%v", err)
	}
	if err != nil && ctx.Err() == nil {
		option := "--no-patch"
		if isForAgent {
			option = "no_patch"
		}
		return fmt.Errorf("%w. To take the claim without its patch, pass %s", err, option)
	}
	if err != nil {
		return err
	}
	r.printPatchNotices(result)
	return nil
}

func (r *Runner) printPatchNotices(result patch.Result) {
	if result.NewerCommit != "" {
		r.UI.PrintNotice("The branch is ahead of the patch, so its changes are on top of %.12s.", result.NewerCommit)
	}
	if result.ReplacedCommit != "" {
		const format = "The patch replaces commits that an earlier patch carried; the branch was at %.12s."
		r.UI.PrintNotice(format, result.ReplacedCommit)
	}
	if len(result.StalePaths) > 0 {
		const format = "These files keep changes of an earlier patch that this one lacks: %s."
		r.UI.PrintNotice(format, patch.FormatPaths(result.StalePaths))
	}
	for _, path := range result.Submodules {
		r.UI.PrintNotice("The submodule %s has a new commit; check it out with `git submodule update --init`.", path)
	}
}

func (r *Runner) fetchAndApplyPatch(
	ctx context.Context,
	fileID id.Hash,
	worktree string,
	isForAgent bool,
) (patch.Result, error) {
	file, err := r.findPatchFile(ctx, fileID)
	if err != nil {
		return patch.Result{}, err
	}
	earlierBundles, err := r.listEarlierBundles(ctx, file)
	if err != nil {
		return patch.Result{}, err
	}
	bundle := r.newBundle(ctx, file)
	if isForAgent {
		bundle.CheckPath = checkPatchedPath
	}
	return patch.Worktree(worktree).Apply(ctx, bundle, earlierBundles)
}

// listEarlierBundles returns the other patches of the same claim or task that a local worktree is likely to contain:
// the newest that this cell created, and the newest that it has a copy of.
func (r *Runner) listEarlierBundles(ctx context.Context, current api.File) ([]patch.Bundle, error) {
	if current.Claim == nil {
		return nil, nil
	}
	self, err := r.Home.DescribeCell()
	if err != nil {
		return nil, err
	}
	files, err := r.Call(ctx, api.ListFiles, api.FilesRequest{Claim: current.Claim.String(), WithTask: true})
	if err != nil {
		return nil, err
	}
	var ownBundles, otherBundles []patch.Bundle
	for _, file := range slices.Backward(files) {
		if file.Patch == nil || file.ID == current.ID {
			continue
		}
		switch {
		case file.Cell == self.Cell && len(ownBundles) == 0:
			ownBundles = append(ownBundles, r.newBundle(ctx, file))
		case file.IsLocal && len(otherBundles) < maxLocalPatchCount:
			otherBundles = append(otherBundles, r.newBundle(ctx, file))
		}
	}
	return slices.Concat(ownBundles, otherBundles), nil
}

func (r *Runner) newBundle(ctx context.Context, file api.File) patch.Bundle {
	return patch.Bundle{
		Metadata: file.Patch,
		Write:    func(w io.Writer) error { return r.Download(ctx, file, w) },
	}
}

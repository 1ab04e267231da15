package patch

import (
	"context"
	"fmt"
	"slices"

	"creatura/artifacts"
)

// resolveTarget returns the metadata of the state to move to, and fails if moving there would lose a commit. That is
// metadata itself, unless the local branch is ahead of it. It records the branch's current commit in plan.
func (r *repository) resolveTarget(
	ctx context.Context, plan *applyPlan, metadata *artifacts.Patch, earlierPatches []*earlierPatch,
) (*artifacts.Patch, error) {
	if err := r.checkHead(ctx, metadata); err != nil {
		return nil, err
	}
	if metadata.Branch == "" {
		return metadata, nil
	}
	ref := branchPrefix + metadata.Branch
	var err error
	plan.branchCommit, err = r.git.resolveRef(ctx, ref)
	if err != nil || plan.branchCommit == "" {
		return metadata, err
	}
	worktree, err := r.git.run(ctx, "for-each-ref", "--format=%(worktreepath)", ref)
	if err != nil {
		return nil, err
	}
	if worktree != "" && r.head.branch != metadata.Branch {
		return nil, fmt.Errorf("%w: the branch %s is checked out in %s; resume there",
			ErrWouldOverwrite, metadata.Branch, worktree)
	}
	mergeBase, err := r.scratch.queryOptional(ctx, "merge-base", plan.branchCommit, metadata.Snapshot)
	if err != nil || mergeBase == plan.branchCommit {
		return metadata, err
	}
	var conflicts []string
	if mergeBase != "" && mergeBase == metadata.Head {
		var rebased *artifacts.Patch
		rebased, conflicts, err = r.rebaseSnapshot(ctx, metadata, plan.branchCommit)
		if err != nil || len(conflicts) == 0 {
			return rebased, err
		}
	}
	// A later holder may have amended or reset the commits that an earlier patch carried.
	plan.isBranchRewritten = slices.ContainsFunc(earlierPatches, func(earlier *earlierPatch) bool {
		return earlier.head == head{metadata.Branch, plan.branchCommit}
	})
	if plan.isBranchRewritten {
		return metadata, nil
	}
	return nil, newBranchError(metadata.Branch, mergeBase, conflicts)
}

// checkHead fails if leaving the current HEAD would lose a commit.
func (r *repository) checkHead(ctx context.Context, metadata *artifacts.Patch) error {
	if r.head.branch == "" {
		unreferenced, err := r.scratch.run(ctx,
			"rev-list", "-1", r.head.commit, "--not", "--branches", "--remotes", "--tags", metadata.Snapshot)
		if err != nil {
			return err
		}
		if unreferenced != "" {
			return fmt.Errorf("%w: the detached HEAD has commits on no branch; create a branch for it first",
				ErrWouldOverwrite)
		}
	}
	if metadata.Head == "" && r.head.commit != "" {
		return fmt.Errorf("%w: it is from a repository without commits, and this one has some", ErrWouldOverwrite)
	}
	return nil
}

// newBranchError explains why a patch does not apply to branch. conflicts is empty if the two have diverged.
func newBranchError(branch, mergeBase string, conflicts []string) error {
	if mergeBase == "" {
		return fmt.Errorf("%w: the branch %s has no commit in common with the patch; rename it with `git branch -m`",
			ErrWouldOverwrite, branch)
	}
	cause := fmt.Sprintf("the branch %s and the patch each have commits that the other lacks", branch)
	if len(conflicts) > 0 {
		cause = fmt.Sprintf("the branch %s has newer commits that also change %s", branch, FormatPaths(conflicts))
	}
	return fmt.Errorf("%w: %s; keep the local commits on another branch, reset %s to %.12s and resume again",
		ErrWouldOverwrite, cause, branch, mergeBase)
}

// rebaseSnapshot returns the metadata of a snapshot with the uncommitted changes of metadata on top of commit, which
// descends from metadata.Head. If the commits in between change the same paths differently, it returns those instead.
func (r *repository) rebaseSnapshot(
	ctx context.Context, metadata *artifacts.Patch, commit string,
) (*artifacts.Patch, []string, error) {
	uncommitted, err := r.scratch.diffTrees(ctx, metadata.Head, metadata.Snapshot)
	if err != nil {
		return nil, nil, err
	}
	git := r.scratch.withIndex(r.joinTemporary("rebase-index"))
	if _, err := git.run(ctx, "read-tree", commit); err != nil {
		return nil, nil, err
	}
	if err := git.setIndexEntries(ctx, uncommitted); err != nil {
		return nil, nil, err
	}
	tree, err := git.run(ctx, "write-tree")
	if err != nil {
		return nil, nil, err
	}
	applied, err := r.scratch.diffTrees(ctx, commit, tree)
	if err != nil {
		return nil, nil, err
	}
	// Each difference must be one of the patch's own. Any other replaces a newer entry, at the same path or where a
	// file and a directory collide.
	isExpected := map[pathChange]bool{}
	for _, change := range uncommitted {
		isExpected[change] = true
	}
	conflicts := listPaths(slices.DeleteFunc(applied, func(change pathChange) bool { return isExpected[change] }))
	if len(conflicts) > 0 {
		return nil, conflicts, nil
	}
	snapshot, err := r.commitTree(ctx, tree, commit, "Uncommitted changes")
	return &artifacts.Patch{Branch: metadata.Branch, Head: commit, Snapshot: snapshot}, nil, err
}

package patch

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"creatura/artifacts"
)

// A Base is the state from which the work in a patch started: Bundle if that is set, and otherwise Commit.
type Base struct {
	Commit string
	Bundle *Bundle
}

// Merge adds what bundle changes relative to base to the files of the worktree, with a three-way merge. HEAD stays, and
// the changes are uncommitted. It fails with ErrWouldOverwrite if they conflict. Like Apply, it is atomic and
// idempotent.
func (w Worktree) Merge(ctx context.Context, bundle Bundle, base Base) (Result, error) {
	result, err := w.applyBundle(ctx, bundle, func(repo *repository, attached attachments) (*applyPlan, error) {
		if err := repo.checkNoOperation(ctx, ErrWouldOverwrite); err != nil {
			return nil, err
		}
		baseCommit := base.Commit
		if base.Bundle != nil {
			if _, err := repo.loadBundle(ctx, *base.Bundle); err != nil {
				return nil, err
			}
			baseCommit = base.Bundle.Metadata.Snapshot
		}
		if !isObjectID(baseCommit) {
			return nil, fmt.Errorf("the patch has the invalid base %.100q", baseCommit)
		}
		local, err := repo.readLocalSide(ctx, baseCommit, bundle.Metadata.Snapshot)
		if err != nil {
			return nil, err
		}
		merged, err := repo.mergeTrees(ctx, baseCommit, local.snapshot, bundle.Metadata.Snapshot)
		if err != nil {
			return nil, err
		}
		snapshot, err := repo.commitTree(ctx, merged, repo.head.commit, "Uncommitted changes")
		if err != nil {
			return nil, err
		}
		target := &artifacts.Patch{Branch: repo.head.branch, Head: repo.head.commit, Snapshot: snapshot}
		return repo.createPlan(ctx, target, attached, []*earlierPatch{local})
	})
	return Result{Submodules: result.Submodules}, err
}

// readLocalSide returns HEAD, with the worktree's content at each path that differs between base and snapshot.
func (r *repository) readLocalSide(ctx context.Context, base, snapshot string) (*earlierPatch, error) {
	changes, err := r.scratch.diffTrees(ctx, base, snapshot)
	if err != nil {
		return nil, err
	}
	git := r.scratch.withIndex(r.joinTemporary("merge-index"))
	headTree := r.getTreeish(r.head.commit)
	if _, err := git.run(ctx, "read-tree", headTree); err != nil {
		return nil, err
	}
	var filePaths, missingPaths []string
	for _, change := range changes {
		info, err := lstatIfExists(r.joinRoot(change.path))
		switch {
		case err != nil:
			return nil, err
		case change.before.isGitlink() || change.after.isGitlink():
		case info == nil || info.IsDir():
			missingPaths = append(missingPaths, change.path)
		default:
			filePaths = append(filePaths, change.path)
		}
	}
	if err := git.updateIndex(ctx, missingPaths, "--force-remove"); err != nil {
		return nil, err
	}
	if err := git.updateIndex(ctx, filePaths, "--add", "--replace"); err != nil {
		return nil, err
	}
	local := &earlierPatch{head: r.head, isMerged: true}
	if local.snapshot, err = git.run(ctx, "write-tree"); err != nil {
		return nil, err
	}
	local.changes, err = r.scratch.diffTrees(ctx, headTree, local.snapshot)
	return local, err
}

// mergeTrees returns the merge of the trees of ours and theirs. It gives them a history in which base is their parent,
// because merge-tree accepts an explicit base only from git 2.40.
func (r *repository) mergeTrees(ctx context.Context, base, ours, theirs string) (string, error) {
	root, err := r.commitTree(ctx, base+"^{tree}", "", "Base")
	if err != nil {
		return "", err
	}
	args := []string{"merge-tree", "--write-tree", "-z", "--name-only", "--no-messages"}
	for _, side := range []string{ours, theirs} {
		commit, err := r.commitTree(ctx, side+"^{tree}", root, "Side")
		if err != nil {
			return "", err
		}
		args = append(args, commit)
	}
	var output strings.Builder
	err = r.scratch.runWithStreams(ctx, nil, &output, args...)
	fields := splitNUL(output.String())
	if exitErr, ok := errors.AsType[*exec.ExitError](err); ok && exitErr.ExitCode() == 1 && len(fields) > 0 {
		return "", fmt.Errorf("%w: it conflicts with changes in %s", ErrWouldOverwrite, FormatPaths(fields[1:]))
	}
	if err != nil {
		return "", fmt.Errorf("merging the patch, which needs git 2.38 or later: %w", err)
	}
	return fields[0], nil
}

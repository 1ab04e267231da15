package patch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"time"
)

const (
	// indexLockTimeout covers the `git status` that an editor starts when it sees the files change.
	indexLockTimeout       = 500 * time.Millisecond
	indexLockRetryInterval = 20 * time.Millisecond
)

// buildIndex returns the path of a copy of the index that has moved to the patch's HEAD, and keeps what is staged.
func (t *transaction) buildIndex(ctx context.Context) (string, error) {
	indexPath := t.joinTemporary("final-index")
	if err := copyIndex(t.indexPath, indexPath); err != nil {
		return "", err
	}
	git := t.git.withIndex(indexPath)
	if _, err := os.Stat(indexPath); err != nil { // a new repository has no index
		if _, err := git.run(ctx, "update-index", "--force-write-index"); err != nil {
			return "", err
		}
	}
	if err := git.setIndexEntries(ctx, t.plan.committed); err != nil {
		return "", err
	}
	if err := git.updateIndex(ctx, t.plan.sparsePaths, "--skip-worktree"); err != nil {
		return "", err
	}
	// git must see the uncommitted changes, or a later checkout would overwrite them.
	var hiddenPaths []string
	for name, update := range t.plan.updates {
		if t.plan.state.index[name].isHidden && update.base.exists() && update.target != update.base {
			hiddenPaths = append(hiddenPaths, name)
		}
	}
	if err := git.unhidePaths(ctx, hiddenPaths); err != nil {
		return "", err
	}
	return indexPath, git.refreshIndex(ctx)
}

// lockIndex takes git's own lock on the index, and returns the lock file, which becomes the index by a rename.
func (t *transaction) lockIndex(ctx context.Context) (string, error) {
	lockPath := t.indexPath + ".lock"
	deadline := time.Now().Add(indexLockTimeout)
	for {
		//nolint:gosec // As in git, the umask restricts the mode.
		file, err := os.OpenFile(lockPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err == nil {
			t.undoSteps = append(t.undoSteps, func() error { return os.Remove(lockPath) })
			return lockPath, file.Close()
		}
		if !errors.Is(err, fs.ErrExist) {
			return "", err
		}
		if time.Now().After(deadline) {
			return "", fmt.Errorf("%s exists; wait for git to finish, or remove it if git is not running", lockPath)
		}
		select {
		case <-ctx.Done():
			return "", context.Cause(ctx)
		case <-time.After(indexLockRetryInterval):
		}
	}
}

// checkRepositoryUnchanged fails if another process changed HEAD or the index since the plan was made.
func (t *transaction) checkRepositoryUnchanged(ctx context.Context) error {
	index, unmergedPaths, err := t.readIndex(ctx, t.git)
	if err != nil {
		return err
	}
	current, err := t.readHead(ctx)
	if err != nil {
		return err
	}
	isSameIndex := maps.EqualFunc(index, t.plan.state.index, func(a, b indexEntry) bool {
		return a.treeEntry == b.treeEntry
	})
	if !isSameIndex || len(unmergedPaths) > 0 || current != t.head {
		return fmt.Errorf("%w: HEAD or the index changed during the resume; try again", ErrWouldOverwrite)
	}
	return nil
}

// moveRefs registers each undo step before its git command, which a signal may end after it has had its effect.
func (t *transaction) moveRefs(ctx context.Context) error {
	target := t.plan.target
	if target.branch != "" && target.commit != t.plan.branchCommit {
		ref := branchPrefix + target.branch
		t.undoSteps = append(t.undoSteps, func() error {
			commit, err := t.git.resolveRef(ctx, ref)
			if err != nil || commit != target.commit {
				return err
			}
			return t.moveBranch(ctx, ref, target.commit, t.plan.branchCommit)
		})
		if err := t.moveBranch(ctx, ref, t.plan.branchCommit, target.commit); err != nil {
			return err
		}
	}
	if target == t.head || target.branch != "" && target.branch == t.head.branch {
		return nil
	}
	t.undoSteps = append(t.undoSteps, func() error {
		current, err := t.readHead(ctx)
		if err != nil || current != target {
			return err
		}
		return t.moveHead(ctx, target, t.head)
	})
	return t.moveHead(ctx, t.head, target)
}

// moveBranch fails unless ref is at the commit from. An empty from or to denotes a branch that does not exist.
func (t *transaction) moveBranch(ctx context.Context, ref, from, to string) error {
	args := []string{"update-ref", "-m", "creatura resume", ref, to, from}
	if to == "" {
		args = []string{"update-ref", "-d", ref, from}
	}
	_, err := t.git.run(ctx, args...)
	return err
}

func (t *transaction) moveHead(ctx context.Context, from, to head) error {
	// `git checkout -` finds the previous branch by this message.
	message := fmt.Sprintf("checkout: moving from %s to %s",
		cmp.Or(from.branch, from.commit), cmp.Or(to.branch, to.commit))
	args := []string{"symbolic-ref", "-m", message, "HEAD", branchPrefix + to.branch}
	if to.branch == "" {
		args = []string{"update-ref", "-m", message, "--no-deref", "HEAD", to.commit}
	}
	_, err := t.git.run(ctx, args...)
	return err
}

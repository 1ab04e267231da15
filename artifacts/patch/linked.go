package patch

import (
	"context"
	"fmt"
	"os"
)

// A Position is the commit of a worktree, and how it relates to the remotes.
type Position struct {
	// Commit is empty if the branch has none, and Branch if HEAD is detached.
	Commit, Branch string
	// IsUnpushed is set if the repository has remote-tracking branches, and none of them has Commit.
	IsUnpushed bool
	HasChanges bool
}

// ReadPosition describes HEAD of the worktree.
func (w Worktree) ReadPosition(ctx context.Context) (Position, error) {
	repo := &repository{git: newGitRunner(string(w))}
	current, err := repo.readHead(ctx)
	if err != nil || current.commit == "" {
		return Position{}, err
	}
	remoteRef, err := repo.git.run(ctx, "for-each-ref", "--count=1", "refs/remotes")
	if err != nil {
		return Position{}, err
	}
	unpushed, err := repo.git.run(ctx, "rev-list", "-1", current.commit, "--not", "--remotes")
	if err != nil {
		return Position{}, err
	}
	changes, err := repo.git.run(ctx, "status", "--porcelain")
	return Position{
		Commit:     current.commit,
		Branch:     current.branch,
		IsUnpushed: remoteRef != "" && unpushed != "",
		HasChanges: changes != "",
	}, err
}

// HasCommit reports whether commit is the full hash of a commit in the worktree's repository.
func (w Worktree) HasCommit(ctx context.Context, commit string) bool {
	if !isObjectID(commit) {
		return false
	}
	resolved, _ := newGitRunner(string(w)).resolveRef(ctx, commit+"^{commit}")
	return resolved == commit
}

// ResolveBranch returns the commit of branch, or an empty string if there is no such branch.
func (w Worktree) ResolveBranch(ctx context.Context, branch string) (string, error) {
	return newGitRunner(string(w)).resolveRef(ctx, branchPrefix+branch)
}

// FetchRemotes updates the remote-tracking branches, and then asks origin for commit if that is still missing.
func (w Worktree) FetchRemotes(ctx context.Context, commit string) error {
	git := newGitRunner(string(w)).withEnv("GIT_TERMINAL_PROMPT=0")
	fetch := func(args ...string) error {
		flags := []string{"fetch", "--quiet", "--no-write-fetch-head", "--no-prune", "--no-recurse-submodules"}
		_, err := git.run(ctx, append(flags, args...)...)
		return err
	}
	err := fetch("--all")
	if err == nil && isObjectID(commit) && !w.HasCommit(ctx, commit) {
		return fetch("origin", commit)
	}
	return err
}

// AddLinked creates a worktree of the same repository at path, with a detached HEAD at commit, or at the HEAD of w if
// commit is empty. It changes no branch, and no file of w.
func (w Worktree) AddLinked(ctx context.Context, path, commit string) error {
	if commit == "" {
		commit = "HEAD"
	} else if !isObjectID(commit) {
		return fmt.Errorf("invalid commit %.100q", commit)
	}
	_, err := newGitRunner(string(w)).run(ctx, "worktree", "add", "--quiet", "--detach", "--", path, commit)
	return err
}

// RemoveLinked deletes a worktree that AddLinked created, with all its changes. It may be incomplete.
func (w Worktree) RemoveLinked(ctx context.Context) error {
	// Without its own .git, git would act on a repository around it.
	if _, err := os.Stat(string(w) + "/.git"); err != nil {
		return os.RemoveAll(string(w))
	}
	commonDirectory, err := newGitRunner(string(w)).run(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir")
	if err != nil {
		return err
	}
	_, err = newGitRunner(commonDirectory).run(ctx, "worktree", "remove", "--force", "--force", "--", string(w))
	return err
}

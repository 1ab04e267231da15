package patch

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
)

func newNestedRepositoryError(paths []string) error {
	return fmt.Errorf("%w: it contains another git repository at %s; push that and add it as a submodule, "+
		"or untrack it and list it in .git/info/exclude", ErrCannotCarry, FormatPaths(paths))
}

// checkSubmodulesClean fails if a submodule has changes, or is not at the commit that HEAD records.
func checkSubmodulesClean(state *worktreeStatus) error {
	var paths []string
	for _, change := range slices.Concat(state.staged, state.modified) {
		if change.after.isGitlink() {
			paths = append(paths, change.path)
		}
	}
	if len(paths) == 0 {
		return nil
	}
	return fmt.Errorf("%w: the submodule or nested repository %s has uncommitted changes; commit and push them there "+
		"and commit it here, or stash them and run `git submodule update`", ErrCannotCarry, FormatPaths(paths))
}

// checkSubmoduleCommits fails if an unpushed commit records a submodule commit that the receiver could not fetch.
func (r *repository) checkSubmoduleCommits(ctx context.Context, state *worktreeStatus, carried *history) error {
	gitlinks := slices.DeleteFunc(slices.Clone(carried.changes), func(change pathChange) bool {
		isCurrent := change.after.isGitlink() && state.index[change.path].treeEntry == change.after
		return !isCurrent || !carried.isUnpushed[change.commit]
	})
	if len(gitlinks) == 0 {
		return nil
	}
	output, err := r.git.queryOptional(ctx,
		"config", "-z", "--blob", "HEAD:.gitmodules", "--get-regexp", `^submodule\..*\.path$`)
	if err != nil {
		return err
	}
	isSubmodule := map[string]bool{}
	for _, setting := range splitNUL(output) {
		_, path, _ := strings.Cut(setting, "\n")
		isSubmodule[path] = true
	}
	for _, change := range gitlinks {
		if !isSubmodule[change.path] {
			return newNestedRepositoryError([]string{change.path})
		}
		if _, err := os.Lstat(r.joinRoot(change.path + "/.git")); err != nil {
			continue // it is not checked out, so its commit was not made here
		}
		submodule := newGitRunner(r.joinRoot(change.path))
		unpushed, err := submodule.run(ctx, "rev-list", "-1", change.after.object, "--not", "--remotes")
		if err != nil {
			return err
		}
		if unpushed != "" {
			return fmt.Errorf("%w: no remote of the submodule %s has its commit %.12s; push it there",
				ErrCannotCarry, change.path, unpushed)
		}
	}
	return nil
}

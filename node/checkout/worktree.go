// Package checkout finds the git worktree that contains a path, and normalizes paths and remote URLs.
//
// A hook uses it to record the branch at the time of an event, so it reads HEAD directly: running git would take longer
// than the rest of the hook. Package repos resolves a worktree to its repository.
package checkout

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	// maxPointerFileBytes bounds HEAD and .git files, which contain one ref or path.
	maxPointerFileBytes = 8 << 10
	// reftableHead is the placeholder in HEAD when the refs are in a reftable, which only git can read.
	reftableHead      = "ref: refs/heads/.invalid"
	reftableTimeout   = 500 * time.Millisecond
	branchRefPrefix   = "refs/heads/"
	shortCommitLength = 8
)

// Worktree is a checkout of a git repository.
type Worktree struct {
	Directory, GitDirectory string
}

// FindWorktree returns the innermost worktree that contains an absolute path, which need not exist.
func FindWorktree(path string) (Worktree, bool) {
	for directory := path; filepath.IsAbs(directory); directory = filepath.Dir(directory) {
		if gitDirectory := FindGitDirectory(directory); gitDirectory != "" {
			return Worktree{Directory: directory, GitDirectory: gitDirectory}, true
		}
		if directory == filepath.Dir(directory) {
			break
		}
	}
	return Worktree{}, false
}

// FindGitDirectory returns the git directory of the worktree whose root is directory, or "" if there is none.
func FindGitDirectory(directory string) string {
	gitDirectory := filepath.Join(directory, ".git")
	// In a linked worktree or a submodule, .git is a file that contains the path of the git directory.
	if path, ok := strings.CutPrefix(readPointerFile(directory, ".git"), "gitdir:"); ok {
		gitDirectory = JoinAbsolute(directory, strings.TrimSpace(path))
	}
	if readPointerFile(gitDirectory, "HEAD") == "" {
		return ""
	}
	return gitDirectory
}

// ReadBranch returns the branch that is checked out or being rebased. For any other detached HEAD it returns the
// abbreviated commit hash.
func (w Worktree) ReadBranch() string {
	head := readPointerFile(w.GitDirectory, "HEAD")
	if head == reftableHead {
		ctx, cancel := context.WithTimeout(context.Background(), reftableTimeout)
		defer cancel()
		branch, _ := RunGit(ctx, w.GitDirectory, "branch", "--show-current") // The branch is optional.
		return branch
	}
	if ref, ok := strings.CutPrefix(head, "ref: "); ok {
		return strings.TrimPrefix(ref, branchRefPrefix)
	}
	rebasedRef := readPointerFile(w.GitDirectory, "rebase-merge/head-name")
	if branch, ok := strings.CutPrefix(rebasedRef, branchRefPrefix); ok {
		return branch
	}
	return head[:min(len(head), shortCommitLength)]
}

// readPointerFile returns "" for anything but a small regular file, because opening a FIFO would block.
func readPointerFile(directory, name string) string {
	path := filepath.Join(directory, name)
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxPointerFileBytes {
		return ""
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(data))
}

// Package patch carries a worktree's unpushed commits and uncommitted changes
// to another clone, as a git bundle. It runs the user's own git.
//
// Both directions work on a private copy of the index and write objects to a temporary directory, so the content of
// uncommitted files never enters the repository's object store.
package patch

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// MediaType is the media type of a bundle.
const MediaType = "application/x-git-bundle"

// Worktree is the top-level directory of a checkout.
type Worktree string

// ErrWouldOverwrite means that a patch was not applied, to keep local work.
var ErrWouldOverwrite = errors.New("the patch would overwrite local work")

// ErrCannotCarry means that the worktree contains work which would not arrive.
var ErrCannotCarry = errors.New("a patch cannot carry this worktree")

// ErrMissingCommits means that a fetch must precede the patch.
var ErrMissingCommits = errors.New("this clone lacks commits that the patch builds on")

// ErrUntracked accompanies an *outbound.HomeError for a file that git does not track.
var ErrUntracked = errors.New("an untracked file cannot be sent")

// FormatPaths lists paths for a message, and counts those after the first few.
func FormatPaths(paths []string) string {
	const maxListedCount = 10
	paths = slices.Compact(slices.Sorted(slices.Values(paths)))
	if len(paths) <= maxListedCount {
		return strings.Join(paths, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(paths[:maxListedCount], ", "), len(paths)-maxListedCount)
}

package repos

import (
	"context"
	"strings"
	"time"

	"creatura/ledger/work"
	"creatura/node/checkout"
)

const (
	// maxRootCommitCount bounds the root commits that are reported for a clone. The oldest are kept.
	maxRootCommitCount = 4
	// rootCommitTimeout bounds the traversal of a history, and rootCommitWaitTimeout how long callers wait for it.
	rootCommitTimeout     = 5 * time.Minute
	rootCommitWaitTimeout = time.Second
	// rootCommitRetryDelay is the minimum time between lookups in a repository that has no known root commit.
	rootCommitRetryDelay = 2 * time.Second
)

// rootLookup is one background search for the root commits of a repository.
type rootLookup struct {
	startedAt time.Time
	done      chan struct{}
	// needsRetry may be read once done is closed.
	needsRetry bool
}

func (l *rootLookup) isDueForRetry() bool {
	select {
	case <-l.done:
		return l.needsRetry && time.Since(l.startedAt) > rootCommitRetryDelay
	default:
		return false
	}
}

// WaitForRootCommit blocks until the root commits of the repository containing path have been reported, or until
// rootCommitWaitTimeout after the start of their lookup.
func (r *Resolver) WaitForRootCommit(path string) {
	worktree, found := checkout.FindWorktree(path)
	if !found {
		return
	}
	_, lookup := r.lookUpRepository(worktree, worktree.ReadBranch())
	deadline := lookup.startedAt.Add(rootCommitWaitTimeout)
	select {
	case <-lookup.done:
	case <-time.After(time.Until(deadline)):
	}
}

func (r *Resolver) reportRootCommits(gitDirectory string, info repositoryInfo, lookup *rootLookup) {
	defer close(lookup.done)
	if info.isShallow {
		return // A shallow clone lacks its root commit. Deepening it changes info, which starts another lookup.
	}
	ctx, cancel := context.WithTimeout(r.ctx, rootCommitTimeout)
	defer cancel()
	// All branches are searched, because an orphan branch has its own root. A failure yields no commits.
	args := []string{"rev-list", "--first-parent", "--max-parents=0", "--ignore-missing", "HEAD", "--branches", "--"}
	output, _ := checkout.RunGit(ctx, gitDirectory, args...)
	commits := strings.Fields(output)
	lookup.needsRetry = len(commits) == 0
	for _, commit := range commits[max(0, len(commits)-maxRootCommitCount):] {
		r.onRootCommit(work.Repository{Name: info.name, RootCommit: commit, IsStated: info.isOverridden})
		if info.configuredName != info.name {
			r.onRootCommit(work.Repository{Name: info.configuredName, RootCommit: commit})
		}
	}
}

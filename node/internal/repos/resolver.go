// Package repos resolves a path to its git repository. It runs git, and caches the results.
//
// A repository has a name, which is derived from its remote, and a root commit. Clones of one project can have
// different names; work.View.IsSameRepository compares names by their root commits.
package repos

import (
	"context"
	"os"
	"sync"
	"time"

	"creatura/ledger/work"
	"creatura/node/checkout"
)

const (
	// cacheTTL bounds how long a change in the user's global git configuration stays undetected.
	cacheTTL           = time.Minute
	maxCacheEntryCount = 1024
)

// Resolver is safe for concurrent use.
type Resolver struct {
	ctx          context.Context
	onRootCommit func(work.Repository)

	cacheMu sync.Mutex
	// cache is keyed by git directory.
	cache map[string]*cacheEntry
}

// cacheEntry is the cached state of one worktree.
type cacheEntry struct {
	mu          sync.Mutex
	info        repositoryInfo
	inspectedAt time.Time
	// A change of configModifiedAt invalidates info, and a change of branch invalidates rootLookup.
	configModifiedAt time.Time
	branch           string
	rootLookup       *rootLookup
}

// NewResolver returns a resolver that passes each root commit that it finds to onRootCommit, on a separate goroutine,
// until ctx is canceled.
func NewResolver(ctx context.Context, onRootCommit func(work.Repository)) *Resolver {
	return &Resolver{ctx: ctx, onRootCommit: onRootCommit, cache: map[string]*cacheEntry{}}
}

// Locate returns the repository, the branch and the worktree root of an absolute path. Outside a repository, only
// Directory is set, to path.
func (r *Resolver) Locate(path string) work.SessionContext {
	worktree, found := checkout.FindWorktree(path)
	if !found {
		return work.SessionContext{Directory: path}
	}
	branch := worktree.ReadBranch()
	info, _ := r.lookUpRepository(worktree, branch)
	return work.SessionContext{
		Repo:      info.name,
		Branch:    branch,
		Directory: resolveSymlinks(worktree.Directory, maxSymlinkCount),
	}
}

// FindDirectoryName returns the name that the repository containing path would have without a remote, or "" if path is
// outside every repository.
func (r *Resolver) FindDirectoryName(path string) string {
	worktree, found := checkout.FindWorktree(path)
	if !found {
		return ""
	}
	info, _ := r.lookUpRepository(worktree, worktree.ReadBranch())
	return info.directoryName
}

// lookUpRepository refreshes the cache entry of worktree if it is stale, and starts a root commit lookup if one is due.
func (r *Resolver) lookUpRepository(worktree checkout.Worktree, branch string) (repositoryInfo, *rootLookup) {
	entry := r.getCacheEntry(worktree.GitDirectory)
	entry.mu.Lock()
	defer entry.mu.Unlock()
	previousInfo := entry.info
	if time.Since(entry.inspectedAt) > cacheTTL || !entry.info.readConfigModTime().Equal(entry.configModifiedAt) {
		// Events that are applied during shutdown still need the correct name.
		entry.info = inspectRepository(context.WithoutCancel(r.ctx), worktree.GitDirectory, maxCloneDepth)
		entry.inspectedAt = time.Now()
		entry.configModifiedAt = entry.info.readConfigModTime()
	}
	// Another branch may have another root commit.
	hasChanged := entry.info != previousInfo || entry.branch != branch
	if entry.rootLookup == nil || hasChanged || entry.rootLookup.isDueForRetry() {
		entry.branch = branch
		entry.rootLookup = &rootLookup{startedAt: time.Now(), done: make(chan struct{})}
		go r.reportRootCommits(worktree.GitDirectory, entry.info, entry.rootLookup)
	}
	return entry.info, entry.rootLookup
}

func (r *Resolver) getCacheEntry(gitDirectory string) *cacheEntry {
	r.cacheMu.Lock()
	defer r.cacheMu.Unlock()
	if r.cache[gitDirectory] == nil {
		if len(r.cache) == maxCacheEntryCount {
			clear(r.cache)
		}
		r.cache[gitDirectory] = new(cacheEntry)
	}
	return r.cache[gitDirectory]
}

// readConfigModTime returns the latest modification time of the repository's configuration files.
func (info repositoryInfo) readConfigModTime() time.Time {
	var latest time.Time
	for _, path := range []string{info.configPath, info.originConfigPath} {
		fileInfo, err := os.Stat(path)
		if err == nil && fileInfo.ModTime().After(latest) {
			latest = fileInfo.ModTime()
		}
	}
	return latest
}

package patch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"creatura/artifacts"
	"creatura/ledger/reservations"
)

// A fileUpdate is one path that the patch's commits or its uncommitted changes touch.
type fileUpdate struct {
	path string
	// current, base and target are its entries in this clone's HEAD, in the patch's HEAD and in the snapshot.
	current, base, target treeEntry
	// existing is what the worktree has at path, or nil.
	existing  fs.FileInfo
	isPrivate bool
	// isCarried and isStagedCarried are set if an earlier patch holds the state of the file and of its index entry.
	isCarried, isStagedCarried bool
	// isDisplaced is set for a path that only an earlier patch has, and that collides with a path of the target.
	isDisplaced bool
}

func (u *fileUpdate) hasFile() bool { return u.existing != nil && !u.existing.IsDir() }

// An applyPlan lists everything that applying a patch changes.
type applyPlan struct {
	target head
	// branchCommit is where the target branch points now. It is empty if there is no such branch.
	branchCommit string
	// isBranchRewritten is set if target lacks branchCommit.
	isBranchRewritten bool
	state             *worktreeStatus
	// committed leads from this clone's HEAD to the patch's.
	committed []pathChange
	updates   map[string]*fileUpdate
	// removals and writes change the worktree. sparsePaths stay out of the worktree.
	removals, writes []*fileUpdate
	sparsePaths      []string
	submodules       []string
	// conflicts are the paths with local changes that the patch would overwrite.
	conflicts []string
	// leftovers are the paths outside updates that are as an earlier patch has them, and not as the target has.
	leftovers []string
	// snapshot runs git on an index that holds the snapshot.
	snapshot gitRunner
}

// isWritten reports whether name or one of its parents is a file, a link or a submodule of the patch.
func (p *applyPlan) isWritten(name string) bool {
	for ; name != "."; name = path.Dir(name) {
		if update := p.updates[name]; update != nil && update.target.exists() {
			return true
		}
	}
	return false
}

// createPlan fails with ErrWouldOverwrite if the patch conflicts with local changes. It changes nothing.
func (r *repository) createPlan(
	ctx context.Context, metadata *artifacts.Patch, attached attachments, earlierPatches []*earlierPatch,
) (*applyPlan, error) {
	// A rebase detaches HEAD, so this check precedes that of a detached HEAD to report the real cause.
	if err := r.checkNoOperation(ctx, ErrWouldOverwrite); err != nil {
		return nil, err
	}
	plan := &applyPlan{snapshot: r.scratch.withIndex(r.joinTemporary("snapshot-index"))}
	metadata, err := r.resolveTarget(ctx, plan, metadata, earlierPatches)
	if err != nil {
		return nil, err
	}
	plan.target = head{metadata.Branch, metadata.Head}
	if _, err := plan.snapshot.run(ctx, "read-tree", metadata.Snapshot); err != nil {
		return nil, err
	}
	if err := r.listUpdates(ctx, plan, metadata); err != nil {
		return nil, err
	}
	for _, earlier := range earlierPatches {
		plan.addDisplacedFiles(earlier)
		plan.addRevertedFiles(earlier)
	}
	for name, update := range plan.updates {
		update.isPrivate = attached.isPrivate[name]
	}
	// The stat data is read before the content, so that the transaction notices every later edit.
	if err := r.statUpdates(plan); err != nil {
		return nil, err
	}
	if plan.state, err = r.readStatus(ctx, ErrWouldOverwrite); err != nil {
		return nil, err
	}
	for _, earlier := range earlierPatches {
		if err := r.matchEarlierPatch(ctx, plan, earlier, metadata.Snapshot); err != nil {
			return nil, err
		}
	}
	if err := r.classifyUpdates(ctx, plan); err != nil {
		return nil, err
	}
	if len(plan.conflicts) > 0 {
		return nil, fmt.Errorf("%w in %s; commit it on another branch or stash it, or use a new worktree",
			ErrWouldOverwrite, FormatPaths(plan.conflicts))
	}
	return plan, nil
}

func (r *repository) listUpdates(ctx context.Context, plan *applyPlan, metadata *artifacts.Patch) error {
	var err error
	plan.committed, err = r.scratch.diffTrees(ctx, r.getTreeish(r.head.commit), r.getTreeish(metadata.Head))
	if err != nil {
		return err
	}
	uncommitted, err := r.scratch.diffTrees(ctx, r.getTreeish(metadata.Head), metadata.Snapshot)
	if err != nil {
		return err
	}
	plan.updates = map[string]*fileUpdate{}
	for _, change := range plan.committed {
		plan.updates[change.path] = &fileUpdate{
			path:    change.path,
			current: change.before,
			base:    change.after,
			target:  change.after,
		}
	}
	for _, change := range uncommitted {
		if plan.updates[change.path] == nil {
			plan.updates[change.path] = &fileUpdate{path: change.path, current: change.before, base: change.before}
		}
		plan.updates[change.path].target = change.after
	}
	for name := range plan.updates {
		topDirectory, _, _ := strings.Cut(name, "/")
		if !filepath.IsLocal(name) || strings.EqualFold(topDirectory, stagingDirectoryName) {
			return fmt.Errorf("the patch contains the invalid path %.200q", name)
		}
	}
	return nil
}

// statUpdates finds what the worktree has at each path, and follows no symbolic link.
func (r *repository) statUpdates(plan *applyPlan) error {
	cache := map[string]fs.FileInfo{}
	var statPath func(name string) (fs.FileInfo, error)
	statPath = func(name string) (fs.FileInfo, error) {
		if info, isCached := cache[name]; isCached {
			return info, nil
		}
		if parent := path.Dir(name); parent != "." {
			if info, err := statPath(parent); err != nil || info == nil || !info.IsDir() {
				return nil, err
			}
		}
		info, err := lstatIfExists(r.joinRoot(name))
		if err == nil {
			cache[name] = info
		}
		return info, err
	}
	removedByFoldedPath := map[string]*fileUpdate{}
	for name, update := range plan.updates {
		var err error
		if update.existing, err = statPath(name); err != nil {
			return err
		}
		if !update.target.exists() && update.current.exists() && update.hasFile() {
			removedByFoldedPath[reservations.FoldPath(name)] = update
		}
	}
	for name, update := range plan.updates {
		if !update.target.exists() {
			continue
		}
		// Where the file system ignores case or composition, the new name of a renamed file finds the old file.
		removed := removedByFoldedPath[reservations.FoldPath(name)]
		if removed != nil && os.SameFile(removed.existing, update.existing) {
			update.existing = nil
		}
		for parent := path.Dir(name); parent != "."; parent = path.Dir(parent) {
			if cache[parent] != nil && !cache[parent].IsDir() && plan.updates[parent] == nil {
				plan.conflicts = append(plan.conflicts, parent)
			}
		}
	}
	return nil
}

func lstatIfExists(path string) (fs.FileInfo, error) {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return info, err
}

// classifyUpdates fills in the plan's removals, writes and conflicts. A path that already has its target state is no
// conflict, which makes a second resume succeed, also after the first was killed.
func (r *repository) classifyUpdates(ctx context.Context, plan *applyPlan) error {
	plan.checkStagedChanges()
	isModified := newSet(listPaths(plan.state.modified))
	var locallyChanged []*fileUpdate
	for _, name := range slices.Sorted(maps.Keys(plan.updates)) {
		update := plan.updates[name]
		indexed := plan.state.index[name]
		isUnstaged := indexed.treeEntry == update.current || indexed.treeEntry == update.base
		isClean := isUnstaged && (!isModified[name] || indexed.isGitlink()) && (indexed.isBlob() || !update.hasFile())
		isReplaceable := isClean || update.isCarried
		if update.target.isGitlink() {
			plan.submodules = append(plan.submodules, name)
		}
		switch {
		case indexed.isSparse && isClean && update.target == update.base:
			if update.base.exists() {
				plan.sparsePaths = append(plan.sparsePaths, name)
			}
		case !update.target.exists() && !update.hasFile():
		case update.target.isGitlink() && update.existing != nil && update.existing.IsDir():
		case isReplaceable && !update.target.exists():
			plan.removals = append(plan.removals, update)
		case isReplaceable:
			if err := r.checkReplacedDirectory(plan, update); err != nil {
				return err
			}
			plan.writes = append(plan.writes, update)
		case update.hasFile() && update.target.isBlob():
			locallyChanged = append(locallyChanged, update)
		default:
			plan.conflicts = append(plan.conflicts, name)
		}
	}
	return r.compareWithTargets(ctx, plan, locallyChanged)
}

// checkStagedChanges finds the staged entries that moving the index to the patch's HEAD would replace.
func (p *applyPlan) checkStagedChanges() {
	for _, change := range p.committed {
		for parent := path.Dir(change.path); parent != "."; parent = path.Dir(parent) {
			if p.state.index[parent].exists() && p.updates[parent] == nil {
				p.conflicts = append(p.conflicts, parent)
			}
		}
	}
	for _, change := range p.state.staged {
		if update := p.updates[change.path]; update != nil {
			isReplaced := update.base != update.current || update.isDisplaced
			if isReplaced && change.after != update.base && !update.isStagedCarried {
				p.conflicts = append(p.conflicts, change.path)
			}
			continue
		}
		for parent := path.Dir(change.path); parent != "."; parent = path.Dir(parent) {
			if update := p.updates[parent]; update != nil && update.base != update.current {
				p.conflicts = append(p.conflicts, change.path)
			}
		}
	}
}

// checkReplacedDirectory finds the files, ignored ones too, that would be lost when a file replaces a directory.
func (r *repository) checkReplacedDirectory(plan *applyPlan, update *fileUpdate) error {
	if update.existing == nil || !update.existing.IsDir() {
		return nil
	}
	return fs.WalkDir(os.DirFS(r.root), update.path, func(name string, dirEntry fs.DirEntry, err error) error {
		if err == nil && !dirEntry.IsDir() && plan.updates[name] == nil {
			plan.conflicts = append(plan.conflicts, name)
		}
		return err
	})
}

// compareWithTargets records a conflict for each of updates whose file differs from its target.
func (r *repository) compareWithTargets(ctx context.Context, plan *applyPlan, updates []*fileUpdate) error {
	var targets []pathChange
	for _, update := range updates {
		targets = append(targets, pathChange{path: update.path, after: update.target})
		if update.isPrivate && !isPrivate(update.existing) {
			plan.writes = append(plan.writes, update)
		}
	}
	differentPaths, err := r.listDifferentFiles(ctx, targets)
	plan.conflicts = append(plan.conflicts, differentPaths...)
	return err
}

// listDifferentFiles returns the paths of changes whose file is not the blob that the change results in.
func (r *repository) listDifferentFiles(ctx context.Context, changes []pathChange) ([]string, error) {
	if len(changes) == 0 {
		return nil, nil
	}
	indexPath := r.joinTemporary("comparison-index")
	if err := os.RemoveAll(indexPath); err != nil {
		return nil, err
	}
	git := r.scratch.withIndex(indexPath)
	if err := git.setIndexEntries(ctx, changes); err != nil {
		return nil, err
	}
	different, err := git.listModified(ctx)
	return listPaths(different), err
}

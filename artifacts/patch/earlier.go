package patch

import (
	"context"
	"os"
	"path"
	"slices"
)

// An earlierPatch is an earlier state of the same work. Local content that equals it may be replaced, because the
// patch still holds that content.
type earlierPatch struct {
	head     head
	snapshot string
	// changes are its uncommitted changes.
	changes []pathChange
	// isMerged is set for the local side of a merge. The target has absorbed it, so none of its changes is left over.
	isMerged bool
}

// loadEarlierPatches reads bundles into the scratch object store. It skips one that is unavailable or invalid here,
// so that its content counts as local work.
func (r *repository) loadEarlierPatches(ctx context.Context, bundles []Bundle) ([]*earlierPatch, error) {
	var patches []*earlierPatch
	for _, bundle := range bundles {
		if loaded, err := r.loadEarlierPatch(ctx, bundle); err == nil {
			patches = append(patches, loaded)
		}
	}
	return patches, context.Cause(ctx)
}

func (r *repository) loadEarlierPatch(ctx context.Context, bundle Bundle) (*earlierPatch, error) {
	if _, err := r.loadBundle(ctx, bundle); err != nil {
		return nil, err
	}
	metadata := bundle.Metadata
	changes, err := r.scratch.diffTrees(ctx, r.getTreeish(metadata.Head), metadata.Snapshot)
	return &earlierPatch{head: head{metadata.Branch, metadata.Head}, snapshot: metadata.Snapshot, changes: changes}, err
}

// addRevertedFiles plans the return to HEAD of each change of a merged patch that the target lacks.
func (p *applyPlan) addRevertedFiles(earlier *earlierPatch) {
	for _, change := range earlier.changes {
		if earlier.isMerged && p.updates[change.path] == nil {
			p.updates[change.path] = &fileUpdate{
				path: change.path, current: change.before, base: change.before, target: change.before,
			}
		}
	}
}

// addDisplacedFiles plans the removal of each file of earlier that collides with a directory or a file of the target.
func (p *applyPlan) addDisplacedFiles(earlier *earlierPatch) {
	isTargetDirectory := map[string]bool{}
	for name, update := range p.updates {
		for parent := path.Dir(name); parent != "." && update.target.exists(); parent = path.Dir(parent) {
			isTargetDirectory[parent] = true
		}
	}
	for _, change := range earlier.changes {
		if !change.after.isBlob() || p.updates[change.path] != nil {
			continue
		}
		if isTargetDirectory[change.path] || p.isWritten(change.path) {
			p.updates[change.path] = &fileUpdate{path: change.path, isDisplaced: true}
		}
	}
}

// matchEarlierPatch marks the updates whose file or staged entry is as earlier has it. It adds the other paths that
// are still in that state, and differ from snapshot, to plan.leftovers.
func (r *repository) matchEarlierPatch(
	ctx context.Context, plan *applyPlan, earlier *earlierPatch, snapshot string,
) error {
	for _, change := range earlier.changes {
		update := plan.updates[change.path]
		if update != nil && plan.state.index[change.path].treeEntry == change.after {
			update.isStagedCarried = true
		}
	}
	differences, err := r.scratch.diffTrees(ctx, earlier.snapshot, snapshot)
	if err != nil {
		return err
	}
	isDifferent := newSet(listPaths(differences))
	superseded := slices.DeleteFunc(slices.Clone(earlier.changes), func(change pathChange) bool {
		return !isDifferent[change.path]
	})
	matchingPaths, err := r.listMatchingPaths(ctx, superseded)
	if err != nil {
		return err
	}
	for _, name := range matchingPaths {
		if update := plan.updates[name]; update != nil {
			update.isCarried = true
		} else if !plan.state.index[name].isSparse {
			plan.leftovers = append(plan.leftovers, name)
		}
	}
	return nil
}

// listMatchingPaths returns the paths of changes at which the worktree has the result of the change.
func (r *repository) listMatchingPaths(ctx context.Context, changes []pathChange) ([]string, error) {
	blobChanges := slices.DeleteFunc(slices.Clone(changes), func(change pathChange) bool {
		return !change.after.isBlob()
	})
	differentPaths, err := r.listDifferentFiles(ctx, blobChanges)
	if err != nil {
		return nil, err
	}
	isDifferent := newSet(differentPaths)
	var paths []string
	for _, change := range changes {
		isMatch := change.after.isBlob() && !isDifferent[change.path]
		if !change.after.exists() {
			info, err := os.Lstat(r.joinRoot(change.path))
			isMatch = err != nil || info.IsDir()
		}
		if isMatch {
			paths = append(paths, change.path)
		}
	}
	return paths, nil
}

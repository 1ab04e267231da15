package patch

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

// An indexEntry is one path in the index.
type indexEntry struct {
	treeEntry
	// isHidden is set if git ignores changes to the file, by assume-unchanged or skip-worktree.
	isHidden bool
	// isSparse is set if a sparse checkout leaves the file out of the worktree.
	isSparse bool
}

// A worktreeStatus is the state of the tracked files.
type worktreeStatus struct {
	index map[string]indexEntry
	// staged compares HEAD with the index, and modified the index with the worktree, hidden changes included.
	staged, modified []pathChange
}

// readIndex returns the entries of the index that git uses, and the paths that have conflicts instead.
func (r *repository) readIndex(ctx context.Context, git gitRunner) (map[string]indexEntry, []string, error) {
	listing, err := git.run(ctx, "ls-files", "-z", "--stage", "-v")
	if err != nil {
		return nil, nil, err
	}
	index := map[string]indexEntry{}
	var unmergedPaths []string
	for _, record := range splitNUL(listing) {
		metadata, path, _ := strings.Cut(record, "\t")
		columns := strings.Fields(metadata)
		if len(columns) != 4 {
			return nil, nil, fmt.Errorf("unexpected record %q in the output of git ls-files", record)
		}
		tag, stage := columns[0], columns[3]
		if stage != "0" {
			unmergedPaths = append(unmergedPaths, path)
			continue
		}
		item := indexEntry{treeEntry: treeEntry{columns[1], columns[2]}, isHidden: tag != "H"}
		if strings.EqualFold(tag, "S") {
			_, err := os.Lstat(r.joinRoot(path))
			item.isSparse = err != nil
		}
		index[path] = item
	}
	return index, unmergedPaths, nil
}

// readStatus wraps cause in an error if a git operation or a conflict is unfinished.
func (r *repository) readStatus(ctx context.Context, cause error) (*worktreeStatus, error) {
	if err := r.checkNoOperation(ctx, cause); err != nil {
		return nil, err
	}
	index, unmergedPaths, err := r.readIndex(ctx, r.scratch)
	if err != nil {
		return nil, err
	}
	if len(unmergedPaths) > 0 {
		return nil, fmt.Errorf("%w: there are unresolved conflicts in %s; resolve them and run `git add`",
			cause, FormatPaths(unmergedPaths))
	}
	var hiddenPaths []string
	for path, item := range index {
		if item.isHidden && !item.isSparse {
			hiddenPaths = append(hiddenPaths, path)
		}
	}
	state := &worktreeStatus{index: index}
	if err := r.scratch.unhidePaths(ctx, hiddenPaths); err != nil {
		return nil, err
	}
	state.staged, err = r.scratch.listChanges(ctx, "", "diff-index", "--cached", r.getTreeish(r.head.commit))
	if err != nil {
		return nil, err
	}
	state.modified, err = r.scratch.listModified(ctx)
	return state, err
}

// unhidePaths clears assume-unchanged and skip-worktree. update-index handles only one of them in a run.
func (r gitRunner) unhidePaths(ctx context.Context, paths []string) error {
	if err := r.updateIndex(ctx, paths, "--no-assume-unchanged"); err != nil {
		return err
	}
	return r.updateIndex(ctx, paths, "--no-skip-worktree")
}

// listModified compares the index with the worktree, and writes no object.
func (r gitRunner) listModified(ctx context.Context) ([]pathChange, error) {
	if err := r.refreshIndex(ctx); err != nil {
		return nil, err
	}
	return r.listChanges(ctx, "", "diff-files")
}

// isPrivate reports whether info is a regular file that only its owner may access.
func isPrivate(info fs.FileInfo) bool {
	return info != nil && info.Mode().IsRegular() && info.Mode()&0o077 == 0
}

package patch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
)

// stagingDirectoryName is in the worktree, so that a file reaches its destination by a rename.
const stagingDirectoryName = ".creatura-resume.tmp"

// A transaction changes a repository in steps that it can undo.
type transaction struct {
	*repository
	plan *applyPlan
	// newDirectory holds the files to write, under their paths, and backupDirectory what they replace.
	newDirectory, backupDirectory string
	undoSteps                     []func() error
}

// executePlan first runs the slow steps and the filters in a staging directory. Then it renames the files to
// their paths, and moves the refs. Replacing the index is the last step, and commits the transaction.
func (r *repository) executePlan(ctx context.Context, plan *applyPlan) error {
	stagingDirectory := r.joinRoot(stagingDirectoryName)
	tx := &transaction{
		repository:      r,
		plan:            plan,
		newDirectory:    filepath.Join(stagingDirectory, "new"),
		backupDirectory: filepath.Join(stagingDirectory, "old"),
	}
	err := tx.stageAndCommit(ctx, stagingDirectory)
	if err != nil {
		if undoError := tx.rollBack(); undoError != nil {
			return fmt.Errorf("%w; the rollback failed too, so resume again to complete it: %w", err, undoError)
		}
	} else {
		tx.pruneDirectories()
	}
	_ = os.RemoveAll(stagingDirectory) // git ignores it, and the next resume removes it
	return err
}

func (t *transaction) rollBack() error {
	var failures []error
	for _, undo := range slices.Backward(t.undoSteps) {
		failures = append(failures, undo())
	}
	return errors.Join(failures...)
}

// stageFiles checks the files to write out into newDirectory, with their line endings, filters and modes.
func (t *transaction) stageFiles(ctx context.Context, stagingDirectory string) error {
	if err := os.RemoveAll(stagingDirectory); err != nil {
		return err
	}
	for _, directory := range []string{stagingDirectory, t.newDirectory, t.backupDirectory} {
		if err := os.Mkdir(directory, 0o700); err != nil {
			return err
		}
	}
	if err := os.WriteFile(filepath.Join(stagingDirectory, ".gitignore"), []byte("*\n"), 0o600); err != nil {
		return err
	}
	git := t.plan.snapshot
	prefix := stagingDirectoryName + "/new/"
	for name := range t.plan.updates {
		if path.Base(name) == ".gitattributes" {
			// checkout-index prefers the worktree's attributes to those in the index, so give it an empty worktree.
			// Otherwise it runs in the real one, where a filter's command may be a relative path.
			git = git.withEnv("GIT_DIR="+t.gitDirectory, "GIT_WORK_TREE="+t.newDirectory)
			git.directory = t.newDirectory
			prefix = ""
			break
		}
	}
	var paths []string
	for _, update := range t.plan.writes {
		paths = append(paths, update.path)
	}
	_, err := git.runWithInput(ctx, joinNUL(paths), "checkout-index", "--prefix="+prefix, "-z", "--stdin")
	if err != nil {
		return err
	}
	for _, update := range t.plan.writes {
		if !update.isPrivate && !isPrivate(update.existing) {
			continue
		}
		stagedPath := filepath.Join(t.newDirectory, update.path)
		info, err := os.Lstat(stagedPath)
		if err == nil && info.Mode().IsRegular() {
			err = os.Chmod(stagedPath, info.Mode()&0o700)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *transaction) stageAndCommit(ctx context.Context, stagingDirectory string) error {
	if err := t.stageFiles(ctx, stagingDirectory); err != nil {
		return err
	}
	for _, update := range slices.Concat(t.plan.removals, t.plan.writes) {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if err := t.replaceFile(update); err != nil {
			return err
		}
	}
	indexPath, err := t.buildIndex(ctx)
	if err != nil {
		return err
	}
	lockPath, err := t.lockIndex(ctx)
	if err != nil {
		return err
	}
	if err := t.checkRepositoryUnchanged(ctx); err != nil {
		return err
	}
	if err := copyIndex(indexPath, lockPath); err != nil {
		return err
	}
	// git is not killed while it may hold the lock of a ref.
	if err := t.moveRefs(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	return os.Rename(lockPath, t.indexPath)
}

// replaceFile gives one path its target state.
func (t *transaction) replaceFile(update *fileUpdate) error {
	if update.target.exists() {
		if err := t.createDirectories(path.Dir(update.path)); err != nil {
			return err
		}
	}
	targetPath := t.joinRoot(update.path)
	info, err := lstatIfExists(targetPath)
	if err != nil {
		return err
	}
	if !isUnchanged(update.existing, info) {
		return fmt.Errorf("%w in %s, which changed during the resume; try again", ErrWouldOverwrite, update.path)
	}
	// With a hard link as its backup, a file is replaced atomically, and is never missing if the process is killed.
	backupPath := filepath.Join(t.backupDirectory, strconv.Itoa(len(t.undoSteps)))
	isLinked := false
	if update.target.isBlob() && info != nil && info.Mode().IsRegular() {
		isLinked = os.Link(targetPath, backupPath) == nil
	}
	if info != nil && !isLinked {
		if err := t.renameFile(targetPath, backupPath); err != nil {
			return err
		}
	}
	if !update.target.exists() {
		return nil
	}
	stagedPath := filepath.Join(t.newDirectory, update.path)
	if !isLinked {
		return t.renameFile(stagedPath, targetPath)
	}
	if err := os.Rename(stagedPath, targetPath); err != nil {
		return err
	}
	t.undoSteps = append(t.undoSteps, func() error { return os.Rename(backupPath, targetPath) })
	return nil
}

func isUnchanged(before, after fs.FileInfo) bool {
	if before == nil || after == nil {
		return before == nil && after == nil
	}
	// A directory's time changes when the transaction removes the files in it.
	hasSameContent := after.IsDir() || before.Size() == after.Size() && before.ModTime().Equal(after.ModTime())
	return before.Mode() == after.Mode() && hasSameContent
}

func (t *transaction) renameFile(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	t.undoSteps = append(t.undoSteps, func() error { return os.Rename(to, from) })
	return nil
}

// createDirectories fails if name or one of its parents is not a directory, so nothing is written through a link.
func (t *transaction) createDirectories(name string) error {
	if name == "." {
		return nil
	}
	if err := t.createDirectories(path.Dir(name)); err != nil {
		return err
	}
	directory := t.joinRoot(name)
	if info, err := os.Lstat(directory); err == nil && info.IsDir() {
		return nil
	}
	if err := os.Mkdir(directory, 0o777); err != nil { //nolint:gosec // As in git, the umask decides.
		return err
	}
	t.undoSteps = append(t.undoSteps, func() error { return os.Remove(directory) })
	return nil
}

// pruneDirectories removes the directories that the patch left empty, as git does.
func (t *transaction) pruneDirectories() {
	var directories []string
	for _, update := range t.plan.removals {
		directories = append(directories, path.Dir(update.path))
	}
	for name, update := range t.plan.updates {
		if update.current.isGitlink() && !update.target.exists() && update.existing != nil {
			directories = append(directories, name)
		}
	}
	workingDirectory, _ := os.Stat(".")
	for _, name := range directories {
		for ; name != "." && !t.plan.isWritten(name); name = path.Dir(name) {
			info, err := os.Lstat(t.joinRoot(name))
			if err != nil || !info.IsDir() || os.SameFile(info, workingDirectory) {
				break
			}
			if err := os.Remove(t.joinRoot(name)); err != nil {
				break // The directory is not empty.
			}
		}
	}
}

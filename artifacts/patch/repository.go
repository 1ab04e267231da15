package patch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// A head is the state of HEAD. branch is empty if it is detached, and commit if the branch has no commits.
type head struct{ branch, commit string }

// A repository is a worktree that is being read or written, with a temporary directory. The caller calls close.
type repository struct {
	root string
	// gitDirectory belongs to this worktree, and commonDirectory to all worktrees of the repository.
	gitDirectory, commonDirectory string
	indexPath                     string
	config                        map[string]string
	head                          head
	emptyTree                     string

	temporaryDirectory string
	// git uses the real index and object store. scratch uses a copy of the index, and writes objects to
	// temporaryDirectory.
	git, scratch gitRunner
}

func openRepository(ctx context.Context, worktree Worktree) (*repository, error) {
	repo := &repository{root: string(worktree), git: newGitRunner(string(worktree))}
	output, err := repo.git.run(ctx, "rev-parse",
		"--git-dir", "--git-common-dir", "--git-path", "index", "--git-path", "objects")
	if err != nil {
		return nil, err
	}
	paths := strings.Split(output, "\n")
	if len(paths) != 4 {
		return nil, fmt.Errorf("unexpected output %q of git rev-parse in %s", output, worktree)
	}
	// git's paths are relative to the physical directory, and may start with "..".
	physicalRoot, err := filepath.EvalSymlinks(repo.root)
	if err != nil {
		return nil, err
	}
	for index, path := range paths {
		if !filepath.IsAbs(path) {
			paths[index] = filepath.Join(physicalRoot, path)
		}
	}
	repo.gitDirectory, repo.commonDirectory, repo.indexPath = paths[0], paths[1], paths[2]
	if err := repo.readConfig(ctx); err != nil {
		return nil, err
	}
	if repo.head, err = repo.readHead(ctx); err != nil {
		return nil, err
	}
	if repo.emptyTree, err = repo.git.run(ctx, "hash-object", "-t", "tree", "--stdin"); err != nil {
		return nil, err
	}
	if err := repo.createScratch(paths[3]); err != nil {
		repo.close()
		return nil, err
	}
	return repo, nil
}

func (r *repository) close() { _ = os.RemoveAll(r.temporaryDirectory) }

// readConfig also makes every filter required, since git otherwise uses the unfiltered content when one fails.
func (r *repository) readConfig(ctx context.Context) error {
	output, err := r.git.run(ctx, "config", "-z", "--list")
	if err != nil {
		return err
	}
	r.config = map[string]string{}
	filters := map[string]bool{}
	for _, setting := range splitNUL(output) {
		key, value, _ := strings.Cut(setting, "\n")
		r.config[key] = value
		if section, _, _ := strings.CutLast(key, "."); strings.HasPrefix(section, "filter.") {
			filters[section] = true
		}
	}
	for section := range filters {
		hasClean := r.config[section+".clean"] != ""
		hasSmudge := r.config[section+".smudge"] != ""
		switch {
		case r.config[section+".process"] != "", hasClean && hasSmudge:
		case hasClean:
			r.git = r.git.withConfig(section + ".smudge=cat") // a required filter needs both directions
		case hasSmudge:
			r.git = r.git.withConfig(section + ".clean=cat")
		default:
			continue
		}
		r.git = r.git.withConfig(section + ".required=true")
	}
	return nil
}

func (r *repository) readHead(ctx context.Context) (head, error) {
	ref, err := r.git.queryOptional(ctx, "symbolic-ref", "--quiet", "HEAD")
	if err != nil {
		return head{}, err
	}
	commit, err := r.git.resolveRef(ctx, "HEAD")
	return head{branch: strings.TrimPrefix(ref, branchPrefix), commit: commit}, err
}

const branchPrefix = "refs/heads/"

func (r *repository) createScratch(objectDirectory string) error {
	directory, err := os.MkdirTemp("", "creatura-patch")
	if err != nil {
		return err
	}
	if r.temporaryDirectory, err = filepath.Abs(directory); err != nil {
		return err
	}
	objects := r.joinTemporary("objects")
	if err := os.MkdirAll(filepath.Join(objects, "info"), 0o700); err != nil {
		return err
	}
	alternatesPath := filepath.Join(objects, "info", "alternates")
	if err := os.WriteFile(alternatesPath, []byte(objectDirectory+"\n"), 0o600); err != nil {
		return err
	}
	r.scratch = r.git.withEnv("GIT_OBJECT_DIRECTORY=" + objects).withIndex(r.joinTemporary("index"))
	return copyIndex(r.indexPath, r.joinTemporary("index"))
}

// copyIndex keeps the modification time, which git uses to detect entries with unreliable stat data.
func copyIndex(from, to string) error {
	info, err := os.Stat(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := os.WriteFile(to, content, 0o600); err != nil {
		return err
	}
	return os.Chtimes(to, info.ModTime(), info.ModTime())
}

func (r *repository) joinTemporary(name string) string {
	return filepath.Join(r.temporaryDirectory, name)
}

func (r *repository) joinRoot(path string) string {
	return filepath.Join(r.root, filepath.FromSlash(path))
}

// getTreeish returns commit, or the empty tree in place of the commit that an unborn branch lacks.
func (r *repository) getTreeish(commit string) string {
	if commit == "" {
		return r.emptyTree
	}
	return commit
}

// checkNoOperation wraps cause in an error if a git operation is unfinished. Its state is not in the worktree's files.
func (r *repository) checkNoOperation(ctx context.Context, cause error) error {
	for _, operation := range []struct {
		marker, command string
		// isRef is set for a marker that is not a file if the repository stores its refs in a reftable.
		isRef bool
	}{
		{"rebase-apply/applying", "am", false},
		{"rebase-apply", "rebase", false},
		{"rebase-merge", "rebase", false},
		{"MERGE_HEAD", "merge", false},
		{"REVERT_HEAD", "revert", true},
		{"CHERRY_PICK_HEAD", "cherry-pick", true},
		{"sequencer", "cherry-pick", false},
	} {
		_, err := os.Lstat(filepath.Join(r.gitDirectory, operation.marker))
		isInProgress := err == nil
		if operation.isRef && r.config["extensions.refstorage"] != "" {
			commit, err := r.git.resolveRef(ctx, operation.marker)
			if err != nil {
				return err
			}
			isInProgress = commit != ""
		}
		if isInProgress {
			return fmt.Errorf("%w: a git %s is in progress; finish it, or run `git %[2]s --abort`",
				cause, operation.command)
		}
	}
	return nil
}

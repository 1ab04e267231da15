package patch

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"creatura/artifacts"
	"creatura/artifacts/outbound"
)

// A Commit is one commit that a patch carries.
type Commit struct {
	ID      string `json:"id"`
	Subject string `json:"subject"`
}

// A FileChange is one uncommitted change. Status is "added", "modified" or "deleted".
type FileChange struct {
	Path   string `json:"path"`
	Status string `json:"status"`
}

// Contents lists what a patch carries.
type Contents struct {
	// Commits are newest first. CommittedFiles are the paths that they change.
	Commits        []Commit     `json:"commits"`
	CommittedFiles []string     `json:"committed_files"`
	Changes        []FileChange `json:"changes"`
}

// A Snapshot is a worktree's state, checked and ready to be written as a bundle. The caller calls Close.
type Snapshot struct {
	// Metadata's Remote is the URL as it is configured, and may contain a credential.
	Metadata artifacts.Patch
	Contents Contents
	// Tree identifies the content of all files.
	Tree string

	repository *repository
	header     bundleHeader
}

// CreateSnapshot records the state of the worktree, without the new files that files does not admit. It changes nothing
// in the repository. It fails with ErrCannotCarry or an *outbound.HomeError if the work cannot or must not be sent.
func (w Worktree) CreateSnapshot(ctx context.Context, files *outbound.Tree) (*Snapshot, error) {
	repo, err := openRepository(ctx, w)
	if err != nil {
		return nil, err
	}
	repo.scratch = repo.scratch.withConfig(
		"lfs.storage="+repo.joinTemporary(lfsDirectoryName),
		"core.bigFileThreshold=16m", // larger files are streamed, so that memory use is bounded
	)
	snapshot, err := repo.createSnapshot(ctx, files)
	if err != nil {
		repo.close()
		return nil, err
	}
	return snapshot, nil
}

// Close removes the snapshot's temporary files.
func (s *Snapshot) Close() { s.repository.close() }

// WriteBundle writes the snapshot with every commit under it that a receiver may lack.
func (s *Snapshot) WriteBundle(ctx context.Context, output io.Writer) error {
	return writeBundle(ctx, s.repository.scratch, s.header, output)
}

func (r *repository) createSnapshot(ctx context.Context, files *outbound.Tree) (*Snapshot, error) {
	state, err := r.readStatus(ctx, ErrCannotCarry)
	if err != nil {
		return nil, err
	}
	tree, err := r.writeWorktree(ctx, state, files)
	if err != nil {
		return nil, err
	}
	uncommitted, err := r.scratch.diffTrees(ctx, r.getTreeish(r.head.commit), tree)
	if err != nil {
		return nil, err
	}
	carried, err := r.readHistory(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.checkSubmoduleCommits(ctx, state, carried); err != nil {
		return nil, err
	}
	changes := slices.Concat(uncommitted, carried.changes)
	pointers, err := r.inspectObjects(ctx, files, changes, carried.commits)
	if err != nil {
		return nil, classifyHomeError(err, state, uncommitted, files)
	}
	lfsFiles, err := r.findLFSFiles(ctx, changes, pointers, carried)
	if err != nil {
		return nil, classifyHomeError(err, state, uncommitted, files)
	}

	header := bundleHeader{
		prerequisites: carried.prerequisites,
		isExtended:    len(lfsFiles) > 0 || len(files.Included()) > 0,
	}
	if header.attachments, err = r.writeAttachments(ctx, r.listPrivatePaths(changes), lfsFiles); err != nil {
		return nil, err
	}
	if header.snapshot, err = r.commitTree(ctx, tree, r.head.commit, "Uncommitted changes"); err != nil {
		return nil, err
	}
	return &Snapshot{
		Metadata: artifacts.Patch{
			Branch: r.head.branch, Head: r.head.commit, Snapshot: header.snapshot, Remote: carried.remoteURL,
		},
		Contents:   describeContents(carried, uncommitted),
		Tree:       tree,
		repository: r,
		header:     header,
	}, nil
}

// writeWorktree adds the admitted files to the scratch index, and returns its tree.
func (r *repository) writeWorktree(ctx context.Context, state *worktreeStatus, files *outbound.Tree) (string, error) {
	if err := checkSubmodulesClean(state); err != nil {
		return "", err
	}
	updatedPaths, omittedPaths, err := selectTrackedPaths(state, files)
	if err != nil {
		return "", err
	}
	newPaths, err := r.selectUntrackedPaths(ctx, state, files)
	if err != nil {
		return "", err
	}
	// Removals come first, since a directory may have replaced a file.
	if err := r.scratch.updateIndex(ctx, omittedPaths, "--force-remove"); err != nil {
		return "", err
	}
	updatedPaths = append(updatedPaths, newPaths...)
	if err := r.scratch.updateIndex(ctx, updatedPaths, "--add", "--remove", "--replace"); err != nil {
		return "", err
	}
	return r.scratch.run(ctx, "write-tree")
}

// selectTrackedPaths returns the paths to read from the worktree, and those to remove from the index.
func selectTrackedPaths(state *worktreeStatus, files *outbound.Tree) ([]string, []string, error) {
	var updatedPaths, removedPaths []string
	isRemoved := map[string]bool{}
	for _, change := range state.staged {
		if !change.after.exists() {
			continue
		}
		// A home that was staged on purpose fails the hand-off, where an untracked one is only left out.
		if err := files.CheckFile(change.path); err != nil {
			return nil, nil, err
		}
		if change.before.exists() {
			continue
		}
		isAdmitted, err := files.AdmitFile(change.path)
		if err != nil {
			return nil, nil, err
		}
		if !isAdmitted {
			isRemoved[change.path] = true
			removedPaths = append(removedPaths, change.path)
		}
	}
	for _, change := range state.modified {
		switch {
		case isRemoved[change.path]:
		case state.index[change.path].isHidden && !files.IsIncluded(change.path):
			files.Omit(change.path, outbound.ReasonHidden) // people hide local credentials in tracked files this way
		case !change.after.exists():
			removedPaths = append(removedPaths, change.path)
		default:
			if err := files.CheckFile(change.path); err != nil {
				return nil, nil, err
			}
			updatedPaths = append(updatedPaths, change.path)
		}
	}
	return updatedPaths, removedPaths, nil
}

// selectUntrackedPaths returns the admitted files that are not ignored, and the included ones even if they are.
func (r *repository) selectUntrackedPaths(
	ctx context.Context, state *worktreeStatus, files *outbound.Tree,
) ([]string, error) {
	output, err := r.scratch.run(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	var selectedPaths, nestedRepositories []string
	for _, name := range splitNUL(output) {
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
		// git lists a nested repository as one directory.
		if directory, isDirectory := strings.CutSuffix(name, "/"); isDirectory {
			if files.AdmitDirectory(directory) {
				nestedRepositories = append(nestedRepositories, directory)
			}
			continue
		}
		isAdmitted, err := files.AdmitFile(name)
		if err != nil {
			return nil, err
		}
		if isAdmitted {
			selectedPaths = append(selectedPaths, name)
		}
	}
	if len(nestedRepositories) > 0 {
		return nil, newNestedRepositoryError(nestedRepositories)
	}
	for _, name := range files.Included() {
		if r.isInOtherRepository(name) {
			return nil, fmt.Errorf("%w %s: it is in .git or in a nested repository", outbound.ErrInvalidInclude, name)
		}
		if !state.index[name].exists() {
			selectedPaths = append(selectedPaths, name)
		}
	}
	return selectedPaths, nil
}

func (r *repository) isInOtherRepository(name string) bool {
	for ; name != "."; name = path.Dir(name) {
		if _, err := os.Lstat(r.joinRoot(name + "/.git")); err == nil || strings.EqualFold(path.Base(name), ".git") {
			return true
		}
	}
	return false
}

// listPrivatePaths returns the changed files that only their owner may read. A tree cannot record that.
func (r *repository) listPrivatePaths(changes []pathChange) []string {
	paths := slices.Compact(slices.Sorted(slices.Values(listPaths(changes))))
	return slices.DeleteFunc(paths, func(name string) bool {
		info, err := os.Lstat(r.joinRoot(name))
		return err != nil || !isPrivate(info)
	})
}

// commitTree writes a commit of tree to the scratch object store. parent may be empty.
func (r *repository) commitTree(ctx context.Context, tree, parent, message string) (string, error) {
	args := []string{"commit-tree", "--no-gpg-sign", "-m", message, tree}
	if parent != "" {
		args = append(args, "-p", parent)
	}
	return r.scratch.withConfig("user.name=creatura", "user.email=creatura@invalid").run(ctx, args...)
}

func describeContents(carried *history, uncommitted []pathChange) Contents {
	contents := Contents{Commits: carried.commits, CommittedFiles: listPaths(carried.changes), Changes: []FileChange{}}
	slices.Sort(contents.CommittedFiles)
	contents.CommittedFiles = slices.Compact(contents.CommittedFiles)
	for _, change := range uncommitted {
		fileChange := FileChange{Path: change.path, Status: "modified"}
		if !change.before.exists() {
			fileChange.Status = "added"
		} else if !change.after.exists() {
			fileChange.Status = "deleted"
		}
		contents.Changes = append(contents.Changes, fileChange)
	}
	return contents
}

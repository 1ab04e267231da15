package patch

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"creatura/artifacts"
)

// A Bundle is a patch: its metadata, and a function that writes its bytes.
type Bundle struct {
	Metadata *artifacts.Patch
	Write    func(io.Writer) error
	// CheckPath, if set, can reject the patch for a path that applying it would write or remove.
	CheckPath func(name string) error
}

// A Result lists the effects of an applied patch that need a warning.
type Result struct {
	// Submodules are those whose recorded commit changed; as in git, their content does not.
	Submodules []string
	// NewerCommit is the local branch's commit if that is ahead of the patch's, and the changes are on top of it.
	NewerCommit string
	// ReplacedCommit is the local branch's former commit if an earlier patch carried it and this one lacks it.
	ReplacedCommit string
	// StalePaths are the paths that keep a change of an earlier patch which this one lacks.
	StalePaths []string
}

// Apply puts the worktree on the patch's branch and commit, with its changes uncommitted. Local changes to other files
// stay, and content that one of earlierBundles holds may be replaced. If it fails, or ctx is canceled, the branches,
// the index and the files are as they were. Apply is idempotent.
func (w Worktree) Apply(ctx context.Context, bundle Bundle, earlierBundles []Bundle) (Result, error) {
	return w.applyBundle(ctx, bundle, func(repo *repository, attached attachments) (*applyPlan, error) {
		earlierPatches, err := repo.loadEarlierPatches(ctx, earlierBundles)
		if err != nil {
			return nil, err
		}
		return repo.createPlan(ctx, bundle.Metadata, attached, earlierPatches)
	})
}

// applyBundle loads bundle under the worktree's lock, and executes the result of createPlan.
func (w Worktree) applyBundle(
	ctx context.Context, bundle Bundle, createPlan func(*repository, attachments) (*applyPlan, error),
) (Result, error) {
	repo, err := openRepository(ctx, w)
	if err != nil {
		return Result{}, err
	}
	defer repo.close()
	lock := flock.New(filepath.Join(repo.gitDirectory, "creatura-resume"))
	isLocked, err := lock.TryLock()
	if err != nil {
		return Result{}, err
	}
	if !isLocked {
		return Result{}, fmt.Errorf("another resume is running in %s; wait for it to finish", w)
	}
	defer lock.Unlock()

	header, err := repo.loadBundle(ctx, bundle)
	if err != nil {
		return Result{}, err
	}
	attached, err := repo.readAttachments(ctx, header.attachments)
	if err != nil {
		return Result{}, err
	}
	plan, err := createPlan(repo, attached)
	if err != nil {
		return Result{}, err
	}
	if bundle.CheckPath != nil {
		for _, update := range slices.Concat(plan.writes, plan.removals) {
			if err := bundle.CheckPath(update.path); err != nil {
				return Result{}, err
			}
		}
	}
	if err := repo.importLFSObjects(ctx, attached.lfsObjects); err != nil {
		return Result{}, err
	}
	if err := repo.importCommits(ctx, bundle.Metadata.Head, header.prerequisites); err != nil {
		return Result{}, err
	}
	result := Result{Submodules: plan.submodules, StalePaths: plan.leftovers}
	if plan.target.commit != bundle.Metadata.Head {
		result.NewerCommit = plan.target.commit
	}
	if plan.isBranchRewritten {
		result.ReplacedCommit = plan.branchCommit
	}
	return result, repo.executePlan(ctx, plan)
}

// loadBundle validates bundle, and reads its objects into the scratch object store.
func (r *repository) loadBundle(ctx context.Context, bundle Bundle) (bundleHeader, error) {
	if err := r.validateMetadata(ctx, bundle.Metadata); err != nil {
		return bundleHeader{}, err
	}
	file, err := os.Create(r.joinTemporary("bundle"))
	if err != nil {
		return bundleHeader{}, err
	}
	defer file.Close()
	if err := bundle.Write(file); err != nil {
		return bundleHeader{}, err
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return bundleHeader{}, err
	}
	header, err := r.unpackBundle(ctx, bundle.Metadata, file)
	if err != nil {
		return header, err
	}
	// read-tree rejects a path that leads into .git or out of the worktree.
	git := r.scratch.withIndex(r.joinTemporary("validation-index"))
	for _, tree := range []string{r.getTreeish(bundle.Metadata.Head), bundle.Metadata.Snapshot} {
		if _, err := git.run(ctx, "read-tree", tree); err != nil {
			return header, err
		}
	}
	return header, nil
}

// validateMetadata rejects a name from another cell that git would parse as an option or a revision expression.
func (r *repository) validateMetadata(ctx context.Context, metadata *artifacts.Patch) error {
	branch := metadata.Branch
	isUnbornBranch := metadata.Head == "" && branch != ""
	isValid := isObjectID(metadata.Snapshot) && (isObjectID(metadata.Head) || isUnbornBranch)
	if isValid && branch != "" {
		ref, err := r.git.queryOptional(ctx, "check-ref-format", "--normalize", branchPrefix+branch)
		if err != nil {
			return err
		}
		isValid = ref == branchPrefix+branch && !strings.HasPrefix(branch, "-") && branch != "HEAD"
	}
	if !isValid {
		return fmt.Errorf("the patch has an invalid branch %.100q or commit %.100q", branch, metadata.Head)
	}
	if len(metadata.Snapshot) != len(r.emptyTree) {
		return errors.New("the patch is from a repository with another object format; resume in a clone of that")
	}
	return nil
}

// unpackBundle reads the bundle's objects into the scratch object store.
func (r *repository) unpackBundle(
	ctx context.Context, metadata *artifacts.Patch, bundle io.Reader,
) (bundleHeader, error) {
	reader := bufio.NewReader(bundle)
	header, err := parseBundleHeader(reader)
	if err != nil {
		return header, err
	}
	if err := r.git.checkConnected(ctx, header.prerequisites); err != nil {
		if ctx.Err() != nil {
			return header, err
		}
		command := "git fetch " + sanitizeRemoteURL(metadata.Remote) + " " + strings.Join(header.prerequisites, " ")
		return header, fmt.Errorf("%w; try again after `%s`", ErrMissingCommits, command)
	}
	if err := r.scratch.runWithStreams(ctx, reader, nil, "index-pack", "--stdin", "--fix-thin"); err != nil {
		return header, err
	}
	if err := r.scratch.checkConnected(ctx, []string{metadata.Snapshot}); err != nil {
		return header, fmt.Errorf("the patch is incomplete; hand the claim off again: %w", err)
	}
	parent, err := r.scratch.resolveRef(ctx, metadata.Snapshot+"^")
	if err != nil {
		return header, err
	}
	if parent != metadata.Head {
		return header, fmt.Errorf("the patch is based on commit %q, and its metadata names %q",
			parent, metadata.Head)
	}
	return header, nil
}

// sanitizeRemoteURL returns remoteURL, which comes from another cell, if it is safe to suggest in a shell command.
func sanitizeRemoteURL(remoteURL string) string {
	isPlain := regexp.MustCompile(`^[\w/][\w@:/.~+-]*$`).MatchString(remoteURL)
	if !isPlain || strings.Contains(remoteURL, "::") {
		return "origin"
	}
	return remoteURL
}

// checkConnected fails unless every object that commits need is present, as git does before it updates a ref.
func (r gitRunner) checkConnected(ctx context.Context, commits []string) error {
	if len(commits) == 0 {
		return nil
	}
	_, err := r.runWithInput(ctx, formatRevisions(commits, nil),
		"rev-list", "--quiet", "--objects", "--stdin", "--not", "--all")
	return err
}

// importCommits copies the history up to commit, and not the snapshot, into the repository's object store.
// --local omits the objects that it has already.
func (r *repository) importCommits(ctx context.Context, commit string, prerequisites []string) error {
	if commit == "" || slices.Contains(prerequisites, commit) {
		return nil
	}
	return r.scratch.consumeOutput(ctx, formatRevisions([]string{commit}, prerequisites), func(pack io.Reader) error {
		return r.git.runWithStreams(ctx, pack, nil, "index-pack", "--stdin")
	}, "pack-objects", "--quiet", "--stdout", "--revs", "--local", "--delta-base-offset")
}

package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"creatura/artifacts/patch"
	"creatura/ledger/disk"
	"creatura/ledger/id"
	"creatura/node/api"
	"creatura/node/checkout"
)

// worktreeState identifies all the work in a worktree. An empty tree means that of head.
type worktreeState struct{ head, tree string }

// getMarkerPath returns a file that exists while the worktree is incomplete, and so has no work of the agent.
func (s *supervisor) getMarkerPath() string { return s.order.Worktree + ".incomplete" }

func (s *supervisor) prepareWorktree(ctx context.Context) error {
	if checkout.FindGitDirectory(s.order.Clone) == "" {
		return fmt.Errorf("there is no clone at %s; run `creatura control enable --run DIR` there again", s.order.Clone)
	}
	if err := disk.WriteFile(s.getMarkerPath(), nil, 0o600); err != nil {
		return err
	}
	var err error
	if s.order.BasePatch == (id.Hash{}) {
		err = s.checkOutCommit(ctx)
	} else {
		err = s.checkOutPatch(ctx)
	}
	if err != nil {
		return err
	}
	if err := os.Remove(s.getMarkerPath()); err != nil {
		return err
	}
	return disk.SyncDir(filepath.Dir(s.order.Worktree))
}

func (s *supervisor) checkOutCommit(ctx context.Context) error {
	clone := patch.Worktree(s.order.Clone)
	commit := s.order.Commit
	if !clone.HasCommit(ctx, commit) {
		err := clone.FetchRemotes(ctx, commit)
		if !clone.HasCommit(ctx, commit) {
			return addFetchError(
				fmt.Errorf("the clone %s lacks commit %.12s, which --patch would send", clone, commit),
				err,
			)
		}
	}
	s.startState = worktreeState{head: commit}
	return clone.AddLinked(ctx, s.order.Worktree, commit)
}

func (s *supervisor) checkOutPatch(ctx context.Context) error {
	clone, worktree := patch.Worktree(s.order.Clone), patch.Worktree(s.order.Worktree)
	if err := clone.AddLinked(ctx, s.order.Worktree, ""); err != nil {
		return err
	}
	bundle, err := s.runner.OpenPatch(ctx, s.order.BasePatch)
	if err != nil {
		return err
	}
	bundle.Metadata.Branch = "" // The clone's branches belong to its person.
	_, err = worktree.Apply(ctx, bundle, nil)
	if errors.Is(err, patch.ErrMissingCommits) {
		fetchErr := clone.FetchRemotes(ctx, "")
		if _, err = worktree.Apply(ctx, bundle, nil); err != nil {
			err = addFetchError(err, fetchErr)
		}
	}
	if err != nil {
		return fmt.Errorf("applying the sender's patch: %w", err)
	}
	snapshot, err := s.runner.SnapshotWorktree(ctx, s.order.Worktree, nil)
	if err != nil {
		return err
	}
	defer snapshot.Close()
	s.startState = getState(snapshot.Snapshot)
	return nil
}

func addFetchError(err, fetchErr error) error {
	if fetchErr == nil {
		return err
	}
	return fmt.Errorf("%w; %w", err, fetchErr)
}

func getState(snapshot *patch.Snapshot) worktreeState {
	if len(snapshot.Contents.Changes) == 0 {
		return worktreeState{head: snapshot.Metadata.Head}
	}
	return worktreeState{head: snapshot.Metadata.Head, tree: snapshot.Tree}
}

type savedWork struct {
	// patch is zero if the agent has changed nothing.
	patch id.Hash
	// omittedPaths lists the changes that only the worktree has.
	omittedPaths string
}

func (s *supervisor) saveWork(ctx context.Context) (savedWork, error) {
	_, markerErr := os.Stat(s.getMarkerPath())
	if _, err := os.Stat(s.order.Worktree); markerErr == nil || errors.Is(err, fs.ErrNotExist) {
		return savedWork{}, nil
	}
	if checkout.FindGitDirectory(s.order.Worktree) == "" {
		return savedWork{}, errors.New("it is no longer a git worktree")
	}
	snapshot, err := s.runner.SnapshotWorktree(ctx, s.order.Worktree, nil)
	if err != nil {
		return savedWork{}, err
	}
	defer snapshot.Close()
	var omittedPaths []string
	for _, omission := range snapshot.Omissions {
		omittedPaths = append(omittedPaths, omission.Path)
	}
	saved := savedWork{omittedPaths: patch.FormatPaths(omittedPaths)}
	if s.order.IsInterrupted && s.order.BasePatch == (id.Hash{}) {
		s.startState = worktreeState{head: s.order.Commit}
	}
	if getState(snapshot.Snapshot) == s.startState {
		return saved, nil
	}
	saved.patch, err = s.runner.UploadPatch(ctx, snapshot, api.Target{Claim: s.order.Claim.String()})
	return saved, err
}

func (s *supervisor) removeWorktree(ctx context.Context) error {
	if err := patch.Worktree(s.order.Worktree).RemoveLinked(ctx); err != nil {
		return fmt.Errorf("removing the worktree of run %s: %w", s.taskID.Short(), err)
	}
	return os.RemoveAll(s.getMarkerPath())
}

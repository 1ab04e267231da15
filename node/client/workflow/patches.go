package workflow

import (
	"context"
	"fmt"
	"io"
	"path/filepath"

	"creatura/artifacts/outbound"
	"creatura/artifacts/patch"
	"creatura/ledger/id"
	"creatura/node/api"
)

// WorktreeSnapshot is the work in a worktree that may leave the computer. The caller calls Close.
type WorktreeSnapshot struct {
	*patch.Snapshot
	Omissions []outbound.Omission

	directory string
}

// SnapshotWorktree records the state of worktree. It omits what looks like a credential, except for includedPaths.
func (r *Runner) SnapshotWorktree(
	ctx context.Context,
	worktree string,
	includedPaths []string,
) (WorktreeSnapshot, error) {
	tree, err := r.newOutboundChecker().NewTree(worktree, resolveIncludedPaths(worktree, includedPaths))
	if err != nil {
		return WorktreeSnapshot{}, err
	}
	snapshot, err := patch.Worktree(worktree).CreateSnapshot(ctx, tree)
	if err != nil {
		return WorktreeSnapshot{}, err
	}
	if snapshot.Metadata.Branch == "" && r.Home.IsRunWorktree(worktree) {
		snapshot.Metadata.Branch = "run-" + filepath.Base(worktree) // Otherwise a resume would detach its user's HEAD.
	}
	snapshot.Metadata.Remote = removeURLCredentials(snapshot.Metadata.Remote)
	return WorktreeSnapshot{Snapshot: snapshot, Omissions: tree.Omissions(), directory: worktree}, nil
}

// UploadPatch shares snapshot as a file of the claim that target names, if any, and returns the file's id.
func (r *Runner) UploadPatch(ctx context.Context, snapshot WorktreeSnapshot, target api.Target) (id.Hash, error) {
	name := filepath.Base(snapshot.directory) + ".bundle"
	request := api.ShareRequest{Name: name, Type: patch.MediaType, Patch: &snapshot.Metadata, Target: target}
	bundle := newPipeReader(func(w io.Writer) error { return snapshot.WriteBundle(ctx, w) })
	defer bundle.Close()
	shared, err := r.upload(ctx, request, bundle, 0)
	if shared.Replica != "" {
		r.UI.PrintNotice("No hub has the patch, so a copy is on %s.", shared.Replica)
	}
	return shared.ID, err
}

// OpenPatch returns the shared file with fileID as a bundle, which downloads it when it is read.
func (r *Runner) OpenPatch(ctx context.Context, fileID id.Hash) (patch.Bundle, error) {
	file, err := r.findPatchFile(ctx, fileID)
	return r.newBundle(ctx, file), err
}

func (r *Runner) findPatchFile(ctx context.Context, fileID id.Hash) (api.File, error) {
	file, err := r.Call(ctx, api.FindFile, api.FileRequest{ID: fileID.String()})
	if err == nil && file.Patch == nil {
		return api.File{}, fmt.Errorf("file %s is not a patch", fileID.Short())
	}
	return file, err
}

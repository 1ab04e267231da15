package workflow

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"creatura/artifacts/outbound"
	"creatura/artifacts/patch"
	"creatura/ledger/id"
	"creatura/node/api"
	"creatura/node/checkout"
	"creatura/node/scrub"
)

// HandOffOptions are the parameters of HandOff.
type HandOffOptions struct {
	Target api.Target
	Reason string
	// HasPatch attaches the worktree's unpushed commits and uncommitted changes.
	HasPatch bool
	// IncludedPaths are the files that the patch contains even if they look like credentials.
	IncludedPaths []string
	// ProjectDirectory is set for an agent, which may be sandboxed. The patch then comes from no other worktree.
	ProjectDirectory string
}

// HandOffResult is a hand-off entry, with the contents of its patch and the omitted paths if it has one.
type HandOffResult struct {
	api.Entry
	Patch     *patch.Contents     `json:"patch,omitempty"`
	Omissions []outbound.Omission `json:"left_out,omitzero"`
	// Claim is the id of the claim that the patch belongs to.
	Claim id.Hash `json:"-"`
}

// uploadedPatch is a patch that has been shared as a file.
type uploadedPatch struct {
	claim     id.Hash
	file      id.Hash
	contents  *patch.Contents
	omissions []outbound.Omission
}

// HandOff ends a claim so that anyone can resume it. If it fails after sharing the patch, the result still
// describes that patch.
func (r *Runner) HandOff(ctx context.Context, opts HandOffOptions) (HandOffResult, error) {
	request := api.EndRequest{Target: opts.Target, Text: opts.Reason}
	var result HandOffResult
	// The node rejects a blank reason, which would leave an uploaded patch without a hand-off.
	if opts.HasPatch && strings.TrimSpace(opts.Reason) != "" {
		uploaded, err := r.sharePatch(ctx, opts)
		if err != nil {
			return HandOffResult{}, fmt.Errorf("nothing was handed off: %w", ClassifyPatchError(err))
		}
		request.Claim = uploaded.claim.String()
		request.Patch = &uploaded.file
		result = HandOffResult{Patch: uploaded.contents, Omissions: uploaded.omissions, Claim: uploaded.claim}
	}
	entry, err := r.Call(ctx, api.HandOff, request)
	result.Entry = entry
	return result, err
}

func (r *Runner) sharePatch(ctx context.Context, opts HandOffOptions) (uploadedPatch, error) {
	claim, err := r.Call(ctx, api.FindClaim, opts.Target)
	if err != nil {
		return uploadedPatch{}, err
	}
	if err := r.confirmPatchReplacement(claim); err != nil {
		return uploadedPatch{}, err
	}
	// If there are two worktrees, the claim's own is the one that has its changes.
	worktree, err := r.findWorktree(ctx, claim, opts.ProjectDirectory, r.getLocalDirectory(claim), ".")
	if err != nil {
		return uploadedPatch{}, err
	}
	return r.uploadPatch(ctx, claim.Claim, worktree.Directory, opts)
}

// confirmPatchReplacement asks before a new patch supersedes one whose changes this cell does not have.
func (r *Runner) confirmPatchReplacement(claim api.Work) error {
	if claim.Patch == nil || claim.Patch.IsInWorktree {
		return nil
	}
	problem := fmt.Sprintf("the claim has a patch from %s that was never applied here", claim.Patch.From)
	if r.UI.Confirm(fmt.Sprintf("Note: %s. Replace it?", problem), false) {
		return nil
	}
	const format = "%s; apply it first with `creatura resume %s`, or pass --yes to replace it"
	return api.Errorf(api.NeedsConfirmation, format, problem, claim.Claim.Short())
}

func (r *Runner) uploadPatch(
	ctx context.Context, claim id.Hash, worktree string, opts HandOffOptions,
) (uploadedPatch, error) {
	ctx, stop := r.UI.CancelOnInterrupt(ctx) // An interrupted snapshot must remove its temporary files.
	defer stop()
	snapshot, err := r.SnapshotWorktree(ctx, worktree, opts.IncludedPaths)
	if err != nil {
		return uploadedPatch{}, err
	}
	defer snapshot.Close()
	file, err := r.UploadPatch(ctx, snapshot, api.Target{Claim: claim.String(), Session: opts.Target.Session})
	return uploadedPatch{claim: claim, file: file, contents: &snapshot.Contents, omissions: snapshot.Omissions}, err
}

// resolveIncludedPaths resolves relative paths against worktree if the working directory is outside it.
func resolveIncludedPaths(worktree string, includedPaths []string) []string {
	workingDirectory, _ := os.Getwd() // An empty path is in no worktree.
	workingDirectory, _ = filepath.EvalSymlinks(workingDirectory)
	currentWorktree, _ := checkout.FindWorktree(workingDirectory)
	if currentWorktree.Directory == worktree {
		return includedPaths
	}
	var resolvedPaths []string
	for _, path := range includedPaths {
		if !filepath.IsAbs(path) {
			path = filepath.Join(worktree, path)
		}
		resolvedPaths = append(resolvedPaths, path)
	}
	return resolvedPaths
}

// removeURLCredentials returns remoteURL without credentials, or an empty string if it cannot guarantee that.
func removeURLCredentials(remoteURL string) string {
	if strings.Contains(remoteURL, "://") {
		parsed, err := url.Parse(remoteURL)
		if err != nil || strings.Contains(parsed.Path+parsed.RawQuery+parsed.Fragment, "@") {
			return ""
		}
		if parsed.User.String() != "git" {
			parsed.User = nil
		}
		parsed.RawQuery = ""
		parsed.Fragment = ""
		remoteURL = parsed.String()
	}
	if len(remoteURL) > api.MaxFieldBytes || scrub.MaskRemoteURL(remoteURL) != remoteURL {
		return ""
	}
	return remoteURL
}

// ClassifyPatchError adds a code and a next step to an error of package patch.
func ClassifyPatchError(err error) error {
	switch {
	case isHomeError(err) && errors.Is(err, outbound.ErrInvalidInclude):
		return api.Errorf(api.Conflict, "%v; remove that --include", err)
	case isHomeError(err) && errors.Is(err, patch.ErrUntracked):
		return api.Errorf(api.Conflict, "%v; move it out of the worktree, or have git ignore it", err)
	case isHomeError(err):
		const format = "%v; untrack it with `git rm --cached`, and remove it from unpushed commits"
		return api.Errorf(api.Conflict, format, err)
	case errors.Is(err, patch.ErrCannotCarry):
		return api.Errorf(api.Conflict, "%v", err)
	}
	return classifyShareError(err)
}

// Package workflow implements the operations that run in the caller's process: those that read or write the caller's
// files, run git in its worktree, or replace the home's cell while no node is running. The command line and the MCP
// server share them.
//
// It is separate from package client because it links libp2p and the secret scanner.
package workflow

import (
	"context"
	"fmt"
	"strings"

	"creatura/node/api"
	"creatura/node/client"
	"creatura/node/home"
)

// UI is the interface through which a workflow interacts with its user.
type UI interface {
	// Confirm asks a yes-or-no question. It returns defaultAnswer if it cannot prompt.
	Confirm(question string, defaultAnswer bool) bool
	// PrintNotice and PrintWarning print one line that is not part of the workflow's result.
	PrintNotice(format string, args ...any)
	PrintWarning(text string)
	NewProgressBar() ProgressBar
	// CancelOnInterrupt returns a context that an interrupt cancels, in place of terminating the process. A workflow
	// uses it for the steps that need cleanup, and never around a prompt.
	CancelOnInterrupt(ctx context.Context) (context.Context, context.CancelFunc)
}

// ProgressBar displays the progress of a transfer. It must be safe for concurrent use.
type ProgressBar interface {
	// Draw updates the bar. totalBytes is zero if the size is unknown.
	Draw(label string, doneBytes, totalBytes uint64)
	Clear()
}

// Runner runs workflows for one home.
type Runner struct {
	Home   home.Home
	Client *client.Client
	UI     UI
}

// Call runs an operation. An interrupt during a retryable write cancels the write, so that the caller can still report
// whether it took effect.
func (r *Runner) Call[Req, Res any](ctx context.Context, method api.Method[Req, Res], request Req) (Res, error) {
	if !api.IsRetryable(string(method)) {
		return client.Call(ctx, r.Client, method, request)
	}
	ctx, stop := r.UI.CancelOnInterrupt(ctx)
	defer stop()
	return client.Call(ctx, r.Client, method, request)
}

// CallWithConfirmation runs an operation. If that fails with api.NeedsConfirmation and the user confirms action, such
// as "Remove it", it sets isConfirmed, which points to a field of request, and runs the operation again.
func (r *Runner) CallWithConfirmation[Req, Res any](
	ctx context.Context, method api.Method[Req, Res], request *Req, isConfirmed *bool, action string,
) (Res, error) {
	response, err := client.Call(ctx, r.Client, method, *request)
	if !api.HasCode(err, api.NeedsConfirmation) {
		return response, err
	}
	if !r.UI.Confirm(fmt.Sprintf("Note: %v. %s?", err, action), false) {
		return response, fmt.Errorf("%w; pass --yes to %s", err, strings.ToLower(action))
	}
	*isConfirmed = true
	return client.Call(ctx, r.Client, method, *request)
}

// progressWriter advances a bar by the number of bytes that are written to it.
type progressWriter struct {
	bar        ProgressBar
	label      string
	doneBytes  uint64
	totalBytes uint64
}

func (w *progressWriter) Write(data []byte) (int, error) {
	w.doneBytes += uint64(len(data))
	w.bar.Draw(w.label, w.doneBytes, w.totalBytes)
	return len(data), nil
}

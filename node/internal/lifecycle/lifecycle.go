// Package lifecycle tracks whether the node is running, and decides which errors stop it.
package lifecycle

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"creatura/ledger"
	"creatura/node/home"
)

// Lifecycle is the lifetime of one node process.
type Lifecycle struct {
	ctx       context.Context
	cancel    context.CancelCauseFunc
	log       *slog.Logger
	startedAt time.Time
}

// New returns a Lifecycle that ends when ctx is canceled or Stop is called.
func New(ctx context.Context, log *slog.Logger) *Lifecycle {
	ctx, cancel := context.WithCancelCause(ctx)
	return &Lifecycle{ctx: ctx, cancel: cancel, log: log, startedAt: time.Now()}
}

// Context returns a context that is canceled when shutdown begins. Its cause is the argument of the first Stop.
func (l *Lifecycle) Context() context.Context { return l.ctx }

// StartedAt returns the time of New.
func (l *Lifecycle) StartedAt() time.Time { return l.startedAt }

// IsStopping reports whether shutdown has begun.
func (l *Lifecycle) IsStopping() bool { return l.ctx.Err() != nil }

// Stop begins the shutdown.
func (l *Lifecycle) Stop(cause error) { l.cancel(cause) }

// StopIfFatal stops the node if err is a failed commit, after which only reopening the store shows what is on disk.
func (l *Lifecycle) StopIfFatal(err error) {
	if errors.Is(err, ledger.ErrReopenRequired) {
		l.Stop(err)
	}
}

// ReportError logs the failure of a background operation, and stops the node if it is fatal. It ignores nil,
// cancellation, and the errors of a cell that cannot sign, which every client's write reports.
func (l *Lifecycle) ReportError(operation string, err error) {
	cannotSign := errors.Is(err, ledger.ErrNotMember) || errors.Is(err, ledger.ErrRecovering) ||
		errors.Is(err, home.ErrOtherHardware)
	if err == nil || cannotSign || errors.Is(err, context.Canceled) {
		return
	}
	l.log.Error(operation+" failed", "error", err)
	l.StopIfFatal(err)
}

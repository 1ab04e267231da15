// Package maintenance runs the node's background work: what is due periodically, and what follows new entries.
package maintenance

import (
	"context"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"time"

	"creatura/gossip"
	"creatura/gossip/syncutil"
	"creatura/node/api"
	"creatura/node/internal/attention"
	"creatura/node/internal/claims"
	"creatura/node/internal/conflicts"
	"creatura/node/internal/database"
	"creatura/node/internal/files"
	"creatura/node/internal/membership"
	"creatura/node/internal/memories"
	"creatura/node/internal/network"
	"creatura/node/internal/notify"
	"creatura/node/internal/redaction"
	"creatura/node/internal/runs"
	"creatura/node/internal/sessions"
	"creatura/node/internal/tasks"
	"creatura/node/internal/trust"
	"creatura/node/workers"
)

const (
	observeInterval = 500 * time.Millisecond
	// idleObserveInterval applies while every session is idle.
	idleObserveInterval = 1500 * time.Millisecond

	reapInterval      = 2 * time.Second
	cleanupInterval   = time.Minute
	heartbeatInterval = time.Hour

	// Reconciliation waits reconcileDelay plus a jitter, so that the members do not all respond to one key request.
	reconcileDelay  = 300 * time.Millisecond
	reconcileJitter = 700 * time.Millisecond

	checksumInterval = 24 * time.Hour
	// checksumPollInterval is how often the age of the last verification is checked.
	checksumPollInterval = 10 * time.Minute
)

// Runner runs the background loops.
type Runner struct {
	DB         *database.DB
	Network    network.Network
	Tracker    *workers.Tracker
	Sessions   *sessions.Service
	Backup     *trust.Backup
	Guests     *trust.GuestTracker
	Claims     *claims.Service
	Tasks      *tasks.Service
	Conflicts  *conflicts.Service
	Redaction  *redaction.Service
	Copies     *files.Copies
	Notify     *notify.Service
	Runs       *runs.Service
	Attention  *attention.Service
	Membership *membership.Service
	Memories   *memories.Service
	Catalog    *files.Catalog
	// ChecksumStampPath is a file whose modification time is that of the last successful verification.
	ChecksumStampPath string
}

// Run blocks until ctx is canceled and every loop has returned. It calls checkHome before each round of reaping, and
// stops the node if that fails.
func (r *Runner) Run(ctx context.Context, checkHome func() error) {
	var loops sync.WaitGroup
	loops.Go(func() { r.timerLoop(ctx, checkHome) })
	loops.Go(func() { r.observeLoop(ctx) })
	loops.Go(func() { r.reconcileLoop(ctx) })
	loops.Go(func() { r.checksumLoop(ctx) })
	loops.Go(func() { r.Copies.MaintenanceLoop(ctx) })
	loops.Go(func() { r.Notify.Run(ctx) })
	loops.Go(func() { r.Runs.Run(ctx) })
	loops.Go(func() { r.Membership.RetireLoop(ctx) })
	loops.Go(func() { r.ownerKeyLoop(ctx) })
	loops.Go(r.updateRecoveryKey)
	loops.Wait()
}

// ownerKeyLoop maintains what doctor reports about the owner's key.
func (r *Runner) ownerKeyLoop(ctx context.Context) {
	for delay := time.Duration(0); syncutil.Sleep(ctx, delay) && r.DB.WaitForRebuild(ctx) == nil; delay = cleanupInterval {
		r.reportError("announcing the owner's cell", r.Membership.Authority.AnnounceOwnerCell())
		_, err := r.Guests.ListUnconfirmed(ctx)
		r.reportError("recording the guests' owner keys", err)
	}
}

// updateRecoveryKey makes all history readable with a backup of a rotated owner key. It appends nothing if it is.
func (r *Runner) updateRecoveryKey() {
	if r.Membership.Authority.Owner != nil && r.DB.Trust().OwnerKeys().IsRotated() {
		r.reportError("waiting for the views", r.DB.WaitForRebuild(r.DB.Lifecycle.Context()))
		r.reportError("wrapping keys for the recovery key", r.DB.WrapKeysForRecovery())
		r.reportError("granting files to the recovery key", r.Catalog.GrantToRecoveryKey(r.DB))
	}
}

func (r *Runner) reportError(operation string, err error) { r.DB.Lifecycle.ReportError(operation, err) }

func (r *Runner) timerLoop(ctx context.Context, checkHome func() error) {
	reapTicks := time.Tick(reapInterval)
	cleanupTicks := time.Tick(cleanupInterval)
	heartbeatTicks := time.Tick(heartbeatInterval)
	r.reportError("applying hook events", r.Sessions.DrainSpool())
	isReapFailing := false
	for {
		select {
		case <-reapTicks:
			if err := checkHome(); err != nil {
				r.DB.Lifecycle.Stop(err)
				return
			}
			r.reportError("recovering the store", r.finishRecovery())
			err := r.reapWorkers()
			if !isReapFailing { // A persistent failure is logged once.
				r.reportError("tracking the sessions", err)
			}
			isReapFailing = err != nil
			r.reportError("maintaining the store", r.DB.RunMaintenance())
		case <-cleanupTicks:
			r.cleanUp()
		case <-heartbeatTicks:
			r.writeHeartbeat(ctx)
		case <-ctx.Done():
			return
		}
	}
}

func (r *Runner) observeLoop(ctx context.Context) {
	isFailing := false
	interval := observeInterval
	for syncutil.Sleep(ctx, interval) {
		interval = idleObserveInterval
		if r.DB.CheckCanSign() != nil {
			continue
		}
		isActive, err := r.Tracker.ObserveSessions()
		if isActive {
			interval = observeInterval
		}
		if !isFailing { // A persistent failure is logged once.
			r.reportError("observing the sessions", err)
		}
		isFailing = err != nil
	}
}

// reapWorkers first drains the spool, for an event whose hook could not reach the node.
func (r *Runner) reapWorkers() error {
	if r.DB.CheckCanSign() != nil {
		return nil //nolint:nilerr // Every write reports this error to its client.
	}
	if err := r.Tracker.DrainSpool(); err != nil {
		return err
	}
	return r.Tracker.ReapDeadWorkers()
}

func (r *Runner) cleanUp() {
	r.reportError("deleting expired session state", r.Tracker.DeleteExpiredState())
	r.reportError("adopting orphaned claims", r.Tracker.AdoptOrphanClaims())
	r.reportError("erasing redacted entries", r.DB.Compact())
	r.reportError("removing expired reservations", r.Conflicts.RemoveStaleReservations())
	r.Conflicts.DeleteExpiredReports()
}

func (r *Runner) writeHeartbeat(ctx context.Context) {
	if len(r.Sessions.ListLiveWorkers()) == 0 {
		return
	}
	_, err := r.Claims.WriteHeartbeat(ctx, api.None{})
	r.reportError("writing a heartbeat", err)
}

// finishRecovery lets the cell write again once it has synchronized with every peer that could have more of its log.
func (r *Runner) finishRecovery() error {
	if !r.DB.IsRecovering() {
		if r.DB.IsSalvaging() {
			return r.DB.Recover()
		}
		return nil
	}
	if !r.Network.IsOnline() {
		return nil
	}
	statuses := r.Network.ListPeers()
	// A cell that lost its whole store also lost the trust records, so an empty list proves nothing.
	if len(statuses) == 0 && !r.DB.IsSalvaging() {
		return nil
	}
	isUnsynced := func(status gossip.PeerStatus) bool { return status.SyncedAt.Before(r.DB.Lifecycle.StartedAt()) }
	if slices.ContainsFunc(statuses, isUnsynced) {
		return nil
	}
	return r.DB.Recover()
}

// reconcileLoop runs reconcile after each change of the ledger, except during a catch-up.
func (r *Runner) reconcileLoop(ctx context.Context) {
	for {
		previousEntryCount := r.DB.Summary().EntryCount
		if !syncutil.Sleep(ctx, reconcileDelay+rand.N(reconcileJitter)) {
			return
		}
		changed := r.DB.Changed()
		if r.DB.Summary().EntryCount > previousEntryCount+database.CatchUpEntryCount {
			continue // Keys that appear to be missing may still arrive.
		}
		r.reconcile(ctx)
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

func (r *Runner) reconcile(ctx context.Context) {
	r.Backup.SaveOrReport()
	r.reportError("reconciling keys", r.DB.ReconcileKeys())
	r.reportError("informing guests", r.Memories.InformAllGuests())
	r.reportError("removing lost reservations", r.Conflicts.RemoveStaleReservations())
	r.reportError("abandoning lost tasks", r.Tasks.AbandonLostTasks())
	r.reportError("reporting unfinished tasks", r.Tasks.ReportAttempts())
	r.reportError("redacting copies of redacted tasks", r.Redaction.RedactLateCopies(ctx))
	r.reportError("erasing redacted entries", r.DB.Compact())
	r.DB.UpdateIndex(ctx)
}

// checksumLoop detects corruption while other cells still have the affected entries.
func (r *Runner) checksumLoop(ctx context.Context) {
	for syncutil.Sleep(ctx, checksumPollInterval) {
		err := r.verifyChecksumsIfDue(ctx)
		if ctx.Err() == nil {
			r.reportError("checking the store", err)
			r.reportError("deleting the records of old notices", r.Notify.DeleteExpiredRecords())
			r.reportError("deleting the records of old briefings", r.Attention.DeleteExpiredBriefings())
		}
	}
}

func (r *Runner) verifyChecksumsIfDue(ctx context.Context) error {
	stamp, err := os.Stat(r.ChecksumStampPath)
	if err == nil && time.Since(stamp.ModTime()).Abs() < checksumInterval {
		return nil
	}
	if err := r.DB.VerifyChecksums(ctx.Err); err != nil {
		return err
	}
	return os.WriteFile(r.ChecksumStampPath, nil, 0o600)
}

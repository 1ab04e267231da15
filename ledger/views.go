package ledger

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"

	"creatura/ledger/store"
)

var errStaleViews = errors.New("the views are stale because a rebuild failed; see the node's log")

// Rebuild discards the views and folds them again from the entries.
func (l *Ledger) Rebuild() error {
	err := l.Update(func(tx *Tx) error {
		tx.needsRebuild = true
		return nil
	})
	if err != nil {
		return err
	}
	return l.WaitForRebuild(context.Background())
}

// WaitForRebuild blocks until the views reflect every stored trust record, or ctx is canceled.
func (l *Ledger) WaitForRebuild(ctx context.Context) error {
	l.writerMu.Lock()
	loopDone := l.views.loopDone
	l.writerMu.Unlock()
	if loopDone != nil {
		select {
		case <-loopDone:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if l.views.isStale.Load() {
		return errStaleViews
	}
	return nil
}

// WaitForMigration is WaitForRebuild while the views are in an earlier format, which has no patches of claims and
// folds search text differently. Otherwise it returns immediately.
func (l *Ledger) WaitForMigration(ctx context.Context) error {
	if !l.views.isMigrating.Load() {
		return nil
	}
	return l.WaitForRebuild(ctx)
}

// IsFoldingBacklog reports whether a long fold blocks the writers, as when the key to a long history arrives.
func (l *Ledger) IsFoldingBacklog() bool { return l.views.isFoldingBacklog.Load() }

// viewBuilder runs the folds that take more than one transaction: backlogs and rebuilds. The callers of its methods
// hold Ledger.writerMu, except those of resumeRebuild and rebuildLoop.
type viewBuilder struct {
	ledger *Ledger

	// rebuild is the rebuild in progress, or nil. It is guarded by Ledger.writerMu.
	rebuild *rebuild
	// loopDone is non-nil while rebuildLoop runs, and is closed when it returns. It is guarded by Ledger.writerMu.
	loopDone chan struct{}

	// shortFoldMu keeps readers from starting during a short fold. A writer acquires it after Ledger.writerMu.
	shortFoldMu sync.RWMutex
	// isStale is set if an error interrupted a fold. Reads then fail until a write has rebuilt the views.
	isStale          atomic.Bool
	isFoldingBacklog atomic.Bool
	isMigrating      atomic.Bool
}

// runDeferredFolds runs the folds that a commit deferred. A long rebuild continues in the background.
func (b *viewBuilder) runDeferredFolds(deferred deferredFolds) error {
	if deferred.needsRebuild {
		return b.startRebuild()
	}
	if b.rebuild != nil && b.rebuild.phase < phaseClearReplacedViews {
		return nil // The rebuild also folds the backlog.
	}
	return b.foldBacklog(deferred.backlog)
}

// foldBacklog folds backlog into the active views, along with the entries that this authorizes, in as many
// transactions as it needs. It switches to a rebuild if it folds a removal that requires one.
func (b *viewBuilder) foldBacklog(backlog []logSpan) error {
	for len(backlog) > 0 {
		tx, err := b.ledger.commit(func(tx *Tx) error {
			tx.backlog = backlog
			tx.advanceBacklog()
			if len(tx.backlog) == 0 {
				tx.retryUnauthorized()
			}
			return nil
		})
		if err != nil {
			return err
		}
		if tx.needsRebuild {
			return b.startRebuild()
		}
		backlog = tx.backlog
	}
	return b.clearRebuildPending()
}

// startRebuild replaces any rebuild in progress. It completes a short rebuild, and leaves a long one to rebuildLoop.
func (b *viewBuilder) startRebuild() error {
	b.rebuild = new(rebuild)
	if b.ledger.Summary().EntryCount <= maxBlockingEntryCount {
		return b.finishRebuild()
	}
	if b.loopDone == nil {
		b.loopDone = make(chan struct{})
		go b.rebuildLoop()
	}
	return nil
}

// rebuildLoop completes the rebuild, and releases Ledger.writerMu between its transactions.
func (b *viewBuilder) rebuildLoop() {
	resumeCompaction := b.ledger.db.PauseCompaction()
	defer resumeCompaction()
	b.ledger.writerMu.Lock()
	defer b.ledger.writerMu.Unlock()
	for b.rebuild != nil {
		if err := b.advanceRebuild(); err != nil {
			b.isStale.Store(true) // The next write restarts the rebuild, and reports the error.
			break
		}
		b.ledger.writerMu.Unlock()
		runtime.Gosched()
		b.ledger.writerMu.Lock()
	}
	close(b.loopDone)
	b.loopDone = nil
}

func (b *viewBuilder) finishRebuild() error {
	for b.rebuild != nil {
		if err := b.advanceRebuild(); err != nil {
			return err
		}
	}
	return nil
}

// resumeRebuild restarts a rebuild that was pending when the store was last open.
func (b *viewBuilder) resumeRebuild() error {
	b.ledger.writerMu.Lock()
	defer b.ledger.writerMu.Unlock()
	var isPending, isEarlierFormat bool
	err := b.ledger.db.View(func(txn *store.Txn) error {
		marker, found := txn.GetBytes(store.RebuildPending)
		isPending = found
		isEarlierFormat = len(marker) > 0
		return nil
	})
	if err != nil || !isPending {
		return err
	}
	if b.ledger.options.Self == nil {
		return b.clearRebuildPending() // A hub has no views.
	}
	b.isMigrating.Store(isEarlierFormat)
	return b.startRebuild()
}

// rebuildIfStale runs a whole rebuild if an error has interrupted a fold.
func (b *viewBuilder) rebuildIfStale() error {
	if !b.isStale.Load() {
		return nil
	}
	b.rebuild = new(rebuild)
	if err := b.finishRebuild(); err != nil {
		return err
	}
	b.isStale.Store(false)
	return nil
}

// advanceRebuild commits one step of the rebuild, and clears b.rebuild after the last.
func (b *viewBuilder) advanceRebuild() error {
	err := b.ledger.db.Update(func(txn *store.Txn) error {
		b.rebuild.runStep(b.ledger, txn)
		return nil
	})
	if err != nil || b.rebuild.phase != phaseFinished {
		return err
	}
	b.rebuild = nil
	b.isMigrating.Store(false)
	if err := b.clearRebuildPending(); err != nil {
		return err
	}
	// An empty commit notifies the receivers of Changed, which must read the new views.
	_, err = b.ledger.commit(func(tx *Tx) error {
		tx.hasGrown = true
		return nil
	})
	return err
}

// clearRebuildPending deletes the marker of deferred folds, unless a rebuild is in progress.
func (b *viewBuilder) clearRebuildPending() error {
	if b.rebuild != nil {
		return nil
	}
	return b.ledger.deleteStoreKey(store.RebuildPending)
}

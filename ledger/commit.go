package ledger

import (
	"slices"
	"sync"

	"creatura/ledger/store"
)

// maxGroupWriteCount limits how many calls of Update share one commit.
const maxGroupWriteCount = 64

// Update runs fn in a transaction and returns once its changes are durable. Concurrent callers share a commit, so fn
// may run twice; only its last run has any effect. fn blocks all other writers, so it must do no file or network I/O.
func (l *Ledger) Update(fn func(*Tx) error) error {
	write := &queuedWrite{fn: fn, result: make(chan error, 1)}
	if needsLoop := l.writes.push(write); needsLoop {
		go l.commitLoop()
	}
	return <-write.result
}

// UpdateInBatches repeats Update until fn leaves its transaction less than full. fn must do whatever work is
// outstanding, and return once tx.IsFull.
func (l *Ledger) UpdateInBatches(fn func(*Tx) error) error {
	for isFull := true; isFull; {
		err := l.Update(func(tx *Tx) error {
			err := fn(tx)
			isFull = tx.IsFull()
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

type queuedWrite struct {
	fn     func(*Tx) error
	result chan error
}

// writeQueue collects the calls of Update for commitLoop.
type writeQueue struct {
	mu            sync.Mutex
	writes        []*queuedWrite
	isLoopRunning bool
}

// push enqueues write, and reports whether the caller must start commitLoop.
func (q *writeQueue) push(write *queuedWrite) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.writes = append(q.writes, write)
	needsLoop := !q.isLoopRunning
	q.isLoopRunning = true
	return needsLoop
}

// popGroup dequeues the writes for one commit. If there are none, commitLoop must return.
func (q *writeQueue) popGroup() []*queuedWrite {
	q.mu.Lock()
	defer q.mu.Unlock()
	writeCount := min(len(q.writes), maxGroupWriteCount)
	group := slices.Clone(q.writes[:writeCount])
	q.writes = slices.Delete(q.writes, 0, writeCount)
	q.isLoopRunning = writeCount > 0
	return group
}

// commitLoop commits groups of writes until the queue is empty. It releases writerMu after each commit, so that a
// stream of writes cannot starve a merge.
func (l *Ledger) commitLoop() {
	for {
		l.writerMu.Lock() // Writes that are enqueued during this wait join the group.
		group := l.writes.popGroup()
		if len(group) == 0 {
			l.writerMu.Unlock()
			return
		}
		groupErr := l.commitAndFold(func(tx *Tx) error {
			for _, write := range group {
				if err := write.fn(tx); err != nil {
					return err
				}
			}
			return nil
		})
		l.unlockWriter()

		for _, write := range group {
			if groupErr != nil && len(group) > 1 {
				write.result <- l.commitSeparately(write) // One write's error must not fail the others.
			} else {
				write.result <- groupErr
			}
		}
	}
}

func (l *Ledger) commitSeparately(write *queuedWrite) error {
	l.writerMu.Lock()
	defer l.unlockWriter()
	return l.commitAndFold(write.fn)
}

// unlockWriter releases writerMu, and then publishes the entries that its holder appended.
func (l *Ledger) unlockWriter() {
	hasUnpublished := l.hasUnpublished
	l.hasUnpublished = false
	l.writerMu.Unlock()
	if hasUnpublished {
		l.publisher.flush()
	}
}

// commitAndFold commits fn, and then runs the folds that it deferred. The caller holds writerMu.
func (l *Ledger) commitAndFold(fn func(*Tx) error) error {
	if err := l.views.rebuildIfStale(); err != nil {
		return err
	}
	var hasDeferredFolds, blocksReaders bool
	tx, err := l.commit(func(tx *Tx) error {
		if err := fn(tx); err != nil {
			return err
		}
		if l.options.Self == nil {
			return nil // A hub has no views.
		}
		hasDeferredFolds = tx.recordDeferredFolds()
		blocksReaders = hasDeferredFolds && tx.isDeferredFoldShort()
		if blocksReaders {
			// The lock precedes the commit, so that no reader gets the new entries with the old views.
			l.views.shortFoldMu.Lock()
		}
		return nil
	})
	if blocksReaders {
		defer l.views.shortFoldMu.Unlock()
	}
	if err != nil || !hasDeferredFolds {
		return err
	}
	if l.hasUnpublished {
		go l.publisher.flush() // The folds may hold writerMu for seconds.
	}
	l.views.isFoldingBacklog.Store(!blocksReaders)
	defer l.views.isFoldingBacklog.Store(false)
	// The commit is durable even if the folds fail. The next write then rebuilds the views, or reports the error.
	foldErr := l.views.runDeferredFolds(tx.deferredFolds)
	l.views.isStale.Store(foldErr != nil)
	return nil
}

// commit runs fn in one store transaction, and replaces the state. The caller holds writerMu.
func (l *Ledger) commit(fn func(*Tx) error) (*Tx, error) {
	previous := l.state.Load()
	next := *previous
	next.logs = previous.logs.clone()
	tx := new(Tx)
	err := l.db.Update(func(txn *store.Txn) (err error) {
		defer RecoverPanic(&err)
		tx.Snapshot = newSnapshot(l, txn, &next)
		if err := fn(tx); err != nil {
			return err
		}
		tx.storeDraft()
		tx.Work.Flush()
		if tx.hasGrown {
			next.changed = make(chan struct{})
		}
		txn.Attach(&next)
		return nil
	})
	if err != nil {
		return nil, err
	}

	l.state.Store(&next)
	if len(tx.appendedBatches) > 0 {
		l.highWater.seq.Store(next.getHighestSeq(l.self))
		l.publisher.enqueue(publication{batches: tx.appendedBatches, changed: previous.changed})
		l.hasUnpublished = true
	} else if tx.hasGrown {
		close(previous.changed)
	}
	return tx, nil
}

// deleteStoreKey deletes key in a commit that leaves the state unchanged. The caller holds writerMu.
func (l *Ledger) deleteStoreKey(key []byte) error {
	return l.db.Update(func(txn *store.Txn) error {
		txn.Delete(key)
		return nil
	})
}

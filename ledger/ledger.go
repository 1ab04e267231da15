// Package ledger stores one fleet's ledger: the owner's trust records and the log of every cell. It authenticates
// entries, merges them in any order, decides which of them count, and commits them together with the views that are
// folded from them. Package kinds defines what each kind of entry means.
//
// It has no network code. A hub opens it without keys, and therefore has no views.
package ledger

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/reservations"
	"creatura/ledger/store"
	"creatura/ledger/store/badgerstore"
)

// ErrReopenRequired means that a commit has an unknown outcome or the store is corrupt. The ledger accepts no more
// writes until it is reopened.
var ErrReopenRequired = store.ErrReopenRequired

// Options identify the fleet and the cell that opens its ledger.
type Options struct {
	Owner identity.OwnerKeys
	// Self holds the keys of the cell that reads and writes. It is nil at a hub.
	Self *identity.Keys
	// SigningErr, if set, is the error of every attempt to sign as Self.
	SigningErr error
	// Recovery, if set, also decrypts the keys that were wrapped for the owner's recovery key.
	Recovery *identity.Keys
	// HighWaterFile, if set, is a file outside the store that prevents a fork of the cell's log if the store is lost.
	HighWaterFile string
	// QuotaBytes limits the total size of the stored entries. Zero means no limit.
	QuotaBytes uint64
}

// Ledger is an open ledger. All its methods are safe for concurrent use.
type Ledger struct {
	options Options
	self    id.Cell
	db      *store.DB
	state   atomic.Pointer[state]

	// writerMu serializes commits. Its holder does no I/O other than on the store. Use unlockWriter to release it after
	// a commit that may have appended entries.
	writerMu sync.Mutex
	// hasUnpublished is set if the holder of writerMu has left batches with the publisher.
	hasUnpublished bool
	// erasedCount counts the bodies erased since Open. It is guarded by writerMu.
	erasedCount int
	// compactMu serializes Compact, and is acquired before writerMu.
	compactMu sync.Mutex

	download     downloadState
	writes       writeQueue
	merger       merger
	views        viewBuilder
	publisher    publisher
	highWater    highWaterMark
	salvager     salvager
	reservations reservations.Cache
}

// Open opens the ledger in directory, or creates an empty one. It moves a corrupt store aside, and salvages the valid
// entries and trust records from it.
func Open(directory string, options Options) (*Ledger, error) {
	l, err := openStore(directory, options)
	if errors.Is(err, store.ErrCorrupt) {
		if moveErr := moveCorruptStore(directory); moveErr != nil {
			return nil, errors.Join(err, moveErr)
		}
		l, err = openStore(directory, options)
	}
	if err != nil {
		return nil, err
	}
	if err := l.highWater.open(options.HighWaterFile, l.self); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	if err := l.salvager.salvageStores(); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func openStore(directory string, options Options) (*Ledger, error) {
	db, err := badgerstore.Open(directory)
	if err != nil {
		return nil, err
	}
	l := &Ledger{options: options, db: db}
	if options.Self != nil {
		l.self = options.Self.Cell()
	}
	l.merger.ledger = l
	l.views.ledger = l
	l.publisher.highWater = &l.highWater
	l.salvager = salvager{ledger: l, storeDirectory: directory}
	if err := l.restoreState(); err != nil {
		return nil, errors.Join(fmt.Errorf("open the ledger in %s: %w", directory, err), db.Close())
	}
	return l, nil
}

func (l *Ledger) restoreState() error {
	err := l.db.Update(func(txn *store.Txn) error {
		loaded, err := loadState(txn, l.options.Owner)
		if err != nil {
			return err
		}
		var expectedCount uint64
		txn.Get(store.ExpectedEntryCount, &expectedCount)
		l.download.expectedCount.Store(expectedCount)
		l.state.Store(loaded)
		txn.Attach(loaded)
		return nil
	})
	if err != nil {
		return err
	}
	return l.views.resumeRebuild()
}

// Close waits for the reads and writes in progress, and closes the store.
func (l *Ledger) Close() error {
	l.writerMu.Lock()
	err := l.db.Close()
	l.writerMu.Unlock()

	l.publisher.flush() // The last commit may have yet to save the high-water mark.
	l.highWater.close()
	return err
}

// Self returns the cell that opened the ledger.
func (l *Ledger) Self() id.Cell { return l.self }

// Trust returns the current trust records.
func (l *Ledger) Trust() *identity.Trust { return l.state.Load().trust }

// Changed returns a channel that is closed when entries or trust records are next added.
func (l *Ledger) Changed() <-chan struct{} { return l.state.Load().changed }

// Summary identifies the ledger's current content. Its cost does not depend on the length of the logs.
func (l *Ledger) Summary() Summary { return l.state.Load().computeSummary() }

// CheckWritable returns the error that a write would fail with now, if any is foreseeable.
func (l *Ledger) CheckWritable() error { return l.db.CheckWritable() }

// Package store defines the key-value store under a ledger: its tables, transactions of typed values, and the
// [Engine] interface that holds the bytes. It links no database. Package badgerstore has the durable engine.
package store

import (
	"errors"
	"sync"
)

// MinFreeBytes is the free disk space below which a durable store rejects writes. It covers the engine's memtables,
// one value log file and one compaction.
const MinFreeBytes = 128 << 20

var (
	// ErrTooBig means that a transaction wrote more than the engine can commit at once.
	ErrTooBig = errors.New("transaction exceeds the store's size limit")

	// ErrCorrupt means that the stored data differs from what was written. Opening the store again fails with it too.
	ErrCorrupt = errors.New("the store is corrupt")

	// ErrReopenRequired means that the store is corrupt, or that a commit failed and may or may not be on disk. The
	// store rejects all further writes, because they could reuse a sequence number.
	ErrReopenRequired = errors.New("the store must be reopened")

	// ErrClosed means that the store was used after Close.
	ErrClosed = errors.New("the store is closed")
)

// DB is an open store. Any number of goroutines may call View, but the caller must serialize Update and
// RunMaintenance.
type DB struct {
	Maintainer
	engine Engine

	// commitMu keeps a transaction from beginning during a commit, so that its snapshot matches its attachment.
	commitMu   sync.RWMutex
	attachment any
}

// New returns a store that owns engine.
func New(engine Engine) *DB { return &DB{Maintainer: engine, engine: engine} }

// View runs fn on a read-only snapshot.
func (db *DB) View(fn func(*Txn) error) error {
	txn, err := db.begin(false)
	if err != nil {
		return err
	}
	defer txn.raw.Discard()
	return db.run(txn, fn)
}

// Update runs fn in a writable transaction. If it returns nil, the writes are durable.
func (db *DB) Update(fn func(*Txn) error) error {
	txn, err := db.begin(true)
	if err != nil {
		return err
	}
	defer txn.raw.Discard()
	if err := db.run(txn, fn); err != nil {
		return err
	}
	return db.commit(txn)
}

func (db *DB) begin(isWritable bool) (*Txn, error) {
	db.commitMu.RLock()
	defer db.commitMu.RUnlock()
	raw, err := db.engine.Begin(isWritable)
	if err != nil {
		return nil, err
	}
	return &Txn{raw: raw, attachment: db.attachment}, nil
}

// run calls fn. An error of the transaction overrides the result of fn, which was derived from a failed read.
func (db *DB) run(txn *Txn, fn func(*Txn) error) error {
	txn.selectActiveViews()
	err := fn(txn)
	if err == nil {
		txn.flushEdits(nil)
	}
	if errors.Is(txn.err, ErrCorrupt) {
		return db.engine.MarkCorrupt(txn.err)
	}
	if txn.err != nil {
		return txn.err
	}
	return err
}

func (db *DB) commit(txn *Txn) error {
	db.commitMu.Lock()
	defer db.commitMu.Unlock()
	if txn.writtenBytes > 0 {
		if err := txn.raw.Commit(); err != nil {
			return err
		}
	}
	db.attachment = txn.attachment
	return nil
}

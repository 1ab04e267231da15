package store

import (
	"sync"
	"time"
)

// Engine is an ordered map of byte strings with snapshot isolation.
//
// [DB] has at most one writable transaction open at a time, and never calls Begin during a Commit.
type Engine interface {
	Maintainer

	// Begin starts a transaction on the latest committed state. The caller must discard it.
	Begin(isWritable bool) (EngineTxn, error)

	// MarkCorrupt records that a reader found invalid data, so that every later write fails. cause wraps
	// [ErrCorrupt]. The result wraps both cause and [ErrReopenRequired].
	MarkCorrupt(cause error) error
}

// EngineTxn is a transaction of an [Engine]. It reads its own writes, and is not safe for concurrent use.
//
// Neither side may modify a key or value after passing it to the other. A write returns [ErrTooBig] if the
// transaction has reached the engine's size limit.
type EngineTxn interface {
	Get(key []byte) (value []byte, found bool, err error)
	Set(key, value []byte) error
	// SetWithTTL stores a value that disappears after ttl, or at the next [Maintainer.Rewrite].
	SetWithTTL(key, value []byte, ttl time.Duration) error
	Delete(key []byte) error

	// Scan calls yield for each key that has prefix and is not below start, in order, until yield returns false.
	// yield may write to the transaction; the scan in progress does not see those writes.
	Scan(prefix, start []byte, yield func(key, value []byte) bool) error
	// ScanKeys is Scan without reading the values.
	ScanKeys(prefix, start []byte, yield func(key []byte) bool) error

	// Commit applies the writes atomically and durably. If their outcome is unknown, the error wraps
	// [ErrReopenRequired].
	Commit() error
	// Discard ends the transaction. It must be called exactly once, also after Commit.
	Discard()
}

// Maintainer is the part of an [Engine] that [DB] exposes unchanged: the operations outside transactions.
type Maintainer interface {
	// CheckWritable returns the error that a commit would fail with now, if one is predictable.
	CheckWritable() error

	// VerifyChecksums checks the stored data. A mismatch marks the store as corrupt.
	VerifyChecksums() error

	// Rewrite permanently erases every replaced or deleted value, and every value with a TTL. writerMu is the lock
	// that serializes [DB.Update]. Rewrite holds it only at its start and end, so reads and writes continue
	// meanwhile. Only one Rewrite may run at a time.
	Rewrite(writerMu sync.Locker) error

	// RunMaintenance does the engine's periodic work. Call it every few seconds, serialized with [DB.Update].
	RunMaintenance() error

	// ReleaseMappedMemory frees the memory that past transactions retain, if it exceeds the engine's limit. A long
	// read calls it between its transactions.
	ReleaseMappedMemory() error

	// PauseCompaction waits for a compaction in progress and prevents others until resume is called. A job with many
	// large transactions calls it first, because readers wait for a compaction whenever memory is released.
	PauseCompaction() (resume func())

	// Close waits for the transactions in progress and closes the store.
	Close() error
}

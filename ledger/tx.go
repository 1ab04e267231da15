package ledger

import (
	"slices"
	"sync"

	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/memory"
	"creatura/ledger/store"
	"creatura/ledger/work"
)

// fullTxBytes is how much one transaction of a long job writes. It is well below the store's limit for a commit.
const fullTxBytes = 200 << 10

// Snapshot is a consistent, read-only version of the ledger. It is valid until the function that received it returns.
type Snapshot struct {
	// txn is the underlying transaction. Other packages keep their own state in a LocalTable.
	txn  *store.Txn
	Work *work.View
	*state
	ledger      *Ledger
	decoder     entryDecoder
	accessCache map[id.Hash]*memory.Access
}

func newSnapshot(l *Ledger, txn *store.Txn, current *state) Snapshot {
	return Snapshot{txn: txn, Work: work.NewView(txn), state: current, ledger: l}
}

// View runs fn on a snapshot. It does not block writers, however long fn takes.
func (l *Ledger) View(fn func(*Snapshot) error) error {
	l.views.shortFoldMu.RLock()
	unlock := sync.OnceFunc(l.views.shortFoldMu.RUnlock)
	defer unlock()
	if l.views.isStale.Load() {
		return errStaleViews
	}
	return l.db.View(func(txn *store.Txn) error {
		unlock()
		return fn(new(newSnapshot(l, txn, txn.Attachment().(*state))))
	})
}

// Trust returns the snapshot's trust records.
func (s *Snapshot) Trust() *identity.Trust { return s.trust }

// Self returns the cell that opened the ledger.
func (s *Snapshot) Self() id.Cell { return s.ledger.self }

// Summary identifies the snapshot's content.
func (s *Snapshot) Summary() Summary { return s.computeSummary() }

// Tx is a write transaction. Its changes to entries, views and local tables are committed atomically.
type Tx struct {
	Snapshot
	deferredFolds
	// hasGrown is set if entries or trust records were added.
	hasGrown bool
	// ownsKeys is set once the transaction has its own copy of state.keys.
	ownsKeys bool

	// sealingKey caches the result of ensureKey for sealingAccess.
	sealingKey    *memory.Key
	sealingAccess *memory.Access
	// draft holds the signed entries that are not stored yet, and appendedBatches those that are.
	draft           draftBatch
	appendedBatches [][]byte

	// isRefolding is set if the views may already contain an entry that is folded.
	isRefolding bool
	// defersOtherMemories is set in the phase of a rebuild that folds only the fleet's memory.
	defersOtherMemories bool
}

// IsFull reports whether a job of unbounded size should leave the remainder to another transaction.
func (tx *Tx) IsFull() bool { return tx.txn.WrittenBytes()+tx.Work.PendingBytes() >= fullTxBytes }

// putLog applies the trust records to a changed log, stores it and returns it.
func (tx *Tx) putLog(log cellLog) cellLog {
	log = log.applyTrust(tx.txn, tx.trust)
	tx.logs.put(log)
	tx.hasGrown = true
	tx.txn.Put(store.Logs.Key(log.Cell[:]), log)
	return log
}

// putUnfoldedLog is putLog for a change that the caller does not fold. It defers the folds that the change requires.
func (tx *Tx) putUnfoldedLog(log cellLog) { tx.deferFolds(log, tx.putLog(log)) }

// refreshLog applies changed trust records to a stored log. That state is derived at every start, so it is not stored.
func (tx *Tx) refreshLog(before cellLog) {
	after := before.applyTrust(tx.txn, tx.trust)
	isUnchanged := before.isBase == after.isBase && before.role == after.role &&
		slices.Equal(before.Counted, after.Counted) && slices.Equal(before.replicated, after.replicated) &&
		slices.Equal(before.missingPins, after.missingPins)
	if !isUnchanged {
		tx.logs.put(after)
		tx.deferFolds(before, after)
	}
}

func (tx *Tx) deferFolds(before, after cellLog) {
	hasNewRole := before.role != after.role && before.Counted.HighestSeq() > 0
	if !after.Counted.Covers(before.Counted) || hasNewRole {
		tx.needsRebuild = true // A fold cannot be undone.
	} else if !before.Counted.Covers(after.Counted) {
		tx.backlog = append(tx.backlog, logSpan{cell: after.Cell, from: before.Counted, to: after.Counted})
	}
}

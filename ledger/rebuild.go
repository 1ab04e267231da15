package ledger

import "creatura/ledger/store"

// rebuild folds every entry into the store's inactive views, one step per transaction, and then activates them.
// Between two steps, other writers continue to change the active views.
type rebuild struct {
	phase rebuildPhase
	// target is the state that backlog leads to. A fixed keyring prevents an entry from being folded twice: directly,
	// and as one that was deferred until its key arrived.
	target  *state
	backlog []logSpan
	// nextDeletionKey is where deletion continues. A scan from the start would iterate over every tombstone.
	nextDeletionKey []byte
}

type rebuildPhase int

const (
	phaseClearInactiveViews rebuildPhase = iota
	phaseFoldFleetMemory
	phaseFoldRemainingEntries
	phaseClearReplacedViews
	phaseFinished
)

// runStep does as much of the current phase as fits txn.
func (r *rebuild) runStep(l *Ledger, txn *store.Txn) {
	txn.SelectInactiveViews()
	if r.phase == phaseFoldFleetMemory || r.phase == phaseFoldRemainingEntries {
		r.foldEntries(l, txn)
	} else {
		r.deleteViews(txn)
	}
}

// deleteViews deletes keys of the views of txn, and advances the phase once none is left.
func (r *rebuild) deleteViews(txn *store.Txn) {
	for key := range txn.ScanKeys(store.Views.Key(), store.Views.Key(r.nextDeletionKey)) {
		if txn.WrittenBytes() >= fullTxBytes {
			r.nextDeletionKey = key[len(store.Views):]
			return
		}
		txn.Delete(key)
	}
	r.nextDeletionKey = nil
	r.phase++
}

// foldEntries folds part of the backlog into the views of txn, and activates them once they match the current state.
func (r *rebuild) foldEntries(l *Ledger, txn *store.Txn) {
	current := l.state.Load()
	if r.target == nil {
		r.target = current
		r.backlog = current.listSpansSince(new(state))
	}
	tx := &Tx{
		Snapshot:            newSnapshot(l, txn, r.target),
		backlog:             r.backlog,
		defersOtherMemories: r.phase == phaseFoldFleetMemory,
	}
	defer tx.Work.Flush()
	tx.advanceBacklog()

	// Catching up within the same transaction lets the rebuild finish however busy the other writers are.
	if len(tx.backlog) == 0 && r.phase == phaseFoldRemainingEntries {
		tx.retryAllUndecrypted(current.keys)
		tx.backlog = append(tx.backlog, current.listSpansSince(r.target)...)
		tx.state = current
		tx.accessCache = nil
		r.target = current
		tx.advanceBacklog()
	}
	if tx.needsRebuild {
		*r = rebuild{} // A removal invalidated entries that are already folded.
		return
	}
	r.backlog = tx.backlog
	if len(r.backlog) > 0 {
		return
	}

	tx.retryUnauthorized()
	r.backlog = tx.backlog
	if r.phase == phaseFoldFleetMemory {
		r.phase = phaseFoldRemainingEntries
	} else if len(r.backlog) == 0 && tx.storeFullPages() {
		txn.ActivateViews()
		r.phase = phaseClearReplacedViews
	}
}

package ledger

import (
	"os"

	"creatura/ledger/store"
)

// rewritePendingKey exists from the commit of a redaction until the erased body is removed from the disk.
var rewritePendingKey = store.PendingJobs.Key([]byte("rewrite"))

// RunMaintenance lets the store release memory and compact itself, unless a write is in progress. Call it every few
// seconds.
func (l *Ledger) RunMaintenance() error {
	if !l.writerMu.TryLock() {
		return nil
	}
	defer l.writerMu.Unlock()
	return l.db.RunMaintenance()
}

// Compact removes redacted bodies from the disk, if there are any, by rewriting the store. It does nothing during a
// rebuild, because the views that are being replaced also contain the text.
func (l *Ledger) Compact() error {
	l.compactMu.Lock()
	defer l.compactMu.Unlock()
	erasedCount, isDue, err := l.checkRewriteDue()
	if err != nil || !isDue {
		return err
	}
	if err := l.db.Rewrite(&l.writerMu); err != nil {
		return err
	}
	// A corrupt store also contains the text, and these have nothing left to salvage.
	for _, directory := range l.ListSalvagedStores() {
		if err := os.RemoveAll(directory); err != nil {
			return err
		}
	}

	l.writerMu.Lock()
	defer l.writerMu.Unlock()
	if l.erasedCount != erasedCount {
		return nil // The copy may contain a body that was erased during the rewrite.
	}
	return l.deleteStoreKey(rewritePendingKey)
}

func (l *Ledger) checkRewriteDue() (erasedCount int, isDue bool, err error) {
	l.writerMu.Lock()
	defer l.writerMu.Unlock()
	if err := l.views.rebuildIfStale(); err != nil {
		return 0, false, err
	}
	err = l.db.View(func(txn *store.Txn) error {
		isDue = txn.Has(rewritePendingKey) && l.views.rebuild == nil
		return nil
	})
	return l.erasedCount, isDue, err
}

// VerifyChecksums reads the whole store, and fails with ErrReopenRequired if it is corrupt. It calls checkCanceled
// periodically, and stops at the first error that it returns.
func (l *Ledger) VerifyChecksums(checkCanceled func() error) error {
	if err := l.db.VerifyChecksums(); err != nil {
		return err
	}
	var allEntries Delta
	err := l.View(func(snapshot *Snapshot) error {
		allEntries = snapshot.ComputeDelta(NewFullScope(), nil, nil)
		return nil
	})
	if err != nil {
		return err
	}
	return l.ReadDelta(allEntries, func([][]byte) error { return checkCanceled() })
}

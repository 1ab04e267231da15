package ledger

import (
	"math"
	"sync"
	"sync/atomic"

	"creatura/ledger/store"
)

// minDownloadEntryCount is the number of missing entries from which a sync takes long enough for reads to mention it.
const minDownloadEntryCount = 1000

// downloadState tracks the long downloads.
type downloadState struct {
	// expectedCount is the size of the ledger that is being downloaded, or zero. It is also stored, because a download
	// may be interrupted for longer than the process runs.
	expectedCount atomic.Uint64
	// mu guards activeCount and the changes of expectedCount. It is acquired before Ledger.writerMu.
	mu          sync.Mutex
	activeCount int
}

// EstimateEntryCount returns the size that the ledger would have with the base logs of a peer with peerTips.
func (l *Ledger) EstimateEntryCount(peerTips TipSet) uint64 {
	current := l.state.Load()
	_, missingCount := current.EstimateLag(peerTips)
	return current.computeSummary().EntryCount + missingCount
}

// BeginDownload records that a ledger of peerEntryCount entries is being fetched. The caller must call end, with
// isComplete set if it got all that the peer has, and the peer is not downloading itself.
func (l *Ledger) BeginDownload(peerEntryCount uint64) (end func(isComplete bool)) {
	download := &l.download
	isLong := peerEntryCount >= l.Summary().EntryCount+minDownloadEntryCount
	if isLong {
		download.mu.Lock()
		download.activeCount++
		l.setExpectedCount(max(peerEntryCount, download.expectedCount.Load()))
		download.mu.Unlock()
	}
	return func(isComplete bool) {
		download.mu.Lock()
		defer download.mu.Unlock()
		if isLong {
			download.activeCount--
		}
		if isComplete && download.activeCount == 0 {
			l.setExpectedCount(0)
		}
	}
}

func (l *Ledger) setExpectedCount(entryCount uint64) {
	if l.download.expectedCount.Swap(entryCount) == entryCount {
		return
	}
	// After a failure the count still holds until a restart, and the merges report the cause.
	_ = l.Update(func(tx *Tx) error {
		tx.txn.Put(store.ExpectedEntryCount, entryCount)
		return nil
	})
}

// GetDownloadProgress reports whether much of the ledger is known to be missing, and what percentage of it is stored.
func (l *Ledger) GetDownloadProgress() (percent int, isIncomplete bool) {
	expectedCount := l.download.expectedCount.Load()
	if expectedCount == 0 {
		return 100, false
	}
	storedCount := l.Summary().EntryCount
	if expectedCount <= storedCount {
		return 100, false
	}
	return int(math.Floor(100 * float64(storedCount) / float64(expectedCount))), true
}

package badgerstore

import (
	"fmt"
	"runtime/debug"
	"time"

	"creatura/ledger/store"
)

// Two properties of Badger are expensive in a mostly idle process: every byte that it has read or written stays
// mapped, and its compactors wake 40 times a second. Only closing it ends either. The engine therefore reopens
// Badger between transactions after a burst of traffic, and enables compactors only while they have work.
const (
	// maxMappedBytes is the traffic after which a busy store is reopened.
	maxMappedBytes = 36 << 20
	// maxIdleMappedBytes is the traffic after which an idle store is reopened.
	maxIdleMappedBytes = 8 << 20
	// idleTrafficBytes is the traffic between two calls of RunMaintenance below which the store is idle.
	idleTrafficBytes = 1 << 20
	// maxReopensPerFullScan raises maxMappedBytes for a large store, which takes longer to reopen.
	maxReopensPerFullScan = 16

	// Badger has no event for the end of a compaction, so PauseCompaction polls.
	compactionPollInterval = 20 * time.Millisecond
	compactionWaitTimeout  = time.Minute

	// valueLogDiscardRatio is the share of replaced values from which a value log file is rewritten.
	valueLogDiscardRatio = 0.5
)

// RunMaintenance releases the memory of an idle store, and starts or stops its compactors as needed.
func (e *engine) RunMaintenance() error {
	if e.isReopenRequired.Load() {
		return store.ErrReopenRequired
	}
	e.collectValueLog()
	isIdle := false
	err := e.reopenIf(func(gen *generation) bool {
		accessedBytes := gen.accessedBytes.Load()
		isIdle = accessedBytes-gen.lastAccessedBytes < idleTrafficBytes
		gen.lastAccessedBytes = accessedBytes
		if !isIdle || gen.isCompacting() {
			return false
		}
		return accessedBytes > maxIdleMappedBytes || gen.hasCompactors != gen.needsCompaction()
	})
	if isIdle && e.hasReopened.Swap(false) {
		debug.FreeOSMemory() // an idle process would take minutes to collect the closed tables
	}
	return err
}

// collectValueLog rewrites at most one value log file, once compaction has finished counting its replaced values.
func (e *engine) collectValueLog() {
	gen, err := e.acquireGeneration()
	if err != nil {
		return
	}
	defer gen.release()
	if !gen.hasCompactors || gen.needsCompaction() || e.CheckWritable() != nil {
		return
	}
	if err := gen.RunValueLogGC(valueLogDiscardRatio); err == nil {
		gen.accessedBytes.Add(maxIdleMappedBytes)
	}
}

func (e *engine) ReleaseMappedMemory() error {
	return e.reopenIf((*generation).isOverMappedLimit)
}

func (g *generation) isOverMappedLimit() bool {
	return g.accessedBytes.Load() > max(maxMappedBytes, g.initialBytes/maxReopensPerFullScan)
}

func (e *engine) PauseCompaction() (resume func()) {
	e.compactionPauseCount.Add(1)
	deadline := time.Now().Add(compactionWaitTimeout)
	for e.isCompacting() && time.Now().Before(deadline) {
		time.Sleep(compactionPollInterval)
	}
	// A failure sets isReopenRequired, which the caller's next write reports.
	_ = e.reopenIf(func(gen *generation) bool { return gen.hasCompactors })
	return func() { e.compactionPauseCount.Add(-1) }
}

func (e *engine) isCompacting() bool {
	gen, err := e.acquireGeneration()
	if err != nil {
		return false
	}
	defer gen.release()
	return gen.isCompacting()
}

// reopenIf closes and reopens the current generation if isDue returns true. It does nothing while the generation is
// in use or the store is not writable, since a later call can do the same work.
func (e *engine) reopenIf(isDue func(*generation) bool) error {
	e.currentMu.Lock()
	defer e.currentMu.Unlock()
	gen := e.current
	if gen == nil || !isDue(gen) || gen.referenceCount.Load() > 0 || e.CheckWritable() != nil {
		return nil
	}
	hasCompactors := gen.needsCompaction() && e.compactionPauseCount.Load() == 0
	e.current = nil
	reopened, err := e.reopenGeneration(gen, hasCompactors)
	if err != nil {
		e.isReopenRequired.Store(true)
		//nolint:errorlint // The cause is not wrapped, because only the next Open may classify it as corruption.
		return fmt.Errorf("reopening the store failed (%v); %w", err, store.ErrReopenRequired)
	}
	e.current = reopened
	e.hasReopened.Store(true)
	return nil
}

func (e *engine) reopenGeneration(gen *generation, hasCompactors bool) (*generation, error) {
	if err := gen.Close(); err != nil {
		return nil, err
	}
	return e.openGeneration(gen.number, hasCompactors)
}

// Package badgerstore implements store.Engine on Badger, and contains every workaround that Badger needs to be
// durable, to detect corruption and to use little memory in a mostly idle process.
//
// A store's directory holds a manifest and one numbered Badger directory, called a generation. Rewrite creates the
// next generation.
package badgerstore

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"creatura/ledger/disk"
	"creatura/ledger/store"
)

type engine struct {
	dir              string
	isReopenRequired atomic.Bool
	// hasReopened is set from a reopening of Badger until the memory that it freed is returned to the system.
	hasReopened atomic.Bool
	// compactionPauseCount counts the callers of PauseCompaction that have not resumed it.
	compactionPauseCount atomic.Int32
	// cleanups tracks the goroutines that delete replaced generations.
	cleanups sync.WaitGroup

	// resident is the committed state of residentTables. It needs no lock, since Begin never runs during a Commit.
	resident tree
	// dirtyKeys collects the keys that commits change during a Rewrite, and is nil otherwise. The caller's writer
	// lock guards it.
	dirtyKeys map[string]bool

	currentMu sync.Mutex
	current   *generation // nil once closed
}

// Open opens the store in dir, and creates it if it does not exist.
func Open(dir string) (*store.DB, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	e := &engine{dir: dir}
	m, err := e.loadManifest()
	if err != nil {
		return nil, err
	}
	if err := e.checkCorruptionMarker(); err != nil {
		return nil, err
	}
	e.current, err = e.verifyAndOpenGeneration(m.Generation)
	if err != nil {
		return nil, fmt.Errorf("opening the store in %s: %w", dir, e.markIfCorrupt(err))
	}
	db := store.New(e)
	if err := e.initialize(db, m); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return db, nil
}

func (e *engine) verifyAndOpenGeneration(number int) (*generation, error) {
	if err := verifyDirectory(e.getGenerationPath(number)); err != nil {
		return nil, err
	}
	return e.openGeneration(number, false)
}

func (e *engine) initialize(db *store.DB, m manifest) error {
	if err := e.loadResidentTables(); err != nil {
		return err
	}
	if m.Format < store.Format {
		if err := e.migrateFormat(db, m.Generation); err != nil {
			return err
		}
	}
	// A crash during Rewrite leaves the previous or the next generation on disk.
	if err := os.RemoveAll(e.getGenerationPath(m.Generation - 1)); err != nil {
		return err
	}
	return os.RemoveAll(e.getGenerationPath(m.Generation + 1))
}

// acquireGeneration returns the current generation, which stays open until the caller releases it.
func (e *engine) acquireGeneration() (*generation, error) {
	e.currentMu.Lock()
	defer e.currentMu.Unlock()
	if e.current == nil {
		return nil, store.ErrClosed
	}
	e.current.acquire()
	return e.current, nil
}

// swapGeneration makes next the current generation, and returns the previous one.
func (e *engine) swapGeneration(next *generation) *generation {
	e.currentMu.Lock()
	defer e.currentMu.Unlock()
	previous := e.current
	e.current = next
	return previous
}

func (e *engine) CheckWritable() error {
	if e.isReopenRequired.Load() {
		return store.ErrReopenRequired
	}
	return e.checkFreeSpace()
}

// checkFreeSpace must precede every write: Badger writes through memory maps, so a full disk kills it with SIGBUS.
func (e *engine) checkFreeSpace() error { return disk.CheckFreeSpace(e.dir, store.MinFreeBytes) }

func (e *engine) Close() error {
	// Opening Badger silently truncates its last value log at the first corrupt record. Reopening now makes an empty
	// value log the last one.
	_ = e.reopenIf(func(gen *generation) bool { return gen.hasWrittenValueLog.Load() })
	gen := e.swapGeneration(nil)
	if gen == nil {
		return nil
	}
	gen.references.Wait()
	e.cleanups.Wait()
	return gen.Close()
}

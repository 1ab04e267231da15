package badgerstore

import (
	"errors"
	"os"
	"sync"

	"github.com/dgraph-io/badger/v4"
)

// rewriteBatchBytes is how much of the store a Rewrite reads from one snapshot.
const rewriteBatchBytes = 2 << 20

// Rewrite copies the live values to a new generation, and deletes the old one as soon as its last reader is done.
// Badger's own compaction does not guarantee that a replaced value ever leaves the disk.
func (e *engine) Rewrite(writerMu sync.Locker) error {
	resumeCompaction := e.PauseCompaction()
	defer resumeCompaction()
	// A copy would skip a corrupt block, and so hide the corruption.
	if err := e.VerifyChecksums(); err != nil {
		return err
	}
	r, err := e.beginRewrite(writerMu)
	if err != nil {
		return err
	}
	err = r.copyAllKeys()

	writerMu.Lock()
	defer writerMu.Unlock()
	dirtyKeys := e.dirtyKeys
	e.dirtyKeys = nil
	if err == nil {
		err = r.copyKeys(dirtyKeys)
	}
	if err != nil {
		return errors.Join(err, r.abort())
	}
	return r.replaceSource()
}

// rewriter is the state of a Rewrite. Its source is the engine's current generation.
type rewriter struct {
	engine *engine
	target *generation
}

func (e *engine) beginRewrite(writerMu sync.Locker) (*rewriter, error) {
	source, err := e.acquireGeneration()
	if err != nil {
		return nil, err
	}
	source.release()
	target, err := e.openGeneration(source.number+1, false)
	if err != nil {
		return nil, err
	}
	writerMu.Lock()
	defer writerMu.Unlock()
	e.dirtyKeys = map[string]bool{}
	return &rewriter{engine: e, target: target}, nil
}

func (r *rewriter) copyAllKeys() error {
	var nextKey []byte
	for {
		err := r.copyBatch(func(source snapshot, batch *badger.WriteBatch) error {
			var err error
			nextKey, err = r.copyRange(source, batch, nextKey)
			return err
		})
		if err != nil {
			return err
		}
		if err := r.releaseMappedMemory(); err != nil {
			return err
		}
		if nextKey == nil {
			return nil
		}
	}
}

// copyRange adds about rewriteBatchBytes to batch, beginning at start and skipping values with a TTL. It returns the
// first key that remains to be copied, or nil.
func (r *rewriter) copyRange(source snapshot, batch *badger.WriteBatch, start []byte) ([]byte, error) {
	copiedBytes := 0
	for key, item := range source.scanItems(nil, start) {
		if copiedBytes >= rewriteBatchBytes {
			r.target.accessedBytes.Add(int64(copiedBytes))
			return key, nil
		}
		if item.ExpiresAt() != 0 {
			continue
		}
		value, err := source.readValue(item)
		if err != nil {
			return nil, err
		}
		if err := batch.Set(key, value); err != nil {
			return nil, err
		}
		copiedBytes += len(key) + len(value)
	}
	return nil, nil
}

func (r *rewriter) copyKeys(keys map[string]bool) error {
	return r.copyBatch(func(source snapshot, batch *badger.WriteBatch) error {
		for key := range keys {
			if err := copyKey(source, batch, []byte(key)); err != nil {
				return err
			}
		}
		return nil
	})
}

func copyKey(source snapshot, batch *badger.WriteBatch, key []byte) error {
	value, found, err := source.Get(key)
	if err != nil {
		return err
	}
	if !found {
		return batch.Delete(key)
	}
	return batch.Set(key, value)
}

// copyBatch commits to the target what fillBatch reads from one snapshot of the source.
func (r *rewriter) copyBatch(fillBatch func(snapshot, *badger.WriteBatch) error) error {
	if err := r.engine.CheckWritable(); err != nil {
		return err
	}
	batch := r.target.NewWriteBatch()
	defer batch.Cancel()
	source, err := r.engine.openSnapshot(false)
	if err != nil {
		return err
	}
	err = fillBatch(source, batch)
	source.Discard() // before the flush, because an open snapshot prevents the release of mapped memory
	if err != nil {
		return err
	}
	return batch.Flush()
}

// releaseMappedMemory reopens the target and the source once the target is over the limit of mapped memory.
func (r *rewriter) releaseMappedMemory() error {
	if !r.target.isOverMappedLimit() {
		return nil
	}
	reopened, err := r.engine.reopenGeneration(r.target, false)
	if err != nil {
		return err
	}
	r.target = reopened
	return r.engine.reopenIf(func(*generation) bool { return true })
}

func (r *rewriter) abort() error {
	closeErr := r.target.Close()
	removeErr := os.RemoveAll(r.target.path)
	return errors.Join(closeErr, removeErr)
}

// replaceSource makes the target the current generation. The caller holds the writer lock.
func (r *rewriter) replaceSource() error {
	e := r.engine
	source, err := e.acquireGeneration()
	if err != nil {
		return errors.Join(err, r.abort())
	}
	defer source.release()
	if err := flushDirectory(r.target.path); err != nil {
		return errors.Join(err, r.abort())
	}
	if err := e.writeManifest(r.target.number); err != nil {
		e.isReopenRequired.Store(true) // the manifest may name either generation, so both are kept
		return errors.Join(err, r.target.Close())
	}
	r.target.hasWrittenValueLog.Store(true)
	e.swapGeneration(r.target)
	e.cleanups.Go(func() {
		source.references.Wait()
		_ = source.Close()
		_ = os.RemoveAll(source.path) // Open retries the removal
	})
	return nil
}

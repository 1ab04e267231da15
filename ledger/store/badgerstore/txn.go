package badgerstore

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/dgraph-io/badger/v4"

	"creatura/ledger/store"
)

// commitBadgerTxn is a variable so that tests can inject a failure.
var commitBadgerTxn = (*badger.Txn).Commit

// snapshot reads one generation at one instant, bypassing the resident tables.
type snapshot struct {
	generation *generation
	badgerTxn  *badger.Txn
}

func (e *engine) openSnapshot(isWritable bool) (snapshot, error) {
	gen, err := e.acquireGeneration()
	if err != nil {
		return snapshot{}, err
	}
	return snapshot{generation: gen, badgerTxn: gen.NewTransaction(isWritable)}, nil
}

func (s snapshot) Discard() {
	s.badgerTxn.Discard()
	s.generation.release()
}

func (s snapshot) Get(key []byte) ([]byte, bool, error) {
	item, err := s.badgerTxn.Get(key)
	if errors.Is(err, badger.ErrKeyNotFound) {
		return nil, false, nil
	}
	if err != nil {
		return nil, false, err
	}
	value, err := s.readValue(item)
	return value, err == nil, err
}

func (s snapshot) readValue(item *badger.Item) ([]byte, error) {
	value, err := item.ValueCopy(nil)
	// Small values are not counted, because they are read repeatedly from the same few pages.
	if len(value) > valueThresholdBytes {
		s.generation.accessedBytes.Add(int64(len(value)))
	}
	return value, err
}

func (s snapshot) Scan(prefix, start []byte, yield func(key, value []byte) bool) error {
	for key, item := range s.scanItems(prefix, start) {
		value, err := s.readValue(item)
		if err != nil {
			return err
		}
		if !yield(key, value) {
			break
		}
	}
	return nil
}

func (s snapshot) ScanKeys(prefix, start []byte, yield func(key []byte) bool) error {
	for key, item := range s.scanItems(prefix, start) {
		s.generation.accessedBytes.Add(item.EstimatedSize())
		if !yield(key) {
			break
		}
	}
	return nil
}

// scanItems yields the latest version of each live key. Badger's default iterator steps through every old version of
// a key, and a frequently written key has thousands, so this one skips them itself.
func (s snapshot) scanItems(prefix, start []byte) iter.Seq2[[]byte, *badger.Item] {
	return func(yield func([]byte, *badger.Item) bool) {
		iterator := s.badgerTxn.NewIterator(badger.IteratorOptions{Prefix: prefix, AllVersions: true})
		defer iterator.Close()
		iterator.Seek(start)
		for iterator.Valid() {
			item := iterator.Item()
			key := item.KeyCopy(nil)
			if !item.IsDeletedOrExpired() && !yield(key, item) {
				return
			}
			skipVersions(iterator, key)
		}
	}
}

// skipVersions advances iterator past all versions of key. It steps over the first few, since a seek costs more.
func skipVersions(iterator *badger.Iterator, key []byte) {
	const maxStepCount = 4
	for stepCount := 0; iterator.Valid() && bytes.Equal(iterator.Item().Key(), key); stepCount++ {
		if stepCount < maxStepCount {
			iterator.Next()
		} else {
			iterator.Seek(append(slices.Clip(key), 0))
		}
	}
}

// transaction implements store.EngineTxn. It serves the resident tables from memory, and writes them to both.
type transaction struct {
	snapshot
	engine       *engine
	resident     tree
	isWritable   bool
	writtenBytes int
}

func (e *engine) Begin(isWritable bool) (store.EngineTxn, error) {
	if isWritable {
		if err := e.ReleaseMappedMemory(); err != nil {
			return nil, err
		}
	}
	s, err := e.openSnapshot(isWritable)
	if err != nil {
		return nil, err
	}
	t := &transaction{snapshot: s, engine: e, resident: e.resident, isWritable: isWritable}
	if isWritable {
		t.resident = e.resident.Clone()
	}
	return t, nil
}

func (t *transaction) Get(key []byte) ([]byte, bool, error) {
	if !isResident(key) {
		return t.snapshot.Get(key)
	}
	value, found := t.resident.Get(key)
	return value, found, nil
}

func (t *transaction) Scan(prefix, start []byte, yield func(key, value []byte) bool) error {
	if !isResident(prefix) {
		return t.snapshot.Scan(prefix, start, yield)
	}
	scanned := t.resident
	if t.isWritable {
		t.resident = scanned.Clone() // yield may write
	}
	scanned.Scan(prefix, start, yield)
	return nil
}

func (t *transaction) Set(key, value []byte) error {
	if err := t.badgerTxn.Set(key, value); err != nil {
		return translateWriteError(err)
	}
	t.countWrite(key, value)
	t.markDirty(key)
	if isResident(key) {
		t.resident.Set(key, value)
	}
	return nil
}

// SetWithTTL does not support the resident tables.
func (t *transaction) SetWithTTL(key, value []byte, ttl time.Duration) error {
	if err := t.badgerTxn.SetEntry(badger.NewEntry(key, value).WithTTL(ttl)); err != nil {
		return translateWriteError(err)
	}
	t.countWrite(key, value)
	return nil
}

func (t *transaction) Delete(key []byte) error {
	if err := t.badgerTxn.Delete(key); err != nil {
		return translateWriteError(err)
	}
	t.markDirty(key)
	if isResident(key) {
		t.resident.Delete(key)
	}
	return nil
}

func (t *transaction) countWrite(key, value []byte) {
	t.writtenBytes += len(key) + len(value)
	t.generation.accessedBytes.Add(int64(len(key) + len(value)))
}

// markDirty makes a Rewrite in progress copy key again.
func (t *transaction) markDirty(key []byte) {
	if t.engine.dirtyKeys != nil {
		t.engine.dirtyKeys[string(key)] = true
	}
}

func (t *transaction) Commit() error {
	if err := t.engine.CheckWritable(); err != nil {
		return err
	}
	if err := t.commitDurably(); err != nil {
		t.engine.isReopenRequired.Store(true)
		return fmt.Errorf("commit failed (%w); %w", err, store.ErrReopenRequired)
	}
	t.engine.resident = t.resident
	if t.writtenBytes >= valueThresholdBytes {
		t.generation.hasWrittenValueLog.Store(true)
	}
	return nil
}

func (t *transaction) commitDurably() error {
	if err := commitBadgerTxn(t.badgerTxn); err != nil {
		return translateWriteError(err)
	}
	return flushDirectory(t.generation.path)
}

func translateWriteError(err error) error {
	if errors.Is(err, badger.ErrTxnTooBig) {
		return store.ErrTooBig
	}
	return err
}

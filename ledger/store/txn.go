package store

import (
	"fmt"
	"iter"
	"strings"
	"time"

	"creatura/ledger/codec"
)

const (
	// writeOverheadBytes is counted for each write, because an engine limits a transaction's write count too.
	writeOverheadBytes = 32
	// editGrowthBytes estimates how much a value grows between Edit and the commit.
	editGrowthBytes = 64
)

// Txn is a transaction. Like a bufio.Writer it retains its first error, after which reads find nothing and the
// transaction fails with that error.
type Txn struct {
	raw          EngineTxn
	err          error
	writtenBytes int
	// edits holds the decoded values that Edit has returned, by key.
	edits map[string]any
	// viewsPrefix is the first byte under which this transaction's set of views is stored.
	viewsPrefix byte
	attachment  any
}

// Attach makes Attachment return value in every transaction that begins after this one commits. It keeps a caller's
// in-memory state consistent with each snapshot.
func (t *Txn) Attach(value any) { t.attachment = value }

// Attachment returns the value that was last attached.
func (t *Txn) Attachment() any { return t.attachment }

// Fail makes the transaction fail with err, unless err is nil or the transaction has already failed.
func (t *Txn) Fail(err error) {
	if t.err == nil {
		t.err = err
	}
}

// Err returns the error that the transaction will fail with.
func (t *Txn) Err() error { return t.err }

// WrittenBytes estimates the bytes written so far, for callers that split a job to avoid [ErrTooBig].
func (t *Txn) WrittenBytes() int { return t.writtenBytes }

// GetBytes returns the value at key, which the caller must not modify.
func (t *Txn) GetBytes(key []byte) ([]byte, bool) {
	if edited, ok := t.edits[string(key)]; ok {
		return codec.Encode(edited), true
	}
	value, found, err := t.raw.Get(t.toStoredKey(key))
	t.Fail(err)
	return value, found && t.err == nil
}

// Has reports whether key has a value.
func (t *Txn) Has(key []byte) bool {
	_, found := t.GetBytes(key)
	return found
}

// Get decodes the value at key into target, and reports whether there was one.
func (t *Txn) Get(key []byte, target any) bool {
	value, found := t.GetBytes(key)
	return found && t.Decode(value, target)
}

// Decode decodes a stored value into target, and reports whether the transaction is still without error.
func (t *Txn) Decode(value []byte, target any) bool {
	err := codec.DecodeTrusted(value, target)
	switch {
	case err == nil:
	case len(value) == 0:
		// No encoding is empty, but an engine may return a value that fails its checksum as an empty one.
		t.Fail(fmt.Errorf("%w: %w", ErrCorrupt, err))
	default:
		t.Fail(fmt.Errorf("decoding a stored value: %w", err))
	}
	return t.err == nil
}

// Put stores the encoding of value at key.
func (t *Txn) Put(key []byte, value any) { t.PutBytes(key, codec.Encode(value)) }

// PutBytes stores value at key. The caller must not modify either afterwards.
func (t *Txn) PutBytes(key, value []byte) {
	t.writtenBytes += writeOverheadBytes + len(key) + len(value)
	delete(t.edits, string(key))
	t.Fail(t.raw.Set(t.toStoredKey(key), value))
}

// PutResponse stores value in the table Responses, until ttl has elapsed or the store is rewritten. A response
// repeats the text of its entry, so it must not outlive a redaction.
func (t *Txn) PutResponse(idempotencyKey, value []byte, ttl time.Duration) {
	key := Responses.Key(idempotencyKey)
	t.writtenBytes += writeOverheadBytes + len(key) + len(value)
	t.Fail(t.raw.SetWithTTL(key, value, ttl))
}

// Delete removes key.
func (t *Txn) Delete(key []byte) {
	t.writtenBytes += writeOverheadBytes + len(key)
	delete(t.edits, string(key))
	t.Fail(t.raw.Delete(t.toStoredKey(key)))
}

// Edit returns the value at key, or a zero value, for the caller to modify in place. The value is decoded once and
// written at the commit, however often the transaction edits it.
func Edit[V any](t *Txn, key []byte) *V {
	if value, ok := t.edits[string(key)].(*V); ok {
		return value
	}
	value := new(V)
	encoded, found := t.GetBytes(key)
	if found {
		t.Decode(encoded, value)
	}
	if t.edits == nil {
		t.edits = map[string]any{}
	}
	t.edits[string(key)] = value
	t.writtenBytes += len(key) + len(encoded) + editGrowthBytes
	return value
}

// flushEdits writes the edited values under prefix to the engine, which can then scan or commit them.
func (t *Txn) flushEdits(prefix []byte) {
	for key, value := range t.edits {
		if strings.HasPrefix(key, string(prefix)) {
			t.Fail(t.raw.Set(t.toStoredKey([]byte(key)), codec.Encode(value)))
		}
	}
}

// Scan yields the keys that have prefix, in order, with their values.
func (t *Txn) Scan(prefix []byte) iter.Seq2[[]byte, []byte] { return t.ScanFrom(prefix, prefix) }

// ScanFrom is Scan, beginning at the first key that is not below start.
func (t *Txn) ScanFrom(prefix, start []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		t.flushEdits(prefix)
		err := t.raw.Scan(t.toStoredKey(prefix), t.toStoredKey(start), func(key, value []byte) bool {
			return t.err == nil && yield(fromStoredKey(key), value)
		})
		t.Fail(err)
	}
}

// ScanKeys is ScanFrom without reading the values.
func (t *Txn) ScanKeys(prefix, start []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		t.flushEdits(prefix)
		err := t.raw.ScanKeys(t.toStoredKey(prefix), t.toStoredKey(start), func(key []byte) bool {
			return t.err == nil && yield(fromStoredKey(key))
		})
		t.Fail(err)
	}
}

// ScanValues yields each decoded value whose key has prefix, with the remainder of its key.
func ScanValues[V any](t *Txn, prefix []byte) iter.Seq2[[]byte, *V] {
	return func(yield func([]byte, *V) bool) {
		for key, encoded := range t.Scan(prefix) {
			value := new(V)
			if !t.Decode(encoded, value) || !yield(key[len(prefix):], value) {
				return
			}
		}
	}
}

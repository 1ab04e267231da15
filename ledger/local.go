package ledger

import (
	"iter"
	"time"

	"creatura/ledger/store"
)

// LocalTable is a namespace for state that only this node has. It is not replicated, survives a rebuild of the views,
// and changes in the same commits as the ledger. Values of type V are stored as CBOR, except RawValue.
//
// A failed read or write fails the whole transaction, so the methods return no error.
type LocalTable[V any] struct{ table store.Table }

// RawValue is stored without encoding. It must not be modified after a Put or a Get.
type RawValue []byte

// NewLocalTable returns a typed accessor for table, which must be one of the local tables of package store.
func NewLocalTable[V any](table store.Table) LocalTable[V] { return LocalTable[V]{table: table} }

// Get returns the value at key, or the zero value and false.
func (t LocalTable[V]) Get(s *Snapshot, key []byte) (V, bool) {
	stored, found := s.txn.GetBytes(t.table.Key(key))
	if !found {
		var zero V
		return zero, false
	}
	return t.decode(s, stored)
}

// Has reports whether key has a value.
func (t LocalTable[V]) Has(s *Snapshot, key []byte) bool { return s.txn.Has(t.table.Key(key)) }

// Scan yields, in order, each key that starts with prefix and its value.
func (t LocalTable[V]) Scan(s *Snapshot, prefix []byte) iter.Seq2[[]byte, V] {
	return func(yield func([]byte, V) bool) {
		for key, stored := range s.txn.Scan(t.table.Key(prefix)) {
			value, ok := t.decode(s, stored)
			if !ok || !yield(key[len(t.table):], value) {
				return
			}
		}
	}
}

// Put stores value at key.
func (t LocalTable[V]) Put(tx *Tx, key []byte, value V) {
	if raw, isRaw := any(value).(RawValue); isRaw {
		tx.txn.PutBytes(t.table.Key(key), raw)
		return
	}
	tx.txn.Put(t.table.Key(key), &value)
}

// Edit returns the value at key, or a zero one, for the caller to change until the transaction ends. It is encoded
// once, however often it is edited. V must not be RawValue.
func (t LocalTable[V]) Edit(tx *Tx, key []byte) *V { return store.Edit[V](tx.txn, t.table.Key(key)) }

// Delete removes key.
func (t LocalTable[V]) Delete(tx *Tx, key []byte) { tx.txn.Delete(t.table.Key(key)) }

func (LocalTable[V]) decode(s *Snapshot, stored []byte) (V, bool) {
	var value V
	if raw, isRaw := any(&value).(*RawValue); isRaw {
		*raw = stored
		return value, true
	}
	ok := s.txn.Decode(stored, &value)
	return value, ok
}

// GetResponse returns the response that PutResponse stored under idempotencyKey, unless it has expired.
func (s *Snapshot) GetResponse(idempotencyKey string) (response []byte, found bool) {
	return s.txn.GetBytes(store.Responses.Key([]byte(idempotencyKey)))
}

// PutResponse stores the response to a write for ttl, or until the next redaction is erased from the disk.
func (tx *Tx) PutResponse(idempotencyKey string, response []byte, ttl time.Duration) {
	tx.txn.PutResponse([]byte(idempotencyKey), response, ttl)
}

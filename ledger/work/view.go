// Package work defines the entries that record who works on what, and folds them into views. A fold receives each
// entry once, and its result does not depend on their order.
package work

import (
	"cmp"

	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/store"
)

// View reads and updates the work views within one transaction. Each Fold method takes an entry that the views do not
// contain yet. Call Flush before the transaction commits.
type View struct {
	txn *store.Txn
	// dirtyClaims buffers changes until Flush, so that a sync with many steps of one claim writes its state once.
	dirtyClaims  map[id.Hash]*dirtyClaim
	pendingBytes int
	// lastReadClaim caches the result of GetClaim, because a step on that claim usually follows.
	lastReadClaim *ClaimState
	// hellosByCell caches GetHello, which every write of a group and every row of a listing calls for a name.
	hellosByCell map[id.Cell]*Hello
}

// NewView returns the views of txn.
func NewView(txn *store.Txn) *View { return &View{txn: txn} }

// Authored is content with the writer, the time and the hash of its entry.
type Authored[T any] struct {
	_    struct{} `cbor:",toarray"`
	Cell id.Cell
	// Order takes precedence over Time among entries that compete for one store key.
	Order   uint64
	Time    entry.Time
	Hash    id.Hash
	Content T
}

func newAuthored[T any](opened *entry.Opened, content *T) Authored[T] {
	return Authored[T]{Cell: opened.Cell, Time: opened.Time, Hash: opened.Hash, Content: *content}
}

func (a *Authored[T]) compare(other *Authored[T]) int {
	return cmp.Or(cmp.Compare(a.Order, other.Order), cmp.Compare(a.Time, other.Time), a.Hash.Compare(other.Hash))
}

// putIfNewest stores content at key, unless the stored value has a higher order, time or hash.
func putIfNewest[T any](txn *store.Txn, key []byte, order uint64, opened *entry.Opened, content *T) {
	candidate := newAuthored(opened, content)
	candidate.Order = order
	stored := getAuthored[T](txn, key)
	if stored == nil || candidate.compare(stored) >= 0 {
		txn.Put(key, candidate)
	}
}

func getAuthored[T any](txn *store.Txn, key []byte) *Authored[T] {
	authored := new(Authored[T])
	if !txn.Get(key, authored) {
		return nil
	}
	return authored
}

func getContent[T any](txn *store.Txn, key []byte) *T {
	authored := getAuthored[T](txn, key)
	if authored == nil {
		return nil
	}
	return &authored.Content
}

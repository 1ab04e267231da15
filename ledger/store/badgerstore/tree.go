package badgerstore

import (
	"bytes"

	"github.com/google/btree"
)

// tree is an ordered in-memory map of byte strings, which holds the resident tables. Any number of goroutines may
// read a tree that is no longer modified, and one of them may clone it meanwhile.
type tree struct{ pairs *btree.BTreeG[keyValue] }

type keyValue struct{ key, value []byte }

// newTree returns an empty tree.
func newTree() tree {
	const degree = 16
	return tree{btree.NewG(degree, func(a, b keyValue) bool { return bytes.Compare(a.key, b.key) < 0 })}
}

// Clone returns a copy-on-write copy in constant time.
func (t tree) Clone() tree { return tree{t.pairs.Clone()} }

// Get returns the value at key.
func (t tree) Get(key []byte) (value []byte, found bool) {
	pair, found := t.pairs.Get(keyValue{key: key})
	return pair.value, found
}

// Set stores value at key, and retains both slices.
func (t tree) Set(key, value []byte) { t.pairs.ReplaceOrInsert(keyValue{key, value}) }

// Delete removes key.
func (t tree) Delete(key []byte) { t.pairs.Delete(keyValue{key: key}) }

// Scan calls yield for each key that has prefix and is not below start, in order, until yield returns false. yield
// must not modify the tree.
func (t tree) Scan(prefix, start []byte, yield func(key, value []byte) bool) {
	t.pairs.AscendGreaterOrEqual(keyValue{key: start}, func(pair keyValue) bool {
		return bytes.HasPrefix(pair.key, prefix) && yield(pair.key, pair.value)
	})
}

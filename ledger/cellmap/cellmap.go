// Package cellmap provides an immutable map for the cells of which a fleet can have very many, such as past CI jobs.
//
// Its cells are divided into buckets by the first byte of their ids. A change copies one bucket, and two replicas find
// their differences by comparing the buckets' digests.
package cellmap

import (
	"iter"
	"slices"
	"sync"

	"creatura/ledger/id"
)

// BucketCount is the number of buckets in every Map.
const BucketCount = 256

// Item is a cell with its value.
type Item[V any] struct {
	Cell  id.Cell
	Value *V
}

// Map maps cells to values of type V, and caches a summary of type S for each bucket.
type Map[V, S any] struct {
	summarize func([]Item[V]) S
	buckets   [BucketCount]*bucket[V, S]
}

type bucket[V, S any] struct {
	// items are sorted by cell.
	items      []Item[V]
	getSummary func() S
}

// New returns an empty map. summarize is called at most once for each version of a bucket, on demand.
func New[V, S any](summarize func(sortedItems []Item[V]) S) *Map[V, S] {
	return &Map[V, S]{summarize: summarize}
}

// ListItems returns the items of one bucket, sorted by cell. The caller must not modify them.
func (m *Map[V, S]) ListItems(bucketIndex byte) []Item[V] {
	if b := m.buckets[bucketIndex]; b != nil {
		return b.items
	}
	return nil
}

func findItem[V any](items []Item[V], cell id.Cell) (index int, found bool) {
	return slices.BinarySearchFunc(items, cell, func(item Item[V], cell id.Cell) int { return item.Cell.Compare(cell) })
}

// Get returns the value of cell, or nil.
func (m *Map[V, S]) Get(cell id.Cell) *V {
	items := m.ListItems(cell[0])
	if index, found := findItem(items, cell); found {
		return items[index].Value
	}
	return nil
}

// With returns a copy in which cell has value or, if that is nil, is absent.
func (m *Map[V, S]) With(cell id.Cell, value *V) *Map[V, S] {
	previous := m.ListItems(cell[0])
	start, found := findItem(previous, cell)
	end := start
	if found {
		end++
	}
	var inserted []Item[V]
	if value != nil {
		inserted = []Item[V]{{Cell: cell, Value: value}}
	}
	items := slices.Concat(previous[:start], inserted, previous[end:])
	summarize := m.summarize
	changed := *m
	changed.buckets[cell[0]] = &bucket[V, S]{
		items:      items,
		getSummary: sync.OnceValue(func() S { return summarize(items) }),
	}
	return &changed
}

// All yields every item, sorted by cell.
func (m *Map[V, S]) All() iter.Seq2[id.Cell, *V] {
	return func(yield func(id.Cell, *V) bool) {
		for bucketIndex := range BucketCount {
			for _, item := range m.ListItems(byte(bucketIndex)) {
				if !yield(item.Cell, item.Value) {
					return
				}
			}
		}
	}
}

// Summaries yields the index and the summary of each bucket that has items, in order.
func (m *Map[V, S]) Summaries() iter.Seq2[byte, S] {
	return func(yield func(byte, S) bool) {
		for bucketIndex, b := range &m.buckets {
			if b != nil && len(b.items) > 0 && !yield(byte(bucketIndex), b.getSummary()) {
				return
			}
		}
	}
}

package memory

import (
	"cmp"
	"math"

	"creatura/ledger/entry"
	"creatura/ledger/id"
)

// HLC is a hybrid logical clock value. It orders a write after all writes to the same object that its author had
// seen. It equals the author's wall clock unless that is too early, so a wrong clock reorders only concurrent writes.
type HLC uint64

// Next returns the clock value of a write that follows c and is made at the wall clock time now. It saturates.
func (c HLC) Next(now entry.Time) HLC {
	successor := min(c, math.MaxUint64-1) + 1
	return max(successor, HLC(now))
}

// Version identifies a write and its author, and orders it among the writes to the same object.
type Version struct {
	_     struct{} `cbor:",toarray"`
	Order HLC
	Time  entry.Time
	Hash  id.Hash
	Cell  id.Cell
}

// NewVersion returns the version of an entry whose content has the clock value order.
func NewVersion(opened *entry.Opened, order HLC) Version {
	return Version{Order: order, Time: opened.Time, Hash: opened.Hash, Cell: opened.Cell}
}

// Compare is a total order that is the same on every cell.
func (v Version) Compare(other Version) int {
	return cmp.Or(cmp.Compare(v.Order, other.Order), cmp.Compare(v.Time, other.Time), v.Hash.Compare(other.Hash))
}

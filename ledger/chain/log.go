// Package chain stores one cell's log and answers queries about its structure. The caller must have authenticated
// the entries that it adds.
//
// A log is nearly always linear. After a restored backup or a cloned machine it is a graph, which this package
// divides into segments: linear sequences whose first entry alone may have parents elsewhere. Ancestry is then
// arithmetic on a few segments and reads no entry. A log without a fork is a single segment.
package chain

import (
	"errors"
	"slices"
	"sort"

	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/store"
)

// Live entries arrive one at a time. They are periodically packed into one stored batch, so that the cost of storing
// and sending a log does not depend on how it arrived.
const (
	// packEntryCount is the number of entries between two packings.
	packEntryCount = 64
	// smallBatchBytes is the size from which a batch is not packed.
	smallBatchBytes = 16 << 10
)

// ErrGap means that a parent of an entry is not stored.
var ErrGap = errors.New("a parent entry is missing")

// Log describes the stored entries of one cell, which include all their ancestors. Segments are in order of arrival,
// so their indexes are local to this node, but a parent's segment always precedes its child's.
type Log struct {
	Cell     id.Cell   `cbor:"1,keyasint"`
	Segments []Segment `cbor:"2,keyasint"`
}

// Segment is a linear sequence of entries.
type Segment struct {
	_        struct{} `cbor:",toarray"`
	FirstSeq uint64
	End      id.Ref
	Parents  []Position // of the first entry
}

// Position locates a stored entry by segment index and sequence number.
type Position struct {
	_       struct{} `cbor:",toarray"`
	Segment int
	Seq     uint64
}

// Locate returns the position of the entry that ref identifies, if it is stored.
func (l Log) Locate(txn *store.Txn, ref id.Ref) (Position, bool) {
	for i, segment := range l.Segments {
		position := Position{Segment: i, Seq: ref.Seq}
		if segment.FirstSeq <= ref.Seq && ref.Seq <= segment.End.Seq && l.ReadRef(txn, position) == ref {
			return position, true
		}
	}
	return Position{}, false
}

// LocateAll returns the positions of the refs that are stored, and the refs that are not.
func (l Log) LocateAll(txn *store.Txn, refs []id.Ref) (stored []Position, missing []id.Ref) {
	for _, ref := range refs {
		if position, ok := l.Locate(txn, ref); ok {
			stored = append(stored, position)
		} else {
			missing = append(missing, ref)
		}
	}
	return stored, missing
}

// ReadRef returns the reference to the entry at position, or a zero one if txn has failed.
func (l Log) ReadRef(txn *store.Txn, position Position) id.Ref {
	if end := l.Segments[position.Segment].End; end.Seq == position.Seq {
		return end
	}
	if stored := l.ReadEntry(txn, position); stored != nil {
		return stored.Ref()
	}
	return id.Ref{}
}

// CountStored returns how many leading entries of batch are already stored.
func (l Log) CountStored(txn *store.Txn, batch entry.Batch) int {
	isNew := func(i int) bool {
		_, isStored := l.Locate(txn, batch.Ref(i))
		return !isStored
	}
	if !isNew(batch.Len() - 1) {
		return batch.Len()
	}
	return sort.Search(batch.Len(), isNew)
}

// FindParents returns the positions of child's parents, or [ErrGap].
func (l Log) FindParents(txn *store.Txn, child entry.Entry) ([]Position, error) {
	parents := make([]Position, child.PrevCount())
	for i := range parents {
		position, ok := l.Locate(txn, child.Prev(i))
		if !ok {
			return nil, ErrGap
		}
		parents[i] = position
	}
	return parents, nil
}

// ExtendsSegment reports whether an entry with these parents continues an existing segment.
func (l Log) ExtendsSegment(parents []Position) bool {
	return len(parents) == 1 && l.Segments[parents[0].Segment].End.Seq == parents[0].Seq
}

// AddBatch stores batch, none of whose entries may be stored yet, and returns the extended log. parents are those of
// its first entry.
func (l Log) AddBatch(txn *store.Txn, batch entry.Batch, parents []Position) Log {
	l.Segments = slices.Clone(l.Segments)
	segmentIndex := len(l.Segments)
	encoded := batch.Bytes()
	tip := batch.Tip()
	if l.ExtendsSegment(parents) {
		segmentIndex = parents[0].Segment
		crossesPackBoundary := tip.Seq/packEntryCount > parents[0].Seq/packEntryCount
		if crossesPackBoundary && len(encoded) < smallBatchBytes {
			preceding := l.extractSmallBatches(txn, segmentIndex, entry.MaxBatchBytes-len(encoded))
			encoded = append(preceding, encoded...)
		}
		l.Segments[segmentIndex].End = tip
	} else {
		l.Segments = append(l.Segments, Segment{FirstSeq: batch.Ref(0).Seq, End: tip, Parents: parents})
	}
	txn.PutBytes(l.makeBatchKey(segmentIndex, tip.Seq), encoded)
	return l
}

// extractSmallBatches deletes the small batches at the end of a segment, back to its last packing at most, and
// returns their concatenation, which is at most maxBytes long.
func (l Log) extractSmallBatches(txn *store.Txn, segmentIndex, maxBytes int) []byte {
	segment := l.Segments[segmentIndex]
	firstUnpackedSeq := segment.End.Seq/packEntryCount*packEntryCount + 1
	start := Position{Segment: segmentIndex, Seq: max(segment.FirstSeq, min(segment.End.Seq, firstUnpackedSeq))}
	var keys [][]byte
	var packed []byte
	for encoded, entries := range l.scanStoredBatches(txn, start) {
		if len(encoded) >= smallBatchBytes || len(packed)+len(encoded) > maxBytes {
			keys, packed = nil, nil
			continue
		}
		keys = append(keys, l.makeBatchKey(segmentIndex, getLastSeq(entries)))
		packed = append(packed, encoded...)
	}
	for _, key := range keys {
		txn.Delete(key)
	}
	return packed
}

// ReplaceEntry replaces the entry at position with another form of it: with or without its body.
func (l Log) ReplaceEntry(txn *store.Txn, position Position, replacement entry.Entry) {
	entries := l.readStoredBatch(txn, position)
	if entries == nil {
		return
	}
	i := position.Seq - entries[0].Seq()
	entries[i] = replacement
	batches := [][]entry.Entry{entries}
	if entry.TotalBytes(entries) > entry.MaxBatchBytes {
		batches = [][]entry.Entry{entries[:i], entries[i : i+1], entries[i+1:]}
	}
	for _, batch := range batches {
		if len(batch) > 0 {
			txn.PutBytes(l.makeBatchKey(position.Segment, getLastSeq(batch)), slices.Concat(batch...))
		}
	}
}

// BuildLocator returns the entries at doubling distances from the end of each segment. A peer that stores part of the
// log finds among them a common ancestor that is at most twice as far back as the latest one.
func (l Log) BuildLocator(txn *store.Txn) []id.Ref {
	var locator []id.Ref
	for i, segment := range l.Segments {
		for distance := uint64(0); distance <= segment.End.Seq-segment.FirstSeq; distance = max(1, 2*distance) {
			locator = append(locator, l.ReadRef(txn, Position{Segment: i, Seq: segment.End.Seq - distance}))
		}
	}
	return locator
}

package chain

import (
	"fmt"
	"iter"
	"slices"

	"creatura/ledger/entry"
	"creatura/ledger/store"
)

func (l Log) makeSegmentPrefix(segmentIndex int) []byte {
	return store.Batches.Key(l.Cell[:], []byte{byte(segmentIndex >> 8), byte(segmentIndex)})
}

// makeBatchKey keys a batch by its last sequence number, so that a seek to any of its entries finds it.
func (l Log) makeBatchKey(segmentIndex int, lastSeq uint64) []byte {
	return append(l.makeSegmentPrefix(segmentIndex), store.EncodeUint64(lastSeq)...)
}

func getLastSeq(entries []entry.Entry) uint64 { return entries[len(entries)-1].Seq() }

// containsSeq reports whether consecutive entries include seq. A smaller seq wraps around, and so is out of range.
func containsSeq(entries []entry.Entry, seq uint64) bool {
	return len(entries) > 0 && seq-entries[0].Seq() < uint64(len(entries))
}

// scanStoredBatches yields the bytes and entries of each stored batch of a segment, from the one that contains start.
// If an entry of the segment is missing, it fails txn with [store.ErrCorrupt].
func (l Log) scanStoredBatches(txn *store.Txn, start Position) iter.Seq2[[]byte, []entry.Entry] {
	return func(yield func([]byte, []entry.Entry) bool) {
		nextSeq := start.Seq
		prefix := l.makeSegmentPrefix(start.Segment)
		for _, encoded := range txn.ScanFrom(prefix, l.makeBatchKey(start.Segment, start.Seq)) {
			entries, err := entry.SplitAll(encoded)
			if err != nil || !containsSeq(entries, nextSeq) {
				break
			}
			if !yield(encoded, entries) {
				return
			}
			nextSeq = entries[0].Seq() + uint64(len(entries))
		}
		if nextSeq <= l.Segments[start.Segment].End.Seq {
			txn.Fail(fmt.Errorf("%w: entry %d of cell %s is missing", store.ErrCorrupt, nextSeq, l.Cell.Short()))
		}
	}
}

// readStoredBatch returns the entries of the stored batch that contains position, or nil if txn has failed.
func (l Log) readStoredBatch(txn *store.Txn, position Position) []entry.Entry {
	for _, entries := range l.scanStoredBatches(txn, position) {
		return entries
	}
	return nil
}

// ReadEntry returns the entry at position, or nil if txn has failed.
func (l Log) ReadEntry(txn *store.Txn, position Position) entry.Entry {
	entries := l.readStoredBatch(txn, position)
	if entries == nil {
		return nil
	}
	return entries[position.Seq-entries[0].Seq()]
}

// EntryRange is consecutive entries of one segment, with their encoding.
type EntryRange struct {
	Segment int
	Entries []entry.Entry
	Bytes   []byte
}

// ReadRanges yields the entries that to includes and from does not, parents before children. A range ends at the end
// of a stored batch, or at to.
func (l Log) ReadRanges(txn *store.Txn, from, to Frontier) iter.Seq[EntryRange] {
	return func(yield func(EntryRange) bool) {
		for segmentIndex, lastSeq := range to {
			nextSeq := max(from.GetLastSeq(segmentIndex)+1, l.Segments[segmentIndex].FirstSeq)
			if nextSeq > lastSeq {
				continue
			}
			for encoded, entries := range l.scanStoredBatches(txn, Position{Segment: segmentIndex, Seq: nextSeq}) {
				firstSeq := entries[0].Seq()
				startIndex := nextSeq - firstSeq
				endIndex := min(lastSeq-firstSeq+1, uint64(len(entries)))
				entryRange := EntryRange{
					Segment: segmentIndex,
					Entries: entries[startIndex:endIndex],
					Bytes:   encoded[entry.TotalBytes(entries[:startIndex]):entry.TotalBytes(entries[:endIndex])],
				}
				if !yield(entryRange) {
					return
				}
				nextSeq = firstSeq + endIndex
				if nextSeq > lastSeq {
					break
				}
			}
		}
	}
}

// Batch is the encoding of consecutive entries of one segment.
type Batch struct {
	Segment int
	LastSeq uint64
	Bytes   []byte
}

// ReadBatches yields the same entries as ReadRanges, concatenated into batches of up to [entry.MaxBatchBytes]. Each
// ends at to, or at the end of a stored batch, whose last signature was verified.
func (l Log) ReadBatches(txn *store.Txn, from, to Frontier) iter.Seq[Batch] {
	return func(yield func(Batch) bool) {
		var batch Batch
		var parts [][]byte
		batchBytes := 0
		flushBatch := func() bool {
			batch.Bytes = parts[0]
			if len(parts) > 1 {
				batch.Bytes = slices.Concat(parts...)
			}
			parts = parts[:0]
			batchBytes = 0
			return yield(batch)
		}
		for entryRange := range l.ReadRanges(txn, from, to) {
			canAppend := entryRange.Segment == batch.Segment && batchBytes+len(entryRange.Bytes) <= entry.MaxBatchBytes
			if batchBytes > 0 && !canAppend {
				if !flushBatch() {
					return
				}
			}
			batch.Segment = entryRange.Segment
			batch.LastSeq = getLastSeq(entryRange.Entries)
			parts = append(parts, entryRange.Bytes)
			batchBytes += len(entryRange.Bytes)
		}
		if batchBytes > 0 {
			flushBatch()
		}
	}
}

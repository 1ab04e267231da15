package entry

import (
	"errors"
	"fmt"

	"creatura/ledger/id"
)

// MaxBatchBytes limits an encoded batch. The largest entry fits.
const MaxBatchBytes = 256 << 10

// ErrDiscontiguousBatch means that an entry of a batch does not have the previous entry as its only predecessor.
var ErrDiscontiguousBatch = errors.New("batch entries are not contiguous")

// Batch is a range of one log in which each entry after the first has the previous one as its only predecessor. The
// signature of the last entry therefore authenticates them all, so entries are sent, verified and stored in batches.
type Batch struct {
	Entries []Entry
	Hashes  []id.Hash
	encoded []byte
}

// ParseBatch performs every validation that needs no key. The result shares memory with encoded.
func ParseBatch(encoded []byte) (Batch, error) {
	if len(encoded) == 0 || len(encoded) > MaxBatchBytes {
		const format = "%w: batch has %d bytes: must have between 1 and %d"
		return Batch{}, fmt.Errorf(format, ErrMalformed, len(encoded), MaxBatchBytes)
	}
	entries, err := SplitAll(encoded)
	if err != nil {
		return Batch{}, err
	}
	batch := Batch{Entries: entries, Hashes: make([]id.Hash, len(entries)), encoded: encoded}
	for i, candidate := range entries {
		if err := batch.validateEntry(i, candidate); err != nil {
			return Batch{}, err
		}
		batch.Hashes[i] = candidate.Hash()
	}
	return batch, nil
}

// validateEntry checks that candidate is valid and can follow the first index entries of the batch.
func (b Batch) validateEntry(index int, candidate Entry) error {
	if err := candidate.validate(); err != nil {
		return err
	}
	if index == 0 {
		return nil
	}
	isSameLog := candidate.Fleet() == b.Entries[0].Fleet() && candidate.Cell() == b.Cell()
	if !isSameLog || candidate.PrevCount() != 1 || candidate.Prev(0) != b.Ref(index-1) {
		return ErrDiscontiguousBatch
	}
	return nil
}

// ParseBatchPrefix returns the longest valid batch at the start of data, which may be empty.
func ParseBatchPrefix(data []byte) Batch {
	var batch Batch
	data = data[:min(len(data), MaxBatchBytes)]
	for {
		candidate, _, err := Split(data[len(batch.encoded):])
		if err != nil || batch.validateEntry(batch.Len(), candidate) != nil {
			return batch
		}
		batch.Entries = append(batch.Entries, candidate)
		batch.Hashes = append(batch.Hashes, candidate.Hash())
		batch.encoded = data[:len(batch.encoded)+len(candidate)]
	}
}

// SplitAll splits data into entries, validating only what Split does.
func SplitAll(data []byte) ([]Entry, error) {
	const typicalEntryBytes = 300
	entries := make([]Entry, 0, 1+len(data)/typicalEntryBytes)
	for len(data) > 0 {
		first, rest, err := Split(data)
		if err != nil {
			return nil, err
		}
		entries = append(entries, first)
		data = rest
	}
	return entries, nil
}

// Bytes returns the wire encoding: the concatenated entries.
func (b Batch) Bytes() []byte { return b.encoded }

// Len returns the number of entries.
func (b Batch) Len() int { return len(b.Entries) }

// Cell returns the writer of the entries.
func (b Batch) Cell() id.Cell { return b.Entries[0].Cell() }

// Ref returns the reference to the entry at index i.
func (b Batch) Ref(i int) id.Ref { return id.Ref{Seq: b.Entries[i].Seq(), Hash: b.Hashes[i]} }

// Tip returns the reference to the last entry.
func (b Batch) Tip() id.Ref { return b.Ref(b.Len() - 1) }

// Slice returns the entries with indexes in [start, end), without copying.
func (b Batch) Slice(start, end int) Batch {
	return Batch{
		Entries: b.Entries[start:end],
		Hashes:  b.Hashes[start:end],
		encoded: b.encoded[TotalBytes(b.Entries[:start]):TotalBytes(b.Entries[:end])],
	}
}

// TotalBytes returns the sum of the lengths of entries.
func TotalBytes(entries []Entry) int {
	total := 0
	for _, encoded := range entries {
		total += len(encoded)
	}
	return total
}

package entry

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"

	"creatura/ledger/id"
	"creatura/ledger/identity"
)

// A compact batch omits the header fields that follow from the previous entry and the body, which are a third of a
// typical entry. It is the first entry whole and then, for each other one, its signature, the length of its body and
// the body. All its entries have one key.
const (
	compactHeaderBytes = identity.SignatureBytes + bodyLengthBytes
	// chainedHeaderBytes is the length, up to the body, of an entry with one predecessor.
	chainedHeaderBytes = prevOffset + refBytes + compactHeaderBytes
)

// AppendCompact appends the compact form of a valid batch to destination. It returns false if the batch has none,
// because an entry after the first is erased or has another key.
func AppendCompact(destination, batch []byte) ([]byte, bool) {
	first, rest, err := Split(batch)
	destination = append(destination, first...)
	for err == nil && len(rest) > 0 {
		var next Entry
		if next, rest, err = Split(rest); err != nil || next.IsErased() || next.Key() != first.Key() {
			return nil, false
		}
		destination = append(destination, next[chainedHeaderBytes-compactHeaderBytes:]...)
	}
	return destination, err == nil
}

// ParseCompactBatch is ParseBatch for the result of AppendCompact. It computes the hashes that ParseBatch would check.
func ParseCompactBatch(compact []byte) (Batch, error) {
	first, rest, err := Split(compact)
	if err != nil {
		return Batch{}, err
	}
	if err := first.validate(); err != nil {
		return Batch{}, err
	}
	records, err := splitCompactRecords(rest)
	if err != nil {
		return Batch{}, err
	}
	totalBytes := len(compact) + len(records)*(chainedHeaderBytes-compactHeaderBytes)
	if totalBytes > MaxBatchBytes || first.Seq()+uint64(len(records)) > MaxSeq {
		return Batch{}, fmt.Errorf("%w: a compact batch is too long", ErrMalformed)
	}
	batch := Batch{
		Entries: make([]Entry, 0, 1+len(records)),
		Hashes:  make([]id.Hash, 0, 1+len(records)),
		encoded: append(make([]byte, 0, totalBytes), first...),
	}
	batch.addEntryAt(0)
	for _, record := range records {
		start, prev := len(batch.encoded), batch.Tip()
		header := Header{Fleet: first.Fleet(), Cell: first.Cell(), Key: first.Key(), Prev: []id.Ref{prev}}
		batch.encoded = header.appendUnsigned(batch.encoded, sha256.Sum256(record[compactHeaderBytes:]))
		batch.encoded = append(batch.encoded, record...)
		batch.addEntryAt(start)
	}
	return batch, nil
}

// addEntryAt adds the entry that is the end of b.encoded from start on.
func (b *Batch) addEntryAt(start int) {
	added := Entry(slices.Clip(b.encoded[start:]))
	b.Entries = append(b.Entries, added)
	b.Hashes = append(b.Hashes, added.Hash())
}

// splitCompactRecords returns the parts of data that each hold a signature, a length and a body.
func splitCompactRecords(data []byte) ([][]byte, error) {
	var records [][]byte
	for len(data) > 0 {
		if len(data) < compactHeaderBytes {
			return nil, fmt.Errorf("%w: truncated compact header", ErrMalformed)
		}
		bodyBytes := binary.BigEndian.Uint32(data[identity.SignatureBytes:])
		if bodyBytes == 0 || bodyBytes > MaxBodyBytes || int(bodyBytes) > len(data)-compactHeaderBytes {
			return nil, fmt.Errorf("%w: body of %d bytes is empty, truncated or too long", ErrMalformed, bodyBytes)
		}
		end := compactHeaderBytes + int(bodyBytes)
		records, data = append(records, data[:end]), data[end:]
	}
	return records, nil
}

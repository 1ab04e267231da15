// Package entry defines the encoding of a ledger entry, which docs/format.md specifies. The header has a fixed layout,
// so it has one valid encoding and can be read in place. The body is encrypted.
package entry

import (
	"crypto"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"creatura/ledger/id"
	"creatura/ledger/identity"
)

// Version is the only header format that this program reads and writes.
const Version = 1

const (
	// MaxBodyBytes limits a sealed body.
	MaxBodyBytes = 192 << 10
	// MaxSeq keeps sequence numbers exact in arithmetic and in JSON.
	MaxSeq = 1 << 53
	// maxPrevCount limits the predecessors of one entry.
	maxPrevCount = math.MaxUint8
)

// The layout of a header. The predecessors are followed by the signature, the body's length and the body.
const (
	fleetOffset     = 1
	cellOffset      = fleetOffset + len(id.Fleet{})
	seqOffset       = cellOffset + len(id.Cell{})
	keyOffset       = seqOffset + seqBytes
	bodyHashOffset  = keyOffset + len(id.Key{})
	prevCountOffset = bodyHashOffset + sha256.Size
	prevOffset      = prevCountOffset + 1

	seqBytes        = 8
	refBytes        = seqBytes + sha256.Size
	bodyLengthBytes = 4
)

const signatureLabel = "entry"

// Errors of parsing.
var (
	ErrMalformed        = errors.New("malformed entry")
	ErrNewerFormat      = errors.New("the entry has a format that needs a newer creatura")
	ErrBodyHashMismatch = errors.New("entry body does not match the hash in its header")
)

// Entry is one encoded entry with valid lengths, as Split or Sign returned it.
type Entry []byte

// Header holds the header fields that the caller of Sign chooses.
type Header struct {
	Fleet id.Fleet
	Cell  id.Cell
	// Prev holds the tips of the cell's log, which determine the sequence number.
	Prev []id.Ref
	// Key is zero for a key wrap, the only body that is not sealed.
	Key id.Key
}

// Sign encodes and signs the entry that follows header.Prev.
func Sign(signer crypto.Signer, header Header, body []byte) (Entry, error) {
	if len(body) == 0 || len(body) > MaxBodyBytes {
		return nil, fmt.Errorf("entry body has %d bytes: must have between 1 and %d", len(body), MaxBodyBytes)
	}
	prev := slices.SortedFunc(slices.Values(header.Prev), id.Ref.Compare)
	header.Prev = prev[:min(len(prev), maxPrevCount)] // The next entry references the remaining tips.
	encoded := make([]byte, 0, prevOffset+len(prev)*refBytes+identity.SignatureBytes+bodyLengthBytes+len(body))
	encoded = header.appendUnsigned(encoded, sha256.Sum256(body))
	encoded, err := identity.AppendSignature(signer, signatureLabel, encoded)
	if err != nil {
		return nil, err
	}
	encoded = binary.BigEndian.AppendUint32(encoded, uint32(len(body)))
	return append(encoded, body...), nil
}

// appendUnsigned appends the part of an entry that its signature covers. h.Prev must be sorted.
func (h Header) appendUnsigned(encoded []byte, bodyHash id.Hash) []byte {
	seq := uint64(1)
	if len(h.Prev) > 0 {
		seq += h.Prev[0].Seq
	}
	encoded = append(encoded, Version)
	encoded = append(encoded, h.Fleet[:]...)
	encoded = append(encoded, h.Cell[:]...)
	encoded = binary.BigEndian.AppendUint64(encoded, seq)
	encoded = append(encoded, h.Key[:]...)
	encoded = append(encoded, bodyHash[:]...)
	encoded = append(encoded, byte(len(h.Prev)))
	for _, ref := range h.Prev {
		encoded = binary.BigEndian.AppendUint64(encoded, ref.Seq)
		encoded = append(encoded, ref.Hash[:]...)
	}
	return encoded
}

// Split returns the first entry of data and the bytes after it, without copying. It validates only the version and
// the lengths; ParseBatch validates the rest.
func Split(data []byte) (first Entry, rest []byte, err error) {
	if len(data) > 0 && data[0] > Version {
		return nil, nil, ErrNewerFormat
	}
	if len(data) < prevOffset || data[0] != Version {
		return nil, nil, fmt.Errorf("%w: missing header", ErrMalformed)
	}
	bodyOffset := Entry(data).headerBytes() + bodyLengthBytes
	if len(data) < bodyOffset {
		return nil, nil, fmt.Errorf("%w: truncated header", ErrMalformed)
	}
	bodyBytes := binary.BigEndian.Uint32(data[bodyOffset-bodyLengthBytes:])
	if bodyBytes > MaxBodyBytes || int(bodyBytes) > len(data)-bodyOffset {
		return nil, nil, fmt.Errorf("%w: body of %d bytes is truncated or too long", ErrMalformed, bodyBytes)
	}
	end := bodyOffset + int(bodyBytes)
	return Entry(data[:end:end]), data[end:], nil
}

// validate checks the sequence number, the predecessors and the body hash.
func (e Entry) validate() error {
	seq := e.Seq()
	expectedSeq := uint64(1)
	if e.PrevCount() > 0 {
		expectedSeq += e.Prev(0).Seq
	}
	if seq != expectedSeq || seq == 0 || seq > MaxSeq || (seq == 1 && e.PrevCount() > 0) {
		return fmt.Errorf("%w: sequence number %d does not follow from the predecessors", ErrMalformed, seq)
	}
	for i := 1; i < e.PrevCount(); i++ {
		if e.Prev(i).Seq == 0 || e.Prev(i-1).Compare(e.Prev(i)) >= 0 {
			return fmt.Errorf("%w: predecessor %d is out of order", ErrMalformed, i)
		}
	}
	if !e.IsErased() && sha256.Sum256(e.Body()) != id.Hash(e[bodyHashOffset:]) {
		return ErrBodyHashMismatch
	}
	return nil
}

// headerBytes returns the length of the header, including the signature.
func (e Entry) headerBytes() int {
	return prevOffset + e.PrevCount()*refBytes + identity.SignatureBytes
}

// Fleet returns the fleet that the entry belongs to.
func (e Entry) Fleet() id.Fleet { return id.Fleet(e[fleetOffset:]) }

// Cell returns the entry's writer.
func (e Entry) Cell() id.Cell { return id.Cell(e[cellOffset:]) }

// Seq returns the entry's sequence number in its writer's log, starting at 1.
func (e Entry) Seq() uint64 { return binary.BigEndian.Uint64(e[seqOffset:]) }

// Key returns the id of the key that sealed the body.
func (e Entry) Key() id.Key { return id.Key(e[keyOffset:]) }

// IsWrap reports whether the body is a key wrap, which is not sealed.
func (e Entry) IsWrap() bool { return e.Key() == id.Key{} }

// PrevCount returns the number of predecessors, which exceeds one if the entry closes a fork.
func (e Entry) PrevCount() int { return int(e[prevCountOffset]) }

// Prev returns the predecessor at index i.
func (e Entry) Prev(i int) id.Ref {
	ref := e[prevOffset+i*refBytes:]
	return id.Ref{Seq: binary.BigEndian.Uint64(ref), Hash: id.Hash(ref[seqBytes:])}
}

// Body returns the body as stored, without decrypting it.
func (e Entry) Body() []byte { return e[e.headerBytes()+bodyLengthBytes:] }

// IsErased reports whether the body was removed, which only a redaction permits.
func (e Entry) IsErased() bool { return len(e.Body()) == 0 }

// Erase returns a copy without the body. The copy has the same hash.
func (e Entry) Erase() Entry {
	return slices.Concat(e[:e.headerBytes()], make([]byte, bodyLengthBytes))
}

// Hash computes the entry's id: the SHA-256 of the header and its signature.
func (e Entry) Hash() id.Hash { return sha256.Sum256(e[:e.headerBytes()]) }

// Ref computes the reference that a successor stores.
func (e Entry) Ref() id.Ref { return id.Ref{Seq: e.Seq(), Hash: e.Hash()} }

// Verify checks the signature against writerKey.
func (e Entry) Verify(writerKey identity.PublicKey) error {
	return writerKey.Verify(signatureLabel, e[:e.headerBytes()])
}

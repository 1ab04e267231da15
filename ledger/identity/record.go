package identity

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"creatura/ledger/codec"
	"creatura/ledger/id"
)

// The first byte of a record is its version.
const (
	// baseRecordVersion is that of the records that the fleet's first owner key signed, and that 0.1.0 accepts.
	baseRecordVersion = 1
	// signerRecordVersion has the id of the signing key in the header.
	signerRecordVersion = 2
)

const (
	recordLabel       = "record"
	recordHeaderBytes = 1 + len(id.Fleet{}) + 1 // version, fleet, kind

	// MaxRecordBytes is large enough for a revocation that pins a thousand tips.
	MaxRecordBytes = 64 << 10
)

// ErrOtherFleet means that a record, entry or store was created in a different fleet.
var ErrOtherFleet = errors.New("the data belongs to another owner's fleet")

// Record is the wire format of a signed statement: a header, the statement's CBOR and a signature.
type Record []byte

// SignRecord signs statement for fleet with the keys of its owner or, for the kinds that allow it, of a cell.
func SignRecord(fleet id.Fleet, signer *Keys, statement Statement) (Record, error) {
	header := slices.Concat([]byte{baseRecordVersion}, fleet[:], []byte{byte(statement.kind())})
	if signer.Public.Signing.Fleet() != fleet || statement.kind() > lastBaseKind {
		signerID := signer.Cell()
		header[0] = signerRecordVersion
		header = append(header, signerID[:]...)
	}
	return AppendSignature(signer.Signer, recordLabel, append(header, codec.Encode(statement)...))
}

// Hash returns the record's id.
func (r Record) Hash() id.Hash { return sha256.Sum256(r) }

// Fleet returns the unverified fleet id in the record's header, or false if the record is truncated.
func (r Record) Fleet() (id.Fleet, bool) {
	if len(r) == 0 || len(r) < r.getHeaderBytes()+SignatureBytes {
		return id.Fleet{}, false
	}
	return id.Fleet(r[1:]), true
}

// IsBase reports whether 0.1.0 accepts the record.
func (r Record) IsBase() bool { return len(r) > 0 && r[0] == baseRecordVersion }

// IsRatification reports whether the record's statement is a Ratification.
func (r Record) IsRatification() bool {
	return len(r) >= recordHeaderBytes && r.kind() == kindRatification
}

func (r Record) getHeaderBytes() int {
	if r[0] == signerRecordVersion {
		return recordHeaderBytes + len(id.Cell{})
	}
	return recordHeaderBytes
}

func (r Record) kind() statementKind { return statementKind(r[recordHeaderBytes-1]) }

// decodedRecord is a well-formed record, whose signature may be unverified.
type decodedRecord struct {
	record Record
	hash   id.Hash
	// signer is the id of the signing key, or zero in a base record.
	signer id.Cell
	// statement is nil if this version does not know its kind.
	statement Statement
}

func compareHashes(a, b *decodedRecord) int { return a.hash.Compare(b.hash) }

func decodeRecord(record Record, fleet id.Fleet) (*decodedRecord, error) {
	decoded := &decodedRecord{record: record, hash: record.Hash()}
	statedFleet, ok := record.Fleet()
	switch {
	case !ok || len(record) > MaxRecordBytes:
		return nil, fmt.Errorf("invalid trust record length: %d bytes", len(record))
	case record[0] != baseRecordVersion && record[0] != signerRecordVersion:
		return nil, fmt.Errorf("a trust record has format %d, which needs a newer creatura", record[0])
	case statedFleet != fleet:
		return nil, decoded.wrapError(ErrOtherFleet)
	}
	if !record.IsBase() {
		decoded.signer = id.Cell(record[recordHeaderBytes:])
	} else if record.kind() > lastBaseKind {
		return decoded, nil
	}
	decoded.statement = newStatement(record.kind())
	if decoded.statement == nil {
		return decoded, nil
	}
	if err := codec.Decode(record[record.getHeaderBytes():len(record)-SignatureBytes], decoded.statement); err != nil {
		return nil, decoded.wrapError(err)
	}
	return decoded, nil
}

// InvalidRecordError identifies a record that is forged, malformed or of another fleet.
type InvalidRecordError struct {
	Hash  id.Hash
	Cause error
}

func (e *InvalidRecordError) Error() string {
	return fmt.Sprintf("trust record %s: %v", e.Hash.Short(), e.Cause)
}

func (e *InvalidRecordError) Unwrap() error { return e.Cause }

func (d *decodedRecord) wrapError(err error) error {
	return &InvalidRecordError{Hash: d.hash, Cause: err}
}

// DecodeRedaction returns the record's unverified statement if that is a redaction, and otherwise nil.
func (r Record) DecodeRedaction() *Redaction {
	fleet, ok := r.Fleet()
	if !ok || r.kind() != kindRedaction {
		return nil
	}
	decoded, err := decodeRecord(r, fleet)
	if err != nil {
		return nil
	}
	return decoded.statement.(*Redaction)
}

func listRecords(decoded []*decodedRecord) []Record {
	records := make([]Record, len(decoded))
	for i := range decoded {
		records[i] = decoded[i].record
	}
	return records
}

// ParseRecordPrefix returns the well-formed record of fleet at the start of data, or nil. It verifies no signature.
func ParseRecordPrefix(data []byte, fleet id.Fleet) Record {
	record := Record(data[:min(len(data), MaxRecordBytes)])
	if _, ok := record.Fleet(); !ok {
		return nil
	}
	statementBytes := codec.MeasureFirstValue(record[record.getHeaderBytes():])
	record = record[:min(len(record), record.getHeaderBytes()+statementBytes+SignatureBytes)]
	if _, err := decodeRecord(record, fleet); err != nil || statementBytes == 0 {
		return nil
	}
	return record
}

// CompareForDelivery orders records for a receiver that applies some before it has the rest. No cell is then briefly
// trusted although it is revoked, nor briefly distrusted although it is ratified.
func CompareForDelivery(a, b Record) int {
	getRank := func(record Record) int {
		if len(record) < recordHeaderBytes {
			return 0
		}
		order := []statementKind{kindRotation, kindRatification, kindRevocation, kindDelegationRevocation}
		if rank := slices.Index(order, record.kind()); rank >= 0 {
			return rank
		}
		if record.kind() <= lastBaseKind {
			return len(order)
		}
		return len(order) + 1
	}
	return cmp.Compare(getRank(a), getRank(b))
}

// CountRecordsWithin returns the length of the shortest prefix of records that has maxBytes, or of all records.
func CountRecordsWithin(records []Record, maxBytes int) int {
	totalBytes := 0
	for i, record := range records {
		if totalBytes >= maxBytes {
			return i
		}
		totalBytes += len(record)
	}
	return len(records)
}

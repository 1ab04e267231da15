package identity

import (
	"encoding/hex"
	"errors"
	"slices"
	"strings"

	"creatura/ledger/codec"
	"creatura/ledger/id"
)

// maxRotationPinCount keeps one Rotation within MaxRecordBytes.
const maxRotationPinCount = 2000

// OwnerKeys are the public keys against which a fleet's records are verified.
type OwnerKeys struct {
	// First is the key that created the fleet.
	First PublicKey
	// Rotated, if set, has replaced First and any other earlier key. Only a person on this computer sets it.
	Rotated PublicKey
}

// Fleet returns the fleet's id, which a rotation does not change.
func (k OwnerKeys) Fleet() id.Fleet { return k.First.Fleet() }

// IsRotated reports whether the first key has been replaced.
func (k OwnerKeys) IsRotated() bool { return k.Rotated != PublicKey{} }

// Current returns the key that has the owner's authority.
func (k OwnerKeys) Current() PublicKey {
	if k.IsRotated() {
		return k.Rotated
	}
	return k.First
}

// OwnerFingerprint identifies one owner key of one fleet.
type OwnerFingerprint [fingerprintBytes]byte

// Fingerprint returns the fingerprint of the current key.
func (k OwnerKeys) Fingerprint() OwnerFingerprint {
	hash := id.Sum("owner fingerprint", k.First[:], k.Rotated[:])
	return OwnerFingerprint(hash[:])
}

func (f OwnerFingerprint) String() string { return formatFingerprint(f[:], "-") }

// ParseOwnerFingerprint is the inverse of String. It ignores case, white space and hyphens.
func ParseOwnerFingerprint(text string) (OwnerFingerprint, error) {
	decoded, err := hex.DecodeString(strings.ReplaceAll(codec.StripWhitespace(text), "-", ""))
	if err != nil || len(decoded) != fingerprintBytes {
		return OwnerFingerprint{}, errors.New("expected 8 groups of 4 hexadecimal digits")
	}
	return OwnerFingerprint(decoded), nil
}

// Rotation is signed by a new owner key, and lists the records of earlier keys that stay valid. It has no effect on a
// cell or hub until that is configured with the new key.
type Rotation struct {
	RecoveryKey PublicKey `cbor:"1,keyasint"`
	Pins        id.Hashes `cbor:"2,keyasint"`
	// PartCount is the number of records over which the pins are divided.
	PartCount int `cbor:"3,keyasint"`
}

func (*Rotation) kind() statementKind { return kindRotation }

// rotationState indexes the Rotation records.
type rotationState struct {
	// currentParts are signed by the current key. allHashes also has those of earlier keys.
	currentParts []*decodedRecord
	allHashes    []id.Hash
	isPinned     map[id.Hash]bool
	// isComplete is set if every part and every pinned record is stored.
	isComplete bool
}

func (r *rotationState) isCurrent(hash id.Hash) bool {
	return slices.ContainsFunc(r.currentParts, func(part *decodedRecord) bool { return part.hash == hash })
}

func (c *core) indexRotations() {
	state := rotationState{isPinned: map[id.Hash]bool{}}
	for _, decoded := range c.sortedRecords {
		rotation, isRotation := decoded.statement.(*Rotation)
		if !isRotation || !c.ownerKeys.IsRotated() {
			continue
		}
		state.allHashes = append(state.allHashes, decoded.hash)
		if !c.isFromCurrentOwner(decoded) {
			continue
		}
		state.currentParts = append(state.currentParts, decoded)
		state.isComplete = len(state.currentParts) >= rotation.PartCount
		c.recoveryKey = &rotation.RecoveryKey
		for _, hash := range rotation.Pins {
			state.isPinned[hash] = true
		}
	}
	for hash := range state.isPinned {
		state.isComplete = state.isComplete && c.records[hash] != nil
	}
	c.rotation = state
}

// Rotate returns the set as newOwner takes it over. That voids the revocations of reinstatedCells, and closes every
// delegation.
func (t *Trust) Rotate(newOwner *Keys, reinstatedCells []id.Cell) (*Trust, error) {
	records := t.Records()
	for _, statement := range t.listRotationStatements(newOwner.Public.Encryption, reinstatedCells) {
		record, err := SignRecord(t.fleet, newOwner, statement)
		if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	return NewTrust(OwnerKeys{First: t.ownerKeys.First, Rotated: newOwner.Public.Signing}).RestoreRecords(records)
}

func (t *Trust) listRotationStatements(recoveryKey PublicKey, reinstatedCells []id.Cell) []Statement {
	var pins []id.Hash
	for _, decoded := range t.sortedRecords {
		_, isAboutCell := decoded.statement.(cellStatement)
		revocation, isRevocation := decoded.statement.(*Revocation)
		isVoided := isRevocation && slices.Contains(reinstatedCells, revocation.Cell)
		if !isAboutCell && !isVoided {
			pins = append(pins, decoded.hash)
		}
	}
	parts := slices.Collect(slices.Chunk(pins, maxRotationPinCount))
	var statements []Statement
	for _, part := range parts {
		statements = append(statements, &Rotation{RecoveryKey: recoveryKey, Pins: part, PartCount: len(parts)})
	}
	for _, cell := range reinstatedCells {
		if member := t.Member(cell); member.isVoid {
			statements = append(statements, &Ratification{Subject{Cell: cell, Role: member.Role}})
		}
	}
	return append(statements, t.ListRatifications(func(*Member) bool { return true })...)
}

// IsRotationComplete reports whether the set has the current key's Rotation, with every record that it pins.
func (t *Trust) IsRotationComplete() bool { return t.rotation.isComplete }

// IsReplacedKey reports whether key is a predecessor of the current key.
func (t *Trust) IsReplacedKey(key PublicKey) bool {
	if key == t.ownerKeys.Current() {
		return false
	}
	return key == t.ownerKeys.First || t.isRotationSigner(key.Cell())
}

func (t *Trust) isRotationSigner(signer id.Cell) bool {
	return slices.ContainsFunc(
		t.rotation.allHashes,
		func(hash id.Hash) bool { return t.records[hash].signer == signer },
	)
}

// IsRevocationByUnknownKey reports whether record claims to revoke cell under a key that is neither the current owner
// key nor one that it has replaced. Such a record cannot be verified.
func (t *Trust) IsRevocationByUnknownKey(record Record, cell id.Cell) bool {
	decoded, err := decodeRecord(record, t.fleet)
	if err != nil || record.IsBase() || decoded.signer == t.ownerKeys.First.Cell() ||
		t.isRotationSigner(decoded.signer) {
		return false
	}
	revocation, isRevocation := decoded.statement.(*Revocation)
	return isRevocation && revocation.Cell == cell
}

package identity

import "creatura/ledger/id"

// Statement is the content of a trust record.
type Statement interface{ kind() statementKind }

// statementKind is the byte that identifies a statement's type on the wire.
type statementKind byte

const (
	kindCharter     statementKind = 1
	kindEndorsement statementKind = 2
	kindRevocation  statementKind = 3
	kindRedaction   statementKind = 4
	kindSuccession  statementKind = 5

	kindDelegation           statementKind = 6
	kindDelegationRevocation statementKind = 7
	kindRotation             statementKind = 8
	kindAdmission            statementKind = 9
	kindRatification         statementKind = 10
	kindDeparture            statementKind = 11
	kindReturn               statementKind = 12

	// lastBaseKind is the highest kind of a base record.
	lastBaseKind = kindDelegationRevocation
)

// newStatement returns an empty statement, or nil if kind is unknown.
func newStatement(kind statementKind) Statement {
	switch kind {
	case kindCharter:
		return new(Charter)
	case kindEndorsement:
		return new(Endorsement)
	case kindRevocation:
		return new(Revocation)
	case kindRedaction:
		return new(Redaction)
	case kindSuccession:
		return new(Succession)
	case kindDelegation:
		return new(Delegation)
	case kindDelegationRevocation:
		return new(DelegationRevocation)
	case kindRotation:
		return new(Rotation)
	case kindAdmission:
		return new(Admission)
	case kindRatification:
		return new(Ratification)
	case kindDeparture:
		return new(Departure)
	case kindReturn:
		return new(Return)
	}
	return nil
}

func (*Charter) kind() statementKind     { return kindCharter }
func (*Endorsement) kind() statementKind { return kindEndorsement }
func (*Revocation) kind() statementKind  { return kindRevocation }
func (*Redaction) kind() statementKind   { return kindRedaction }
func (*Succession) kind() statementKind  { return kindSuccession }

// Charter publishes the recovery key, to which every cell wraps its sealing keys.
type Charter struct {
	RecoveryKey PublicKey `cbor:"1,keyasint"`
}

// Endorsement makes a cell a member of the fleet.
type Endorsement struct {
	Keys     PublicKeys  `cbor:"1,keyasint"`
	Vessel   id.Vessel   `cbor:"2,keyasint"`
	Creatura id.Creatura `cbor:"3,keyasint"`
}

// Cell returns the id of the endorsed cell.
func (e *Endorsement) Cell() id.Cell { return e.Keys.Signing.Cell() }

// Revocation ends a cell's membership. Of its log, only the pinned entries and their ancestors remain valid.
type Revocation struct {
	Cell id.Cell  `cbor:"1,keyasint"`
	Pins []id.Ref `cbor:"2,keyasint"`
	// Parents are the latest revocations that the owner had stored, so this record's hash commits to all earlier ones.
	Parents []id.Hash `cbor:"3,keyasint,omitempty"`
}

// Redaction authorizes every peer to erase the body of one entry.
type Redaction struct {
	Cell  id.Cell `cbor:"1,keyasint"`
	Entry id.Ref  `cbor:"2,keyasint"`
	// Stub, if set, is folded instead of the body. It is the body without its free text, sealed with the same key.
	Stub []byte `cbor:"3,keyasint,omitempty"`
}

// Succession appoints a memory's new steward. Of the former steward's actions, only the pinned entries and their
// ancestors remain valid.
type Succession struct {
	Memory        id.Hash  `cbor:"1,keyasint"`
	Steward       id.Cell  `cbor:"2,keyasint"`
	FormerSteward id.Cell  `cbor:"3,keyasint"`
	Pins          []id.Ref `cbor:"4,keyasint"`
	// Epoch is one more than in the memory's previous succession.
	Epoch uint32 `cbor:"5,keyasint"`
	// Record is the hash of the record that contains this statement. Only [Trust.Successions] sets it.
	Record id.Hash `cbor:"-"`
}

package identity

import (
	"errors"
	"maps"
	"slices"
	"time"

	"creatura/ledger/codec"
	"creatura/ledger/id"
)

// Role determines what a cell may read and write.
type Role string

// The roles of cells.
const (
	RoleMember   Role = "member"   // reads and writes everything that is shared with the fleet
	RoleReporter Role = "reporter" // writes its own work and presence, and reads nothing else
	RoleGuest    Role = "guest"    // reads, and may write, only in the memories that are shared with it
)

// IsRestricted reports whether the role excludes the fleet's memory.
func (r Role) IsRestricted() bool { return r != RoleMember }

const (
	applicationLabel = "application"
	inviteLabel      = "invite"
)

// Reasons why an invite admits no further cell.
var (
	ErrInviteRevoked = errors.New("the invite was revoked; ask for a new one")
	ErrInviteExpired = errors.New("the invite has expired; ask for a new one")
	ErrInviteUsedUp  = errors.New("the invite has reached its limit of uses; ask for a new one")
)

// Delegation lets members admit the cells that have an invite's private key.
type Delegation struct {
	InviteKey PublicKey `cbor:"1,keyasint"`
	Role      Role      `cbor:"2,keyasint"`
	// ExpiresAt, in Unix seconds, and MaxUseCount are checked only by the member that admits a cell.
	ExpiresAt   int64 `cbor:"3,keyasint"`
	MaxUseCount int   `cbor:"4,keyasint"`
	// RetireTimeout, if set, makes the cells ephemeral: any member retires one that was offline for so long.
	RetireTimeout time.Duration `cbor:"5,keyasint,omitempty"`
	// Sponsor, if set, is the only member that may admit cells.
	Sponsor id.Cell `cbor:"6,keyasint,omitzero"`
}

// InviteID returns the id of the invite that has this key.
func (p PublicKey) InviteID() id.Hash { return id.Sum(inviteLabel, p[:]) }

// DelegationRevocation ends a delegation. Of the cells that it admitted, only the ratified ones remain valid.
type DelegationRevocation struct {
	Invite id.Hash `cbor:"1,keyasint"`
	// Parents are as in a Revocation.
	Parents []id.Hash `cbor:"3,keyasint,omitempty"`
}

// Application proves that a cell has the private key of an invite, and wants to use it.
type Application struct {
	_      struct{} `cbor:",toarray"`
	Invite id.Hash
	Keys   PublicKeys
	// CellSignature keeps the invite's other users from binding the cell's signing key to their own encryption key.
	InviteSignature, CellSignature []byte
}

// NewApplication returns the application of the cell with keys for the invite with inviteKeys.
func NewApplication(keys, inviteKeys *Keys) (*Application, error) {
	application := &Application{Invite: inviteKeys.Public.Signing.InviteID(), Keys: keys.Public}
	var err error
	application.InviteSignature, err = Sign(inviteKeys.Signer, applicationLabel, application.encodeSignedFields())
	if err != nil {
		return nil, err
	}
	application.CellSignature, err = Sign(keys.Signer, applicationLabel, application.encodeSignedFields())
	return application, err
}

func (a *Application) encodeSignedFields() []byte {
	return codec.Encode(Application{Invite: a.Invite, Keys: a.Keys})
}

// Verify checks both signatures.
func (a *Application) Verify(inviteKey PublicKey) error {
	// A key that is not on the curve would make every later key wrap fail, on every cell.
	if _, err := a.Keys.Encryption.ECDSA(); err != nil {
		return err
	}
	if len(a.InviteSignature) != SignatureBytes || len(a.CellSignature) != SignatureBytes {
		return ErrBadSignature
	}
	if err := inviteKey.Verify(applicationLabel, append(a.encodeSignedFields(), a.InviteSignature...)); err != nil {
		return err
	}
	return a.Keys.Signing.Verify(applicationLabel, append(a.encodeSignedFields(), a.CellSignature...))
}

// Subject is the cell that a statement is about. It repeats the cell's role, which selects where the record is stored.
type Subject struct {
	Cell id.Cell `cbor:"1,keyasint"`
	Role Role    `cbor:"2,keyasint"`
}

func (s *Subject) getSubject() Subject { return *s }

// cellStatement is a statement that is part of one cell's history.
type cellStatement interface {
	Statement
	getSubject() Subject
}

// Admission is a member's countersignature of an application. That member is the cell's sponsor. An admission is valid
// while its delegation is open and its sponsor is not revoked, and after that if it is ratified.
type Admission struct {
	Role        Role        `cbor:"2,keyasint"`
	Application Application `cbor:"3,keyasint"`
	Vessel      id.Vessel   `cbor:"4,keyasint"`
}

func (a *Admission) getSubject() Subject {
	return Subject{Cell: a.Application.Keys.Signing.Cell(), Role: a.Role}
}

// toEndorsement derives the creatura from the cell, so that no admission can claim another's private memories.
func (a *Admission) toEndorsement() *Endorsement {
	cell := a.getSubject().Cell
	return &Endorsement{Keys: a.Application.Keys, Vessel: a.Vessel, Creatura: id.Creatura(cell[:])}
}

// Ratification is the owner's statement that a cell was admitted before its delegation or its sponsor was revoked.
type Ratification struct{ Subject }

// Departure ends a cell's access. It excludes no entry, so that a stolen key cannot erase the cell's history.
//
// A cell that signs its own has left, which is final. A member may sign that of a guest or an ephemeral cell, which is
// then retired.
type Departure struct {
	Subject
	// Parents are the latest departures of members that the signer had stored, if the cell is a member.
	Parents []id.Hash `cbor:"3,keyasint,omitempty"`
	// DepartedAt is in Unix seconds.
	DepartedAt int64 `cbor:"4,keyasint"`
	// Epoch is the number of times that the cell had returned.
	Epoch uint32 `cbor:"5,keyasint,omitempty"`
}

// Return is a reporter's statement that it is still running. While its delegation is open, that cancels the retirements
// with a lower epoch, which a member may have signed while it was cut off from the reporter.
type Return struct {
	Subject
	Epoch uint32 `cbor:"5,keyasint"`
}

func (*Delegation) kind() statementKind           { return kindDelegation }
func (*DelegationRevocation) kind() statementKind { return kindDelegationRevocation }
func (*Admission) kind() statementKind            { return kindAdmission }
func (*Ratification) kind() statementKind         { return kindRatification }
func (*Departure) kind() statementKind            { return kindDeparture }
func (*Return) kind() statementKind               { return kindReturn }

// Invite is a delegation with its state.
type Invite struct {
	*Delegation
	ID id.Hash
	// IsOpen is false once the delegation is revoked, or the key that signed it is replaced.
	IsOpen bool

	record, revocation Record
}

// Invite returns the invite with inviteID, or nil.
func (t *Trust) Invite(inviteID id.Hash) *Invite { return t.invites[inviteID] }

// ListInvites returns every invite, sorted by id.
func (t *Trust) ListInvites() []*Invite {
	return slices.SortedFunc(maps.Values(t.invites), func(a, b *Invite) int { return a.ID.Compare(b.ID) })
}

// CheckInvite returns the reason why invite admits no further cell at now, or nil.
func (t *Trust) CheckInvite(invite *Invite, now time.Time) error {
	switch {
	case !invite.IsOpen:
		return ErrInviteRevoked
	case now.Unix() >= invite.ExpiresAt:
		return ErrInviteExpired
	case t.CountUses(invite.ID) >= invite.MaxUseCount:
		return ErrInviteUsedUp
	}
	return nil
}

// CountUses returns how many cells were admitted with the invite inviteID.
func (t *Trust) CountUses(inviteID id.Hash) int {
	useCount := 0
	for _, member := range t.members {
		if member.Delegation != nil && member.Delegation.ID == inviteID {
			useCount++
		}
	}
	for _, summary := range t.restricted.Summaries() {
		useCount += summary.useCounts[inviteID]
	}
	return useCount
}

// NewDelegationRevocation returns a statement that revokes inviteID and descends from the revocations in the set.
func (t *Trust) NewDelegationRevocation(inviteID id.Hash) *DelegationRevocation {
	return &DelegationRevocation{Invite: inviteID, Parents: limitParents(t.revocations.heads)}
}

// ListRatifications returns a statement for each validly admitted cell that isSelected selects. They must accompany a
// record that would otherwise invalidate those admissions.
func (t *Trust) ListRatifications(isSelected func(*Member) bool) []Statement {
	var ratifications []Statement
	for _, cell := range t.Cells() {
		if member := t.Member(cell); member.Delegation != nil && !member.isVoid && isSelected(member) {
			ratifications = append(ratifications, &Ratification{Subject{Cell: cell, Role: member.Role}})
		}
	}
	return ratifications
}

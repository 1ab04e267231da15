package ledgertest

import (
	"math"
	"time"

	"creatura/ledger"
	"creatura/ledger/id"
	"creatura/ledger/identity"
)

// Invite is a delegation's private key.
type Invite struct {
	Keys *identity.Keys
	ID   id.Hash
}

// addOwnerStatements signs statements as the owner, and adds them at once.
func (c *Cell) addOwnerStatements(statements ...identity.Statement) {
	var records []identity.Record
	for _, statement := range statements {
		records = append(records, c.fleet.Sign(statement))
	}
	_, err := c.AddRecords(records...)
	RequireNoError(c.fleet.t, err)
}

// Delegate adds a delegation without limits, for ephemeral cells of role.
func (c *Cell) Delegate(role identity.Role) Invite {
	keys := NewKeys(c.fleet.t)
	c.addOwnerStatements(&identity.Delegation{
		InviteKey: keys.Public.Signing, Role: role, ExpiresAt: math.MaxInt64, MaxUseCount: math.MaxInt,
		RetireTimeout: time.Minute,
	})
	return Invite{Keys: keys, ID: keys.Public.Signing.InviteID()}
}

// RevokeInvite ends invite, and ratifies the cells that c knows it to have admitted.
func (c *Cell) RevokeInvite(invite Invite) {
	trust := c.Trust()
	isAdmitted := func(member *identity.Member) bool { return member.Delegation.ID == invite.ID }
	c.addOwnerStatements(append(trust.ListRatifications(isAdmitted), trust.NewDelegationRevocation(invite.ID))...)
}

// SignAdmission returns c's admission of the cell with keys, whether or not c may admit it.
func (c *Cell) SignAdmission(invite Invite, role identity.Role, keys *identity.Keys) identity.Record {
	application, err := identity.NewApplication(keys, invite.Keys)
	RequireNoError(c.fleet.t, err)
	application.Invite = invite.ID // This differs if invite has a wrong key.
	record, err := c.SignRecord(&identity.Admission{Role: role, Application: *application})
	RequireNoError(c.fleet.t, err)
	return record
}

// Admit opens a new cell that c has admitted with invite, and gives it what its join response would.
func (c *Cell) Admit(invite Invite) *Cell {
	t := c.fleet.t
	keys := NewKeys(t)
	record := c.SignAdmission(invite, c.Trust().Invite(invite.ID).Role, keys)
	RequireNoError(t, c.Update(func(tx *ledger.Tx) error { return tx.AddRecord(record) }))
	wraps, err := c.WrapAllKeys(keys.Cell())
	RequireNoError(t, err)
	admitted := c.fleet.openCell(keys, c.ownerKeys, c.fleet.createTempDirectory())
	response := &identity.JoinResponse{Records: append(c.Trust().CoreRecords(), record), Wraps: wraps}
	RequireNoError(t, admitted.AcceptJoinResponse(response))
	return admitted
}

// SignDeparture returns c's statement that cell has departed, whether or not c may make it.
func (c *Cell) SignDeparture(cell id.Cell) identity.Record {
	record, err := c.SignRecord(c.Trust().NewDeparture(c.Trust().Member(cell), c.Clock.Std()))
	RequireNoError(c.fleet.t, err)
	return record
}

// RotateOwner replaces the fleet's owner key with one that takes over the records of c.
func (c *Cell) RotateOwner(reinstatedCells ...id.Cell) {
	fleet := c.fleet
	fleet.Owner = NewKeys(fleet.t)
	rotated, err := c.Trust().Rotate(fleet.Owner, reinstatedCells)
	RequireNoError(fleet.t, err)
	fleet.OwnerKeys, fleet.Records = rotated.OwnerKeys(), rotated.Records()
	RequireNoError(fleet.t, c.StageRatifications(fleet.Records))
	c.AcceptOwner(rotated)
}

// AcceptOwner reopens the ledger under the owner key of rotated, with the records that a peer would send for that.
func (c *Cell) AcceptOwner(rotated *identity.Trust) {
	c.ownerKeys = rotated.OwnerKeys()
	c.Restart()
	_, err := c.AddRecords(append(rotated.CoreRecords(), rotated.ListCellRecords(c.Self())...)...)
	RequireNoError(c.fleet.t, err)
}

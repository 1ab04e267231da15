package api

import (
	"time"

	"creatura/ledger/id"
	"creatura/ledger/identity"
)

// Operations on the fleet's membership.
const (
	WhoAmI     Method[None, Cell]                  = "whoami"
	RenameCell Method[RenameRequest, Cell]         = "cell.rename"
	ListCells  Method[CellsRequest, []Cell]        = "cells"
	Endorse    Method[EndorseRequest, Endorsement] = "endorse"
	Leave      Method[LeaveRequest, Departure]     = "cell.leave"
	// RotateOwner and AcceptOwner stop the node, which has the new key from its next start.
	RotateOwner Method[RotateRequest, OwnerKey]      = "owner.rotate"
	AcceptOwner Method[AcceptOwnerRequest, OwnerKey] = "owner.accept"
	Revoke      Method[RevokeRequest, Revocation]    = "revoke"
	Redact      Method[RedactRequest, Entry]         = "redact"
	// GetCharter returns what a backup of the owner needs besides the owner's keys.
	GetCharter Method[None, FleetCharter] = "charter"

	// Recover re-enables writes on a cell whose own latest entries are lost.
	Recover Method[None, LedgerDigest] = "recover"
)

// CellsRequest lists the fleet's cells. All adds those that have left or were retired.
type CellsRequest struct {
	All bool `json:"all,omitempty"`
}

// Cell is a cell of the fleet, past or present.
type Cell struct {
	Creatura id.Creatura `json:"creatura"`
	Cell     id.Cell     `json:"cell"`
	Vessel   id.Vessel   `json:"vessel"`
	// Name is empty until the cell's Hello has arrived.
	Name string `json:"name"`
	// Owner is the fleet's id: the hash of the owner's public key.
	Owner       id.Fleet      `json:"owner"`
	IsSelf      bool          `json:"self"`
	Role        identity.Role `json:"role"`
	IsEphemeral bool          `json:"ephemeral,omitempty"`
	// LeftAt is set if the cell has left or was retired.
	LeftAt time.Time `json:"left,omitzero"`
	// IsRetired is set if a member ended the cell's membership, because it vanished or lost its access.
	IsRetired bool `json:"retired,omitempty"`

	IsReachable    bool      `json:"reachable"`
	LastSeenAt     time.Time `json:"last_heard,omitzero"`
	EntryCount     uint64    `json:"entries"`
	DisplacedCount uint64    `json:"displaced,omitempty"`
	IsRevoked      bool      `json:"revoked"`
	Reason         string    `json:"reason,omitempty"`

	// The remaining fields are set only if IsSelf is.
	HasOwnerKey bool `json:"holds_owner_key,omitempty"`
	// OwnerFingerprint is set if the owner's key was rotated.
	OwnerFingerprint string `json:"owner_fingerprint,omitempty"`
	// ReportedRevocation is a note that peers reject the cell with a revocation by an owner key that it does not trust.
	ReportedRevocation string `json:"reported_revocation,omitempty"`
	// HasRandomVesselID is set if the system has no hardware identifier, and the home stores a random one instead.
	HasRandomVesselID bool `json:"random_vessel,omitempty"`
	IsOnOtherHardware bool `json:"other_hardware,omitempty"`
}

// IsActive reports whether the cell is neither revoked nor has left.
func (c Cell) IsActive() bool { return !c.IsRevoked && c.LeftAt.IsZero() }

// IsOtherMember reports whether the cell is an active member, and not this one.
func (c Cell) IsOtherMember() bool { return c.IsActive() && !c.IsSelf && c.Role == identity.RoleMember }

// EndorseRequest approves a signed join request.
type EndorseRequest struct {
	Request []byte `json:"request"`
	// ReuseCreatura confirms that the new cell may have the creatura id of another.
	ReuseCreatura bool `json:"reuse_creatura,omitempty"`
}

// Endorsement is an approved join request.
type Endorsement struct {
	Cell
	Fingerprint string `json:"fingerprint"`
	// JoinResponse is sealed to the new cell.
	JoinResponse []byte `json:"welcome,omitempty"`
	// Memories are those that a guest can read after its join.
	Memories []Memory `json:"memories,omitempty"`
}

// RevokeRequest removes a cell from the fleet.
type RevokeRequest struct {
	Cell   string `json:"cell"`
	Reason string `json:"reason"`
	// UpTo is the last sequence number to trust. Nil means the last that this cell stores.
	UpTo *uint64 `json:"up_to,omitempty"`
}

// Revocation is the result of Revoke.
type Revocation struct {
	Cell
	UpTo uint64 `json:"up_to"`
	// InformedCount counts the peers and hubs that have the revocation already.
	InformedCount int `json:"informed"`
}

// RedactRequest erases an entry's body.
type RedactRequest struct {
	ID string `json:"id"`
}

// FleetCharter holds the fleet's membership records and the last known addresses of its peers and hubs.
type FleetCharter struct {
	Records []identity.Record `json:"records"`
	Peers   []string          `json:"peers"`
	Hubs    []string          `json:"hubs"`
}

// RenameRequest gives this cell a new name.
type RenameRequest struct {
	Name string `json:"name"`
}

// LeaveRequest makes this cell leave its fleet.
type LeaveRequest struct {
	// IsConfirmed allows that on the cell with the owner's key.
	IsConfirmed bool `json:"confirmed,omitempty"`
}

// Departure is the result of Leave.
type Departure struct {
	Cell
	// InformedCount counts the peers and hubs that have the departure and all the cell's entries.
	InformedCount int `json:"informed"`
}

// RotateRequest replaces the owner's key with a new one in this home.
type RotateRequest struct {
	// ReinstatedCells are those whose revocations the new key does not adopt.
	ReinstatedCells []string `json:"reinstate,omitempty"`
	IsConfirmed     bool     `json:"confirmed,omitempty"`
}

// AcceptOwnerRequest makes this cell trust another owner key.
type AcceptOwnerRequest struct {
	Fingerprint string `json:"fingerprint"`
}

// OwnerKey is the owner key that a cell trusts, with the names of the cells that are active under it.
type OwnerKey struct {
	Owner        id.Fleet `json:"owner"`
	Fingerprint  string   `json:"fingerprint"`
	TrustedCells []string `json:"trusted"`
}

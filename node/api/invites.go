package api

import (
	"time"

	"creatura/ledger/id"
	"creatura/ledger/identity"
)

// Operations on invites.
const (
	CreateInvite Method[InviteRequest, Invitation]          = "invite"
	ListInvites  Method[InvitesRequest, []Invite]           = "invites"
	RevokeInvite Method[RevokeInviteRequest, RevokedInvite] = "invite.revoke"
)

// InviteRequest creates an invitation token. With only TTL and Creatura, the token works once, on this cell.
type InviteRequest struct {
	TTL time.Duration `json:"lifetime"`
	// Creatura, if set, names a creatura or one of its cells. The joining cell gets the same creatura id.
	Creatura string `json:"creatura,omitempty"`

	// Role, if set, makes the owner sign a delegation, with which any member admits up to MaxUseCount cells.
	Role        identity.Role `json:"role,omitempty"`
	MaxUseCount int           `json:"max_uses,omitempty"`
	// RetireTimeout, if set, makes those cells ephemeral.
	RetireTimeout time.Duration `json:"retire_after,omitempty"`
	// GuestMemory and CanWrite are what a guest gets.
	GuestMemory string `json:"memory,omitempty"`
	CanWrite    bool   `json:"write,omitempty"`
}

// InviteState says whether an invite admits further cells.
type InviteState string

// The states of an invite.
const (
	InviteOpen    InviteState = "open"
	InviteUsed    InviteState = "used"
	InviteExpired InviteState = "expired"
	InviteRevoked InviteState = "revoked"
)

// Invite describes an invitation token, without its secret.
type Invite struct {
	ID          id.Hash       `json:"id"`
	Role        identity.Role `json:"role"`
	State       InviteState   `json:"state"`
	ExpiresAt   time.Time     `json:"expires"`
	UseCount    int           `json:"uses"`
	MaxUseCount int           `json:"max_uses"`
	IsEphemeral bool          `json:"ephemeral"`
	// Memory is that of a guest's invite. Only the inviter knows it.
	Memory string `json:"memory,omitempty"`
}

// Invitation is a new invite with its token.
type Invitation struct {
	Invite
	Token    string `json:"token"`
	HubCount int    `json:"hubs"`
	// InformedCount counts the peers and hubs that have the invite's delegation already.
	InformedCount int `json:"informed,omitempty"`
}

// InvitesRequest lists the open invites or, with All, every one.
type InvitesRequest struct {
	All bool `json:"all,omitempty"`
}

// RevokeInviteRequest ends an invite.
type RevokeInviteRequest struct {
	ID string `json:"id"`
	// RevokesCells also revokes the active cells that joined with it.
	RevokesCells bool `json:"cells,omitempty"`
}

// RevokedInvite is the result of RevokeInvite.
type RevokedInvite struct {
	Invite
	// Cells are those that had joined with the invite and were active.
	Cells         []Cell `json:"cells"`
	InformedCount int    `json:"informed"`
}

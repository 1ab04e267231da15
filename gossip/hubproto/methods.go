package hubproto

import (
	"time"

	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
)

// The methods that only a hub has.
const (
	// MethodRegister makes the cell reachable through the hub. Its body is a Registration.
	MethodRegister = "attend"
	// MethodWait is a long poll. It responds with the FleetState once that differs from the WaitRequest in its body,
	// or after LongPollTimeout.
	MethodWait = "wait"
)

// LongPollTimeout is the longest that a hub delays its response to MethodWait.
const LongPollTimeout = 25 * time.Second

// Registration lists a cell's open invites. It replaces the previous list.
type Registration struct {
	Invites []InviteHash `cbor:"1,keyasint,omitempty"`
}

// InviteHash is the hash of an invite's secret. It only authorizes a joining cell to dial the inviter.
type InviteHash struct {
	_         struct{} `cbor:",toarray"`
	Hash      id.Hash
	ExpiresAt entry.Time
}

// StateVersion identifies one FleetState.
type StateVersion struct {
	// Digest is the base digest of the hub's ledger. For a reporter it covers only the trust records that it receives.
	Digest id.Hash `cbor:"1,keyasint"`
	// OnlineVersion changes whenever a cell registers or a registered cell disconnects.
	OnlineVersion uint64 `cbor:"2,keyasint"`
	// FullDigest is the digest of the whole ledger. It is zero if the request of the long poll had no owner tag.
	FullDigest id.Hash `cbor:"4,keyasint,omitzero"`
}

// WaitRequest is the body of MethodWait.
type WaitRequest struct {
	StateVersion
	// OwnerTag is that of the requester. See [ledger.ComputeOwnerTag].
	OwnerTag []byte `cbor:"5,keyasint,omitempty"`
}

// GetLedgerVersion returns the digests of local that requester may learn.
func GetLedgerVersion(local *ledger.Ledger, requester id.Cell, request WaitRequest) StateVersion {
	trust := local.Trust()
	if trust.GetRole(requester) == identity.RoleReporter {
		return StateVersion{Digest: trust.CoreDigest()}
	}
	summary := local.Summary()
	if len(request.OwnerTag) == 0 {
		return StateVersion{Digest: summary.BaseDigest}
	}
	return StateVersion{Digest: summary.BaseDigest, FullDigest: summary.Digest}
}

// FleetState is the state of one fleet at a hub.
type FleetState struct {
	StateVersion
	// OnlineCells are the registered cells. They are omitted if the request had the current OnlineVersion.
	OnlineCells []id.Cell `cbor:"3,keyasint,omitempty"`
	// OwnerTag is that of the hub.
	OwnerTag []byte `cbor:"5,keyasint,omitempty"`
}

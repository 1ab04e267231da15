// Package presence defines the transient state that cells publish, and tracks when it expires. Expiry uses only the
// receiver's clock.
package presence

import (
	"time"

	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/work"
)

// Presence is the payload of a cell's ephemeral message.
type Presence struct {
	// BootID is random for each run of the node, and Seq increases within one run.
	BootID uint64     `cbor:"1,keyasint"`
	Seq    uint64     `cbor:"2,keyasint"`
	Time   entry.Time `cbor:"3,keyasint"`
	// TTL is zero when the node is stopping.
	TTL     time.Duration `cbor:"4,keyasint"`
	Workers []Worker      `cbor:"5,keyasint,omitempty"`
	Addrs   []string      `cbor:"6,keyasint,omitempty"`
	// Digest is a prefix of the ledger's base digest. A peer that it and FullDigest match can skip a sync.
	Digest [8]byte `cbor:"7,keyasint"`
	// Recipients are ID prefixes of the cells that the author sent the message to, which need no forwarded copy.
	Recipients [][4]byte `cbor:"8,keyasint,omitempty"`
	// PackedEdits holds, between PackEdits and UnpackEdits, the edits that do not fit in Workers.
	PackedEdits []byte `cbor:"9,keyasint,omitempty"`
	// OwnerTag identifies the owner key that the author trusts. It is empty if the author runs 0.1.0.
	OwnerTag []byte `cbor:"10,keyasint,omitempty"`
	// FullDigest is a prefix of the ledger's digest, or empty if that is the base digest.
	FullDigest []byte `cbor:"11,keyasint,omitempty"`
}

// State is what a live worker is doing.
type State uint8

// A worker is Waiting while it is blocked on user input, and Idle after its turn has ended.
const (
	Working State = iota
	Waiting
	Idle
)

// Worker is a session that holds a claim, or that has ended its claim and is waiting for its user.
type Worker struct {
	Claim id.Hash `cbor:"1,keyasint"`
	State State   `cbor:"2,keyasint,omitempty"`
	// LastActiveAt is the time of the session's latest event.
	LastActiveAt entry.Time `cbor:"3,keyasint"`
	// Edits are those of the last few minutes, the newest first.
	Edits []Edit `cbor:"4,keyasint,omitempty"`
	// CurrentContext is set if the session's directory or branch differs from that of its claim.
	CurrentContext *work.SessionContext `cbor:"5,keyasint,omitempty"`
	// FailureReason is the class of the model API error that ended an idle worker's last turn, if one did.
	FailureReason string   `cbor:"6,keyasint,omitempty"`
	Model         string   `cbor:"7,keyasint,omitempty"`
	Activity      Activity `cbor:"8,keyasint,omitzero"`
	// StateChangedAt is when the worker entered State.
	StateChangedAt entry.Time `cbor:"9,keyasint,omitempty"`
	// PromptID is set if a waiting worker's dialog can take an answer, and IsQuestion if it is not for a permission.
	PromptID   id.Hash `cbor:"10,keyasint,omitzero"`
	IsQuestion bool    `cbor:"11,keyasint,omitempty"`
	// HasFinishedTurn is set if the worker is idle because a turn has ended, and not because it was only resumed.
	HasFinishedTurn bool `cbor:"12,keyasint,omitempty"`
	// CanWake is set if a mention would start a turn now.
	CanWake bool `cbor:"13,keyasint,omitempty"`
}

// Activity is what a worker that is not idle is doing now.
type Activity struct {
	// ToolName is the running tool call that started last, and Path the file that it reads or edits.
	ToolName      string `cbor:"1,keyasint,omitempty"`
	Path          string `cbor:"2,keyasint,omitempty"`
	SubagentCount int    `cbor:"3,keyasint,omitempty"`
}

// Edit is a worker's latest change to one file.
type Edit struct {
	_    struct{} `cbor:",toarray"`
	Path work.Path
	Time entry.Time
}

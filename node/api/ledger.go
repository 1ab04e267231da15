package api

import (
	"encoding/json"
	"time"

	"creatura/ledger/id"
)

// Operations on the ledger as a whole.
const (
	ListEntries Listing[EntriesRequest, Entry] = "entries"
	GetDigest   Method[None, LedgerDigest]     = "digest"
	Verify      Method[None, VerifyResult]     = "verify"
	Export      Method[None, LedgerDigest]     = "export" // with a download
	Import      Method[None, Imported]         = "import" // with an upload
	// Drain makes the node apply the hook events in the spool.
	Drain Method[None, None] = "drain"
)

// EntriesRequest selects entries. They are listed oldest first.
type EntriesRequest struct {
	// Path selects the entries of one claim.
	Path string `json:"path,omitempty"`
	Kind string `json:"kind,omitempty"`
	Cell string `json:"cell,omitempty"`
	// Limit, if not zero, selects only the newest Limit entries.
	Limit int `json:"limit,omitempty"`
}

// Redacted is the Kind reported for an entry whose body was erased.
const Redacted = "redacted"

// Entry is an entry that this cell can read.
type Entry struct {
	ID   id.Hash `json:"id"`
	Cell id.Cell `json:"cell"`
	Name string  `json:"name"`
	Seq  uint64  `json:"seq"`
	Kind string  `json:"kind"`
	// Time is missing from an entry that was redacted whole.
	Time time.Time `json:"time,omitzero"`
	// Body is the JSON of the kind's type in package work.
	Body        json.RawMessage `json:"body"`
	IsDisplaced bool            `json:"displaced"`
	// Summary is a one-line description of the body.
	Summary string `json:"summary"`
}

// LedgerDigest identifies a ledger's content.
type LedgerDigest struct {
	Digest     id.Hash `json:"digest"`
	EntryCount uint64  `json:"entries"`
	CellCount  int     `json:"cells"`
	// LockedCount counts the entries whose key is missing. QuarantinedCount counts those that a revocation excludes.
	LockedCount      uint64 `json:"locked,omitempty"`
	QuarantinedCount uint64 `json:"quarantined,omitempty"`
}

// VerifyResult is the result of checking every signature.
type VerifyResult struct {
	RecordCount int      `json:"records"`
	EntryCount  uint64   `json:"entries"`
	Faults      []string `json:"faults"`
}

// Imported is the result of Import.
type Imported struct {
	RecordCount int `json:"records"`
	EntryCount  int `json:"entries"`
	// ExcludedCount counts the entries that a revoked cell wrote after its last trusted one.
	ExcludedCount int `json:"cut_off,omitempty"`
}

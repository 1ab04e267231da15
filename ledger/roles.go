package ledger

import (
	"errors"

	"creatura/ledger/channels"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/kinds"
	"creatura/ledger/store"
	"creatura/ledger/work"
)

// Reasons why a cell's role forbids an operation.
var (
	ErrReporter = errors.New("this cell is a reporter, which only reports its own work; use a member's computer")
	ErrGuest    = errors.New(
		"this cell is a guest, which can only read and post in the memories that are shared with it",
	)
)

// Role returns this cell's role.
func (l *Ledger) Role() identity.Role { return l.Trust().GetRole(l.self) }

// CheckIsMember returns ErrReporter or ErrGuest if this cell has that role.
func (l *Ledger) CheckIsMember() error {
	switch l.Role() {
	case identity.RoleReporter:
		return ErrReporter
	case identity.RoleGuest:
		return ErrGuest
	default:
		return nil
	}
}

// isPermittedByRole reports whether the role of author allows it to write content, which may be nil. Every receiver
// calls it, because the author's own check cannot be trusted.
func (s *Snapshot) isPermittedByRole(author id.Cell, content entry.Content) bool {
	role := s.trust.GetRole(author)
	if role == identity.RoleMember {
		return true
	}
	if content == nil || !kinds.IsWritableBy(content.Kind(), role) {
		return false
	}
	if role == identity.RoleGuest {
		file, isFile := content.(*work.MemoryFile)
		change, isChange := content.(*channels.ChannelChange)
		return (!isFile || file.Original == nil) && (!isChange || !change.Deleted)
	}
	switch content := content.(type) {
	case *work.Claim:
		return content.Task == id.Hash{}
	case *work.HandOff:
		return content.Patch == nil && s.isReporterClaim(author, content.Claim)
	case *work.Resume:
		return content.Patch == id.Hash{} && s.isReporterClaim(author, content.Claim)
	case work.Stepper, *work.Goal:
		return s.isReporterClaim(author, work.GetClaimID(content))
	}
	return true
}

func (s *Snapshot) isReporterClaim(reporter id.Cell, claimID id.Hash) bool {
	return s.txn.Has(store.ReporterClaims.Key(reporter[:], claimID[:]))
}

// indexReporterClaim records that the entry with hash, which is a claim or cannot be read, is in the log of cell.
// A claim precedes its steps in that log, so they are authorized alike in any order of arrival of the keys.
func (tx *Tx) indexReporterClaim(cell id.Cell, hash id.Hash) {
	if tx.trust.GetRole(cell) == identity.RoleReporter {
		tx.txn.PutBytes(store.ReporterClaims.Key(cell[:], hash[:]), nil)
	}
}

package identity

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	"creatura/ledger/cellmap"
	"creatura/ledger/id"
)

// Trust is an immutable set of one fleet's records, with the state derived from them. That state does not depend on
// the order in which the records were added.
type Trust struct {
	*core
	restricted *restrictedHistories

	// These are computed on first use.
	getBucketDigests  func() cellmap.Digests
	getDigest         func() id.Hash
	listActiveCells   func() []id.Cell
	listCellsByLatest func() []CellPeriod
}

// NewTrust returns the empty set of a fleet's records.
func NewTrust(ownerKeys OwnerKeys) *Trust {
	return buildTrust(buildCore(ownerKeys, map[id.Hash]*decodedRecord{}), cellmap.New(summarizeHistories))
}

func buildTrust(c *core, restricted *restrictedHistories) *Trust {
	t := &Trust{core: c, restricted: restricted}
	t.getBucketDigests = sync.OnceValue(t.computeRecordDigests)
	t.getDigest = sync.OnceValue(t.computeDigest)
	t.listActiveCells = sync.OnceValue(t.computeActiveCells)
	t.listCellsByLatest = sync.OnceValue(t.computeCellPeriods)
	return t
}

// OwnerKeys returns the keys that the records are verified against.
func (t *Trust) OwnerKeys() OwnerKeys { return t.ownerKeys }

// Fleet returns the id of the fleet.
func (t *Trust) Fleet() id.Fleet { return t.fleet }

// Digest is equal for two sets if and only if they contain the same records.
func (t *Trust) Digest() id.Hash { return t.getDigest() }

func (t *Trust) computeDigest() id.Hash {
	restrictedDigest := t.BucketDigests().Sum()
	if restrictedDigest == (id.Hash{}) {
		return t.digest
	}
	return id.Sum("all trust", t.digest[:], restrictedDigest[:])
}

// CoreDigest is the Digest of CoreRecords.
func (t *Trust) CoreDigest() id.Hash { return t.digest }

// BaseDigest is the Digest of BaseRecords.
func (t *Trust) BaseDigest() id.Hash { return t.baseDigest }

// Records returns every record.
func (t *Trust) Records() []Record {
	records := t.CoreRecords()
	for _, history := range t.restricted.All() {
		records = append(records, listRecords(*history)...)
	}
	return records
}

// CoreRecords returns every record except those about reporters and guests, sorted by hash.
func (t *Trust) CoreRecords() []Record { return listRecords(t.sortedRecords) }

// BaseRecords returns the records that 0.1.0 accepts, sorted by hash.
func (t *Trust) BaseRecords() []Record {
	return slices.DeleteFunc(t.CoreRecords(), func(record Record) bool { return !record.IsBase() })
}

// ListCellRecords returns the admissions, ratifications, departures and returns of cell.
func (t *Trust) ListCellRecords(cell id.Cell) []Record { return listRecords(t.getHistory(cell)) }

// ListCredentials returns the records from which a peer that has none can determine the state of cell.
func (t *Trust) ListCredentials(cell id.Cell) []Record {
	records := listRecords(t.rotation.currentParts)
	isListed := map[id.Cell]bool{}
	var addCell func(id.Cell)
	addCell = func(cell id.Cell) {
		member := t.Member(cell)
		if member == nil || isListed[cell] {
			return
		}
		isListed[cell] = true
		records = append(records, member.Record)
		if member.EndRecord != nil {
			records = append(records, member.EndRecord)
		}
		if member.Departure != nil && member.Delegation != nil && member.Delegation.revocation != nil {
			records = append(records, member.Delegation.revocation) // It makes a retirement final.
		}
		for _, decoded := range t.getHistory(cell) {
			records = append(records, decoded.record)
			if admission, isAdmission := decoded.statement.(*Admission); isAdmission {
				records = append(records, t.invites[admission.Application.Invite].record)
			}
			addCell(decoded.signer)
		}
	}
	addCell(cell)
	return records
}

// RecoveryKey returns the fleet's recovery key, or nil if the set has no record that publishes it.
func (t *Trust) RecoveryKey() *PublicKey { return t.recoveryKey }

// Member returns a cell of any role, active or not, or nil.
func (t *Trust) Member(cell id.Cell) *Member {
	if member := t.members[cell]; member != nil {
		return member
	}
	if history := t.restricted.Get(cell); history != nil {
		return t.resolveMember(cell, nil, *history)
	}
	return nil
}

// GetRole returns the role of cell, which is empty if the cell is unknown.
func (t *Trust) GetRole(cell id.Cell) Role {
	if member := t.Member(cell); member != nil {
		return member.Role
	}
	return ""
}

// IsActive reports whether cell, of any role, is neither revoked nor departed.
func (t *Trust) IsActive(cell id.Cell) bool { return t.Member(cell).IsActive() }

// IsActiveMember is IsActive for the cells that have RoleMember.
func (t *Trust) IsActiveMember(cell id.Cell) bool { return t.members[cell].IsActive() }

// Cells returns every cell that the fleet ever had, sorted. Its cost is linear in their number.
func (t *Trust) Cells() []id.Cell {
	cells := slices.Clone(t.sortedCells)
	for cell := range t.restricted.All() {
		if t.members[cell] == nil && t.Member(cell) != nil {
			cells = append(cells, cell)
		}
	}
	slices.SortFunc(cells, id.Cell.Compare)
	return cells
}

// Members returns the cells that have RoleMember, active or not, sorted.
func (t *Trust) Members() []id.Cell { return slices.Clone(t.sortedCells) }

// ActiveMembers returns the active cells that have RoleMember, sorted.
func (t *Trust) ActiveMembers() []id.Cell { return slices.Clone(t.activeCells) }

// ActiveCells returns the active cells of all roles, sorted.
func (t *Trust) ActiveCells() []id.Cell { return slices.Clone(t.listActiveCells()) }

func (t *Trust) computeActiveCells() []id.Cell {
	cells := t.ActiveMembers()
	for _, summary := range t.restricted.Summaries() {
		for _, cell := range summary.candidateCells {
			if t.members[cell] == nil && t.IsActive(cell) {
				cells = append(cells, cell)
			}
		}
	}
	slices.SortFunc(cells, id.Cell.Compare)
	return cells
}

// CellPeriod is a cell with the time after which it has written nothing.
type CellPeriod struct {
	Cell id.Cell
	// EndedAt is zero unless the cell has departed.
	EndedAt time.Time
}

// maxDepartureClockSkew allows for a cell whose clock is ahead of that of the member that retired it.
const maxDepartureClockSkew = 10 * time.Minute

// ScanCellsByRecency yields every cell, the departed ones last and the most recently departed of them first. A search
// for recent entries can therefore stop early.
func (t *Trust) ScanCellsByRecency() iter.Seq[CellPeriod] {
	return slices.Values(t.listCellsByLatest())
}

func (t *Trust) computeCellPeriods() []CellPeriod {
	var present, departed []CellPeriod
	for _, cell := range t.Cells() {
		switch member := t.Member(cell); {
		case member.Delegation == nil: // Such cells are few, and a stolen key could backdate a departure.
			present = append(present, CellPeriod{Cell: cell})
		case member.HasLeft:
			departed = append(departed, CellPeriod{Cell: cell, EndedAt: time.Unix(member.Departure.DepartedAt+1, 0)})
		case member.Departure != nil:
			endedAt := time.Unix(member.Departure.DepartedAt, 0).Add(maxDepartureClockSkew)
			departed = append(departed, CellPeriod{Cell: cell, EndedAt: endedAt})
		default:
			present = append(present, CellPeriod{Cell: cell})
		}
	}
	slices.SortFunc(departed, func(a, b CellPeriod) int {
		return cmp.Or(b.EndedAt.Compare(a.EndedAt), a.Cell.Compare(b.Cell))
	})
	return append(present, departed...)
}

// ListCellsSince returns the cells that may have written an entry at or after since.
func (t *Trust) ListCellsSince(since time.Time) []id.Cell {
	var cells []id.Cell
	for period := range t.ScanCellsByRecency() {
		if !period.EndedAt.IsZero() && period.EndedAt.Before(since) {
			break
		}
		cells = append(cells, period.Cell)
	}
	return cells
}

// RedactedEntries yields the hash of every entry that the owner has redacted.
func (t *Trust) RedactedEntries() iter.Seq[id.Hash] { return maps.Keys(t.redactions) }

// Redaction returns the redaction of an entry, or nil. Of several, it prefers one with a stub.
func (t *Trust) Redaction(entryHash id.Hash) *Redaction { return t.redactions[entryHash] }

// Successions returns a memory's changes of steward, sorted by epoch.
func (t *Trust) Successions(memoryID id.Hash) []Succession { return t.successions[memoryID] }

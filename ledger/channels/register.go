package channels

import (
	"cmp"
	"slices"

	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/memory"
	"creatura/ledger/store"
)

// Role is how an attendee intends to use a channel. It grants no permission.
type Role string

// The roles of an attendee.
const (
	RoleBoth  Role = "BOTH"
	RolePost  Role = "POST"
	RoleWatch Role = "WATCH"
)

// IsValid reports whether r is one of the defined roles.
func (r Role) IsValid() bool { return r == RoleBoth || r == RolePost || r == RoleWatch }

// Row sets an attendee's role in a channel, in the register of the App that the entry is sealed to.
type Row struct {
	memory.GrantRef
	Address memory.Address `cbor:"2,keyasint" json:"address"`
	Order   memory.HLC     `cbor:"4,keyasint" json:"-"`
	// Host is the memory that contains the channel.
	Host id.Hash `cbor:"5,keyasint" json:"host"`
	// HostName repeats that memory's name, for the cells that cannot read its title.
	HostName string   `cbor:"6,keyasint" json:"host_name"`
	Attendee Attendee `cbor:"7,keyasint" json:"attendee"`
	// Role is empty to remove the row.
	Role        Role   `cbor:"8,keyasint,omitempty" json:"role"`
	MentionOnly bool   `cbor:"9,keyasint,omitempty" json:"mention_only"`
	Note        string `cbor:"10,keyasint,omitempty" json:"note"`
}

func (r *Row) isRemoval() bool { return r.Role == "" }

func (r *Row) isValid() bool {
	return r.Address.Validate() == nil && (r.isRemoval() || r.Role.IsValid())
}

// StoredRow is the latest row of one App for one attendee and channel.
type StoredRow struct {
	_       struct{} `cbor:",toarray"`
	App     id.Hash
	Version memory.Version
	Row     Row
}

func makeRowKey(appID id.Hash, row *Row) []byte {
	channelID := ComputeID(row.Host, row.Address)
	return store.Register.Key(row.Attendee.computeKeyPart(), channelID[:], appID[:])
}

func (v View) foldRow(access *memory.Access, opened *entry.Opened, row *Row) {
	if access.Class != memory.ClassApp || !row.isValid() {
		return
	}
	version := memory.NewVersion(opened, row.Order)
	if version.Compare(v.GetLastRow(access.ID, row).Version) > 0 {
		v.txn.Put(makeRowKey(access.ID, row), &StoredRow{App: access.ID, Version: version, Row: *row})
	}
}

// GetLastRow returns the stored row that row would replace in an App's register. If there is none, its role is empty.
func (v View) GetLastRow(appID id.Hash, row *Row) *StoredRow {
	stored := new(StoredRow)
	v.txn.Get(makeRowKey(appID, row), stored)
	return stored
}

// ListRows returns the rows of all registers, without the removed ones.
func (v View) ListRows() []*StoredRow { return v.listRowsWithPrefix(nil) }

// ListRowsFor returns the rows that apply to attendee, most specific first. A worker's own rows precede those of its
// creatura. Within each, the rows of other Apps precede those of the fleet's memory, and newer rows precede older ones.
func (v View) ListRowsFor(attendee Attendee) []*StoredRow {
	fleetMemoryID := memory.FleetMemoryID(v.trust.Fleet())
	getRank := func(stored *StoredRow) int {
		if stored.App == fleetMemoryID {
			return 1
		}
		return 0
	}
	var applicable []*StoredRow
	for _, subject := range slices.Compact([]Attendee{attendee, attendee.User()}) {
		rows := v.listRowsWithPrefix(subject.computeKeyPart())
		slices.SortFunc(rows, func(a, b *StoredRow) int {
			return cmp.Or(cmp.Compare(getRank(a), getRank(b)), b.Version.Compare(a.Version))
		})
		applicable = append(applicable, rows...)
	}
	return applicable
}

func (v View) listRowsWithPrefix(prefix []byte) []*StoredRow {
	var rows []*StoredRow
	for _, stored := range store.ScanValues[StoredRow](v.txn, store.Register.Key(prefix)) {
		if !stored.Row.isRemoval() {
			rows = append(rows, stored)
		}
	}
	return rows
}

// Package ledgertest builds fleets of real ledgers for tests. Its helpers fail the test instead of returning errors.
package ledgertest

import (
	"crypto/rand"
	"os"
	"time"

	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
)

// T is the subset of methods that testing.TB and rapid.T have in common.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
}

// RequireNoError ends the test if err is not nil.
func RequireNoError(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// NewKeys returns random keys.
func NewKeys(t T) *identity.Keys {
	secrets, err := identity.NewSecrets()
	RequireNoError(t, err)
	keys, err := secrets.ParseKeys()
	RequireNoError(t, err)
	return keys
}

// Fleet is an owner with the trust records that it has signed.
type Fleet struct {
	// Owner is the current key of OwnerKeys.
	Owner     *identity.Keys
	OwnerKeys identity.OwnerKeys
	Salt      identity.Salt
	Records   []identity.Record
	t         T
}

// NewFleet returns a fleet without cells.
func NewFleet(t T) *Fleet {
	fleet := &Fleet{Owner: NewKeys(t), t: t}
	fleet.OwnerKeys.First = fleet.Owner.Public.Signing
	rand.Read(fleet.Salt[:])
	fleet.Sign(&identity.Charter{RecoveryKey: fleet.Owner.Public.Encryption})
	return fleet
}

// Sign signs statement as the owner. Only the cells that are opened afterwards start with the record.
func (f *Fleet) Sign(statement identity.Statement) identity.Record {
	record, err := identity.SignRecord(f.OwnerKeys.Fleet(), f.Owner, statement)
	RequireNoError(f.t, err)
	f.Records = append(f.Records, record)
	return record
}

// NewCells endorses and opens cellCount cells, each of its own creatura. Each has the endorsements of the others.
func (f *Fleet) NewCells(cellCount int) []*Cell {
	creaturaNumbers := make([]byte, cellCount)
	for i := range creaturaNumbers {
		creaturaNumbers[i] = byte(len(f.Records) + i)
	}
	return f.NewCellsOf(creaturaNumbers...)
}

// NewCellsOf is NewCells with one cell for each of creaturaNumbers. Cells with equal numbers belong to one creatura.
func (f *Fleet) NewCellsOf(creaturaNumbers ...byte) []*Cell {
	keys := make([]*identity.Keys, len(creaturaNumbers))
	for i := range keys {
		keys[i] = NewKeys(f.t)
		f.Sign(&identity.Endorsement{Keys: keys[i].Public, Creatura: id.Creatura{1, creaturaNumbers[i]}})
	}
	cells := make([]*Cell, len(keys))
	for i := range cells {
		cells[i] = f.Open(keys[i])
	}
	return cells
}

// Open creates a ledger that contains only the fleet's trust records. With nil keys it is a hub's.
func (f *Fleet) Open(keys *identity.Keys) *Cell {
	cell := f.openCell(keys, f.OwnerKeys, f.createTempDirectory())
	_, err := cell.AddRecords(f.Records...)
	RequireNoError(f.t, err)
	return cell
}

func (f *Fleet) createTempDirectory() string {
	directory, err := os.MkdirTemp("", "ledger")
	RequireNoError(f.t, err)
	f.t.Cleanup(func() { RequireNoError(f.t, os.RemoveAll(directory)) })
	return directory
}

func (f *Fleet) openCell(keys *identity.Keys, ownerKeys identity.OwnerKeys, directory string) *Cell {
	startedAt := entry.NewTime(time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC))
	cell := &Cell{Keys: keys, Clock: startedAt, ownerKeys: ownerKeys, directory: directory, fleet: f}
	cell.openLedger()
	f.t.Cleanup(func() { RequireNoError(f.t, cell.Close()) })
	return cell
}

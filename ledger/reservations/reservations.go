// Package reservations implements advisory locks on the paths of a repository.
package reservations

import (
	"cmp"
	"crypto/subtle"

	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/memory"
	"creatura/ledger/store"
)

// Reserve reserves the paths of one glob for a worker, or for the cell's user.
type Reserve struct {
	Repo      string     `cbor:"1,keyasint" json:"repo"`
	Glob      string     `cbor:"2,keyasint" json:"glob"`
	ExpiresAt entry.Time `cbor:"3,keyasint" json:"-"`
	// AcquiredAt is when the owner first reserved the glob. A renewal keeps it, and so keeps its priority in a
	// conflict.
	AcquiredAt entry.Time `cbor:"4,keyasint" json:"-"`
	memory.Actor
}

// Unreserve releases reservations of its own cell.
type Unreserve struct {
	Reservations []id.Hash `cbor:"1,keyasint" json:"reservations"`
}

func (*Reserve) Kind() entry.Kind   { return entry.KindReserve }
func (*Unreserve) Kind() entry.Kind { return entry.KindUnreserve }

// Reservation is a Reserve entry that has not been released. It may have expired.
type Reservation struct {
	ID   id.Hash `cbor:"5,keyasint"`
	Cell id.Cell `cbor:"6,keyasint"`
	Reserve
	// Paths is the parsed Glob.
	Paths *Glob `cbor:"-"`
	// repoBase is work.GetRepositoryBase of Repo.
	repoBase string
}

// IsOwnedBy reports whether the reservation belongs to a worker of cell or, if session is empty, to its user.
func (r *Reservation) IsOwnedBy(cell id.Cell, session string) bool {
	return r.Session == session && r.Cell == cell
}

// Compare orders reservations by priority. Of two that were made concurrently, the lesser wins.
func (r *Reservation) Compare(other *Reservation) int {
	return cmp.Or(cmp.Compare(r.AcquiredAt, other.AcquiredAt), r.ID.Compare(other.ID))
}

// Fold adds a Reserve or an Unreserve to the view.
func Fold(txn *store.Txn, opened *entry.Opened) {
	switch content := opened.Value.(type) {
	case *Reserve:
		addReservation(txn, opened, content)
	case *Unreserve:
		for _, reservationID := range content.Reservations {
			releaseReservation(txn, opened.Cell, reservationID)
		}
	}
}

func addReservation(txn *store.Txn, opened *entry.Opened, reserve *Reserve) {
	if _, err := ParseGlob(reserve.Glob); err != nil {
		return
	}
	if txn.Has(store.EarlyUnreserves.Key(opened.Cell[:], opened.Hash[:])) {
		return
	}
	reservation := &Reservation{ID: opened.Hash, Cell: opened.Cell, Reserve: *reserve}
	txn.Put(store.Reservations.Key(opened.Cell[:], opened.Hash[:]), reservation)
	updateChecksum(txn, opened.Hash)
}

func releaseReservation(txn *store.Txn, cell id.Cell, reservationID id.Hash) {
	key := store.Reservations.Key(cell[:], reservationID[:])
	if !txn.Has(key) {
		// The Reserve may be folded later, for example when its key arrives.
		txn.PutBytes(store.EarlyUnreserves.Key(cell[:], reservationID[:]), nil)
		return
	}
	txn.Delete(key)
	updateChecksum(txn, reservationID)
}

// updateChecksum adds reservationID to the checksum by which a Cache detects changes, or removes it.
func updateChecksum(txn *store.Txn, reservationID id.Hash) {
	checksum := store.Edit[id.Hash](txn, store.ReservationsSum.Key())
	subtle.XORBytes(checksum[:], checksum[:], reservationID[:])
}

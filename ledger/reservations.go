package ledger

import (
	"creatura/ledger/entry"
	"creatura/ledger/reservations"
)

// maxUnreserveCount limits the reservations that one call of Unreserve ends. That many fill a transaction, so
// UpdateInBatches continues with the remainder.
const maxUnreserveCount = 3000

// Reservations returns the reservations that no Unreserve entry has ended.
func (s *Snapshot) Reservations() *reservations.Set { return s.ledger.reservations.Load(s.txn) }

// Unreserve ends the reservations of this cell that isSelected accepts, and returns them.
func (tx *Tx) Unreserve(
	isSelected func(*reservations.Reservation) bool,
	timestamp entry.Time,
) ([]*reservations.Reservation, error) {
	var ended []*reservations.Reservation
	unreserve := new(reservations.Unreserve)
	for _, reservation := range tx.Reservations().Reservations {
		if reservation.Cell == tx.ledger.self && len(ended) < maxUnreserveCount && isSelected(reservation) {
			ended = append(ended, reservation)
			unreserve.Reservations = append(unreserve.Reservations, reservation.ID)
		}
	}
	if len(ended) == 0 {
		return nil, nil
	}
	_, err := tx.Append(unreserve, timestamp)
	return ended, err
}

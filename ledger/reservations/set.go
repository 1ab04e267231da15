package reservations

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"creatura/ledger/id"
	"creatura/ledger/store"
	"creatura/ledger/work"
)

// Set is an immutable snapshot of the reservations.
type Set struct {
	// Reservations is sorted by repository, and then by the literal prefix of the glob.
	Reservations []*Reservation
	checksum     id.Hash
	byStoreKey   map[string]*Reservation
	// getConflicts memoizes findConflicts.
	getConflicts func() []conflict
}

// conflict is two intersecting reservations of different cells, in repositories with the same base name.
type conflict struct{ winner, loser *Reservation }

// Cache retains the last Set, because the edit guard loads it before every edit. The zero value is ready to use.
type Cache struct {
	mu     sync.Mutex
	latest *Set
}

// Load returns the reservations in txn.
func (c *Cache) Load(txn *store.Txn) *Set {
	var checksum id.Hash
	txn.Get(store.ReservationsSum.Key(), &checksum)
	c.mu.Lock()
	defer c.mu.Unlock()
	var parsed map[string]*Reservation
	if c.latest != nil {
		if c.latest.checksum == checksum {
			return c.latest
		}
		parsed = c.latest.byStoreKey
	}
	set := loadSet(txn, checksum, parsed)
	if txn.Err() == nil {
		c.latest = set
	}
	return set
}

// loadSet reads the reservations, and reuses those in parsed.
func loadSet(txn *store.Txn, checksum id.Hash, parsed map[string]*Reservation) *Set {
	set := &Set{checksum: checksum, byStoreKey: map[string]*Reservation{}}
	for key, value := range txn.Scan(store.Reservations.Key()) {
		reservation := parsed[string(key)]
		if reservation == nil {
			reservation = new(Reservation)
			if !txn.Decode(value, reservation) {
				break
			}
			reservation.Paths, _ = ParseGlob(reservation.Glob) // Fold has validated it
			reservation.repoBase = work.GetRepositoryBase(reservation.Repo)
		}
		set.Reservations = append(set.Reservations, reservation)
		set.byStoreKey[string(key)] = reservation
	}
	slices.SortFunc(set.Reservations, func(a, b *Reservation) int {
		return cmp.Or(
			strings.Compare(a.repoBase, b.repoBase),
			strings.Compare(a.Paths.prefix, b.Paths.prefix),
			a.Compare(b),
		)
	})
	set.getConflicts = sync.OnceValue(set.findConflicts)
	return set
}

// ListIntersecting returns the reservations that intersect paths in any clone of repo, highest priority first.
func (s *Set) ListIntersecting(view *work.View, repo string, paths *Glob) []*Reservation {
	repoBase := work.GetRepositoryBase(repo)
	var intersecting []*Reservation
	for _, reservation := range s.Reservations {
		if reservation.repoBase != repoBase || !reservation.Paths.Intersects(paths) {
			continue
		}
		if view.IsSameRepository(reservation.Repo, repo) {
			intersecting = append(intersecting, reservation)
		}
	}
	slices.SortFunc(intersecting, (*Reservation).Compare)
	return intersecting
}

// ListEarlierConflicts returns the reservations of other cells that intersect reservation and have priority over it.
// reservation must be an element of the set.
func (s *Set) ListEarlierConflicts(view *work.View, reservation *Reservation) []*Reservation {
	var winners []*Reservation
	for _, pair := range s.getConflicts() {
		if pair.loser == reservation && view.IsSameRepository(pair.winner.Repo, reservation.Repo) {
			winners = append(winners, pair.winner)
		}
	}
	return winners
}

// findConflicts relies on the sort order: a reservation can intersect only the directly following ones whose prefix
// extends its own.
func (s *Set) findConflicts() []conflict {
	var conflicts []conflict
	for i, first := range s.Reservations {
		for _, second := range s.Reservations[i+1:] {
			if second.repoBase != first.repoBase || !strings.HasPrefix(second.Paths.prefix, first.Paths.prefix) {
				break
			}
			if first.Cell != second.Cell && first.Paths.Intersects(second.Paths) {
				conflicts = append(conflicts, newConflict(first, second))
			}
		}
	}
	return conflicts
}

func newConflict(a, b *Reservation) conflict {
	if a.Compare(b) > 0 {
		return conflict{winner: b, loser: a}
	}
	return conflict{winner: a, loser: b}
}

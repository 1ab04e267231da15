package conflicts

import (
	"cmp"
	"time"

	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/memory"
	"creatura/ledger/reservations"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/internal/lookup"
	"creatura/node/internal/roster"
)

const (
	// maxConflictCount bounds the conflicts that one response or one row of the board lists.
	maxConflictCount = 5
	// maxRemainingTTL bounds a reservation whose holder's clock is ahead by an unknown amount.
	maxRemainingTTL = api.MaxTTL + time.Minute
)

// Detector finds conflicts among the reservations and recent edits of the whole fleet at one instant.
type Detector struct {
	snapshot       *ledger.Snapshot
	statuses       *roster.Statuses
	listOpenClaims func() []*work.ClaimState
}

// NewDetector returns a Detector that is valid as long as snapshot. It calls listOpenClaims repeatedly, so the caller
// should cache the result.
func NewDetector(
	snapshot *ledger.Snapshot, statuses *roster.Statuses, listOpenClaims func() []*work.ClaimState,
) *Detector {
	return &Detector{snapshot: snapshot, statuses: statuses, listOpenClaims: listOpenClaims}
}

// getScope returns the repository of path. A path outside any repository is scoped to the vessel of cell.
func getScope(snapshot *ledger.Snapshot, cell id.Cell, path work.Path) string {
	return cmp.Or(path.Repo, snapshot.Trust().Member(cell).Vessel.String())
}

// getExpiry converts the expiry to this cell's clock, so that a holder's clock error does not change the duration. It
// returns zero for a reservation that is void.
func (d *Detector) getExpiry(reservation *reservations.Reservation) time.Time {
	status := d.statuses.Get(reservation.Cell)
	if status == nil || !status.Cell.IsActive() {
		return time.Time{}
	}
	expiresAt := status.Presence.ToLocalTime(reservation.ExpiresAt)
	if time.Until(expiresAt) > maxRemainingTTL {
		return time.Time{}
	}
	return expiresAt
}

func (d *Detector) isActive(reservation *reservations.Reservation) bool {
	return time.Now().Before(d.getExpiry(reservation))
}

// findWinner returns an active reservation that intersects reservation and takes precedence over it, or nil.
func (d *Detector) findWinner(reservation *reservations.Reservation) *reservations.Reservation {
	for _, earlier := range d.snapshot.Reservations().ListEarlierConflicts(d.snapshot.Work, reservation) {
		if d.isActive(earlier) {
			return earlier
		}
	}
	return nil
}

// isEffective reports whether reservation is active and has not lost to another.
func (d *Detector) isEffective(reservation *reservations.Reservation) bool {
	return d.isActive(reservation) && d.findWinner(reservation) == nil
}

// findConflict returns an effective reservation that intersects glob and is not held by session of cell, or nil.
func (d *Detector) findConflict(cell id.Cell, session, repo string, glob *reservations.Glob) *reservations.Reservation {
	for _, other := range d.snapshot.Reservations().ListIntersecting(d.snapshot.Work, repo, glob) {
		if !other.IsOwnedBy(cell, session) && d.isEffective(other) {
			return other
		}
	}
	return nil
}

// describeWorker adds the goal and branch of the actor's newest open claim.
func (d *Detector) describeWorker(cell id.Cell, actor memory.Actor) api.Worker {
	status := d.statuses.Get(cell)
	worker := api.Worker{
		Author:        lookup.NewAuthor(roster.GetDisplayName(status.Cell), cell, actor),
		IsUnreachable: !status.Presence.IsLive,
	}
	var newestAt entry.Time
	for _, claim := range d.listOpenClaims() {
		holder := &claim.Holder
		if holder.Cell == cell && holder.Session == actor.Session && holder.Rank.Time >= newestAt {
			worker.Goal = claim.CurrentGoal()
			worker.Branch = holder.Branch
			newestAt = holder.Rank.Time
		}
	}
	return worker
}

func (d *Detector) describeConflict(path string, reservation *reservations.Reservation) api.EditConflict {
	holder := d.describeWorker(reservation.Cell, reservation.Actor)
	return api.EditConflict{Path: path, Other: holder, Glob: reservation.Glob, Time: d.getExpiry(reservation)}
}

func (d *Detector) describeReservations(list []*reservations.Reservation) []api.Reservation {
	described := make([]api.Reservation, len(list))
	for i, reservation := range list {
		described[i] = api.Reservation{
			ID: reservation.ID, Repo: reservation.Repo, Glob: reservation.Glob, ExpiresAt: d.getExpiry(reservation),
		}
		// describeWorker scans every open claim, and one holder's reservations are usually adjacent.
		if i > 0 && reservation.IsOwnedBy(list[i-1].Cell, list[i-1].Session) {
			described[i].Holder = described[i-1].Holder
		} else {
			described[i].Holder = d.describeWorker(reservation.Cell, reservation.Actor)
		}
	}
	return described
}

// ListReservations returns the effective reservations in repo, or in every repository if repo is empty.
func (d *Detector) ListReservations(repo string) []api.Reservation {
	var selected []*reservations.Reservation
	for _, reservation := range d.snapshot.Reservations().Reservations {
		if d.isEffective(reservation) && (repo == "" || lookup.MatchesRepo(d.snapshot, reservation.Repo, repo)) {
			selected = append(selected, reservation)
		}
	}
	return d.describeReservations(selected)
}

// Package conflicts keeps workers from editing the same files, with reservations and the edit guard.
package conflicts

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/memory"
	"creatura/ledger/reservations"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/internal/database"
	"creatura/node/internal/input"
	"creatura/node/internal/locations"
	"creatura/node/internal/network"
	"creatura/node/internal/roster"
	"creatura/node/internal/server"
	"creatura/node/internal/sessions"
	"creatura/node/workers"
)

// Service manages reservations and checks edits against them.
type Service struct {
	DB        *database.DB
	Network   network.Network
	Tracker   *workers.Tracker
	Sessions  *sessions.Service
	Roster    *roster.Service
	Locations *locations.Service

	reports reportLog
}

// Register adds the service's routes.
func (s *Service) Register(router *server.Router) {
	router.Handle(api.Reserve, s.reservePaths)
	router.Handle(api.Unreserve, s.unreservePaths)
	router.Handle(api.ListReservations, s.listReservations)
	router.Handle(api.CheckEdit, s.checkEdit)
}

func (s *Service) newDetector(snapshot *ledger.Snapshot) *Detector {
	return NewDetector(snapshot, s.Roster.GetStatuses(snapshot), sync.OnceValue(snapshot.Work.ListOpenClaims))
}

// resolveGlobs sanitizes globs and makes each relative to its repository. It returns the canonical path of each, and
// with includeAliases the other aliases too.
func (s *Service) resolveGlobs(ctx context.Context, globs []work.Path, includeAliases bool) ([]work.Path, error) {
	if len(globs) > api.MaxGlobs {
		cause := api.Errorf(api.Usage, "the request has %d paths, and the limit is %d", len(globs), api.MaxGlobs)
		return nil, api.WithHint(cause, api.HintUseGlob)
	}
	resolved, err := s.Locations.ResolvePaths(globs)
	if err != nil {
		return nil, err
	}
	var paths []work.Path
	for _, aliases := range resolved {
		if !includeAliases {
			aliases = aliases[:1]
		}
		paths = append(paths, aliases...)
	}
	for i := range paths {
		if err := input.SanitizeRepo(ctx, &paths[i].Repo); err != nil {
			return nil, err
		}
		if err := input.SanitizeText(ctx, "glob", &paths[i].Path, reservations.MaxGlobBytes); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

// buildReservations returns an unsaved reservation by actor for each distinct one of paths.
func (s *Service) buildReservations(
	snapshot *ledger.Snapshot, actor memory.Actor, paths []work.Path,
) ([]*reservations.Reservation, error) {
	var requested []*reservations.Reservation
	for _, path := range paths {
		glob, err := reservations.ParseGlob(path.Path)
		if err != nil {
			return nil, api.Errorf(api.Usage, "%.200q cannot be reserved: %v", path.Path, err)
		}
		reservation := &reservations.Reservation{
			Cell: s.DB.Self(), Repo: getScope(snapshot, s.DB.Self(), path), Glob: path.Path, Actor: actor, Paths: glob,
		}
		if findEquivalent(snapshot, requested, reservation) == nil {
			requested = append(requested, reservation)
		}
	}
	return requested, nil
}

// findEquivalent returns the first of candidates with the holder, repository and glob of target, or nil.
func findEquivalent(
	snapshot *ledger.Snapshot, candidates []*reservations.Reservation, target *reservations.Reservation,
) *reservations.Reservation {
	for _, candidate := range candidates {
		if candidate.Glob == target.Glob && candidate.IsOwnedBy(target.Cell, target.Session) &&
			snapshot.Work.IsSameRepository(candidate.Repo, target.Repo) {
			return candidate
		}
	}
	return nil
}

func newReservedError(conflict api.EditConflict) error {
	const format = "nothing was reserved: %s; ask in the team channel, or try again later"
	return api.Errorf(api.Conflict, format, conflict.FormatExplanation())
}

func (s *Service) reservePaths(ctx context.Context, req api.ReserveRequest) (api.Reserved, error) {
	ttl := cmp.Or(req.TTL, api.DefaultTTL)
	if ttl < 0 || ttl > api.MaxTTL {
		const format = "invalid TTL %v: must be positive and at most %.0f days"
		return api.Reserved{}, api.Errorf(api.Usage, format, ttl, api.MaxTTL.Hours()/24)
	}
	if len(req.Paths) == 0 {
		return api.Reserved{}, api.Errorf(api.Usage, "a reservation requires at least one glob")
	}
	paths, err := s.resolveGlobs(ctx, req.Paths, false)
	if err != nil {
		return api.Reserved{}, err
	}
	created, err := s.DB.Write(ctx, func(tx *ledger.Tx) ([]*reservations.Reservation, error) {
		actor, err := s.Sessions.ResolveActor(&tx.Snapshot, req.Actor)
		if err != nil {
			return nil, err
		}
		requested, err := s.buildReservations(&tx.Snapshot, actor, paths)
		if err != nil {
			return nil, err
		}
		return requested, s.writeReservations(tx, requested, ttl)
	})
	if err != nil {
		return api.Reserved{}, err
	}
	return s.confirmReservations(ctx, created)
}

// writeReservations appends all of requested or none, and sets their ids and times. Renewing an active reservation
// keeps its start time, and with it its precedence.
func (s *Service) writeReservations(tx *ledger.Tx, requested []*reservations.Reservation, ttl time.Duration) error {
	detector := s.newDetector(&tx.Snapshot)
	now := database.Now()
	var renewedIDs []id.Hash
	for _, reservation := range requested {
		other := detector.findConflict(reservation.Cell, reservation.Session, reservation.Repo, reservation.Paths)
		if other != nil {
			return newReservedError(detector.describeConflict(reservation.Glob, other))
		}
		reservation.AcquiredAt = now
		reservation.ExpiresAt = entry.NewTime(now.Std().Add(ttl))
		if previous := findEquivalent(&tx.Snapshot, tx.Reservations().Reservations, reservation); previous != nil {
			renewedIDs = append(renewedIDs, previous.ID)
			if detector.isActive(previous) {
				reservation.AcquiredAt = previous.AcquiredAt
			}
		}
	}
	isRenewed := func(existing *reservations.Reservation) bool { return slices.Contains(renewedIDs, existing.ID) }
	if _, err := tx.Unreserve(isRenewed, now); err != nil {
		return err
	}
	for _, reservation := range requested {
		written, err := tx.Append(&reservation.Reserve, now)
		if err != nil {
			return err
		}
		reservation.ID = written.Hash
	}
	return nil
}

// confirmReservations synchronizes with the other cells, and removes all of created if any lost to a concurrent one.
func (s *Service) confirmReservations(ctx context.Context, created []*reservations.Reservation) (api.Reserved, error) {
	isConfirmed := network.SyncForConflicts(ctx, s.Network, len(s.DB.Trust().ActiveMembers()))
	reserved := api.Reserved{IsProvisional: !isConfirmed}
	var conflict *api.EditConflict
	// The removal must be committed even if the client has disconnected, so this does not depend on ctx.
	err := s.DB.Update(func(tx *ledger.Tx) error {
		detector := s.newDetector(&tx.Snapshot)
		conflict = detector.findEarlierRemoteConflict(created)
		if conflict == nil {
			reserved.Reservations = detector.describeReservations(created)
			reserved.RecentEdits, reserved.RecentEditCount = detector.listCoveredEdits(created)
			return nil
		}
		isCreated := func(existing *reservations.Reservation) bool {
			return findEquivalent(&tx.Snapshot, created, existing) != nil
		}
		_, err := tx.Unreserve(isCreated, database.Now())
		return err
	})
	if err != nil {
		return api.Reserved{}, err
	}
	if conflict != nil {
		return api.Reserved{}, newReservedError(*conflict)
	}
	return reserved, nil
}

// findEarlierRemoteConflict describes another cell's active reservation that precedes one of created, or returns nil.
func (d *Detector) findEarlierRemoteConflict(created []*reservations.Reservation) *api.EditConflict {
	for _, own := range created {
		for _, other := range d.snapshot.Reservations().ListIntersecting(d.snapshot.Work, own.Repo, own.Paths) {
			if other.Cell != own.Cell && other.Compare(own) < 0 && d.isActive(other) {
				return new(d.describeConflict(own.Glob, other))
			}
		}
	}
	return nil
}

func (s *Service) unreservePaths(ctx context.Context, req api.ReserveRequest) ([]api.Reservation, error) {
	paths, err := s.resolveGlobs(ctx, req.Paths, true)
	if err != nil {
		return nil, err
	}
	removed := []api.Reservation{}
	for {
		batch, err := s.DB.Write(ctx, func(tx *ledger.Tx) ([]api.Reservation, error) {
			return s.removeReservations(tx, req.Actor, paths)
		})
		if err != nil {
			return nil, err
		}
		if len(batch) == 0 {
			break
		}
		removed = append(removed, batch...)
	}
	if len(removed) == 0 && len(paths) > 0 {
		return nil, api.WithHint(api.Errorf(api.NotFound, "you hold no such reservation"), api.HintListReservations)
	}
	return removed, nil
}

// removeReservations removes as many as fit in tx of the actor's reservations of paths, or of any path if it is empty.
func (s *Service) removeReservations(tx *ledger.Tx, actor api.Actor, paths []work.Path) ([]api.Reservation, error) {
	actor, err := s.Sessions.ResolveActor(&tx.Snapshot, actor)
	if err != nil {
		return nil, err
	}
	requested, err := s.buildReservations(&tx.Snapshot, actor, paths)
	if err != nil {
		return nil, err
	}
	isRequested := func(existing *reservations.Reservation) bool {
		if existing.Session != actor.Session {
			return false
		}
		return len(requested) == 0 || findEquivalent(&tx.Snapshot, requested, existing) != nil
	}
	removed, err := tx.Unreserve(isRequested, database.Now())
	if err != nil {
		return nil, err
	}
	return s.newDetector(&tx.Snapshot).describeReservations(removed), nil
}

func (s *Service) listReservations(_ context.Context, req api.WhoRequest) ([]api.Reservation, error) {
	return s.DB.Read(func(snapshot *ledger.Snapshot) ([]api.Reservation, error) {
		return s.newDetector(snapshot).ListReservations(req.Repo), nil
	})
}

// RemoveStaleReservations removes this cell's reservations that have expired or lost to an earlier one, and notifies
// the holders of those that lost.
func (s *Service) RemoveStaleReservations() error {
	return s.DB.UpdateInBatches(func(tx *ledger.Tx) error {
		if len(tx.Reservations().Reservations) == 0 {
			return nil
		}
		detector := s.newDetector(&tx.Snapshot)
		_, err := tx.Unreserve(func(reservation *reservations.Reservation) bool {
			if !detector.isActive(reservation) {
				return true
			}
			winner := detector.findWinner(reservation)
			if winner == nil {
				return false
			}
			const format = "Your reservation of %.200q is lost: %s had reserved it first, while disconnected."
			holder := detector.describeWorker(winner.Cell, winner.Actor)
			notification := fmt.Sprintf(format, reservation.Glob, holder.Title())
			s.Tracker.EnqueueNotification(tx, reservation.Session, notification)
			return true
		}, database.Now())
		return err
	})
}

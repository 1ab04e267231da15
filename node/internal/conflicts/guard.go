package conflicts

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"creatura/ledger"
	"creatura/ledger/reservations"
	"creatura/ledger/work"
	"creatura/node/api"
)

// reportTTL is how long a worker may edit a path after the guard last found a given conflict on it.
const reportTTL = time.Hour

// reportKey identifies a conflict that the guard reported to session.
type reportKey struct{ session, repo, path, otherWorker string }

// reportLog records the conflicts that the guard has reported. It is not persistent, so a restart reports them again.
type reportLog struct {
	mu         sync.Mutex
	reportedAt map[reportKey]time.Time
}

// record refreshes key, and reports whether it was absent or expired.
func (l *reportLog) record(key reportKey) (isNew bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.reportedAt == nil {
		l.reportedAt = map[reportKey]time.Time{}
	}
	previous := l.reportedAt[key]
	l.reportedAt[key] = time.Now()
	return time.Since(previous) > reportTTL
}

// DeleteExpiredReports bounds the guard's memory.
func (s *Service) DeleteExpiredReports() {
	s.reports.mu.Lock()
	defer s.reports.mu.Unlock()
	maps.DeleteFunc(s.reports.reportedAt, func(_ reportKey, reportedAt time.Time) bool {
		return time.Since(reportedAt) > reportTTL
	})
}

func (s *Service) checkEdit(ctx context.Context, req api.GuardRequest) ([]api.EditConflict, error) {
	// This call may have started the node.
	s.Network.WaitForInitialPresence(ctx)
	resolved, err := s.Locations.ResolvePaths(req.Paths)
	if err != nil {
		return nil, err
	}
	return s.DB.Read(func(snapshot *ledger.Snapshot) ([]api.EditConflict, error) {
		// A hook that has timed out prints nothing, so its conflicts must not be recorded as reported.
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		return s.reportNewConflicts(s.newDetector(snapshot), req.Session, resolved), nil
	})
}

// reportNewConflicts returns the first unreported conflicts on any alias of the resolved paths. It records all of
// them, so that a single retry of the edit passes.
func (s *Service) reportNewConflicts(detector *Detector, session string, resolved [][]work.Path) []api.EditConflict {
	isRequested := map[string]bool{}
	for _, path := range slices.Concat(resolved...) {
		isRequested[reservations.FoldPath(path.Path)] = true
	}
	editsByPath := detector.indexRecentEdits(func(foldedPath string) bool { return isRequested[foldedPath] })
	newConflicts := []api.EditConflict{}
	for _, aliases := range resolved {
		canonical := aliases[0]
		for _, path := range aliases {
			pathEdits := editsByPath[reservations.FoldPath(path.Path)]
			for conflict := range detector.scanEditConflicts(s.DB.Self(), session, path, pathEdits) {
				isNew := s.reports.record(reportKey{session, canonical.Repo, canonical.Path, conflict.Other.Name})
				if isNew && len(newConflicts) < maxConflictCount {
					newConflicts = append(newConflicts, conflict)
				}
			}
		}
	}
	return newConflicts
}

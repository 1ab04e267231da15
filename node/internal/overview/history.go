package overview

import (
	"cmp"
	"context"
	"slices"
	"time"

	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/index"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/internal/claims"
	"creatura/node/internal/entries"
)

const (
	maxHistoryEntryCount = 200
	maxTimelineEndCount  = 2000
	maxPeriodHours       = 366 * 24
	// maxJoinedGap is the longest gap between two holders on one cell that one interval spans, as when a run's agent
	// takes over the claim of its supervisor.
	maxJoinedGap = time.Minute
)

func (s *Service) getClaimHistory(_ context.Context, target api.Target) (api.ClaimHistory, error) {
	return s.DB.Read(func(snapshot *ledger.Snapshot) (api.ClaimHistory, error) {
		claim, err := s.Sessions.ResolveClaim(snapshot, target)
		if err != nil {
			return api.ClaimHistory{}, err
		}
		row, err := s.Claims.DescribeWithPatch(snapshot, claim)
		if err != nil {
			return api.ClaimHistory{}, err
		}
		steps := snapshot.ListClaimHistory(claim)
		result := api.ClaimHistory{Work: row, Files: s.Catalog.DescribeShared(snapshot, steps)}
		result.Entries, result.OmittedCount, err = entries.DescribeNewest(snapshot, steps, maxHistoryEntryCount)
		return result, err
	})
}

func getPeriodStart(period api.Period) time.Time {
	hourCount := min(max(period.Hours, 1), maxPeriodHours)
	return time.Now().Add(-time.Duration(hourCount) * time.Hour)
}

// getTimeline returns the open claims, and the newest of those that ended within period.
func (s *Service) getTimeline(ctx context.Context, period api.Period) ([]api.TimelineClaim, error) {
	s.DB.UpdateIndex(ctx)
	return s.DB.Read(func(snapshot *ledger.Snapshot) ([]api.TimelineClaim, error) {
		statuses := s.Roster.GetStatuses(snapshot)
		endedClaims := listEndedClaims(snapshot, entry.NewTime(getPeriodStart(period)), maxTimelineEndCount)
		rows := []api.TimelineClaim{}
		for _, claim := range slices.Concat(snapshot.Work.ListOpenClaims(), endedClaims) {
			if row, isComplete := claims.Describe(snapshot, claim, statuses); isComplete {
				rows = append(rows, api.TimelineClaim{Work: row, Intervals: listIntervals(snapshot, claim, row)})
			}
		}
		slices.SortFunc(rows, func(a, b api.TimelineClaim) int { return a.StartedAt.Compare(b.StartedAt) })
		return rows, nil
	})
}

// listIntervals returns an interval for each holder of claim, which row describes. It reads the claim's history only if
// the claim was resumed.
func listIntervals(snapshot *ledger.Snapshot, claim *work.ClaimState, row api.Work) []api.ClaimInterval {
	if claim.Holder.Rank.Epoch == 0 {
		return []api.ClaimInterval{{Cell: row.Cell, StartedAt: row.StartedAt, EndedAt: row.UpdatedAt}}
	}
	type holderKey struct {
		cell  id.Cell
		epoch uint32
	}
	intervals := []api.ClaimInterval{}
	indexByHolder := map[holderKey]int{}
	for _, listed := range snapshot.ListClaimHistory(claim) {
		key := holderKey{cell: listed.Cell}
		if step := work.GetStep(listed.Value); step != nil {
			key.epoch = step.Epoch
		} else if listed.Kind != entry.KindClaim {
			continue
		}
		writtenAt := listed.Time.Std()
		if listed.Kind == entry.KindClaim || listed.Kind == entry.KindResume {
			last := len(intervals) - 1
			if last < 0 || intervals[last].Cell != listed.Cell ||
				writtenAt.Sub(intervals[last].EndedAt) > maxJoinedGap {
				intervals = append(intervals, api.ClaimInterval{Cell: listed.Cell, StartedAt: writtenAt})
			}
			indexByHolder[key] = len(intervals) - 1
		}
		if i, isHolder := indexByHolder[key]; isHolder {
			intervals[i].EndedAt = writtenAt
		}
	}
	return intervals
}

func listEndedClaims(snapshot *ledger.Snapshot, since entry.Time, maxEndCount int) []*work.ClaimState {
	var ends []index.ClaimEnd
	for _, cell := range snapshot.Trust().ListCellsSince(since.Std()) {
		for _, page := range snapshot.ListActivitySince(cell, since) {
			for _, end := range page.ClaimEnds {
				if end.Time >= since {
					ends = append(ends, end)
				}
			}
		}
	}
	slices.SortFunc(ends, func(a, b index.ClaimEnd) int { return cmp.Compare(b.Time, a.Time) })
	var ended []*work.ClaimState
	isVisited := map[id.Hash]bool{}
	for _, end := range ends[:min(len(ends), maxEndCount)] {
		if isVisited[end.Claim] {
			continue
		}
		isVisited[end.Claim] = true
		if claim := snapshot.Work.GetClaim(end.Claim); claim != nil && claim.IsEnded() && !claim.Latest().IsReplaced {
			ended = append(ended, claim)
		}
	}
	return ended
}

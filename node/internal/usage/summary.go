package usage

import (
	"cmp"
	"slices"

	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/turns"
	"creatura/node/api"
)

// SummarizeSessions returns what each of sessions has consumed and produced from since on, in the same order.
func (s *Service) SummarizeSessions(
	snapshot *ledger.Snapshot, sessions []string, since entry.Time,
) ([]api.SessionSummary, error) {
	prices, err := loadPriceTable(s.PricesPath)
	if err != nil {
		return nil, err
	}
	prices.snapshot = snapshot
	var stepSeriesBySession map[string][]Series
	summaries := []api.SessionSummary{}
	for _, session := range sessions {
		summary := api.SessionSummary{Session: session, Models: []string{}}
		var sum total
		addSeries := func(series Series) {
			for start, counts := range series.Intervals {
				if start < turns.TruncateToInterval(since) {
					continue
				}
				sum.add(newTotal(&series, counts, prices))
				if series.Model != "" && !slices.Contains(summary.Models, series.Model) {
					summary.Models = append(summary.Models, series.Model)
				}
			}
		}
		for block := range snapshot.Turns().ScanSessionBlocks(session) {
			addSeries(Series{Group: block.Group, Intervals: block.ScanIntervals()})
		}
		if stepSeriesBySession == nil && !snapshot.Turns().HasUsage(session) {
			stepSeriesBySession = groupStepSeries(snapshot, sessions, since)
		}
		for _, series := range stepSeriesBySession[session] {
			addSeries(series)
		}
		summary.UsageTotals = sum.describe()
		addOutput(&summary, snapshot, since)
		summaries = append(summaries, summary)
	}
	return summaries, nil
}

// groupStepSeries reads no page that precedes both since and the first claim of sessions.
func groupStepSeries(snapshot *ledger.Snapshot, sessions []string, since entry.Time) map[string][]Series {
	seriesBySession := map[string][]Series{}
	var startTimes []entry.Time
	for _, session := range sessions {
		seriesBySession[session] = nil
		if claims := snapshot.Work.ListSessionClaims(session); len(claims) > 0 {
			startTimes = append(startTimes, claims[0].StartedAt)
		}
	}
	if len(startTimes) == 0 {
		return seriesBySession
	}
	for series := range scanStepSeries(snapshot, max(since, slices.Min(startTimes))) {
		if earlier, isSelected := seriesBySession[series.Session]; isSelected {
			seriesBySession[series.Session] = append(earlier, series)
		}
	}
	return seriesBySession
}

func addOutput(summary *api.SessionSummary, snapshot *ledger.Snapshot, since entry.Time) {
	summary.Files, summary.Commits, summary.PullRequests = []turns.FileChange{}, []turns.Commit{}, []string{}
	listed := snapshot.ListSessionEntries(summary.Session, entry.KindOutput)
	slices.SortStableFunc(listed, func(a, b *ledger.ListedEntry) int { return cmp.Compare(a.Time, b.Time) })
	// Two cells that read one transcript while they were apart have both recorded its results.
	endIndexByTurn := map[uint64]uint32{}
	for _, recorded := range listed {
		output, ok := recorded.Value.(*turns.Output)
		if !ok || recorded.Time < since || output.StartIndex < endIndexByTurn[output.TurnID] {
			continue
		}
		endIndexByTurn[output.TurnID] = output.EndIndex
		summary.Files = append(summary.Files, output.Files...)
		summary.Commits = append(summary.Commits, output.Commits...)
		for _, url := range output.PullRequests {
			if !slices.Contains(summary.PullRequests, url) {
				summary.PullRequests = append(summary.PullRequests, url)
			}
		}
	}
	summary.Files = append(summary.Files[:0], turns.MergeFileChanges(summary.Files)...)
}

// Package usage sums and prices the turns of the whole fleet, and summarizes what a session consumed and produced.
package usage

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/turns"
	"creatura/node/api"
	"creatura/node/internal/database"
	"creatura/node/internal/lookup"
	"creatura/node/internal/server"
	"creatura/node/workers"
)

const secondsPerDay = 24 * 60 * 60

// Service reports usage.
type Service struct {
	DB      *database.DB
	Tracker *workers.Tracker
	// PricesPath is the user's file of prices.
	PricesPath string
}

// Register adds the service's routes.
func (s *Service) Register(router *server.Router) {
	router.Handle(api.GetUsage, s.getReport)
	router.Handle(api.ListTurns, s.listTurns)
}

// Refresh prepares the ledger for a read of usage: it records this cell's running turns, and completes the index.
func (s *Service) Refresh(ctx context.Context) error {
	if err := s.DB.WaitForMigration(ctx); err != nil {
		return err
	}
	if s.DB.CheckCanSign() == nil {
		s.DB.Lifecycle.ReportError("recording the running turns", s.Tracker.RecordTranscripts())
	}
	s.DB.UpdateIndex(ctx)
	return nil
}

func (s *Service) getReport(ctx context.Context, req api.UsageRequest) (api.UsageReport, error) {
	req.By = cmp.Or(req.By, api.ByDay)
	if !slices.Contains(api.ListDimensions(), string(req.By)) {
		const format = "usage cannot be grouped by %.40q; the choices are %s"
		return api.UsageReport{}, api.Errorf(api.Usage, format, req.By, strings.Join(api.ListDimensions(), ", "))
	}
	if !req.Until.IsZero() && !req.Since.Before(req.Until) {
		return api.UsageReport{}, api.Errorf(api.Usage, "the period is empty, because since is not earlier than until")
	}
	prices, err := loadPriceTable(s.PricesPath)
	if err != nil {
		return api.UsageReport{}, err
	}
	if err := s.Refresh(ctx); err != nil {
		return api.UsageReport{}, err
	}
	return s.DB.Read(func(snapshot *ledger.Snapshot) (api.UsageReport, error) {
		prices.snapshot = snapshot
		sums := newGrouping(snapshot, req, prices)
		for series := range ScanSeries(snapshot, sums.since, req.By == api.BySession) {
			sums.addSeries(&series)
		}
		report := sums.buildReport()
		report.PricesPath = s.PricesPath
		report.RateLimits = listRateLimits(snapshot)
		return report, nil
	})
}

// grouping sums usage by the dimension of a request.
type grouping struct {
	snapshot     *ledger.Snapshot
	request      api.UsageRequest
	prices       *priceTable
	since, until entry.Time
	names        *lookup.NameCache

	isRepoSelected map[string]bool
	totals         map[string]*total
	isUnpriced     map[string]bool
}

func newGrouping(snapshot *ledger.Snapshot, req api.UsageRequest, prices *priceTable) *grouping {
	g := &grouping{
		snapshot:       snapshot,
		request:        req,
		prices:         prices,
		since:          turns.TruncateToInterval(entry.NewTime(req.Since)),
		until:          math.MaxInt64,
		names:          lookup.NewNameCache(snapshot),
		isRepoSelected: map[string]bool{},
		totals:         map[string]*total{},
		isUnpriced:     map[string]bool{},
	}
	if !req.Until.IsZero() {
		g.until = turns.TruncateToInterval(entry.NewTime(req.Until))
	}
	return g
}

func (g *grouping) selectsRepo(repo string) bool {
	isSelected, isCached := g.isRepoSelected[repo]
	if !isCached {
		isSelected = g.request.Repo == "" || lookup.MatchesRepo(g.snapshot, repo, g.request.Repo)
		g.isRepoSelected[repo] = isSelected
	}
	return isSelected
}

// addSeries sums the intervals of each local day before it prices them.
func (g *grouping) addSeries(series *Series) {
	if !g.selectsRepo(series.Repo) {
		return
	}
	var counts turns.Counts
	var day int64
	for start, intervalCounts := range series.Intervals {
		if start < g.since || start >= g.until {
			continue
		}
		if intervalDay := g.findLocalDay(start); intervalDay != day {
			g.addCounts(series, day, counts)
			counts, day = turns.Counts{}, intervalDay
		}
		counts.Add(intervalCounts)
	}
	g.addCounts(series, day, counts)
}

// findLocalDay returns the number of days from 1970 to the reader's date at t.
func (g *grouping) findLocalDay(t entry.Time) int64 {
	seconds := int64(t / entry.Time(time.Second/time.Microsecond))
	for i, offset := range slices.Backward(g.request.Zone) {
		if offset.StartSeconds <= seconds || i == 0 {
			return (seconds + offset.OffsetSeconds) / secondsPerDay
		}
	}
	return seconds / secondsPerDay
}

func (g *grouping) addCounts(series *Series, day int64, counts turns.Counts) {
	if counts.TurnCount == 0 && counts.SumTokens() == 0 {
		return
	}
	sum := newTotal(series, counts, g.prices)
	if sum.hasUnpriced {
		g.isUnpriced[series.Model] = true
	}
	key := g.formatKey(series, day)
	if g.totals[key] == nil {
		g.totals[key] = new(total)
	}
	g.totals[key].add(sum)
}

func (g *grouping) formatKey(series *Series, day int64) string {
	switch g.request.By {
	case api.ByMachine:
		return g.names.GetDistinctName(series.Cell)
	case api.ByRepo:
		return series.Repo
	case api.ByModel:
		return series.Model
	case api.ByTool:
		return series.Tool
	case api.BySession:
		return series.Session
	default:
		return time.Unix(day*secondsPerDay, 0).UTC().Format(time.DateOnly)
	}
}

func (g *grouping) buildReport() api.UsageReport {
	report := api.UsageReport{Rows: []api.UsageRow{}, UnpricedModels: slices.Sorted(maps.Keys(g.isUnpriced))}
	var sum total
	for _, key := range slices.Sorted(maps.Keys(g.totals)) {
		sum.add(*g.totals[key])
		row := api.UsageRow{Key: key, UsageTotals: g.totals[key].describe()}
		if g.request.By == api.BySession {
			if claims := g.snapshot.Work.ListSessionClaims(key); len(claims) > 0 {
				row.Goal = claims[len(claims)-1].CurrentGoal()
			}
		}
		report.Rows = append(report.Rows, row)
	}
	report.Total = sum.describe()
	if g.request.By != api.ByDay {
		slices.SortStableFunc(report.Rows, func(a, b api.UsageRow) int {
			return cmp.Or(cmp.Compare(b.KnownCostUSD, a.KnownCostUSD), cmp.Compare(b.OutputTokens, a.OutputTokens))
		})
	}
	return report
}

// listRateLimits omits the windows that have been reset since they were reported.
func listRateLimits(snapshot *ledger.Snapshot) []api.RateLimit {
	limits := []api.RateLimit{}
	names := lookup.NewNameCache(snapshot)
	for _, limit := range snapshot.Turns().ListRateLimits() {
		if limit.ResetsAt > database.Now() && snapshot.Trust().IsActive(limit.Cell) {
			limits = append(limits, api.RateLimit{
				Machine:       names.GetDistinctName(limit.Cell),
				Tool:          limit.Tool,
				WindowMinutes: limit.WindowMinutes,
				UsedPercent:   limit.UsedPercent,
				ResetsAt:      limit.ResetsAt.Std(),
				ObservedAt:    limit.ObservedAt.Std(),
			})
		}
	}
	return limits
}

package overview

import (
	"cmp"
	"context"
	"slices"
	"time"

	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/node/api"
	"creatura/node/internal/lookup"
	"creatura/node/internal/usage"
)

func (s *Service) getActivity(ctx context.Context, period api.Period) ([]api.CellActivity, error) {
	s.DB.UpdateIndex(ctx)
	since := entry.NewTime(getPeriodStart(period).Truncate(time.Hour))
	return s.DB.Read(func(snapshot *ledger.Snapshot) ([]api.CellActivity, error) {
		table := &activityTable{
			names: lookup.NewNameCache(snapshot),
			since: since,
			rows:  map[activityKey]*api.CellActivity{},
		}
		for _, cell := range snapshot.Trust().ListCellsSince(since.Std()) {
			for _, page := range snapshot.ListActivitySince(cell, since) {
				for _, counts := range page.Hours {
					row := table.editRow(cell, counts.Start)
					row.ClaimCount += counts.ClaimCount
					row.MessageCount += counts.MessageCount
				}
			}
		}
		for series := range usage.ScanSeries(snapshot, since, false) {
			for start, counts := range series.Intervals {
				row := table.editRow(series.Cell, start)
				row.TurnCount += counts.TurnCount
				row.CallCount += counts.CallCount
				row.Tokens.Add(counts.ToTokens())
			}
		}
		return table.listRows(), nil
	})
}

// activityTable has a row for each cell and hour.
type activityTable struct {
	names *lookup.NameCache
	since entry.Time
	rows  map[activityKey]*api.CellActivity
}

type activityKey struct {
	cell id.Cell
	hour time.Time
}

// editRow returns a row that is not in the table if t precedes its period.
func (a *activityTable) editRow(cell id.Cell, t entry.Time) *api.CellActivity {
	key := activityKey{cell, t.Std().Truncate(time.Hour)}
	row := a.rows[key]
	if row == nil {
		row = &api.CellActivity{Time: key.hour, Name: a.names.GetDistinctName(cell)}
		if t >= a.since {
			a.rows[key] = row
		}
	}
	return row
}

func (a *activityTable) listRows() []api.CellActivity {
	rows := []api.CellActivity{}
	for _, row := range a.rows {
		rows = append(rows, *row)
	}
	slices.SortFunc(rows, func(a, b api.CellActivity) int {
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Name, b.Name))
	})
	return rows
}

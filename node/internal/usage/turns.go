package usage

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/turns"
	"creatura/node/api"
)

func (s *Service) listTurns(ctx context.Context, req api.TurnsRequest) ([]api.Turn, error) {
	prices, err := loadPriceTable(s.PricesPath)
	if err != nil {
		return nil, err
	}
	if err := s.Refresh(ctx); err != nil {
		return nil, err
	}
	return s.DB.Read(func(snapshot *ledger.Snapshot) ([]api.Turn, error) {
		prices.snapshot = snapshot
		listed := []api.Turn{}
		var sum total
		for _, sample := range listSamples(snapshot, req.Session) {
			// Only the first sample of a prompted turn counts a turn.
			if sample.Counts.TurnCount > 0 || len(listed) == 0 {
				listed = append(listed, api.Turn{Time: sample.Time.Std(), Models: []string{}})
				sum = total{}
			}
			series := &Series{Model: sample.Model, HasCost: sample.Counts.CostNanoUSD != 0}
			sum.add(newTotal(series, sample.Counts, prices))
			turn := &listed[len(listed)-1]
			turn.UsageTotals = sum.describe()
			turn.CallCount = sum.counts.CallCount
			if sample.Model != "" && !slices.Contains(turn.Models, sample.Model) {
				turn.Models = append(turn.Models, sample.Model)
			}
		}
		return listed, nil
	})
}

// listSamples returns the highest revision of each sample of session, oldest first.
func listSamples(snapshot *ledger.Snapshot, session string) []turns.Sample {
	sampleByID := map[uint64]turns.Sample{}
	for _, listed := range snapshot.ListSessionEntries(session, entry.KindUsage) {
		usage, ok := listed.Value.(*turns.Usage)
		if !ok {
			continue
		}
		for _, sample := range usage.Samples {
			if known, found := sampleByID[sample.ID]; !found || sample.Revision > known.Revision {
				sampleByID[sample.ID] = sample
			}
		}
	}
	return slices.SortedFunc(maps.Values(sampleByID), func(a, b turns.Sample) int {
		return cmp.Or(
			cmp.Compare(a.Time, b.Time), cmp.Compare(b.Counts.TurnCount, a.Counts.TurnCount), cmp.Compare(a.ID, b.ID),
		)
	})
}

package turns_test

import (
	"maps"
	"testing"
	"time"

	"pgregory.net/rapid"

	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/ledgertest"
	"creatura/ledger/turns"
)

const sampleIDCount = 4

type totalKey struct {
	group   turns.Group
	session string
	start   entry.Time
}

func drawUsage(t *rapid.T) *turns.Usage {
	names := rapid.SampledFrom([]string{"", "a", "ab"})
	sample := turns.Sample{
		ID:       rapid.Uint64Range(1, sampleIDCount).Draw(t, "id"),
		Revision: rapid.Uint32Range(0, 1).Draw(t, "revision"),
		Time:     entry.NewTime(time.Unix(rapid.Int64Range(0, 3).Draw(t, "time")*50_000, 0)),
		Model:    names.Draw(t, "model"),
		Counts: turns.Counts{
			Input: rapid.Uint64Range(1, 2).Draw(t, "input"), CostNanoUSD: rapid.Uint64Range(0, 1).Draw(t, "cost"),
		},
	}
	return &turns.Usage{Samples: []turns.Sample{sample}, ID: names.Draw(t, "session"), Repo: names.Draw(t, "repo")}
}

func addCounts(totals map[totalKey]turns.Counts, key totalKey, counts turns.Counts) {
	counts.Add(totals[key])
	totals[key] = counts
}

// readTotals checks that each table has the sum of the winning samples, and returns that sum.
func readTotals(t *rapid.T, view turns.View) map[totalKey]turns.Counts {
	expected, expectedDaily := map[totalKey]turns.Counts{}, map[totalKey]turns.Counts{}
	for sampleID := range uint64(sampleIDCount + 1) {
		if recorded := view.GetSample(sampleID); recorded != nil {
			sample := recorded.Sample
			key := totalKey{start: turns.TruncateToInterval(sample.Time), group: turns.Group{
				Cell: recorded.Cell, Repo: recorded.Repo, Model: sample.Model, HasCost: sample.Counts.CostNanoUSD != 0,
			}}
			addCounts(expectedDaily, key, sample.Counts)
			key.session = recorded.Session
			addCounts(expected, key, sample.Counts)
		}
	}
	daily, bySession, ofSession := map[totalKey]turns.Counts{}, map[totalKey]turns.Counts{}, map[totalKey]turns.Counts{}
	addBlock := func(totals map[totalKey]turns.Counts, session string, block turns.Block) {
		for start, counts := range block.ScanIntervals() {
			addCounts(totals, totalKey{block.Group, session, start}, counts)
		}
	}
	for block := range view.ScanBlocks(0) {
		addBlock(daily, "", block)
	}
	for session, block := range view.ScanBlocksBySession(0) {
		addBlock(bySession, session, block)
	}
	for _, session := range []string{"", "a", "ab"} {
		for block := range view.ScanSessionBlocks(session) {
			addBlock(ofSession, session, block)
		}
	}
	if !maps.Equal(daily, expectedDaily) || !maps.Equal(bySession, expected) || !maps.Equal(ofSession, expected) {
		t.Fatalf("the totals are %v, %v and %v, expected %v", daily, bySession, ofSession, expected)
	}
	return expected
}

func TestTotalsDoNotDependOnOrderOfRevisions(t *testing.T) {
	ledgertest.CheckProperty(t, 15, func(t *rapid.T) {
		cells := ledgertest.NewFleet(t).NewCells(2)
		for _, cell := range cells {
			for range rapid.IntRange(1, 8).Draw(t, "entry count") {
				cell.AppendEntries(drawUsage(t))
			}
		}
		ledgertest.SyncAll(cells...)
		var totals []map[totalKey]turns.Counts
		for _, cell := range cells {
			cell.ReadSnapshot(
				func(snapshot *ledger.Snapshot) { totals = append(totals, readTotals(t, snapshot.Turns())) },
			)
		}
		if !maps.Equal(totals[0], totals[1]) {
			t.Fatalf("the cells have the totals %v and %v", totals[0], totals[1])
		}
	})
}

package ledger_test

import (
	"bytes"
	"testing"

	"creatura/ledger/entry"
	"creatura/ledger/ledgertest"
	"creatura/ledger/work"
)

// appendClaimHistory appends a claim, its progress entries and its release: entryCount entries in two commits.
func appendClaimHistory(cell *ledgertest.Cell, entryCount int) {
	step := work.Step{Claim: cell.OpenClaim("goal")}
	var contents []entry.Content
	for range entryCount - 2 {
		contents = append(contents, &work.Progress{Step: step, Tools: map[string]int{"Bash": 2}})
	}
	cell.AppendEntries(append(contents, &work.Release{Step: step, Evidence: "merged"})...)
}

// newBenchmarkCells returns a cell with 4,000 entries, and an empty cell of the same fleet.
func newBenchmarkCells(b *testing.B) (writer, reader *ledgertest.Cell) {
	cells := ledgertest.NewFleet(b).NewCells(2)
	for range 80 {
		appendClaimHistory(cells[0], 50)
	}
	return cells[0], cells[1]
}

func BenchmarkAppend(b *testing.B) {
	cell := ledgertest.NewFleet(b).NewCells(1)[0]
	cell.OnAppend(func([]byte) {})
	for b.Loop() {
		appendClaimHistory(cell, 10)
	}
}

func BenchmarkImport(b *testing.B) {
	writer, reader := newBenchmarkCells(b)
	var export bytes.Buffer
	_, err := writer.Export(&export)
	ledgertest.RequireNoError(b, err)
	for b.Loop() {
		b.StopTimer()
		empty := reader.CloneEmpty()
		b.StartTimer()
		_, err := empty.Import(bytes.NewReader(export.Bytes()))
		ledgertest.RequireNoError(b, err)
	}
}

func BenchmarkRebuild(b *testing.B) {
	writer, _ := newBenchmarkCells(b)
	for b.Loop() {
		ledgertest.RequireNoError(b, writer.Rebuild())
	}
}

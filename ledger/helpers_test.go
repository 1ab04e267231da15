package ledger_test

import (
	"slices"

	"pgregory.net/rapid"

	"creatura/ledger/entry"
	"creatura/ledger/identity"
	"creatura/ledger/ledgertest"
)

const oneYear entry.Time = 365 * 24 * 3600e6

var requireNoError = ledgertest.RequireNoError

func mergeBatch(t ledgertest.T, cell *ledgertest.Cell, batch []byte) {
	t.Helper()
	_, err := cell.Merge(batch)
	requireNoError(t, err)
}

func addRecords(t ledgertest.T, cell *ledgertest.Cell, records ...identity.Record) {
	t.Helper()
	_, err := cell.AddRecords(records...)
	requireNoError(t, err)
}

// transferKeys gives recipient the keys that sender would put in its join response.
func transferKeys(t ledgertest.T, sender, recipient *ledgertest.Cell) {
	t.Helper()
	wraps, err := sender.WrapAllKeys(recipient.Self())
	requireNoError(t, err)
	requireNoError(t, recipient.AcceptJoinResponse(&identity.JoinResponse{Wraps: wraps}))
}

func assertGoals(t ledgertest.T, cell *ledgertest.Cell, expected ...string) {
	t.Helper()
	if actual := cell.ListGoals(); !slices.Equal(actual, expected) {
		t.Fatalf("goals = %q, expected %q", actual, expected)
	}
}

// drawPermutation returns the indexes below length in a random order.
func drawPermutation(t *rapid.T, length int) []int {
	indexes := make([]int, length)
	for i := range indexes {
		indexes[i] = i
	}
	return rapid.Permutation(indexes).Draw(t, "order")
}

func drawElement[E any](t *rapid.T, label string, elements []E) E {
	return elements[rapid.IntRange(0, len(elements)-1).Draw(t, label)]
}

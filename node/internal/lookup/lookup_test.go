package lookup_test

import (
	"testing"

	"creatura/ledger"
	"creatura/ledger/ledgertest"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/internal/lookup"
)

func TestFindCellPrefersFullIDOverName(t *testing.T) {
	cells := ledgertest.NewFleet(t).NewCells(2)
	victim := cells[0]
	attacker := cells[1]
	attacker.AppendEntries(&work.Hello{Name: victim.Self().String()})
	attacker.ReadSnapshot(func(snapshot *ledger.Snapshot) {
		actual, err := lookup.FindCell(snapshot, victim.Self().String())
		if err != nil || actual != victim.Self() {
			t.Errorf("FindCell = %v, %v, expected %v", actual, err, victim.Self())
		}
	})
}

func TestFindCellRejectsSharedName(t *testing.T) {
	cells := ledgertest.NewFleet(t).NewCells(2)
	for _, cell := range cells {
		cell.AppendEntries(&work.Hello{Name: "laptop"})
	}
	ledgertest.SyncAll(cells...)
	cells[0].ReadSnapshot(func(snapshot *ledger.Snapshot) {
		if _, err := lookup.FindCell(snapshot, "Laptop"); !api.HasCode(err, api.Ambiguous) {
			t.Errorf("FindCell returned %v, expected an ambiguity error", err)
		}
	})
}

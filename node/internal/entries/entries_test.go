package entries_test

import (
	"bytes"
	"slices"
	"testing"

	"creatura/ledger/id"
	"creatura/ledger/ledgertest"
	"creatura/node/api"
	"creatura/node/internal/database"
	"creatura/node/internal/entries"
	"creatura/node/internal/servicetest"
)

func TestListLimitKeepsNewestEntriesOfKindInOrder(t *testing.T) {
	servicetest.Run(t, func(t *testing.T, node *servicetest.Node) {
		var warningIDs []id.Hash
		for range 3 {
			warningIDs = append(warningIDs, node.Call(api.Warn, api.WarnRequest{Text: "disk full"}).ID)
			node.Call(api.Heartbeat, api.None{})
		}
		service := &entries.Service{DB: &database.DB{Ledger: node.Cell.Ledger}}
		var actual []id.Hash
		err := service.List(t.Context(), api.EntriesRequest{Kind: "warning", Limit: 2}, func(listed api.Entry) error {
			actual = append(actual, listed.ID)
			return nil
		})
		expected := warningIDs[1:]
		if err != nil || !slices.Equal(actual, expected) {
			t.Errorf("List yielded %v and returned %v, expected %v", actual, err, expected)
		}
	})
}

func TestImportAddsOnlyMissingEntries(t *testing.T) {
	servicetest.RunPair(t, func(t *testing.T, desk, laptop *servicetest.Node) {
		desk.Call(api.Warn, api.WarnRequest{Text: "disk full"})
		var export bytes.Buffer
		_, err := desk.Cell.Export(&export)
		ledgertest.RequireNoError(t, err)

		request := servicetest.Request{Upload: export.Bytes()}
		for _, expectedCount := range []int{1, 0} {
			imported, err := laptop.Send(t.Context(), api.Import, api.None{}, request)
			ledgertest.RequireNoError(t, err)
			servicetest.AssertEqual(t, "imported entry count", imported.EntryCount, expectedCount)
		}
	})
}

package badgerstore

import (
	"slices"

	"creatura/ledger/store"
)

// residentTables are also kept in memory. Badger retains every old version and every deletion until it compacts, and
// a scan steps over all of them. These tables are small, change constantly, and are scanned by frequent commands.
var residentTables = []store.Table{
	store.ActiveViews,
	store.Channels,
	store.EarlyReadMarkers,
	store.Edits,
	store.EndedSessions,
	store.Hellos,
	store.Hubs,
	store.IndexProgress,
	store.MembershipLogs,
	store.MissingKeys,
	store.OpenClaims,
	store.OpenTasks,
	store.OrphanClaims,
	store.RequestedKeys,
	store.Reservations,
	store.ReservationsSum,
	store.RootCommits,
	store.Titles,
	store.UnauthorizedEntries,
	store.Workers,
}

// residentPrefix is a stored prefix of a resident table. All of them have this length.
type residentPrefix [2]byte

var residentPrefixes = listResidentPrefixes()

func listResidentPrefixes() []residentPrefix {
	var prefixes []residentPrefix
	for _, table := range residentTables {
		for _, prefix := range table.ListStoredPrefixes() {
			prefixes = append(prefixes, residentPrefix(prefix))
		}
	}
	return prefixes
}

func isResident(key []byte) bool {
	return len(key) >= len(residentPrefix{}) && slices.Contains(residentPrefixes, residentPrefix(key))
}

func (e *engine) loadResidentTables() error {
	source, err := e.openSnapshot(false)
	if err != nil {
		return err
	}
	defer source.Discard()
	e.resident = newTree()
	for _, prefix := range residentPrefixes {
		err := source.Scan(prefix[:], prefix[:], func(key, value []byte) bool {
			e.resident.Set(key, value)
			return true
		})
		if err != nil {
			return err
		}
	}
	return nil
}

package ledger

import (
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/memory"
	"creatura/ledger/store"
)

// state is the in-memory copy of the store, apart from entries and views. It is immutable once committed: each commit
// replaces it.
type state struct {
	trust *identity.Trust
	logs  logSet
	keys  map[id.Key]*memory.Key
	// missingBodies is sorted. It is empty unless the owner's key was rotated.
	missingBodies []MissingBody
	// changed is closed when a later commit has added entries or trust records.
	changed chan struct{}
}

func loadState(txn *store.Txn, ownerKeys identity.OwnerKeys) (*state, error) {
	records := loadRecords(txn)
	trust, err := identity.NewTrust(ownerKeys).RestoreRecords(records)
	if err != nil {
		return nil, err
	}
	loaded := &state{trust: trust, logs: newLogSet(), keys: map[id.Key]*memory.Key{}, changed: make(chan struct{})}
	for _, log := range store.ScanValues[cellLog](txn, store.Logs.Key()) {
		loaded.logs.put(log.applyTrust(txn, trust))
	}
	for _, key := range store.ScanValues[memory.Key](txn, store.Keyring.Key()) {
		loaded.keys[key.ID] = key
	}
	loaded.missingBodies = loaded.findMissingBodies(txn, records)
	return loaded, nil
}

// loadRecords returns the stored trust records, including those that a rotation has voided.
func loadRecords(txn *store.Txn) []identity.Record {
	var records []identity.Record
	for _, record := range txn.Scan(store.Records.Key()) {
		records = append(records, record)
	}
	return records
}

// getLog returns the log of cell, which is empty if none of its entries is stored.
func (s *state) getLog(txn *store.Txn, cell id.Cell) cellLog {
	if log, found := s.logs.find(cell); found {
		return log
	}
	return cellLog{Cell: cell}.applyTrust(txn, s.trust)
}

// getHighestSeq returns the highest stored sequence number of cell, including quarantined entries.
func (s *state) getHighestSeq(cell id.Cell) uint64 {
	return s.logs.get(cell).FullFrontier().HighestSeq()
}

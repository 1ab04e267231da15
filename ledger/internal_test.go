package ledger

import "creatura/ledger/store"

// StoreTxn exposes the underlying transaction to the external tests.
func (s *Snapshot) StoreTxn() *store.Txn { return s.txn }

package ledger

import (
	"errors"
	"slices"
	"time"

	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/store"
)

// maxTxRecordBytes limits the trust records that one transaction stores.
const maxTxRecordBytes = 256 << 10

// ErrNoAuthority means that a record's signer may not make that statement.
var ErrNoAuthority = errors.New("the signer of the trust record has no authority for it")

// AddRecords adds trust records and returns how many were new. It omits those whose signer has no known authority, and
// stops, with ErrRejected, at the first that is forged or malformed.
func (l *Ledger) AddRecords(records ...identity.Record) (int, error) {
	records = slices.SortedStableFunc(slices.Values(records), identity.CompareForDelivery)
	_, added, verifyErr := l.Trust().WithRecords(records...)
	verified := make([]identity.Record, len(added))
	for i := range added {
		verified[i] = added[i].Record
	}
	addedCount, err := l.commitRecords(verified) // The records before an invalid one are still committed.
	if err == nil && verifyErr != nil {
		err = errors.Join(ErrRejected, verifyErr)
	}
	return addedCount, err
}

func (l *Ledger) commitRecords(verified []identity.Record) (addedCount int, err error) {
	if len(verified) == 0 {
		return 0, nil
	}
	l.writerMu.Lock()
	defer l.unlockWriter()
	for len(verified) > 0 {
		recordCount := identity.CountRecordsWithin(verified, maxTxRecordBytes)
		trust, added := l.Trust().WithVerifiedRecords(verified[:recordCount])
		if err := l.commitAndFold(func(tx *Tx) error { return tx.applyRecords(trust, added) }); err != nil {
			return addedCount, err
		}
		addedCount += len(added)
		verified = verified[recordCount:]
	}
	return addedCount, l.merger.retryPending(func(id.Cell) bool { return true })
}

// AddRecord adds a trust record, atomically with the transaction's other changes. It fails with ErrNoAuthority if the
// record would have no effect.
func (tx *Tx) AddRecord(record identity.Record) error {
	trust, added, err := tx.trust.WithRecords(record)
	if err != nil {
		return err
	}
	if hash := record.Hash(); len(added) == 0 && !tx.txn.Has(store.Records.Key(hash[:])) {
		return ErrNoAuthority
	}
	tx.storeDraft()
	return tx.applyRecords(trust, added)
}

// applyRecords stores added and applies their effects. trust must already include them.
func (tx *Tx) applyRecords(trust *identity.Trust, added []identity.AddedRecord) error {
	isRotating := trust.OwnerKeys().IsRotated() && !tx.trust.IsRotationComplete()
	previous := tx.trust
	tx.trust = trust
	tx.accessCache = nil
	affectsAllCells := isRotating
	for _, record := range added {
		hash := record.Record.Hash()
		tx.txn.PutBytes(store.Records.Key(hash[:]), record.Record)
		tx.hasGrown = true
		switch statement := record.Statement.(type) {
		case *identity.Succession:
			tx.needsRebuild = true
		case *identity.Redaction:
			tx.applyRedaction(statement)
		}
		cell, isSingle := record.FindAffectedCell(previous)
		affectsAllCells = affectsAllCells || !isSingle
		if log, found := tx.logs.find(cell); found {
			tx.refreshLog(log)
		}
	}
	if isRotating {
		if err := tx.restorePinnedRecords(); err != nil {
			return err
		}
	}
	if affectsAllCells {
		for _, log := range slices.Collect(tx.logs.scanAll()) {
			tx.refreshLog(*log)
		}
	}
	return nil
}

// restorePinnedRecords follows the arrival of a rotation. Until then no stored record of an earlier owner key counted,
// while the views are still those under that key.
func (tx *Tx) restorePinnedRecords() error {
	stored := loadRecords(tx.txn)
	trust, err := tx.trust.RestoreRecords(stored)
	if err != nil {
		return err
	}
	tx.trust = trust
	tx.missingBodies = tx.findMissingBodies(tx.txn, stored)
	tx.needsRebuild = true
	return nil
}

// SignRecord signs statement with this cell's key.
func (l *Ledger) SignRecord(statement identity.Statement) (identity.Record, error) {
	if err := l.options.SigningErr; err != nil {
		return nil, err
	}
	return identity.SignRecord(l.options.Owner.Fleet(), l.options.Self, statement)
}

// ReturnIfRetired cancels this cell's retirement if it is a reporter that may do so, and reports whether it did.
func (l *Ledger) ReturnIfRetired() (bool, error) {
	self := l.Trust().Member(l.self)
	if self == nil || !self.CanReturn() {
		return false, nil
	}
	record, err := l.SignRecord(self.NewReturn())
	if err != nil {
		return false, err
	}
	_, err = l.AddRecords(record)
	return err == nil, err
}

// RetireCell adds this cell's statement that cell, a guest or an ephemeral cell, has departed.
func (tx *Tx) RetireCell(cell id.Cell, now time.Time) error {
	record, err := tx.ledger.SignRecord(tx.trust.NewDeparture(tx.trust.Member(cell), now))
	if err != nil {
		return err
	}
	return tx.AddRecord(record)
}

// StageRatifications stores the ratifications among records, which a new owner key has signed. They take effect when
// the ledger is opened under that key and gets its rotation.
func (l *Ledger) StageRatifications(records []identity.Record) error {
	records = slices.DeleteFunc(
		slices.Clone(records),
		func(record identity.Record) bool { return !record.IsRatification() },
	)
	for len(records) > 0 {
		recordCount := identity.CountRecordsWithin(records, maxTxRecordBytes)
		err := l.Update(func(tx *Tx) error {
			for _, record := range records[:recordCount] {
				hash := record.Hash()
				tx.txn.PutBytes(store.Records.Key(hash[:]), record)
			}
			return nil
		})
		if err != nil {
			return err
		}
		records = records[recordCount:]
	}
	return nil
}

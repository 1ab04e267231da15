package files

import (
	"maps"
	"slices"

	"creatura/ledger"
	"creatura/ledger/id"
	"creatura/ledger/memory"
	"creatura/ledger/work"
	"creatura/node/internal/database"
)

// GrantToRecoveryKey adds a rotated recovery key to the recipients of each file that an earlier one could read.
func (c *Catalog) GrantToRecoveryKey(db *database.DB) error {
	recovery := memory.GetRecoveryRecipient(db.Trust().OwnerKeys())
	fileIDs, err := db.Read(func(snapshot *ledger.Snapshot) ([]id.Hash, error) {
		var fileIDs []id.Hash
		isRecoveryKey := func(recipient id.Cell) bool { return snapshot.Trust().Member(recipient) == nil }
		for record := range snapshot.Work.ScanFiles("") {
			wraps := snapshot.Work.GetWraps(record)
			if wraps[recovery] == nil && slices.ContainsFunc(slices.Collect(maps.Keys(wraps)), isRecoveryKey) {
				fileIDs = append(fileIDs, record.Hash)
			}
		}
		return fileIDs, nil
	})
	if err != nil {
		return err
	}
	const commitFileCount = 256
	for chunk := range slices.Chunk(fileIDs, commitFileCount) {
		if err := db.Update(func(tx *ledger.Tx) error { return c.grantFiles(tx, chunk, recovery) }); err != nil {
			return err
		}
	}
	return nil
}

// grantFiles skips the files that this cell cannot read.
func (c *Catalog) grantFiles(tx *ledger.Tx, fileIDs []id.Hash, recipient id.Cell) error {
	for _, fileID := range fileIDs {
		record := tx.Work.GetFile(fileID)
		if record == nil {
			continue
		}
		file := c.unwrapRecord(&tx.Snapshot, record).content
		if file == nil {
			continue
		}
		wraps, err := file.WrapKey(getRecipientKeys(&tx.Snapshot, []id.Cell{recipient}))
		if err != nil {
			return err
		}
		grant := &work.Artifact{Blob: file.Blob.Hash, BlobBytes: file.Blob.Size, Extends: &fileID, Wraps: wraps}
		if _, err := tx.Append(grant, database.Now()); err != nil {
			return err
		}
	}
	return nil
}

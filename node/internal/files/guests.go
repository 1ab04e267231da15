package files

import (
	"slices"

	"creatura/ledger"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/memory"
	"creatura/ledger/work"
	"creatura/node/internal/database"
)

// InformGuests gives the guests of a memory the attachments that they lack and that this cell can read, as many as fit
// the transaction.
func (c *Catalog) InformGuests(tx *ledger.Tx, access *memory.Access) error {
	guests := access.ListGuests()
	if len(guests) == 0 {
		return nil
	}
	var copies []*work.MemoryFile
	for fileID, attachment := range tx.Work.ScanAttachments(access.ID) {
		isInformed := func(guest id.Cell) bool { return slices.Contains(attachment.InformedCells, guest) }
		uninformed := slices.DeleteFunc(slices.Clone(guests), isInformed)
		if len(uninformed) == 0 {
			continue
		}
		record := tx.Work.GetFile(fileID)
		if record == nil {
			continue
		}
		recipients := selectEntitledGuests(&tx.Snapshot, access, record, attachment, uninformed)
		fileCopy, err := c.copyForGuests(&tx.Snapshot, record, recipients)
		if err != nil {
			return err
		}
		if fileCopy != nil {
			copies = append(copies, fileCopy)
		}
	}
	for _, fileCopy := range copies {
		if tx.IsFull() {
			break
		}
		if _, err := tx.AppendIn(access, fileCopy, database.Now()); err != nil {
			return err
		}
	}
	return nil
}

// selectEntitledGuests returns those of guests that are recipients of record or, if the file was meant for the whole
// memory, all. A guest cannot obtain a file by attaching its id.
func selectEntitledGuests(
	snapshot *ledger.Snapshot, access *memory.Access, record *work.File, attachment *work.Attachment, guests []id.Cell,
) []id.Cell {
	wraps := snapshot.Work.GetWraps(record)
	isRecipient := func(cell id.Cell) bool { return wraps[cell] != nil }
	canPublish := func(poster id.Cell) bool {
		return poster == record.Cell || snapshot.Trust().GetRole(poster) == identity.RoleMember && isRecipient(poster)
	}
	isExcludedMember := func(cell id.Cell) bool { return snapshot.Trust().IsActiveMember(cell) && !isRecipient(cell) }
	isForWholeMemory := isRecipient(memory.GetRecoveryRecipient(snapshot.Trust().OwnerKeys())) ||
		!slices.ContainsFunc(access.ListMembers(), isExcludedMember)
	if isForWholeMemory && slices.ContainsFunc(attachment.Posters, canPublish) {
		return guests
	}
	return slices.DeleteFunc(guests, func(guest id.Cell) bool { return !isRecipient(guest) })
}

// copyForGuests returns nil if there are no guests, or this cell cannot read the file.
func (c *Catalog) copyForGuests(
	snapshot *ledger.Snapshot,
	record *work.File,
	guests []id.Cell,
) (*work.MemoryFile, error) {
	if len(guests) == 0 {
		return nil, nil
	}
	file := c.unwrapRecord(snapshot, record).content
	if file == nil {
		return nil, nil
	}
	wraps, err := file.WrapKey(getRecipientKeys(snapshot, guests))
	if err != nil {
		return nil, err
	}
	content := record.Content
	return &work.MemoryFile{
		Artifact: work.Artifact{Blob: content.Blob, BlobBytes: content.BlobBytes, Label: content.Label, Wraps: wraps},
		Original: &work.FileOrigin{Cell: record.Cell, Time: record.Time, Hash: record.Hash},
	}, nil
}

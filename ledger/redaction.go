package ledger

import (
	"slices"

	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/memory"
	"creatura/ledger/notes"
)

// NewRedaction returns the statement that erases the body of target. If this cell can read target and its content is
// entry.Redactable, the statement carries a stub: the content without its text, sealed with the key of target.
func (s *Snapshot) NewRedaction(target entry.Entry) *identity.Redaction {
	redaction := &identity.Redaction{Cell: target.Cell(), Entry: target.Ref()}
	opened := s.OpenEntry(target)
	if stub := entry.EraseText(opened.Value); stub != nil {
		redaction.Stub = entry.NewBody(stub, opened.Time).Seal(&s.keys[target.Key()].Secret)
	}
	return redaction
}

// getSealedBody returns the body of sealed or, if that was erased, the stub of its redaction, which may be nil.
func (s *state) getSealedBody(sealed entry.Entry, hash id.Hash) []byte {
	if !sealed.IsErased() {
		return sealed.Body()
	}
	if redaction := s.trust.Redaction(hash); redaction != nil {
		return redaction.Stub
	}
	return nil
}

// eraseRedactedBodies returns batch without the bodies that the owner redacted. It fails if any other body is erased.
func (s *state) eraseRedactedBodies(batch entry.Batch) (entry.Batch, error) {
	var rewritten []entry.Entry
	for i, sealed := range batch.Entries {
		isRedacted := s.trust.Redaction(batch.Hashes[i]) != nil
		if sealed.IsErased() && !isRedacted {
			return entry.Batch{}, errMissingRedaction
		}
		if !sealed.IsErased() && isRedacted {
			if rewritten == nil {
				rewritten = slices.Clone(batch.Entries)
			}
			rewritten[i] = sealed.Erase()
		}
	}
	if rewritten == nil {
		return batch, nil
	}
	return entry.ParseBatch(slices.Concat(rewritten...))
}

// applyRedaction erases the body that redaction references, if its entry is stored.
func (tx *Tx) applyRedaction(redaction *identity.Redaction) {
	log := tx.logs.get(redaction.Cell)
	position, isStored := log.Locate(tx.txn, redaction.Entry)
	if !isStored {
		return
	}
	target := log.ReadEntry(tx.txn, position)
	if target == nil {
		return
	}
	if redaction.Stub == nil {
		tx.replaceCurrentNote(tx.OpenEntry(target))
	}
	log.ReplaceEntry(tx.txn, position, target.Erase())
	tx.removeMissingBody(redaction.Entry)
	tx.txn.PutBytes(rewritePendingKey, nil)
	tx.ledger.erasedCount++
	tx.needsRebuild = true
}

// replaceCurrentNote substitutes for the stub that an owner cannot create for a note in a memory that it cannot read.
// It appends the note again without its text, because the note would otherwise revert to an earlier version.
func (tx *Tx) replaceCurrentNote(target *entry.Opened) {
	note, isNote := target.Value.(*notes.Note)
	if !isNote || tx.Notes().GetLatest(target.Memory, note.Address).Version.Hash != target.Hash {
		return
	}
	access := tx.GetMemory(target.Memory)
	if !access.CanWrite(tx.ledger.self) || !tx.canSign() {
		return
	}
	note.EraseText()
	note.Actor = memory.Actor{}
	if _, err := tx.AppendIn(access, note, target.Time+1); err != nil {
		tx.txn.Fail(err)
	}
}

package ledger

import (
	"slices"

	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/store"
)

// MissingBody is a stored entry whose body was erased by a redaction that a rotation has since voided. Any peer that
// still has the body can restore it.
type MissingBody struct {
	_    struct{} `cbor:",toarray"`
	Cell id.Cell
	Ref  id.Ref
}

// ListMissingBodies returns the entries that await their bodies. The caller must not modify the result.
func (s *Snapshot) ListMissingBodies() []MissingBody { return s.missingBodies }

// findMissingBodies returns, sorted, the erased entries that a redaction among storedRecords names and none in the
// trust set does.
func (s *state) findMissingBodies(txn *store.Txn, storedRecords []identity.Record) []MissingBody {
	if !s.trust.IsRotationComplete() {
		return nil
	}
	var missing []MissingBody
	for _, record := range storedRecords {
		redaction := record.DecodeRedaction()
		if redaction == nil || s.trust.Redaction(redaction.Entry.Hash) != nil {
			continue
		}
		log := s.logs.get(redaction.Cell)
		if position, isStored := log.Locate(txn, redaction.Entry); isStored {
			if stored := log.ReadEntry(txn, position); stored != nil && stored.IsErased() {
				missing = append(missing, MissingBody{Cell: redaction.Cell, Ref: redaction.Entry})
			}
		}
	}
	slices.SortFunc(missing, func(a, b MissingBody) int { return a.Ref.Compare(b.Ref) })
	return slices.Compact(missing)
}

// removeMissingBody reports whether the entry ref was missing its body.
func (tx *Tx) removeMissingBody(ref id.Ref) bool {
	index := slices.IndexFunc(tx.missingBodies, func(missing MissingBody) bool { return missing.Ref == ref })
	if index >= 0 {
		tx.missingBodies = slices.Delete(slices.Clone(tx.missingBodies), index, index+1)
	}
	return index >= 0
}

// restoreBodies copies the missing bodies that batch has into log.
func (tx *Tx) restoreBodies(log cellLog, batch entry.Batch) {
	if len(tx.missingBodies) == 0 {
		return
	}
	for i, received := range batch.Entries {
		if received.IsErased() || !tx.removeMissingBody(batch.Ref(i)) {
			continue
		}
		position, _ := log.Locate(tx.txn, batch.Ref(i))
		log.ReplaceEntry(tx.txn, position, received)
		tx.hasGrown = true
		tx.needsRebuild = true
	}
}

// ReadBodies returns a batch for each of requested that this ledger has with its body, up to about maxBytes in all.
func (s *Snapshot) ReadBodies(requested []MissingBody, maxBytes int) [][]byte {
	var batches [][]byte
	for _, missing := range requested {
		stored := s.GetEntry(missing.Cell, missing.Ref)
		if stored != nil && !stored.IsErased() && maxBytes > 0 {
			batches = append(batches, slices.Clone(stored))
			maxBytes -= len(stored)
		}
	}
	return batches
}

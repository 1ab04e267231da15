package ledger

import (
	"slices"

	"creatura/ledger/chain"
	"creatura/ledger/id"
	"creatura/ledger/index"
	"creatura/ledger/memory"
	"creatura/ledger/store"
)

// keyStream identifies the entries of one log that one key sealed. An entry that cannot be folded yet, for lack of its
// key or of its writer's grant, is deferred by its stream and sequence number.
type keyStream struct {
	cell  id.Cell
	keyID id.Key
}

func (s keyStream) makeStoreKey(table store.Table) []byte { return table.Key(s.cell[:], s.keyID[:]) }

// parseKeyStream decodes the result of makeStoreKey, without the table's prefix.
func parseKeyStream(encoded []byte) keyStream {
	return keyStream{cell: id.Cell(encoded), keyID: id.Key(encoded[len(id.Cell{}):])}
}

// enqueueStream adds the entries of stream from firstSeq on to the backlog, and invalidates their index pages.
func (tx *Tx) enqueueStream(stream keyStream, firstSeq uint64) {
	validPageCount := min(tx.countStoredPages(stream.cell), (firstSeq-1)/index.EntriesPerPage)
	tx.setStoredPageCount(stream.cell, validPageCount)

	counted := tx.logs.get(stream.cell).Counted
	from := slices.Repeat(chain.Frontier{firstSeq - 1}, len(counted))
	tx.backlog = append(tx.backlog, logSpan{cell: stream.cell, from: from, to: counted, keyID: &stream.keyID})
}

// undecryptedEntries describes the entries of one stream whose key is missing.
type undecryptedEntries struct {
	_          struct{} `cbor:",toarray"`
	FirstSeq   uint64
	EntryCount uint64
}

func (tx *Tx) deferUntilKey(stream keyStream, seq uint64) {
	deferred := store.Edit[undecryptedEntries](tx.txn, stream.makeStoreKey(store.MissingKeys))
	if deferred.FirstSeq == 0 || seq < deferred.FirstSeq {
		deferred.FirstSeq = seq
	}
	deferred.EntryCount++
}

// retryUndecrypted adds to the backlog the entries of stream that were deferred until its key arrived.
func (tx *Tx) retryUndecrypted(stream keyStream) {
	storeKey := stream.makeStoreKey(store.MissingKeys)
	var deferred undecryptedEntries
	if tx.txn.Get(storeKey, &deferred) {
		tx.txn.Delete(storeKey)
		tx.enqueueStream(stream, deferred.FirstSeq)
	}
}

// retryAllUndecrypted calls retryUndecrypted for each stream whose key is in keys.
func (tx *Tx) retryAllUndecrypted(keys map[id.Key]*memory.Key) {
	for storeKey := range tx.txn.Scan(store.MissingKeys.Key()) {
		stream := parseKeyStream(storeKey[len(store.MissingKeys):])
		if keys[stream.keyID] != nil {
			tx.retryUndecrypted(stream)
		}
	}
}

// MissingKeys describes the keys that a cell lacks and is entitled to.
type MissingKeys struct {
	IDs []id.Key
	// WaitingCount and LostCount count the entries that those keys sealed. The key of a lost entry is on no active
	// cell.
	WaitingCount, LostCount uint64
}

// CountEntries returns the number of entries that the keys sealed.
func (m MissingKeys) CountEntries() uint64 { return m.WaitingCount + m.LostCount }

// ListMissingKeys returns those of this cell in the memory of access or, if that is nil, in all memories.
func (s *Snapshot) ListMissingKeys(access *memory.Access) MissingKeys {
	var missing MissingKeys
	for keySuffix, deferred := range store.ScanValues[undecryptedEntries](s.txn, store.MissingKeys.Key()) {
		stream := parseKeyStream(keySuffix)
		isLost := false
		// A key without metadata may belong to any memory.
		if metadata := memory.LoadKeyMetadata(s.txn, stream.cell, stream.keyID); metadata != nil {
			isSelected := access == nil || access.ID == metadata.Memory
			if !isSelected || !s.GetMemory(metadata.Memory).IsEntitled(metadata, s.ledger.self) {
				continue
			}
			isLost = s.GetMemory(metadata.Memory).IsKeyLost(s.txn, metadata)
		}
		missing.IDs = append(missing.IDs, stream.keyID)
		if isLost {
			missing.LostCount += deferred.EntryCount
		} else {
			missing.WaitingCount += deferred.EntryCount
		}
	}
	return missing
}

// noRevision differs from the revision of every memory, so an entry that is deferred with it is always retried.
const noRevision = -1

// unauthorizedEntries describes the entries of one stream whose authorization is undecided.
type unauthorizedEntries struct {
	_        struct{} `cbor:",toarray"`
	FirstSeq uint64
	// Revision is the lowest revision of their memory against which one of them was checked.
	Revision int
}

func (tx *Tx) deferUntilGrant(stream keyStream, seq uint64, revision int) {
	deferred := store.Edit[unauthorizedEntries](tx.txn, stream.makeStoreKey(store.UnauthorizedEntries))
	if deferred.FirstSeq == 0 {
		*deferred = unauthorizedEntries{FirstSeq: seq, Revision: revision}
		return
	}
	deferred.FirstSeq = min(deferred.FirstSeq, seq)
	deferred.Revision = min(deferred.Revision, revision)
}

// retryUnauthorized adds to the backlog the undecided entries of each memory whose revision has changed.
func (tx *Tx) retryUnauthorized() {
	tx.accessCache = nil
	var retriedStreams []keyStream
	for keySuffix, deferred := range store.ScanValues[unauthorizedEntries](tx.txn, store.UnauthorizedEntries.Key()) {
		stream := parseKeyStream(keySuffix)
		if tx.GetMemory(tx.keys[stream.keyID].Memory).Revision != deferred.Revision {
			retriedStreams = append(retriedStreams, stream)
			tx.enqueueStream(stream, deferred.FirstSeq)
		}
	}
	for _, stream := range retriedStreams {
		tx.txn.Delete(stream.makeStoreKey(store.UnauthorizedEntries))
	}
}

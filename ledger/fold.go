package ledger

import (
	"iter"

	"creatura/ledger/chain"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/kinds"
	"creatura/ledger/memory"
	"creatura/ledger/store"
	"creatura/ledger/work"
)

const (
	// maxFoldEntryCount limits the entries that one transaction folds, and thus how long it delays other writers.
	maxFoldEntryCount = 2048
	// maxBlockingEntryCount is the longest fold that readers wait for, which takes about 30 ms. During a longer one
	// they read the outdated views.
	maxBlockingEntryCount = 4096
)

// foldSealed adds a counted entry to the views, or defers it until its key arrives.
func (tx *Tx) foldSealed(sealed entry.Entry, hash id.Hash) {
	if sealed.IsErased() && tx.getSealedBody(sealed, hash) == nil {
		tx.indexReporterClaim(sealed.Cell(), hash)
		return
	}
	if sealed.IsWrap() {
		memory.FoldWrap(tx.txn, tx.trust, tx.ledger.self, sealed.Cell(), memory.ParseWrap(sealed.Body()))
		return
	}
	stream := keyStream{cell: sealed.Cell(), keyID: sealed.Key()}
	key := tx.keys[stream.keyID]
	if key == nil {
		tx.deferUntilKey(stream, sealed.Seq())
		tx.indexReporterClaim(sealed.Cell(), hash)
		return
	}
	isDeferred := tx.defersOtherMemories && key.Memory != tx.FleetMemory().ID
	if isDeferred {
		// The entry can be authorized only after every removal of a member is folded.
		tx.deferUntilGrant(stream, sealed.Seq(), noRevision)
		if tx.trust.GetRole(tx.ledger.self) != identity.RoleGuest {
			return
		}
	}
	opened, err := tx.decodeEntry(&tx.decoder, sealed, hash, kinds.DecodeForFold)
	if err != nil {
		return // An entry that does not decrypt counts, but has no effect.
	}
	if !isDeferred || opened.Kind == entry.KindMembershipCopy { // A guest reads the removals in such copies.
		tx.foldOpened(&opened)
	}
}

// foldOpened adds opened to the views. Content that needs a grant is folded only once its writer is known to have one,
// and may be folded more than once.
func (tx *Tx) foldOpened(opened *entry.Opened) {
	if !tx.isPermittedByRole(opened.Cell, opened.Value) {
		return
	}
	switch content := opened.Value.(type) {
	case *work.Claim:
		tx.indexReporterClaim(opened.Cell, opened.Hash)
	case *memory.MembershipCopy:
		tx.foldMembershipCopy(opened, content)
		return
	}
	views := kinds.Views{Txn: tx.txn, Work: tx.Work, AccessCache: tx.accessCache}
	if content, needsGrant := opened.Value.(memory.Content); needsGrant {
		access := tx.GetMemory(opened.Memory)
		verdict := access.AuthorizeEntry(opened, content)
		if verdict == memory.Undecided {
			tx.deferUntilGrant(keyStream{cell: opened.Cell, keyID: opened.Key}, opened.Seq, access.Revision)
		}
		if verdict != memory.Allowed {
			return
		}
		views.Access = access
		views.Channels = tx.Channels()
		views.IsGuest = tx.trust.GetRole(tx.ledger.self) == identity.RoleGuest
		views.IsRefolding = tx.isRefolding
	}
	kinds.Fold(views, opened)

	unshare, isUnshare := opened.Value.(*memory.Unshare)
	if isUnshare && !tx.defersOtherMemories && !tx.needsRebuild {
		tx.needsRebuild = tx.canInvalidateFolds(unshare)
	}
}

// deferredFolds is the folding that a transaction makes necessary and leaves to later transactions.
type deferredFolds struct {
	backlog      []logSpan
	needsRebuild bool
}

// logSpan is the stored entries of one log that are in to and not in from.
type logSpan struct {
	cell     id.Cell
	from, to chain.Frontier
	// keyID, if set, selects only the entries that this key sealed.
	keyID *id.Key
}

func (s logSpan) matchesKey(sealed entry.Entry) bool {
	return s.keyID == nil || *s.keyID == sealed.Key()
}

// scanSpan yields the entries of span, parents before children.
func (s *Snapshot) scanSpan(span logSpan) iter.Seq[entry.Entry] {
	return func(yield func(entry.Entry) bool) {
		for entryRange := range s.logs.get(span.cell).ReadRanges(s.txn, span.from, span.to) {
			for _, sealed := range entryRange.Entries {
				if span.matchesKey(sealed) && !yield(sealed) {
					return
				}
			}
		}
	}
}

// listSpansSince returns the entries that count in s and not in earlier.
func (s *state) listSpansSince(earlier *state) []logSpan {
	var spans []logSpan
	for log := range s.logs.scanAll() {
		span := logSpan{cell: log.Cell, from: earlier.logs.get(log.Cell).Counted, to: log.Counted}
		if !span.from.Covers(span.to) {
			spans = append(spans, span)
		}
	}
	return spans
}

// countEntries returns how many entries must be read to fold spans.
func (s *state) countEntries(spans []logSpan) uint64 {
	var entryCount uint64
	for _, span := range spans {
		for segmentIndex, lastSeq := range span.to {
			lastSkippedSeq := max(
				span.from.GetLastSeq(segmentIndex),
				s.logs.get(span.cell).Segments[segmentIndex].FirstSeq-1,
			)
			entryCount += lastSeq - min(lastSeq, lastSkippedSeq)
		}
	}
	return entryCount
}

// recordDeferredFolds reports whether the transaction defers any folds. If so, it stores the marker that starts a
// rebuild should the process stop before they are done.
func (tx *Tx) recordDeferredFolds() bool {
	if tx.hasGrown {
		tx.retryUnauthorized()
	}
	if !tx.needsRebuild && len(tx.backlog) == 0 {
		return false
	}
	if !tx.txn.Has(store.RebuildPending) {
		tx.txn.PutBytes(store.RebuildPending, nil)
	}
	return true
}

// isDeferredFoldShort reports whether readers should wait for the deferred folds.
func (tx *Tx) isDeferredFoldShort() bool {
	if tx.needsRebuild {
		return tx.computeSummary().EntryCount <= maxBlockingEntryCount
	}
	return tx.countEntries(tx.backlog) <= maxBlockingEntryCount
}

// advanceBacklog folds as much of tx.backlog as fits the transaction, and leaves the remainder there.
func (tx *Tx) advanceBacklog() {
	tx.isRefolding = true
	entryCount := 0
	for ; len(tx.backlog) > 0; tx.backlog = tx.backlog[1:] {
		span := &tx.backlog[0]
		entryRanges := tx.logs.get(span.cell).ReadRanges(tx.txn, span.from, span.to)
		// The progress is kept in a copy, because span.from may belong to a committed state.
		progress := make(chain.Frontier, len(span.to))
		copy(progress, span.from)
		span.from = progress
		for entryRange := range entryRanges {
			for _, sealed := range entryRange.Entries {
				if entryCount == maxFoldEntryCount || tx.IsFull() {
					return
				}
				if span.matchesKey(sealed) {
					tx.foldSealed(sealed, sealed.Hash())
				}
				progress[entryRange.Segment] = sealed.Seq()
				entryCount++
			}
		}
	}
}

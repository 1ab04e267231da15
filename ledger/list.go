package ledger

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"creatura/ledger/chain"
	"creatura/ledger/control"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/index"
	"creatura/ledger/turns"
	"creatura/ledger/work"
)

// ListedEntry is a decoded entry with its status in the log.
type ListedEntry struct {
	entry.Opened
	// IsDisplaced is set if another entry of the log holds its sequence number.
	IsDisplaced bool
	// IsRedacted is set if the body was erased. The kind, time and value are then those of its stub, if it has one.
	IsRedacted bool
}

func compareByTime(a, b *ListedEntry) int {
	return cmp.Or(cmp.Compare(a.Time, b.Time), a.Hash.Compare(b.Hash))
}

// listReadable decodes the entries of one sequence number. It omits those that are unreadable or unauthorized, unless
// they are redacted.
func (s *Snapshot) listReadable(siblings []entry.Entry) []*ListedEntry {
	var listed []*ListedEntry
	for i, sealed := range siblings {
		opened, isAuthorized := s.openAuthorized(sealed)
		if isAuthorized || sealed.IsErased() {
			listed = append(listed, &ListedEntry{Opened: opened, IsDisplaced: i > 0, IsRedacted: sealed.IsErased()})
		}
	}
	return listed
}

// GetEntry returns the stored entry ref of the log of cell, or nil.
func (s *Snapshot) GetEntry(cell id.Cell, ref id.Ref) entry.Entry {
	log := s.logs.get(cell)
	position, isStored := log.Locate(s.txn, ref)
	if !isStored {
		return nil
	}
	return log.ReadEntry(s.txn, position)
}

// ListEntriesAt returns the readable entries of cell with seq: at most one, unless the log has forked.
func (s *Snapshot) ListEntriesAt(cell id.Cell, seq uint64) []*ListedEntry {
	log := s.logs.get(cell)
	cursor := log.NewCursor(s.txn, log.Counted, false)
	cursor.Seek(seq)
	return s.listReadable(cursor.Next())
}

// Turns returns the views of the sessions' usage and output.
func (s *Snapshot) Turns() turns.View { return turns.NewView(s.txn) }

// Control returns the views of control keys and dismissed inbox items.
func (s *Snapshot) Control() control.View { return control.NewView(s.txn) }

// ListSessionEntries returns the entries of session that have kind, which is KindUsage or KindOutput.
func (s *Snapshot) ListSessionEntries(session string, kind entry.Kind) []*ListedEntry {
	var entries []*ListedEntry
	for cell, seq := range s.Turns().ScanSessionEntries(session, kind) {
		for _, listed := range s.ListEntriesAt(cell, seq) {
			// After a fork of the log, the sequence number also has an unrelated entry.
			if listed.Kind == kind && turns.GetSessionID(listed.Value) == session {
				entries = append(entries, listed)
			}
		}
	}
	return entries
}

// logReader iterates over the readable entries of one log.
type logReader struct {
	cursor   *chain.Cursor
	buffered []*ListedEntry
	// kind, unless it is zero, selects the entries. isPageSkippable then marks the index pages that have none.
	kind            entry.Kind
	isPageSkippable []bool
}

// fillBuffer reads until an entry is buffered. It returns false at the end of the log.
func (r *logReader) fillBuffer(snapshot *Snapshot) bool {
	for len(r.buffered) == 0 {
		r.cursor.SkipPages(index.EntriesPerPage, r.isPageSkippable)
		siblings := r.cursor.Next()
		if siblings == nil {
			return false
		}
		r.buffered = slices.DeleteFunc(snapshot.listReadable(siblings), func(listed *ListedEntry) bool {
			return r.kind != 0 && listed.Kind != r.kind
		})
	}
	return true
}

// ScanEntries yields the readable entries of cell or, if that is zero, of all cells: oldest first or newest first. Each
// log keeps its own order, and the times determine how the logs interleave.
func (s *Snapshot) ScanEntries(cell id.Cell, isNewestFirst bool) iter.Seq[*ListedEntry] {
	return s.ScanEntriesOfKind(cell, 0, isNewestFirst)
}

// ScanEntriesOfKind is ScanEntries for the entries of kind or, if that is zero, of every kind.
func (s *Snapshot) ScanEntriesOfKind(cell id.Cell, kind entry.Kind, isNewestFirst bool) iter.Seq[*ListedEntry] {
	compareReaders := func(a, b *logReader) int {
		first, second := a.buffered[0], b.buffered[0]
		if (first.Kind == 0) != (second.Kind == 0) {
			// A redacted entry without a stub has no time. It comes first, to stay next to its neighbor in the log.
			return cmp.Compare(first.Time, second.Time)
		}
		if isNewestFirst {
			return compareByTime(second, first)
		}
		return compareByTime(first, second)
	}
	return func(yield func(*ListedEntry) bool) {
		var readers []*logReader
		insertReader := func(reader *logReader) {
			if reader.fillBuffer(s) {
				i, _ := slices.BinarySearchFunc(readers, reader, compareReaders)
				readers = slices.Insert(readers, i, reader)
			}
		}
		// yieldEntries stops at the first entry that isEnd selects, and reports whether the caller wants more.
		yieldEntries := func(isEnd func(*ListedEntry) bool) bool {
			for len(readers) > 0 && !isEnd(readers[0].buffered[0]) {
				reader := readers[0]
				if !yield(reader.buffered[0]) {
					return false
				}
				reader.buffered = reader.buffered[1:]
				readers = slices.Delete(readers, 0, 1)
				insertReader(reader)
			}
			return true
		}
		for period := range s.ScanCells(cell) {
			// The log of a departed cell is opened only once the scan has gone back to its departure.
			isBeforeEnd := func(listed *ListedEntry) bool { return listed.Time.Std().Before(period.EndedAt) }
			if isNewestFirst && !period.EndedAt.IsZero() && !yieldEntries(isBeforeEnd) {
				return
			}
			log := s.logs.get(period.Cell)
			reader := &logReader{cursor: log.NewCursor(s.txn, log.Counted, isNewestFirst), kind: kind}
			if kind != 0 {
				reader.isPageSkippable = s.listSkippablePages(period.Cell, kind)
			}
			insertReader(reader)
		}
		yieldEntries(func(*ListedEntry) bool { return false })
	}
}

// ScanCells yields cell or, if that is zero, all cells in the order of [identity.Trust.ScanCellsByRecency].
func (s *Snapshot) ScanCells(cell id.Cell) iter.Seq[identity.CellPeriod] {
	if cell == (id.Cell{}) {
		return s.trust.ScanCellsByRecency()
	}
	return slices.Values([]identity.CellPeriod{{Cell: cell}})
}

// ListClaimHistory returns every entry of claim, parents before children.
func (s *Snapshot) ListClaimHistory(claim *work.ClaimState) []*ListedEntry {
	entriesByHash := map[id.Hash]*ListedEntry{}
	for _, logRange := range s.Work.ListHistory(claim) {
		log := s.logs.get(logRange.Cell)
		cursor := log.NewCursor(s.txn, log.Counted, false)
		for _, seq := range logRange.Seqs {
			cursor.Seek(seq)
			for _, listed := range s.listReadable(cursor.Next()) {
				if work.BelongsToClaim(&listed.Opened, claim.ID) {
					entriesByHash[listed.Hash] = listed
				}
			}
		}
	}
	return sortTopologically(entriesByHash)
}

// sortTopologically orders parents before children, and otherwise by time.
func sortTopologically(entriesByHash map[id.Hash]*ListedEntry) []*ListedEntry {
	children := map[id.Hash][]*ListedEntry{}
	unsortedParentCounts := map[id.Hash]int{}
	var ready, sorted []*ListedEntry
	for hash, listed := range entriesByHash {
		for _, parent := range work.ListParents(listed.Value) {
			if entriesByHash[parent] != nil {
				children[parent] = append(children[parent], listed)
				unsortedParentCounts[hash]++
			}
		}
		if unsortedParentCounts[hash] == 0 {
			ready = append(ready, listed)
		}
	}
	for len(ready) > 0 {
		slices.SortFunc(ready, compareByTime)
		earliest := ready[0]
		ready = ready[1:]
		sorted = append(sorted, earliest)
		for _, child := range children[earliest.Hash] {
			unsortedParentCounts[child.Hash]--
			if unsortedParentCounts[child.Hash] == 0 {
				ready = append(ready, child)
			}
		}
	}
	return sorted
}

// FindEntries returns up to limit stored entries whose hash matches, including quarantined ones. It reads every log,
// because an index by hash would halve the speed of a sync.
func (l *Ledger) FindEntries(ctx context.Context, limit int, matches func(id.Hash) bool) ([]entry.Entry, error) {
	resumeCompaction := l.db.PauseCompaction()
	defer resumeCompaction()
	var allEntries Delta
	for log := range l.state.Load().logs.scanAll() {
		emptyFrontier := make(chain.Frontier, len(log.Segments))
		allEntries = append(allEntries, logDelta{Log: log.Log, from: emptyFrontier, to: log.FullFrontier()})
	}
	var found []entry.Entry
	err := l.ReadDelta(allEntries, func(batches [][]byte) error {
		for _, batch := range batches {
			entries, err := entry.SplitAll(batch)
			if err != nil {
				return err
			}
			for _, sealed := range entries {
				if len(found) < limit && matches(sealed.Hash()) {
					found = append(found, slices.Clone(sealed))
				}
			}
		}
		return ctx.Err()
	})
	return found, err
}

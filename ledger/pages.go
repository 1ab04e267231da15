package ledger

import (
	"encoding/binary"
	"slices"
	"time"

	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/index"
	"creatura/ledger/store"
	"creatura/ledger/turns"
	"creatura/ledger/work"
)

// maxTxPageCount limits the index pages that one transaction builds.
const maxTxPageCount = maxFoldEntryCount / index.EntriesPerPage

// indexProgress records how much of one log has stored index pages.
type indexProgress struct {
	_         struct{} `cbor:",toarray"`
	PageCount uint64
	// EntryCount is how many entries those pages covered. A fork that arrives later changes it, and invalidates them.
	EntryCount uint64
}

func makePageKey(table store.Table, cell id.Cell, pageIndex uint64) []byte {
	return table.Key(cell[:], store.EncodeUint64(pageIndex))
}

// countPageEntries returns how many counted entries the first pageCount pages of cell cover.
func (s *Snapshot) countPageEntries(cell id.Cell, pageCount uint64) uint64 {
	log := s.logs.get(cell)
	return log.CountEntries(log.TruncateFrontier(log.Counted, pageCount*index.EntriesPerPage))
}

// countStoredPages returns how many pages at the start of the log of cell are stored and valid.
func (s *Snapshot) countStoredPages(cell id.Cell) uint64 {
	var progress indexProgress
	s.txn.Get(store.IndexProgress.Key(cell[:]), &progress)
	if progress.EntryCount != s.countPageEntries(cell, progress.PageCount) {
		return 0
	}
	return progress.PageCount
}

func (tx *Tx) setStoredPageCount(cell id.Cell, pageCount uint64) {
	progress := indexProgress{PageCount: pageCount, EntryCount: tx.countPageEntries(cell, pageCount)}
	tx.txn.Put(store.IndexProgress.Key(cell[:]), progress)
}

func (s *state) countFullPages(cell id.Cell) uint64 {
	return s.logs.get(cell).Counted.HighestSeq() / index.EntriesPerPage
}

// listPagedCells returns the cells whose logs fill at least one page.
func (s *state) listPagedCells() []id.Cell {
	var cells []id.Cell
	for log := range s.logs.scan(Scope{}) {
		if log.hasFullPage() {
			cells = append(cells, log.Cell)
		}
	}
	return append(cells, s.logs.getExtensionTotals().pagedCells...)
}

func (l cellLog) hasFullPage() bool { return l.Counted.HighestSeq() >= index.EntriesPerPage }

// readPageEntries returns the readable entries of one page.
func (s *Snapshot) readPageEntries(cell id.Cell, pageIndex uint64) []entry.Opened {
	log := s.logs.get(cell)
	span := logSpan{
		cell: cell,
		from: log.TruncateFrontier(log.Counted, pageIndex*index.EntriesPerPage),
		to:   log.TruncateFrontier(log.Counted, (pageIndex+1)*index.EntriesPerPage),
	}
	entries := make([]entry.Opened, 0, index.EntriesPerPage)
	for sealed := range s.scanSpan(span) {
		if opened, isAuthorized := s.openAuthorized(sealed); isAuthorized {
			entries = append(entries, opened)
		}
	}
	return entries
}

func (s *Snapshot) buildTextPage(entries []entry.Opened) *index.TextPage {
	page := new(index.TextPage)
	reposByClaim := map[id.Hash]string{}
	for i := range entries {
		opened := &entries[i]
		if s.trust.Redaction(opened.Hash) == nil {
			page.Add(opened, func() string { return findRepo(s.Work, opened, reposByClaim) })
		}
	}
	return page
}

func buildActivityPage(entries []entry.Opened) *index.ActivityPage {
	page := new(index.ActivityPage)
	for i := range entries {
		page.Add(&entries[i])
	}
	return page
}

// findRepo returns the repository that opened belongs to, or "". It caches its lookups in reposByClaim.
func findRepo(view *work.View, opened *entry.Opened, reposByClaim map[id.Hash]string) string {
	switch content := opened.Value.(type) {
	case *work.Claim:
		reposByClaim[opened.Hash] = content.Repo
		return content.Repo
	case *work.Task:
		return content.Repo
	case *turns.Output:
		return content.Repo
	case work.Stepper, *work.Goal:
		claimID := work.GetClaimID(content)
		repo, isCached := reposByClaim[claimID]
		if !isCached {
			if claim := view.GetClaim(claimID); claim != nil {
				repo = claim.Holder.Repo
			}
			reposByClaim[claimID] = repo
		}
		return repo
	default:
		return ""
	}
}

// BuildIndex stores the index pages that are full, a few per commit, until none is left or shouldStop returns true.
func (l *Ledger) BuildIndex(shouldStop func() bool) error {
	for !shouldStop() {
		var hasUnstoredPages bool
		err := l.View(func(snapshot *Snapshot) error {
			hasUnstoredPages = slices.ContainsFunc(snapshot.listPagedCells(), func(cell id.Cell) bool {
				return snapshot.countStoredPages(cell) < snapshot.countFullPages(cell)
			})
			return nil
		})
		if err != nil || !hasUnstoredPages {
			return err
		}
		err = l.Update(func(tx *Tx) error {
			tx.storeFullPages()
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// storeFullPages stores as many of the missing full pages as fit the transaction, and reports whether none is left.
func (tx *Tx) storeFullPages() bool {
	pageCount := 0
	for _, cell := range tx.listPagedCells() {
		for pageIndex := tx.countStoredPages(cell); pageIndex < tx.countFullPages(cell); pageIndex++ {
			if pageCount == maxTxPageCount || tx.IsFull() {
				return false
			}
			tx.storePage(cell, pageIndex)
			pageCount++
		}
	}
	return true
}

func (tx *Tx) storePage(cell id.Cell, pageIndex uint64) {
	entries := tx.readPageEntries(cell, pageIndex)
	textPage := tx.buildTextPage(entries)
	activityPage := buildActivityPage(entries)

	bound := index.TimeBound{Newest: activityPage.TimeBound.Newest, SkipTo: pageIndex}
	for bound.SkipTo > 0 {
		var earlier index.ActivityPage
		found := tx.txn.Get(makePageKey(store.Activity, cell, bound.SkipTo-1), &earlier)
		if !found || earlier.TimeBound.Newest > bound.Newest {
			break
		}
		bound.SkipTo = earlier.TimeBound.SkipTo
	}
	textPage.TimeBound = bound
	activityPage.TimeBound = bound

	tx.txn.Put(makePageKey(store.Texts, cell, pageIndex), textPage)
	tx.txn.Put(makePageKey(store.Activity, cell, pageIndex), activityPage)
	hasKind := map[entry.Kind]bool{}
	for i := range entries {
		hasKind[entries[i].Kind] = true
	}
	for kind := range hasKind {
		tx.txn.PutBytes(append(makePageKindPrefix(cell, kind), store.EncodeUint64(pageIndex)...), nil)
	}
	tx.setStoredPageCount(cell, pageIndex+1)
}

func makePageKindPrefix(cell id.Cell, kind entry.Kind) []byte {
	return store.PageKinds.Key(cell[:], binary.BigEndian.AppendUint16(nil, uint16(kind)))
}

// listSkippablePages returns, for each stored page of cell, whether it has no entry of kind.
func (s *Snapshot) listSkippablePages(cell id.Cell, kind entry.Kind) []bool {
	if s.countFullPages(cell) == 0 {
		return nil
	}
	isSkippable := slices.Repeat([]bool{true}, int(s.countStoredPages(cell)))
	prefix := makePageKindPrefix(cell, kind)
	for key := range s.txn.ScanKeys(prefix, prefix) {
		if pageIndex := binary.BigEndian.Uint64(key[len(prefix):]); pageIndex < uint64(len(isSkippable)) {
			isSkippable[pageIndex] = false
		}
	}
	return isSkippable
}

// walkPages calls visit for the pages of cell, last first. If a page is too old, visit returns its time bound, and the
// walk skips the preceding pages that are no newer. Otherwise visit returns nil.
func (s *Snapshot) walkPages(cell id.Cell, visit func(pageIndex uint64, isStored bool) *index.TimeBound) {
	storedCount := s.countStoredPages(cell)
	remainingCount := (s.logs.get(cell).Counted.HighestSeq() + index.EntriesPerPage - 1) / index.EntriesPerPage
	for remainingCount > 0 {
		remainingCount--
		isStored := remainingCount < storedCount
		bound := visit(remainingCount, isStored)
		if bound != nil && isStored {
			remainingCount = bound.SkipTo
		}
	}
}

// VisitTextPages calls visit for the text pages of cell, last first. It skips the pages that have no entry after
// getCutoff(), which may advance between calls.
func (s *Snapshot) VisitTextPages(cell id.Cell, getCutoff func() time.Time, visit func(*index.TextPage)) {
	s.walkPages(cell, func(pageIndex uint64, isStored bool) *index.TimeBound {
		page := new(index.TextPage)
		if !isStored || !s.txn.Get(makePageKey(store.Texts, cell, pageIndex), page) {
			page = s.buildTextPage(s.readPageEntries(cell, pageIndex))
		}
		if !page.TimeBound.Newest.Std().After(getCutoff()) {
			return &page.TimeBound
		}
		visit(page)
		return nil
	})
}

// ListActivitySince returns the activity pages of cell that have an entry at or after since, last first.
func (s *Snapshot) ListActivitySince(cell id.Cell, since entry.Time) []*index.ActivityPage {
	var pages []*index.ActivityPage
	s.walkPages(cell, func(pageIndex uint64, isStored bool) *index.TimeBound {
		page := new(index.ActivityPage)
		if !isStored || !s.txn.Get(makePageKey(store.Activity, cell, pageIndex), page) {
			page = buildActivityPage(s.readPageEntries(cell, pageIndex))
		}
		if page.TimeBound.Newest < since {
			return &page.TimeBound
		}
		pages = append(pages, page)
		return nil
	})
	return pages
}

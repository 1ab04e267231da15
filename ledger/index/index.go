// Package index summarizes fixed ranges of a log, called pages, for search and for activity charts.
//
// Unlike the other views, pages are built in the background after their entries are stored, so they do not slow a sync.
package index

import "creatura/ledger/entry"

// EntriesPerPage is how many sequence numbers a page covers.
const EntriesPerPage = 512

// TimeBound lets a reader skip the pages that are too old. The times in a log are not monotonic, because history is
// imported and clocks can be wrong.
type TimeBound struct {
	_ struct{} `cbor:",toarray"`
	// Newest is the latest time in the page.
	Newest entry.Time
	// SkipTo is one more than the index of the nearest earlier page that has a later time, or 0 if there is none.
	SkipTo uint64
}

package chain

import (
	"slices"

	"creatura/ledger/entry"
	"creatura/ledger/store"
)

// Cursor iterates over a frontier by sequence number, across its segments.
type Cursor struct {
	log        Log
	txn        *store.Txn
	frontier   Frontier
	nextSeq    uint64
	isBackward bool
	// cachedBatches has the stored batch that was last read of each segment.
	cachedBatches map[int][]entry.Entry
}

// NewCursor returns a cursor at the first sequence number of frontier or, if isBackward is set, at the last.
func (l Log) NewCursor(txn *store.Txn, frontier Frontier, isBackward bool) *Cursor {
	cursor := &Cursor{
		log:           l,
		txn:           txn,
		frontier:      frontier,
		nextSeq:       1,
		isBackward:    isBackward,
		cachedBatches: map[int][]entry.Entry{},
	}
	if isBackward {
		cursor.nextSeq = frontier.HighestSeq()
	}
	return cursor
}

// Seek makes seq the sequence number that Next returns.
func (c *Cursor) Seek(seq uint64) { c.nextSeq = seq }

// Next returns the entries that have the next sequence number: the one with the smallest hash, followed by those that
// it displaced. It returns nil at the end, or if the transaction has failed.
func (c *Cursor) Next() []entry.Entry {
	var entries []entry.Entry
	for _, position := range c.log.listPositions(c.frontier, c.nextSeq) {
		batch := c.cachedBatches[position.Segment]
		if !containsSeq(batch, position.Seq) {
			batch = c.log.readStoredBatch(c.txn, position)
			if batch == nil {
				return nil
			}
			c.cachedBatches[position.Segment] = batch
		}
		entries = append(entries, batch[position.Seq-batch[0].Seq()])
	}
	slices.SortFunc(entries, func(a, b entry.Entry) int { return a.Hash().Compare(b.Hash()) })
	if c.isBackward {
		c.nextSeq--
	} else {
		c.nextSeq++
	}
	return entries
}

// SkipPages advances the cursor past the pages that isSkippable marks. The first has the sequence numbers 1 to
// pageSize.
func (c *Cursor) SkipPages(pageSize uint64, isSkippable []bool) {
	for c.nextSeq > 0 {
		pageIndex := (c.nextSeq - 1) / pageSize
		switch {
		case pageIndex >= uint64(len(isSkippable)) || !isSkippable[pageIndex]:
			return
		case c.isBackward:
			c.nextSeq = pageIndex * pageSize
		default:
			c.nextSeq = (pageIndex+1)*pageSize + 1
		}
	}
}

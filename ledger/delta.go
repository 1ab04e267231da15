package ledger

import (
	"cmp"
	"slices"

	"creatura/ledger/chain"
	"creatura/ledger/id"
	"creatura/ledger/store"
)

// deltaChunkBytes is how many bytes of batches ReadDelta reads at once, and thus the size of a push.
const deltaChunkBytes = 2 << 20

// TipSet lists, for each log, entries that a peer stores along with all their ancestors.
type TipSet map[id.Cell][]id.Ref

// Tips returns the tips of the logs in scope.
func (s *Snapshot) Tips(scope Scope) TipSet {
	tips := TipSet{}
	for log := range s.logs.scan(scope) {
		frontier := log.replicated
		if len(log.missingPins) > 0 {
			frontier = log.FullFrontier() // The quarantined entries may be ancestors of a missing pin.
		}
		tips[log.Cell] = log.ListTips(s.txn, frontier)
	}
	return tips
}

// BuildLocator returns the tips of the log of cell and a sample of their ancestors, for a peer that may lack the tips.
func (s *Snapshot) BuildLocator(cell id.Cell) []id.Ref { return s.logs.get(cell).BuildLocator(s.txn) }

// ListLaggingLogs returns the cells for which peerTips has an entry that is not stored here, sorted.
func (s *Snapshot) ListLaggingLogs(peerTips TipSet) []id.Cell {
	var cells []id.Cell
	for cell, refs := range peerTips {
		if _, missing := s.logs.get(cell).LocateAll(s.txn, refs); len(missing) > 0 {
			cells = append(cells, cell)
		}
	}
	slices.SortFunc(cells, id.Cell.Compare)
	return cells
}

// EstimateLag estimates how many entries of the base logs are missing at a peer with peerTips, and how many here.
func (s *state) EstimateLag(peerTips TipSet) (peerMissingCount, localMissingCount uint64) {
	for _, cell := range s.trust.ActiveMembers() {
		if !s.trust.Member(cell).IsBase() {
			continue
		}
		localSeq := s.logs.get(cell).Counted.HighestSeq()
		var peerSeq uint64
		for _, ref := range peerTips[cell] {
			peerSeq = max(peerSeq, ref.Seq)
		}
		commonSeq := min(localSeq, peerSeq)
		peerMissingCount += localSeq - commonSeq
		localMissingCount += peerSeq - commonSeq
	}
	return peerMissingCount, localMissingCount
}

// Delta describes the entries that a peer lacked. It remains valid after the snapshot that computed it.
type Delta []logDelta

// logDelta is the entries of one log that are in to and not in from.
type logDelta struct {
	chain.Log
	from, to chain.Frontier
}

// ComputeDelta returns the entries in scope that a peer with peerTips lacks.
//
// A peer with a tip that is not stored here is usually just ahead, so the delta omits that log. If its cell is in
// forkedCells, the delta instead has every entry that is not an ancestor of one that both sides store.
func (s *Snapshot) ComputeDelta(scope Scope, peerTips TipSet, forkedCells []id.Cell) Delta {
	var delta Delta
	for log := range s.logs.scan(scope) {
		cell := log.Cell
		commonTips, unknownTips := log.LocateAll(s.txn, peerTips[cell])
		if len(unknownTips) > 0 && !slices.Contains(forkedCells, cell) {
			continue
		}
		if common := log.ComputeAncestry(commonTips); !common.Covers(log.replicated) {
			delta = append(delta, logDelta{Log: log.Log, from: common, to: log.replicated})
		}
	}
	return delta
}

// ReadDelta passes the batches of delta to send in chunks, parents before children, and consumes delta. It holds no
// snapshot while send runs, so a slow peer does not block the store's maintenance.
func (l *Ledger) ReadDelta(delta Delta, send func(batches [][]byte) error) error {
	for len(delta) > 0 {
		var batches [][]byte
		err := l.db.View(func(txn *store.Txn) error {
			batches, delta = delta.readChunk(txn)
			return nil
		})
		if err != nil {
			return err
		}
		if err := l.db.ReleaseMappedMemory(); err != nil {
			return err
		}
		if len(batches) == 0 {
			continue
		}
		if err := send(batches); err != nil {
			return err
		}
	}
	return nil
}

// readChunk reads about deltaChunkBytes of batches, and advances the frontiers of d past them.
func (d Delta) readChunk(txn *store.Txn) (batches [][]byte, remainder Delta) {
	// Logs that were written at the same time are interleaved on disk. Advancing them evenly reads the files in order,
	// which keeps few of their pages mapped.
	slices.SortStableFunc(d, func(a, b logDelta) int { return cmp.Compare(a.getProgress(), b.getProgress()) })
	totalBytes := 0
	for i, log := range d {
		for batch := range log.ReadBatches(txn, slices.Clone(log.from), log.to) {
			batches = append(batches, batch.Bytes)
			log.from[batch.Segment] = batch.LastSeq
			totalBytes += len(batch.Bytes)
			if totalBytes >= deltaChunkBytes {
				return batches, d[i:]
			}
		}
	}
	return batches, nil
}

// getProgress returns the fraction of the log that precedes the delta.
func (d logDelta) getProgress() float64 {
	return float64(d.from.HighestSeq()) / float64(max(1, d.to.HighestSeq()))
}

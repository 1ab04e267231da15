package ledger

import (
	"bytes"
	"cmp"
	"slices"

	"creatura/ledger/id"
)

const (
	maxPendingBatchCount = 1024
	maxPendingBytes      = 4 << 20
)

// pendingBuffer holds batches that arrived before their dependencies. When it is full it evicts the oldest, which loses
// nothing: the next sync delivers them again, in order.
type pendingBuffer struct {
	batches    []*incomingBatch
	totalBytes int
}

func (p *pendingBuffer) addBatches(batches []*incomingBatch) {
	for _, incoming := range batches {
		isDuplicate := func(buffered *incomingBatch) bool { return bytes.Equal(incoming.Bytes(), buffered.Bytes()) }
		if !slices.ContainsFunc(p.batches, isDuplicate) {
			p.batches = append(p.batches, incoming)
			p.totalBytes += len(incoming.Bytes())
		}
	}
	for len(p.batches) > maxPendingBatchCount || p.totalBytes > maxPendingBytes {
		p.totalBytes -= len(p.batches[0].Bytes())
		p.batches = slices.Delete(p.batches, 0, 1)
	}
}

// removeBatches removes the batches of the selected cells and returns them, parents before children.
func (p *pendingBuffer) removeBatches(isSelected func(id.Cell) bool) []*incomingBatch {
	var removed []*incomingBatch
	p.batches = slices.DeleteFunc(p.batches, func(buffered *incomingBatch) bool {
		if !isSelected(buffered.Cell()) {
			return false
		}
		removed = append(removed, buffered)
		p.totalBytes -= len(buffered.Bytes())
		return true
	})
	slices.SortFunc(removed, func(a, b *incomingBatch) int { return cmp.Compare(a.Ref(0).Seq, b.Ref(0).Seq) })
	return removed
}

// propagateAuthenticity sets hasAuthenticChild on the ancestors of authentic batches. Parents must precede children in
// batches.
func propagateAuthenticity(batches []*incomingBatch) {
	type entryID struct {
		cell id.Cell
		ref  id.Ref
	}
	isReferenced := map[entryID]bool{}
	for _, incoming := range slices.Backward(batches) {
		if isReferenced[entryID{incoming.Cell(), incoming.Tip()}] {
			incoming.hasAuthenticChild = true
		}
		if !incoming.isAuthentic && !incoming.hasAuthenticChild {
			continue
		}
		first := incoming.Entries[0]
		for i := range first.PrevCount() {
			isReferenced[entryID{first.Cell(), first.Prev(i)}] = true
		}
	}
}

// retryPending merges the pending batches of the selected cells again. The caller holds Ledger.writerMu.
func (m *merger) retryPending(isSelected func(id.Cell) bool) error {
	batches := m.pending.removeBatches(isSelected)
	propagateAuthenticity(batches)
	for chunk := range slices.Chunk(batches, maxMergeBatchCount) {
		if _, err := m.commitBatches(chunk); err != nil {
			return err
		}
	}
	return nil
}

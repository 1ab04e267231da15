package chain

import (
	"slices"

	"creatura/ledger/id"
	"creatura/ledger/store"
)

// Frontier is a subset of a log that includes the ancestors of all its entries. For each segment index it has the
// last sequence number included, or zero.
type Frontier []uint64

// GetLastSeq returns the last sequence number that f includes of a segment, or zero.
func (f Frontier) GetLastSeq(segmentIndex int) uint64 {
	if segmentIndex < len(f) {
		return f[segmentIndex]
	}
	return 0
}

// HighestSeq returns the highest sequence number that f includes, or zero.
func (f Frontier) HighestSeq() uint64 {
	if len(f) == 0 {
		return 0
	}
	return slices.Max(f)
}

// Covers reports whether f includes every entry of other.
func (f Frontier) Covers(other Frontier) bool {
	for i, lastSeq := range other {
		if f.GetLastSeq(i) < lastSeq {
			return false
		}
	}
	return true
}

// Intersect returns the entries that both f and other include.
func (f Frontier) Intersect(other Frontier) Frontier {
	intersection := make(Frontier, len(f))
	for i := range f {
		intersection[i] = min(f[i], other.GetLastSeq(i))
	}
	return intersection
}

func (f Frontier) includePositions(positions []Position) {
	for _, position := range positions {
		f[position.Segment] = max(f[position.Segment], position.Seq)
	}
}

// FullFrontier returns the frontier of all stored entries.
func (l Log) FullFrontier() Frontier {
	frontier := make(Frontier, len(l.Segments))
	for i, segment := range l.Segments {
		frontier[i] = segment.End.Seq
	}
	return frontier
}

// ComputeAncestry returns the frontier of positions and all their ancestors.
func (l Log) ComputeAncestry(positions []Position) Frontier {
	frontier := make(Frontier, len(l.Segments))
	frontier.includePositions(positions)
	for i, segment := range slices.Backward(l.Segments) {
		if frontier[i] > 0 {
			frontier.includePositions(segment.Parents)
		}
	}
	return frontier
}

// ListTips returns the entries of frontier that have no child in it, in the order of [id.Ref.Compare].
func (l Log) ListTips(txn *store.Txn, frontier Frontier) []id.Ref {
	hasChild := make([]bool, len(frontier))
	var tips []id.Ref
	for i, lastSeq := range slices.Backward(frontier) {
		if lastSeq == 0 {
			continue
		}
		for _, parent := range l.Segments[i].Parents {
			if parent.Seq == frontier[parent.Segment] {
				hasChild[parent.Segment] = true
			}
		}
		if !hasChild[i] {
			tips = append(tips, l.ReadRef(txn, Position{Segment: i, Seq: lastSeq}))
		}
	}
	slices.SortFunc(tips, id.Ref.Compare)
	return tips
}

// CountEntries returns how many entries frontier includes.
func (l Log) CountEntries(frontier Frontier) uint64 {
	var entryCount uint64
	for i, lastSeq := range frontier {
		if lastSeq > 0 {
			entryCount += lastSeq - l.Segments[i].FirstSeq + 1
		}
	}
	return entryCount
}

// CountDisplaced returns how many entries of frontier lost their sequence number to another entry of a fork.
func (l Log) CountDisplaced(frontier Frontier) uint64 {
	// Every sequence number up to the highest has exactly one entry that is not displaced.
	return l.CountEntries(frontier) - frontier.HighestSeq()
}

// listPositions returns the positions in frontier that have the sequence number seq.
func (l Log) listPositions(frontier Frontier, seq uint64) []Position {
	var positions []Position
	for i, lastSeq := range frontier {
		if l.Segments[i].FirstSeq <= seq && seq <= lastSeq {
			positions = append(positions, Position{Segment: i, Seq: seq})
		}
	}
	return positions
}

// Includes reports whether frontier includes ref, which must identify a stored entry.
func (l Log) Includes(txn *store.Txn, frontier Frontier, ref id.Ref) bool {
	included := l.listPositions(frontier, ref.Seq)
	stored := l.listPositions(l.FullFrontier(), ref.Seq)
	if len(included) == len(stored) {
		// The frontier includes every entry with this sequence number, so none has to be read.
		return len(included) > 0
	}
	return slices.ContainsFunc(included, func(position Position) bool { return l.ReadRef(txn, position) == ref })
}

// TruncateFrontier returns the entries of frontier whose sequence number is at most maxSeq.
func (l Log) TruncateFrontier(frontier Frontier, maxSeq uint64) Frontier {
	truncated := slices.Clone(frontier)
	for i := range truncated {
		truncated[i] = min(truncated[i], maxSeq)
		if truncated[i] < l.Segments[i].FirstSeq {
			truncated[i] = 0
		}
	}
	return truncated
}

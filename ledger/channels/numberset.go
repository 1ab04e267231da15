package channels

import (
	"iter"

	"github.com/RoaringBitmap/roaring/v2"
)

// NumberSet is a set of one channel's message numbers. Such a set is nearly always a few contiguous ranges, so its
// encoding is a few bytes regardless of its cardinality.
type NumberSet struct{ roaring.Bitmap }

// MarshalBinary encodes an empty set as no bytes.
func (s *NumberSet) MarshalBinary() ([]byte, error) {
	if s.IsEmpty() {
		return nil, nil
	}
	s.RunOptimize()
	return s.ToBytes()
}

func (s *NumberSet) UnmarshalBinary(data []byte) error {
	if len(data) == 0 {
		return nil
	}
	return s.Bitmap.UnmarshalBinary(data)
}

// Count returns the cardinality of the set.
func (s *NumberSet) Count() int { return int(s.GetCardinality()) }

// ScanAbove yields the numbers greater than lowerBound, in ascending order.
func (s *NumberSet) ScanAbove(lowerBound uint32) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		iterator := s.Iterator()
		iterator.AdvanceIfNeeded(lowerBound + 1)
		for iterator.HasNext() {
			if !yield(iterator.Next()) {
				return
			}
		}
	}
}

// Difference returns a new set of the numbers that are not in other.
func (s *NumberSet) Difference(other *NumberSet) *NumberSet {
	return &NumberSet{*roaring.AndNot(&s.Bitmap, &other.Bitmap)}
}

// cloneUpTo returns a copy without the numbers greater than maxNumber.
func (s *NumberSet) cloneUpTo(maxNumber uint32) *roaring.Bitmap {
	clone := s.Clone()
	clone.RemoveRange(uint64(maxNumber)+1, roaring.MaxRange)
	return clone
}

package turns

import (
	"slices"
	"testing"
)

func FuzzIntervalCountsRoundTrip(f *testing.F) {
	seed, _ := new(intervalCounts{{index: 3, counts: Counts{Input: 1 << 40, Output: 7}}, {index: 9}}).MarshalBinary()
	f.Add(seed)
	f.Fuzz(func(t *testing.T, encoded []byte) {
		var decoded, again intervalCounts
		if decoded.UnmarshalBinary(encoded) != nil {
			return
		}
		reencoded, _ := decoded.MarshalBinary()
		if err := again.UnmarshalBinary(reencoded); err != nil || !slices.Equal(again, decoded) {
			t.Errorf("decoded %v with error %v, expected %v", again, err, decoded)
		}
	})
}

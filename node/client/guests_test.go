package client

import (
	"slices"
	"testing"
	"time"

	"creatura/node/api"
)

func TestMergedHitsAreNewestFirstAndLimited(t *testing.T) {
	var ownAndGuestHits []api.Hit
	for seconds := range int64(2 * api.DefaultHitCount) {
		ownAndGuestHits = append(ownAndGuestHits, api.Hit{Time: time.Unix(seconds, 0)})
	}
	newest := ownAndGuestHits[len(ownAndGuestHits)-1].Time
	for limit, expectedCount := range map[int]int{0: api.DefaultHitCount, 3: 3, 100: len(ownAndGuestHits)} {
		hits := mergeHits(slices.Clone(ownAndGuestHits), limit)
		if len(hits) != expectedCount || !hits[0].Time.Equal(newest) {
			const format = "limit %d: %d hits from %v, expected %d from %v"
			t.Errorf(format, limit, len(hits), hits[0].Time, expectedCount, newest)
		}
	}
}

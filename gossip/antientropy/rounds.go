package antientropy

import (
	"slices"
	"time"

	"creatura/ledger"
	"creatura/ledger/cellmap"
)

// round is one step of a sync. It exchanges trust records, and then the logs that depend on them.
type round struct {
	// isFirst selects the core records and the base logs.
	isFirst bool
	buckets []byte
	delay   time.Duration
}

// pastCellsDelay leaves the processor to the first commands of a joining member, before Fetch gets the past cells.
const pastCellsDelay = 500 * time.Millisecond

// planRounds returns rounds that together cover every bucket.
//
// Most syncs have one round. If one side lacks the records of many past cells, as a joining member does, verifying them
// takes seconds, so the first round has only the buckets of the cells that are known to be active. That requires equal
// core records, because a revocation must not arrive before the ratifications that accompany it.
func (s *session) planRounds(c *comparison) []round {
	allBuckets := ledger.NewFullScope().Buckets
	if !c.hasEqualCore() || len(s.listRecordBuckets(c, allBuckets)) <= maxBucketCount {
		return []round{{isFirst: true, buckets: allBuckets}}
	}
	var activeBuckets []byte
	trust := s.ledger.Trust()
	for _, cell := range trust.ActiveCells() {
		if !trust.Member(cell).IsBase() {
			activeBuckets = append(activeBuckets, cell[0])
		}
	}
	rounds := []round{{isFirst: true, buckets: activeBuckets}}
	otherBuckets := slices.DeleteFunc(
		allBuckets,
		func(bucket byte) bool { return slices.Contains(activeBuckets, bucket) },
	)
	for buckets := range slices.Chunk(otherBuckets, maxBucketCount) {
		rounds = append(rounds, round{buckets: buckets})
	}
	if len(rounds) > 1 && !s.pushesEntries {
		rounds[1].delay = pastCellsDelay
	}
	return rounds
}

// listRecordBuckets returns those of buckets whose records are to be exchanged.
func (s *session) listRecordBuckets(c *comparison, buckets []byte) []byte {
	if !s.canCompareBuckets() || c.request.RecordsSum == c.response.RecordsSum {
		return nil
	}
	return selectBuckets(buckets, s.ledger.Trust().BucketDigests(), c.response.RecordDigests, s.pushesRecords(c))
}

// selectBuckets returns those of buckets whose digests differ. Unless isPushing is set, it omits those that are empty
// at the peer.
func selectBuckets(buckets []byte, local, peer cellmap.Digests, isPushing bool) []byte {
	return slices.DeleteFunc(local.ListDifferences(peer), func(bucket byte) bool {
		return !slices.Contains(buckets, bucket) || !isPushing && peer[bucket] == cellmap.Digest{}
	})
}

package cellmap

import "creatura/ledger/id"

// Digest identifies the content of one bucket.
type Digest [16]byte

// ComputeDigest returns the digest of a bucket's encoded content, which is zero if that is empty.
func ComputeDigest(content []byte) Digest {
	if len(content) == 0 {
		return Digest{}
	}
	hash := id.Sum("bucket", content)
	return Digest(hash[:])
}

// Digests has the digest of each bucket by its index. A missing one is zero.
type Digests map[byte]Digest

// Sum identifies the content of all buckets. It is zero if all are empty.
func (d Digests) Sum() id.Hash {
	var content []byte
	for bucketIndex := range BucketCount {
		if digest := d[byte(bucketIndex)]; digest != (Digest{}) {
			content = append(content, digest[:]...)
		}
	}
	if content == nil {
		return id.Hash{}
	}
	return id.Sum("buckets", content)
}

// ListDifferences returns the sorted indexes of the buckets whose digests differ from those in other.
func (d Digests) ListDifferences(other Digests) []byte {
	var bucketIndexes []byte
	for i := range BucketCount {
		if bucketIndex := byte(i); d[bucketIndex] != other[bucketIndex] {
			bucketIndexes = append(bucketIndexes, bucketIndex)
		}
	}
	return bucketIndexes
}

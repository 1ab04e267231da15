package ledger

import (
	"bytes"

	"creatura/ledger/cellmap"
	"creatura/ledger/id"
	"creatura/ledger/identity"
)

// Summary identifies a ledger's content and gives its size.
type Summary struct {
	// Digest is equal for two ledgers if and only if the same trust records and entries count in both.
	Digest id.Hash
	// BaseDigest covers only the base records and logs. It is the Digest that 0.1.0 computes.
	BaseDigest id.Hash
	OwnerKeys  identity.OwnerKeys

	EntryCount uint64
	CellCount  int
	// TotalBytes includes the quarantined entries.
	TotalBytes uint64
	// QuarantinedCount counts the stored entries that a revocation excludes.
	QuarantinedCount uint64
}

func (s *state) computeSummary() Summary {
	baseTrustDigest := s.trust.BaseDigest()
	totals := logTotals{tips: baseTrustDigest[:]}
	for log := range s.logs.scan(Scope{}) {
		totals.addLog(log)
	}
	extension := s.logs.getExtensionTotals()
	totals.addCounts(extension.logTotals)
	summary := Summary{
		BaseDigest:       id.Sum("digest", totals.tips),
		OwnerKeys:        s.trust.OwnerKeys(),
		EntryCount:       totals.entryCount,
		CellCount:        totals.cellCount,
		TotalBytes:       totals.totalBytes,
		QuarantinedCount: totals.quarantinedCount,
	}
	summary.Digest = summary.BaseDigest
	if trustDigest := s.trust.Digest(); trustDigest != baseTrustDigest || extension.sum != (id.Hash{}) {
		parts := [][]byte{summary.BaseDigest[:], trustDigest[:], extension.sum[:]}
		for _, missing := range s.missingBodies {
			parts = append(parts, missing.Ref.Hash[:])
		}
		summary.Digest = id.Sum("full digest", parts...)
	}
	return summary
}

// BucketDigests returns the digests of the tips of the extension logs. The caller must not modify them.
func (s *Snapshot) BucketDigests() cellmap.Digests { return s.logs.getExtensionTotals().bucketDigests }

// ownerTagBytes is enough to tell a fleet's few owner keys apart. No authority depends on a tag.
const ownerTagBytes = 3

// ComputeOwnerTag returns the short id by which a peer states which owner key it trusts. 0.1.0 states none.
func ComputeOwnerTag(ownerKeys identity.OwnerKeys) []byte {
	fingerprint := ownerKeys.Fingerprint()
	return fingerprint[:ownerTagBytes]
}

// SharesOwner reports whether a peer with ownerTag has the extension records and logs, and trusts the same owner key.
// Only the base records and logs can be synchronized with any other peer.
func SharesOwner(ownerKeys identity.OwnerKeys, ownerTag []byte) bool {
	return bytes.Equal(ownerTag, ComputeOwnerTag(ownerKeys))
}

// Matches reports whether a sync with a peer would transfer nothing. The peer's digests may be prefixes, and an empty
// digest stands for baseDigest.
func (s Summary) Matches(ownerTag, baseDigest, digest []byte) bool {
	if !SharesOwner(s.OwnerKeys, ownerTag) {
		return bytes.HasPrefix(s.BaseDigest[:], baseDigest)
	}
	if len(digest) == 0 {
		digest = baseDigest
	}
	return bytes.HasPrefix(s.Digest[:], digest)
}

package work

import (
	"bytes"
	"slices"

	"creatura/ledger/id"
	"creatura/ledger/store"
)

const (
	// maxIndexedRepoBytes is the limit that an honest writer obeys. It keeps a key within the store's limit.
	maxIndexedRepoBytes = 4 << 10
	// endSuffixBytes is the length of the inverted time and the claim's id in a key of store.EndedClaims.
	endSuffixBytes = 8 + len(id.Hash{})
)

func (s *ClaimState) makeEndedKey() []byte {
	repo := s.Holder.Repo[:min(len(s.Holder.Repo), maxIndexedRepoBytes)]
	return store.EndedClaims.Key([]byte(repo+"\x00"), store.EncodeUint64(^uint64(s.Latest().Rank.Time)), s.ID[:])
}

// ListEndedClaims returns the limit claims that ended last in the repositories that isSelected selects, newest first.
// It omits those that a stated goal has replaced.
func (v *View) ListEndedClaims(isSelected func(repo string) bool, limit int) []*ClaimState {
	v.Flush()
	var suffixes [][]byte
	for start := store.EndedClaims.Key(); start != nil; {
		suffixes, start = v.appendRepositoryEnds(suffixes, start, isSelected, limit)
	}
	slices.SortFunc(suffixes, bytes.Compare)
	var claims []*ClaimState
	for _, suffix := range suffixes[:min(len(suffixes), limit)] {
		if claim := v.GetClaim(id.Hash(suffix[endSuffixBytes-len(id.Hash{}):])); claim != nil {
			claims = append(claims, claim)
		}
	}
	return claims
}

// appendRepositoryEnds appends up to limit key suffixes of the first repository from start on, if it is selected. It
// returns the key at which the next repository may start, or nil if there was none.
func (v *View) appendRepositoryEnds(
	suffixes [][]byte, start []byte, isSelected func(repo string) bool, limit int,
) (_ [][]byte, nextStart []byte) {
	var prefix []byte
	for key := range v.txn.ScanKeys(store.EndedClaims.Key(), start) {
		keyPrefix, suffix := key[:len(key)-endSuffixBytes], key[len(key)-endSuffixBytes:]
		if prefix == nil {
			prefix = keyPrefix
			nextStart = append(slices.Clone(prefix[:len(prefix)-1]), 1)
			if !isSelected(string(prefix[len(store.EndedClaims) : len(prefix)-1])) {
				break
			}
		}
		if limit--; limit < 0 || !bytes.Equal(keyPrefix, prefix) {
			break
		}
		suffixes = append(suffixes, suffix)
	}
	return suffixes, nextStart
}

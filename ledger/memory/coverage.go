package memory

import (
	"slices"

	"creatura/ledger/codec"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/store"
)

const (
	// maxRetryCount limits how often one cell's requests for one key are served again.
	maxRetryCount = 32
	// maxRecipientCount is the number of recipients of one key beyond which only active cells are recorded, so that
	// a malicious cell cannot inflate the view without limit.
	maxRecipientCount = 4096
)

// Coverage is the view of which cells were sent a key and which have requested it.
type Coverage struct {
	// WrapCounts counts the wraps addressed to each cell.
	WrapCounts map[id.Cell]int `cbor:"1,keyasint"`
	// RequiredWrapCounts is, for each requesting cell, the number of wraps at which its request is served.
	RequiredWrapCounts map[id.Cell]int `cbor:"2,keyasint"`
}

// LoadCoverage returns the coverage of one key, which is empty for an unknown key.
func LoadCoverage(txn *store.Txn, keyID id.Key) Coverage {
	coverage := Coverage{WrapCounts: map[id.Cell]int{}, RequiredWrapCounts: map[id.Cell]int{}}
	txn.Get(store.Coverage.Key(keyID[:]), &coverage)
	return coverage
}

// IsWaiting reports whether cell has an outstanding request for the key.
func (c Coverage) IsWaiting(cell id.Cell) bool {
	return c.WrapCounts[cell] < c.RequiredWrapCounts[cell]
}

// IsKeyLost reports whether no active cell has generated a key of the memory, or was sent it. It is false for the
// fleet's memory and for private ones, whose keys also travel in join responses.
func (a *Access) IsKeyLost(txn *store.Txn, key *KeyMetadata) bool {
	if !a.isShared() || a.isFleet || a.trust.IsActive(key.Writer) {
		return false
	}
	for recipient := range LoadCoverage(txn, key.ID).WrapCounts {
		if a.trust.IsActive(recipient) {
			return false
		}
	}
	return true
}

// saveCoverage also maintains the index store.RequestedKeys.
func saveCoverage(txn *store.Txn, keyID id.Key, coverage Coverage) {
	txn.Put(store.Coverage.Key(keyID[:]), coverage)
	for cell := range coverage.RequiredWrapCounts {
		if coverage.IsWaiting(cell) {
			txn.PutBytes(store.RequestedKeys.Key(keyID[:]), nil)
			return
		}
	}
	if len(coverage.RequiredWrapCounts) > 0 {
		txn.Delete(store.RequestedKeys.Key(keyID[:]))
	}
}

// LoadKeyMetadata returns the metadata that writer published for one of its own keys, or nil.
func LoadKeyMetadata(txn *store.Txn, writer id.Cell, keyID id.Key) *KeyMetadata {
	metadata := new(KeyMetadata)
	if !txn.Get(store.KeyMetadata.Key(writer[:], keyID[:]), metadata) {
		return nil
	}
	return metadata
}

// FoldWrap adds a key wrap entry of author to the views of the cell self.
func FoldWrap(txn *store.Txn, trust *identity.Trust, self, author id.Cell, wrap *Wrap) {
	// With invalid wraps, a reporter or guest could otherwise use up a member's requests for any key.
	countsBoxes := author == self || trust.GetRole(author) == identity.RoleMember
	for _, metadata := range wrap.Keys {
		if metadata.Writer == author {
			txn.Put(store.KeyMetadata.Key(author[:], metadata.ID[:]), metadata)
		}
		if !countsBoxes {
			continue
		}
		coverage := LoadCoverage(txn, metadata.ID)
		for _, box := range wrap.Boxes {
			hasCapacity := len(coverage.WrapCounts) < maxRecipientCount
			if hasCapacity || GetRecipientKey(trust, box.Recipient) != nil {
				coverage.WrapCounts[box.Recipient]++
			}
		}
		saveCoverage(txn, metadata.ID, coverage)
	}
	if trust.GetRole(author) == identity.RoleReporter {
		return
	}
	for _, request := range wrap.Requests {
		coverage := LoadCoverage(txn, request.Key)
		requiredCount := min(request.UnusableCount, maxRetryCount) + 1
		coverage.RequiredWrapCounts[author] = max(coverage.RequiredWrapCounts[author], requiredCount)
		saveCoverage(txn, request.Key, coverage)
	}
}

// ListRequestedKeys returns the keys for which some cell has an outstanding request.
func ListRequestedKeys(txn *store.Txn) []id.Key {
	var keyIDs []id.Key
	for key := range txn.Scan(store.RequestedKeys.Key()) {
		keyIDs = append(keyIDs, id.Key(key[len(store.RequestedKeys):]))
	}
	return keyIDs
}

// EncodeKeyRequests returns the bodies of the entries by which self requests keyIDs. It omits a key for which self
// has an outstanding request or has used up its retries.
func EncodeKeyRequests(txn *store.Txn, self id.Cell, keyIDs []id.Key) [][]byte {
	var requests []KeyRequest
	for _, keyID := range keyIDs {
		coverage := LoadCoverage(txn, keyID)
		if !coverage.IsWaiting(self) && coverage.WrapCounts[self] <= maxRetryCount {
			requests = append(requests, KeyRequest{Key: keyID, UnusableCount: coverage.WrapCounts[self]})
		}
	}
	var bodies [][]byte
	for chunk := range slices.Chunk(requests, maxKeysPerWrap) {
		bodies = append(bodies, codec.Encode(Wrap{Requests: chunk}))
	}
	return bodies
}

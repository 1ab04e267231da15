package artifacts

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"creatura/gossip/rpc"
	"creatura/ledger/codec"
	"creatura/ledger/id"
)

// transferIdleTimeout is the age below which a partial file may belong to a running transfer.
const transferIdleTimeout = time.Minute

// ErrOnlyCopy means that no other cell confirmed a replica.
var ErrOnlyCopy = errors.New("no other computer that is online has a valid copy")

// confirmReplica verifies the whole blob, because the requester deletes its own copy if the result is true.
func (s *Store) confirmReplica(hash id.Hash) bool {
	if verifyAndSync(s.blobPath(hash), hash) != nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.isEvicting[hash] && s.Has(hash) // An eviction may have finished during the verification.
}

func (s *Store) setEvicting(hash id.Hash, isEvicting bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if isEvicting {
		s.isEvicting[hash] = true
	} else {
		delete(s.isEvicting, hash)
	}
}

// Evict removes a blob if one of cells confirms a replica, and otherwise fails with ErrOnlyCopy. The copy on a hub does
// not count, because it expires.
//
// The store stops confirming its own replica before it sends a request. So if two cells evict a blob concurrently, at
// least one fails, and the last copy remains.
func (s *Store) Evict(ctx context.Context, hash id.Hash, cells []rpc.Peer) error {
	if err := s.lockBlob(ctx, hash); err != nil {
		return err
	}
	defer s.unlockBlob(hash)
	s.setEvicting(hash, true)
	defer s.setEvicting(hash, false)
	var timeouts []error
	for _, cell := range cells {
		var isConfirmed bool
		err := rpc.Call(ctx, cell, MethodConfirmReplica, codec.Encode(blobRequest{Hash: hash}), &isConfirmed)
		if err == nil && isConfirmed {
			return s.Remove(hash)
		}
		if rpc.IsUnresponsive(err) {
			timeouts = append(timeouts, err)
		}
	}
	return annotateError(ErrOnlyCopy, timeouts)
}

// TrimResult summarizes a call of Trim.
type TrimResult struct {
	RemovedCount int    `json:"removed"`
	FreedBytes   uint64 `json:"freed"`
	KeptBytes    uint64 `json:"kept"`
}

// Trim evicts the least recently used blobs until the store fits limitBytes, and removes stale partial files.
// It keeps a blob that has no other replica, and continues after a failure.
func (s *Store) Trim(ctx context.Context, limitBytes uint64, cells []rpc.Peer) (TrimResult, error) {
	blobs, err := s.List()
	failures := []error{err}
	var result TrimResult
	for _, blob := range blobs {
		result.KeptBytes += blob.Size
	}
	slices.SortFunc(blobs, func(a, b StoredBlob) int { return a.UsedAt.Compare(b.UsedAt) })
	for _, blob := range blobs {
		isOverLimit := result.KeptBytes > limitBytes
		age := time.Since(blob.UsedAt)
		switch {
		case blob.IsPartial && (age > partialTTL || isOverLimit && age > transferIdleTimeout):
			err = os.Remove(s.partialPath(blob.Hash))
		case !blob.IsPartial && isOverLimit:
			err = s.Evict(ctx, blob.Hash, cells)
		default:
			continue
		}
		if err == nil {
			result.RemovedCount++
			result.FreedBytes += blob.Size
			result.KeptBytes -= blob.Size
		} else if !errors.Is(err, ErrOnlyCopy) {
			failures = append(failures, err)
		}
	}
	return result, errors.Join(failures...)
}

package artifacts

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"creatura/gossip/rpc"
	"creatura/ledger/codec"
	"creatura/ledger/disk"
	"creatura/ledger/id"
	"creatura/ledger/work"
)

const (
	// tombstoneSuffix marks the empty file that replaces an expired blob. It lets a fetch report the expiry, and
	// prevents another upload.
	tombstoneSuffix = ".expired"
	// blobOverheadBytes is added to the size of each blob in the quota, for its last block, its name and its tombstone.
	blobOverheadBytes = 16 << 10
)

// Limits bound the blobs that a hub stores for one fleet.
type Limits struct {
	// MaxFileBytes bounds the plaintext size of one file.
	MaxFileBytes uint64 `cbor:"1,keyasint"`
	// MaxTotalBytes is the quota for all blobs.
	MaxTotalBytes uint64 `cbor:"2,keyasint"`
	// Retention is the age at which a blob expires.
	Retention time.Duration `cbor:"3,keyasint"`
}

// DefaultLimits apply unless the operator of a hub sets others.
var DefaultLimits = Limits{MaxFileBytes: 64 << 20, MaxTotalBytes: 20 << 30, Retention: 90 * 24 * time.Hour}

func (l Limits) checkSize(blob Blob) error {
	if work.ComputePlaintextBytes(blob.Size) > l.MaxFileBytes {
		message := "it is over the hub's limit of " + humanize.IBytes(l.MaxFileBytes)
		return &rpc.RemoteError{Code: codeTooBig, Message: message}
	}
	return nil
}

// HubStore stores the blobs of one fleet on a hub, within Limits. It is safe for concurrent use.
type HubStore struct {
	store  *Store
	limits Limits

	mu        sync.Mutex
	usedBytes uint64
}

// OpenHubStore opens the store in directory, creates the directory if necessary, and removes expired blobs.
func OpenHubStore(directory string, limits Limits) (*HubStore, error) {
	store, err := OpenStore(directory)
	if err != nil {
		return nil, err
	}
	hubStore := &HubStore{store: store, limits: limits}
	return hubStore, hubStore.Expire(time.Now())
}

// UsedBytes returns the part of the quota that is in use.
func (h *HubStore) UsedBytes() uint64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.usedBytes
}

// Expire removes the blobs and partial files that are too old at now, and recomputes UsedBytes.
// It continues after a failure.
func (h *HubStore) Expire(now time.Time) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	blobs, err := h.store.List()
	failures := []error{err}
	h.usedBytes = 0
	for _, blob := range blobs {
		age := now.Sub(blob.UsedAt)
		switch {
		case blob.IsPartial && age > partialTTL:
			failures = append(failures, os.Remove(h.store.partialPath(blob.Hash)))
		case !blob.IsPartial && age > h.limits.Retention:
			failures = append(failures, h.replaceWithTombstone(blob.Hash))
		default:
			h.usedBytes += blob.Size + blobOverheadBytes
		}
	}
	return errors.Join(failures...)
}

// replaceWithTombstone removes the blob even if the tombstone cannot be written, because the disk may be full.
func (h *HubStore) replaceWithTombstone(hash id.Hash) error {
	writeErr := os.WriteFile(h.tombstonePath(hash), nil, 0o600)
	removeErr := os.Remove(h.store.blobPath(hash))
	return errors.Join(writeErr, removeErr)
}

func (h *HubStore) tombstonePath(hash id.Hash) string {
	return h.store.blobPath(hash) + tombstoneSuffix
}

func (h *HubStore) isExpired(hash id.Hash) bool {
	_, err := os.Stat(h.tombstonePath(hash))
	return err == nil
}

// Serve responds to MethodGet, MethodOffer and MethodPut from a member of the fleet.
// It returns false for other methods.
func (h *HubStore) Serve(ctx context.Context, method string, body []byte, w io.Writer) bool {
	switch method {
	case MethodGet:
		h.serveGet(body, w)
	case MethodOffer:
		response, err := h.handleOffer(body)
		writeResult(w, response, err)
	case MethodPut:
		nextOffset, err := h.handlePut(ctx, body)
		writeResult(w, nextOffset, err)
	default:
		return false
	}
	return true
}

func (h *HubStore) serveGet(body []byte, w io.Writer) {
	var request blobRequest
	err := codec.Decode(body, &request)
	switch {
	case err != nil:
		writeResult(w, nil, err)
	case h.isExpired(request.Hash):
		writeResult(w, nil, errBlobExpired)
	default:
		_ = h.store.sendBlob(request, w) // After a failure, the requester detects the short response.
	}
}

func (h *HubStore) handleOffer(body []byte) (offerResponse, error) {
	var blobs []Blob
	if err := codec.Decode(body, &blobs); err != nil {
		return offerResponse{}, err
	}
	response := offerResponse{Limits: h.limits}
	for _, blob := range blobs[:min(len(blobs), maxOfferCount)] {
		if h.limits.checkSize(blob) == nil && !h.store.Has(blob.Hash) && !h.isExpired(blob.Hash) {
			response.Requested = append(response.Requested, blob.Hash)
		}
	}
	return response, nil
}

// handlePut returns the offset of the next part that the hub needs, which is the blob's size once it is stored.
func (h *HubStore) handlePut(ctx context.Context, body []byte) (uint64, error) {
	var request putRequest
	if err := codec.Decode(body, &request); err != nil {
		return 0, err
	}
	blob := request.Blob
	if err := h.limits.checkSize(blob); err != nil {
		return 0, err
	}
	if err := h.store.lockBlob(ctx, blob.Hash); err != nil {
		return 0, err
	}
	defer h.store.unlockBlob(blob.Hash)
	if h.isExpired(blob.Hash) {
		return 0, errBlobExpired
	}
	if h.store.Has(blob.Hash) {
		return blob.Size, nil
	}
	storedBytes, err := h.appendPart(request)
	if err != nil || storedBytes < blob.Size {
		return storedBytes, err
	}
	return blob.Size, h.commitUpload(blob.Hash)
}

// appendPart appends the data of request if it starts at the end of the partial file, and returns that file's size.
func (h *HubStore) appendPart(request putRequest) (uint64, error) {
	blob := request.Blob
	partialPath := h.store.partialPath(blob.Hash)
	partBytes := uint64(len(request.Data))
	quotaBytes := partBytes
	var storedBytes uint64
	if info, err := os.Stat(partialPath); err == nil {
		storedBytes = uint64(info.Size())
	} else {
		quotaBytes += blobOverheadBytes
	}
	isNextPart := request.Offset == storedBytes
	if storedBytes > blob.Size || isNextPart && storedBytes+partBytes > blob.Size {
		return 0, h.rejectUpload(blob.Hash)
	}
	if !isNextPart || partBytes == 0 {
		return storedBytes, nil
	}
	if err := h.reserveQuota(quotaBytes); err != nil {
		return 0, err
	}
	return storedBytes + partBytes, appendToFile(partialPath, request.Data)
}

func (h *HubStore) reserveQuota(sizeBytes uint64) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.usedBytes+sizeBytes > h.limits.MaxTotalBytes {
		quota := humanize.IBytes(h.limits.MaxTotalBytes)
		return &rpc.RemoteError{Code: codeQuota, Message: fmt.Sprintf("the fleet's file quota of %s is full", quota)}
	}
	if err := disk.CheckFreeSpace(h.store.directory, sizeBytes+reservedDiskBytes); err != nil {
		return err
	}
	h.usedBytes += sizeBytes
	return nil
}

// commitUpload verifies the complete partial file, and durably renames it.
func (h *HubStore) commitUpload(hash id.Hash) error {
	err := verifyAndSync(h.store.partialPath(hash), hash)
	if isMissingOrCorrupt(err) {
		return h.rejectUpload(hash)
	}
	if err != nil {
		return err
	}
	if err := os.Rename(h.store.partialPath(hash), h.store.blobPath(hash)); err != nil {
		return err
	}
	return disk.SyncDir(h.store.directory)
}

// rejectUpload removes the partial file, and returns an error that matches errHashMismatch.
func (h *HubStore) rejectUpload(hash id.Hash) error {
	removeErr := os.RemoveAll(h.store.partialPath(hash))
	return errors.Join(errHashMismatch, removeErr)
}

func appendToFile(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, writeErr := file.Write(data)
	closeErr := file.Close()
	return errors.Join(writeErr, closeErr)
}

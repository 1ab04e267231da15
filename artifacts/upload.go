package artifacts

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"creatura/gossip/rpc"
	"creatura/ledger/codec"
)

// Upload sends blob to hub. It resumes an earlier upload.
func (s *Store) Upload(ctx context.Context, hub rpc.Peer, blob Blob, onProgress ProgressFunc) error {
	file, err := os.Open(s.blobPath(blob.Hash))
	if err != nil {
		return err
	}
	defer file.Close()
	buffer := make([]byte, min(blob.Size, uploadPartBytes))
	// The first request has no data. The hub responds with the offset to start at, or rejects the blob.
	request := putRequest{Blob: blob}
	// The hub chooses each offset, so a bound is needed. It allows for one restart from offset 0.
	maxRequestCount := 2*blob.Size/uploadPartBytes + 4
	for range maxRequestCount {
		if err := rpc.Call(ctx, hub, MethodPut, codec.Encode(request), &request.Offset); err != nil {
			return err
		}
		if request.Offset >= blob.Size {
			return nil
		}
		count, err := file.ReadAt(buffer, int64(request.Offset))
		if count == 0 || err != nil && !errors.Is(err, io.EOF) {
			return errors.Join(ErrCorrupt, err)
		}
		request.Data = buffer[:count]
		if err := onProgress(request.Offset, blob.Size); err != nil {
			return err
		}
	}
	return fmt.Errorf("the upload is incomplete after %d requests", maxRequestCount)
}

// IsPermanentRejection reports whether err, from Upload, means that the hub will never accept the blob.
func IsPermanentRejection(err error) bool {
	return hasErrorCode(err, codeTooBig) || hasErrorCode(err, codeExpired)
}

// UploadMissingBlobs offers all complete blobs to hub, the most recently used first, and uploads those that it
// requests. That covers files that were shared while the hub was unreachable, and a hub that has lost its data.
func (s *Store) UploadMissingBlobs(ctx context.Context, hub rpc.Peer) error {
	storedBlobs, listErr := s.List()
	slices.SortFunc(storedBlobs, func(a, b StoredBlob) int { return b.UsedAt.Compare(a.UsedAt) })
	var blobs []Blob
	for _, stored := range storedBlobs {
		if !stored.IsPartial {
			blobs = append(blobs, stored.Blob)
		}
	}
	for batch := range slices.Chunk(blobs, maxOfferCount) {
		if err := s.offerBlobs(ctx, hub, batch); err != nil {
			return err
		}
	}
	return listErr
}

func (s *Store) offerBlobs(ctx context.Context, hub rpc.Peer, blobs []Blob) error {
	var response offerResponse
	if err := rpc.Call(ctx, hub, MethodOffer, codec.Encode(blobs), &response); err != nil {
		return err
	}
	for _, blob := range blobs {
		if !slices.Contains(response.Requested, blob.Hash) {
			continue
		}
		if verifyAndSync(s.blobPath(blob.Hash), blob.Hash) != nil {
			continue // A corrupt copy would be uploaded and rejected after every offer.
		}
		err := s.Upload(ctx, hub, blob, ignoreProgress)
		if err != nil && !IsPermanentRejection(err) {
			return err
		}
	}
	return nil
}

func ignoreProgress(_, _ uint64) error { return nil }

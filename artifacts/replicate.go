package artifacts

import (
	"context"
	"fmt"
	"io"

	"creatura/gossip/rpc"
	"creatura/ledger/codec"
)

// RequestReplica blocks until cell has fetched blob from this cell.
func RequestReplica(ctx context.Context, cell rpc.Peer, blob Blob, onProgress ProgressFunc) error {
	response, err := cell.Call(ctx, MethodReplicate, codec.Encode(blob))
	if err != nil {
		return err
	}
	defer response.Close()
	// A cell sends one frame for each block, and receives a blob twice if its partial copy was corrupt.
	maxFrameCount := 2*(blob.Size/ChunkBytes) + 4
	for range maxFrameCount {
		var status replicaStatus
		err := rpc.ReadResponse(response, &status)
		if err != nil || status.IsStored {
			return err
		}
		if err := onProgress(status.ReceivedBytes, blob.Size); err != nil {
			return err
		}
	}
	return fmt.Errorf("the transfer is incomplete after %d status frames", maxFrameCount)
}

// ServeReplicate responds to MethodReplicate. It rejects the blob if reserveSpace fails for its size.
func (s *Store) ServeReplicate(
	ctx context.Context, requester rpc.Peer, body []byte, w io.Writer, reserveSpace func(sizeBytes uint64) error,
) {
	err := s.storeReplica(ctx, requester, body, w, reserveSpace)
	writeResult(w, replicaStatus{IsStored: true}, err)
}

func (s *Store) storeReplica(
	ctx context.Context, requester rpc.Peer, body []byte, w io.Writer, reserveSpace func(sizeBytes uint64) error,
) error {
	var blob Blob
	if err := codec.Decode(body, &blob); err != nil {
		return err
	}
	if !s.Has(blob.Hash) {
		if err := reserveSpace(blob.Size); err != nil {
			return err
		}
	}
	listHolders := func() []rpc.Peer { return []rpc.Peer{requester} }
	onProgress := func(receivedBytes, _ uint64) error {
		return rpc.WriteResponse(w, replicaStatus{ReceivedBytes: receivedBytes})
	}
	file, err := s.openBlob(ctx, &download{store: s, blob: blob, onProgress: onProgress}, listHolders)
	if err != nil {
		return err
	}
	defer file.Close()
	return verifyAndSync(file.Name(), blob.Hash) // A download does not sync.
}

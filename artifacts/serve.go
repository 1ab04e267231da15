package artifacts

import (
	"io"
	"os"

	"creatura/gossip/rpc"
	"creatura/ledger/codec"
	"creatura/ledger/disk"
)

// Serve responds to MethodGet and MethodConfirmReplica from a member of the fleet. It returns false for other methods.
func (s *Store) Serve(method string, body []byte, w io.Writer) bool {
	if method != MethodGet && method != MethodConfirmReplica {
		return false
	}
	var request blobRequest
	err := codec.Decode(body, &request)
	switch {
	case err != nil:
		writeResult(w, nil, err)
	case method == MethodGet:
		_ = s.sendBlob(request, w) // After a failure, the requester detects the short response.
	default:
		writeResult(w, s.confirmReplica(request.Hash), nil)
	}
	return true
}

func (s *Store) sendBlob(request blobRequest, w io.Writer) error {
	file, err := os.Open(s.blobPath(request.Hash))
	if err != nil {
		return rpc.WriteError(w, errBlobMissing)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	sizeBytes := uint64(info.Size())
	if err := rpc.WriteResponse(w, sizeBytes); err != nil {
		return err
	}
	if request.Offset >= sizeBytes {
		return nil
	}
	if _, err := file.Seek(int64(request.Offset), io.SeekStart); err != nil {
		return err
	}
	return copyBlocks(w, disk.NewUncachedReader(file))
}

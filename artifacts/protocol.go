package artifacts

import (
	"errors"
	"io"

	"creatura/gossip/rpc"
	"creatura/ledger/id"
)

// The RPC methods that transfer blobs.
const (
	// MethodGet takes a blobRequest. The response is the blob's size, followed by its bytes from the offset on.
	MethodGet = "blob.get"
	// MethodConfirmReplica takes a blobRequest. A cell responds true if it has a valid copy that it is not evicting.
	MethodConfirmReplica = "blob.vouch"
	// MethodReplicate takes a Blob, which a cell fetches from the requester. It responds with replicaStatus frames.
	MethodReplicate = "blob.replicate"
	// MethodOffer takes up to maxOfferCount Blobs. A hub responds with an offerResponse.
	MethodOffer = "blob.offer"
	// MethodPut takes a putRequest. A hub responds with the offset of the next part that it needs.
	MethodPut = "blob.put"
)

// The values of rpc.RemoteError.Code.
const (
	codeMissing = "missing"
	codeExpired = "expired"
	codeCorrupt = "corrupt"
	codeTooBig  = "too_big"
	codeQuota   = "quota"
)

const (
	maxOfferCount   = 4096
	uploadPartBytes = 4 << 20
)

var (
	errBlobMissing  = &rpc.RemoteError{Code: codeMissing, Message: "blob not found"}
	errBlobExpired  = &rpc.RemoteError{Code: codeExpired, Message: "the hub's copy has expired"}
	errHashMismatch = &rpc.RemoteError{Code: codeCorrupt, Message: "the uploaded bytes do not match the blob's hash"}
)

type blobRequest struct {
	Hash   id.Hash `cbor:"1,keyasint"`
	Offset uint64  `cbor:"2,keyasint,omitempty"`
}

type replicaStatus struct {
	ReceivedBytes uint64 `cbor:"1,keyasint,omitempty"`
	// IsStored marks the last frame: the blob is verified and on disk.
	IsStored bool `cbor:"2,keyasint,omitempty"`
}

type offerResponse struct {
	Limits Limits `cbor:"1,keyasint"`
	// Requested are the offered blobs that the hub lacks and would accept.
	Requested []id.Hash `cbor:"2,keyasint,omitempty"`
}

type putRequest struct {
	Blob   Blob   `cbor:"1,keyasint"`
	Offset uint64 `cbor:"2,keyasint,omitempty"`
	Data   []byte `cbor:"3,keyasint,omitempty"`
}

func hasErrorCode(err error, code string) bool {
	remoteErr, isRemote := errors.AsType[*rpc.RemoteError](err)
	return isRemote && remoteErr.Code == code
}

// writeResult sends err or, if that is nil, response. It ignores a write error, which the requester detects.
func writeResult(w io.Writer, response any, err error) {
	if err != nil {
		_ = rpc.WriteError(w, err)
		return
	}
	_ = rpc.WriteResponse(w, response)
}

// Package antientropy implements the protocol by which two replicas of a ledger exchange the entries that either lacks.
// It keeps no state about a peer between syncs, and is independent of the transport, so cells, hubs and the simulation
// all run the same code.
package antientropy

import (
	"fmt"

	"creatura/ledger"
	"creatura/ledger/cellmap"
	"creatura/ledger/id"
	"creatura/ledger/identity"
)

// The methods of the protocol.
const (
	MethodCompare = "compare"
	MethodPull    = "pull"
	MethodPush    = "push"
	MethodTips    = "tips"
	// MethodRecords compares the trust records about the reporters and guests in some buckets.
	MethodRecords = "records"
)

// CodeUnknownMethod is the code of the rpc.RemoteError from a peer whose version lacks the method.
const CodeUnknownMethod = "unknown_method"

// maxRefCount limits the lookups that one message causes at its receiver.
const maxRefCount = 1 << 15

const (
	// maxBucketCount limits the buckets that one request covers.
	maxBucketCount = 32
	// These limit the missing bodies that one sync requests and transfers in each direction.
	maxMissingBodyCount = 256
	maxBodiesBytes      = 1 << 20
)

// extensionState summarizes what 0.1.0 does not have. Beyond OwnerTag, it applies only to a peer with the same tag.
type extensionState struct {
	OwnerTag   []byte  `cbor:"10,keyasint,omitempty"`
	CoreDigest id.Hash `cbor:"11,keyasint,omitzero"`
	// RecordsSum and LogsSum are the sums of the bucket digests.
	RecordsSum    id.Hash              `cbor:"12,keyasint,omitzero"`
	LogsSum       id.Hash              `cbor:"13,keyasint,omitzero"`
	MissingBodies []ledger.MissingBody `cbor:"14,keyasint,omitempty"`
}

func getExtensionState(snapshot *ledger.Snapshot) extensionState {
	trust := snapshot.Trust()
	return extensionState{
		OwnerTag:      ledger.ComputeOwnerTag(trust.OwnerKeys()),
		CoreDigest:    trust.CoreDigest(),
		RecordsSum:    trust.BucketDigests().Sum(),
		LogsSum:       snapshot.BucketDigests().Sum(),
		MissingBodies: limitMissingBodies(snapshot.ListMissingBodies()),
	}
}

func limitMissingBodies(missing []ledger.MissingBody) []ledger.MissingBody {
	return missing[:min(len(missing), maxMissingBodyCount)]
}

type compareRequest struct {
	BaseTrustDigest id.Hash `cbor:"1,keyasint"`
	extensionState
}

type compareResponse struct {
	BaseDigest id.Hash `cbor:"1,keyasint"`
	// Records are all of the responder's core records or, unless the owner tags are equal, its base records. They are
	// omitted if their digests are equal.
	Records         []identity.Record `cbor:"2,keyasint,omitempty"`
	BaseTrustDigest id.Hash           `cbor:"3,keyasint"`
	// RecordDigests and LogDigests are omitted if their sums are equal.
	RecordDigests cellmap.Digests `cbor:"4,keyasint,omitempty"`
	LogDigests    cellmap.Digests `cbor:"5,keyasint,omitempty"`
	// Bodies has a batch for each of the requester's missing bodies that the responder has.
	Bodies [][]byte `cbor:"6,keyasint,omitempty"`
	// EntryCount is omitted unless the owner tags are equal.
	EntryCount uint64 `cbor:"7,keyasint,omitempty"`
	// IsIncomplete is set if the responder knows that it lacks much of the ledger.
	IsIncomplete bool `cbor:"8,keyasint,omitempty"`
	extensionState
}

type recordsRequest struct {
	Buckets []byte `cbor:"1,keyasint"`
	// Stored are the hashes of the requester's records in Buckets.
	Stored id.Hashes `cbor:"2,keyasint"`
}

type recordsResponse struct {
	// Records are those that the requester lacks, and Shared the hashes of those that both have.
	Records []identity.Record `cbor:"1,keyasint"`
	Shared  id.Hashes         `cbor:"2,keyasint"`
}

type pullRequest struct {
	ledger.Scope
	// Tips has a locator in place of the tips of each cell in ForkedCells.
	Tips        ledger.TipSet `cbor:"1,keyasint"`
	ForkedCells []id.Cell     `cbor:"2,keyasint,omitempty"`
	// AcceptsCompact allows compact batches in the response.
	AcceptsCompact bool `cbor:"6,keyasint,omitempty"`
}

// tipsResponse is the response to MethodTips. For MethodPull, a stream of batches follows it.
type tipsResponse struct {
	Tips ledger.TipSet `cbor:"1,keyasint"`
}

type pushResponse struct {
	AddedCount int `cbor:"1,keyasint"`
	// RejectionReason is set if some entries were not stored.
	RejectionReason string `cbor:"2,keyasint,omitempty"`
}

func checkRefCount(tips ledger.TipSet) error {
	refCount := 0
	for _, refs := range tips {
		refCount += 1 + len(refs)
	}
	if refCount > maxRefCount {
		return fmt.Errorf("the message has %d entry references; the limit is %d", refCount, maxRefCount)
	}
	return nil
}

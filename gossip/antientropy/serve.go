package antientropy

import (
	"bytes"
	"fmt"
	"io"

	"creatura/gossip/rpc"
	"creatura/ledger"
	"creatura/ledger/codec"
	"creatura/ledger/id"
	"creatura/ledger/identity"
)

// ErrForbidden is the response to a request that the requester's role does not allow.
var ErrForbidden = &rpc.RemoteError{Code: "forbidden", Message: "this cell's role does not allow the request"}

// Serve writes the response to one request to w. The caller must have authenticated requester as an active cell, or
// pass zero for a peer with a member's rights. The MergeResult is zero unless method is MethodPush.
func Serve(
	local *ledger.Ledger, requester id.Cell, method string, body []byte, w io.Writer,
) (ledger.MergeResult, error) {
	s := &server{ledger: local, requester: requester, role: identity.RoleMember}
	if requester != (id.Cell{}) {
		s.role = local.Trust().GetRole(requester)
	}
	switch method {
	case MethodCompare:
		return ledger.MergeResult{}, s.serveCompare(body, w)
	case MethodRecords:
		if s.isOwnLogOnly() {
			return ledger.MergeResult{}, rpc.WriteError(w, ErrForbidden)
		}
		return ledger.MergeResult{}, serveRecords(local, body, w)
	case MethodPull:
		return ledger.MergeResult{}, s.servePull(body, w)
	case MethodTips:
		return ledger.MergeResult{}, s.serveTips(w)
	case MethodPush:
		return s.servePush(body, w)
	}
	message := fmt.Sprintf("the peer does not implement the method %.40q", method)
	return ledger.MergeResult{}, rpc.WriteError(w, &rpc.RemoteError{Code: CodeUnknownMethod, Message: message})
}

// server serves one request.
type server struct {
	ledger    *ledger.Ledger
	requester id.Cell
	role      identity.Role
}

// isOwnLogOnly reports whether the requester may read no log but its own. A guest gets every log, as a hub does: the
// entries of its memories are hash-linked with the others, which it cannot decrypt.
func (s *server) isOwnLogOnly() bool {
	return s.role != identity.RoleMember && s.role != identity.RoleGuest
}

func (s *server) limitScope(scope ledger.Scope) ledger.Scope {
	if s.isOwnLogOnly() {
		return ledger.Scope{Cell: s.requester}
	}
	return scope
}

func (s *server) serveCompare(body []byte, w io.Writer) error {
	var request compareRequest
	if err := codec.Decode(body, &request); err != nil {
		return rpc.WriteError(w, err)
	}
	var response compareResponse
	err := s.ledger.View(func(snapshot *ledger.Snapshot) error {
		response = s.compare(snapshot, &request)
		return nil
	})
	if err != nil {
		return err
	}
	return rpc.WriteResponse(w, response)
}

func (s *server) compare(snapshot *ledger.Snapshot, request *compareRequest) compareResponse {
	trust := snapshot.Trust()
	response := compareResponse{BaseTrustDigest: trust.BaseDigest(), extensionState: getExtensionState(snapshot)}
	sharesOwner := ledger.SharesOwner(trust.OwnerKeys(), request.OwnerTag)
	if sharesOwner && request.CoreDigest != response.CoreDigest {
		response.Records = trust.CoreRecords()
	} else if !sharesOwner && request.BaseTrustDigest != response.BaseTrustDigest {
		response.Records = trust.BaseRecords()
	}
	if s.isOwnLogOnly() {
		response.Records = append(response.Records, trust.ListCellRecords(s.requester)...)
		response.extensionState = extensionState{OwnerTag: response.OwnerTag, CoreDigest: response.CoreDigest}
		return response
	}
	summary := snapshot.Summary()
	response.BaseDigest = summary.BaseDigest
	if !sharesOwner {
		return response
	}
	response.EntryCount = summary.EntryCount
	_, response.IsIncomplete = s.ledger.GetDownloadProgress()
	if request.RecordsSum != response.RecordsSum {
		response.RecordDigests = trust.BucketDigests()
	}
	if request.LogsSum != response.LogsSum {
		response.LogDigests = snapshot.BucketDigests()
	}
	response.Bodies = snapshot.ReadBodies(limitMissingBodies(request.MissingBodies), maxBodiesBytes)
	return response
}

func (s *server) serveTips(w io.Writer) error {
	var response tipsResponse
	err := s.ledger.View(func(snapshot *ledger.Snapshot) error {
		response.Tips = snapshot.Tips(s.limitScope(ledger.Scope{}))
		return nil
	})
	if err != nil {
		return err
	}
	return rpc.WriteResponse(w, response)
}

func (s *server) servePull(body []byte, w io.Writer) error {
	var request pullRequest
	if err := codec.Decode(body, &request); err != nil {
		return rpc.WriteError(w, err)
	}
	if err := checkRefCount(request.Tips); err != nil {
		return rpc.WriteError(w, err)
	}
	var response tipsResponse
	var delta ledger.Delta
	err := s.ledger.View(func(snapshot *ledger.Snapshot) error {
		scope := s.limitScope(request.Scope)
		response.Tips = snapshot.Tips(scope)
		delta = snapshot.ComputeDelta(scope, request.Tips, request.ForkedCells)
		return nil
	})
	if err != nil {
		return err
	}
	if err := rpc.WriteResponse(w, response); err != nil {
		return err
	}
	if request.AcceptsCompact {
		return s.ledger.WriteCompactStream(w, delta)
	}
	return s.ledger.WriteStream(w, nil, delta)
}

func (s *server) servePush(body []byte, w io.Writer) (result ledger.MergeResult, err error) {
	if s.role.IsRestricted() {
		result, err = s.ledger.MergeLogStream(bytes.NewReader(body), s.requester)
	} else {
		result, err = s.ledger.MergeStream(bytes.NewReader(body))
	}
	if err != nil {
		return result, rpc.WriteError(w, err)
	}
	response := pushResponse{AddedCount: result.AddedCount}
	if result.Reason != nil {
		response.RejectionReason = result.Reason.Error()
	}
	return result, rpc.WriteResponse(w, response)
}

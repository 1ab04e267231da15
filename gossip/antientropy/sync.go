package antientropy

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"creatura/gossip/rpc"
	"creatura/gossip/syncutil"
	"creatura/ledger"
	"creatura/ledger/codec"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
)

// Result describes what a sync transferred, even if it then failed.
type Result struct {
	// PulledCount and PushedCount count the entries that were new to their receiver.
	PulledCount, PushedCount int
	// PeerTips are the tips of the peer's base logs after the sync, assuming that it has no other source of entries.
	PeerTips ledger.TipSet
	// SharesOwner is false if the sync covered only the base records and logs. See [ledger.SharesOwner].
	SharesOwner bool
}

// Sync exchanges trust records and entries until local and peer have the same. A reporter or a guest pushes only its
// own entries, and a reporter pulls no others.
func Sync(ctx context.Context, local *ledger.Ledger, peer rpc.Peer) (Result, error) {
	s := newSession(local, peer)
	s.pushesEntries = true
	trustBefore := local.Trust().Digest()
	err := s.synchronize(ctx)
	if rpc.IsRemoteError(err) && local.Trust().Digest() != trustBefore {
		// The peer rejects entries that depend on a trust record which was added after the compare step.
		err = s.synchronize(ctx)
	}
	return s.result, err
}

// Fetch is like Sync, but pushes no entries, so two cells that fetch from each other transfer each entry once. It
// pushes trust records only if the core records differ.
func Fetch(ctx context.Context, local *ledger.Ledger, peer rpc.Peer) (Result, error) {
	s := newSession(local, peer)
	err := s.synchronize(ctx)
	return s.result, err
}

// Deliver pushes the entry at ref in the log of local's own cell. It returns nil once peer has stored the entry.
func Deliver(ctx context.Context, local *ledger.Ledger, peer rpc.Peer, ref id.Ref) error {
	var ownEntry entry.Entry
	err := local.View(func(snapshot *ledger.Snapshot) error {
		ownEntry = snapshot.GetEntry(local.Self(), ref)
		return nil
	})
	if err != nil {
		return err
	}
	s := newSession(local, peer)
	err = s.sendPush(ctx, nil, [][]byte{ownEntry})
	if !rpc.IsRemoteError(err) {
		return err
	}
	if _, err := Sync(ctx, local, peer); err != nil { // The peer lacks the entry's predecessors.
		return err
	}
	return s.sendPush(ctx, nil, [][]byte{ownEntry}) // This fails if the peer's version cannot store the log.
}

// FetchTips returns the tips of peer, and transfers no entries.
func FetchTips(ctx context.Context, peer rpc.Peer) (ledger.TipSet, error) {
	var response tipsResponse
	err := rpc.Call(ctx, peer, MethodTips, nil, &response)
	return response.Tips, err
}

// session is the client's state during one sync.
type session struct {
	ledger        *ledger.Ledger
	peer          rpc.Peer
	role          identity.Role
	pushesEntries bool
	result        Result
}

func newSession(local *ledger.Ledger, peer rpc.Peer) *session {
	// A hub's ledger has no role.
	return &session{ledger: local, peer: peer, role: cmp.Or(local.Role(), identity.RoleMember)}
}

func (s *session) canCompareBuckets() bool {
	return s.result.SharesOwner && s.role != identity.RoleReporter
}

// comparison is the state of both sides at the start of a sync.
type comparison struct {
	request  compareRequest
	response compareResponse
}

func (c *comparison) hasEqualCore() bool { return c.request.CoreDigest == c.response.CoreDigest }

func (s *session) synchronize(ctx context.Context) (err error) {
	c, err := s.compareDigests(ctx)
	if err != nil {
		return err
	}
	endDownload := s.ledger.BeginDownload(c.response.EntryCount)
	defer func() { endDownload(err == nil && !c.response.IsIncomplete) }()
	for _, r := range s.planRounds(c) {
		if r.delay > 0 && !syncutil.Sleep(ctx, r.delay) {
			return ctx.Err()
		}
		if err := s.runRound(ctx, c, r); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) compareDigests(ctx context.Context) (*comparison, error) {
	c := new(comparison)
	err := s.ledger.View(func(snapshot *ledger.Snapshot) error {
		c.request = compareRequest{
			BaseTrustDigest: snapshot.Trust().BaseDigest(),
			extensionState:  getExtensionState(snapshot),
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if err := rpc.Call(ctx, s.peer, MethodCompare, codec.Encode(c.request), &c.response); err != nil {
		return nil, err
	}
	s.result.SharesOwner = bytes.Equal(c.request.OwnerTag, c.response.OwnerTag)
	return c, nil
}

// runRound first exchanges the trust records, against which both sides validate the entries that follow.
func (s *session) runRound(ctx context.Context, c *comparison, r round) error {
	if err := s.exchangeRecords(ctx, c, r); err != nil {
		return err
	}
	if r.isFirst {
		if err := s.exchangeBodies(ctx, &c.response); err != nil {
			return err
		}
	}
	var scopes []ledger.Scope
	err := s.ledger.View(func(snapshot *ledger.Snapshot) error {
		scopes = s.listDifferingScopes(snapshot, c, r)
		if r.isFirst {
			s.result.PeerTips = snapshot.Tips(ledger.Scope{})
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, scope := range scopes {
		if err := s.exchangeEntries(ctx, scope); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) listDifferingScopes(snapshot *ledger.Snapshot, c *comparison, r round) []ledger.Scope {
	var scopes []ledger.Scope
	if r.isFirst && s.role.IsRestricted() {
		scopes = append(scopes, ledger.Scope{OmitsBase: true, Cell: s.ledger.Self()})
	}
	if r.isFirst && s.role != identity.RoleReporter && snapshot.Summary().BaseDigest != c.response.BaseDigest {
		scopes = append(scopes, ledger.Scope{})
	}
	if s.canCompareBuckets() && c.request.LogsSum != c.response.LogsSum {
		differing := selectBuckets(r.buckets, snapshot.BucketDigests(), c.response.LogDigests, s.pushesEntries)
		for buckets := range slices.Chunk(differing, maxBucketCount) {
			scopes = append(scopes, ledger.Scope{OmitsBase: true, Buckets: buckets})
		}
	}
	return scopes
}

func (s *session) exchangeEntries(ctx context.Context, scope ledger.Scope) error {
	peerTips, err := s.fetchEntries(ctx, scope)
	if err != nil {
		return err
	}
	if s.pushesEntries && (!s.role.IsRestricted() || scope.Cell == s.ledger.Self()) {
		if peerTips, err = s.pushEntries(ctx, scope, peerTips); err != nil {
			return err
		}
	}
	if !scope.OmitsBase {
		s.result.PeerTips = peerTips
	}
	return nil
}

// exchangeBodies restores, on both sides, the bodies that a void redaction has erased.
func (s *session) exchangeBodies(ctx context.Context, response *compareResponse) error {
	for _, batch := range response.Bodies {
		if _, err := s.ledger.Merge(batch); err != nil {
			return err
		}
	}
	if len(response.MissingBodies) == 0 || !s.result.SharesOwner || s.role.IsRestricted() {
		return nil
	}
	var batches [][]byte
	err := s.ledger.View(func(snapshot *ledger.Snapshot) error {
		batches = snapshot.ReadBodies(limitMissingBodies(response.MissingBodies), maxBodiesBytes)
		return nil
	})
	if err != nil || len(batches) == 0 {
		return err
	}
	return s.sendPush(ctx, nil, batches)
}

// fetchEntries pulls the entries of scope, and returns the peer's tips in it.
func (s *session) fetchEntries(ctx context.Context, scope ledger.Scope) (ledger.TipSet, error) {
	peerTips, err := s.pullEntries(ctx, scope, nil)
	if err != nil {
		return nil, err
	}
	// A log that still lags has forked: each side has tips that the other lacks, so the peer could not compute a delta.
	// A locator lets it find the common ancestor.
	var forkedCells []id.Cell
	err = s.ledger.View(func(snapshot *ledger.Snapshot) error {
		forkedCells = snapshot.ListLaggingLogs(peerTips)
		return nil
	})
	if err != nil || len(forkedCells) == 0 {
		return peerTips, err
	}
	return s.pullEntries(ctx, scope, forkedCells)
}

func (s *session) pullEntries(ctx context.Context, scope ledger.Scope, forkedCells []id.Cell) (ledger.TipSet, error) {
	request := pullRequest{Scope: scope, ForkedCells: forkedCells, AcceptsCompact: true}
	err := s.ledger.View(func(snapshot *ledger.Snapshot) error {
		request.Tips = snapshot.Tips(scope)
		for _, cell := range forkedCells {
			request.Tips[cell] = snapshot.BuildLocator(cell)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	stream, err := s.peer.Call(ctx, MethodPull, codec.Encode(request))
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	var response tipsResponse
	if err := rpc.ReadResponse(stream, &response); err != nil {
		return nil, err
	}
	if err := checkRefCount(response.Tips); err != nil {
		return nil, err
	}
	// 0.1.0 reports no entry count. Only the whole sync can complete a download.
	defer s.ledger.BeginDownload(s.ledger.EstimateEntryCount(response.Tips))(false)
	merged, err := s.ledger.MergeStream(stream)
	s.result.PulledCount += merged.AddedCount
	return response.Tips, err
}

// pushEntries returns the peer's tips in scope afterwards. It sends the delta in several requests, and not as one
// stream, because a hub verifies the hash of each whole body before it processes the body.
func (s *session) pushEntries(ctx context.Context, scope ledger.Scope, peerTips ledger.TipSet) (ledger.TipSet, error) {
	var localTips ledger.TipSet
	var delta ledger.Delta
	err := s.ledger.View(func(snapshot *ledger.Snapshot) error {
		localTips = snapshot.Tips(scope)
		delta = snapshot.ComputeDelta(scope, peerTips, snapshot.ListLaggingLogs(peerTips))
		return nil
	})
	if err != nil {
		return nil, err
	}
	return localTips, s.ledger.ReadDelta(delta, func(batches [][]byte) error { return s.sendPush(ctx, nil, batches) })
}

// sendPush returns an *rpc.RemoteError if the peer rejects any of the entries.
func (s *session) sendPush(ctx context.Context, records []identity.Record, batches [][]byte) error {
	var response pushResponse
	if err := rpc.Call(ctx, s.peer, MethodPush, ledger.EncodeStream(records, batches), &response); err != nil {
		return err
	}
	s.result.PushedCount += response.AddedCount
	if response.RejectionReason != "" {
		return &rpc.RemoteError{Code: "declined", Message: "the peer declined " + response.RejectionReason}
	}
	return nil
}

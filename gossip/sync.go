package gossip

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"

	"creatura/gossip/antientropy"
)

// SyncResult is the outcome of Mesh.Sync for one peer.
type SyncResult struct {
	PeerStatus
	PulledCount, PushedCount int
	// SharesOwner is as in antientropy.Result.
	SharesOwner bool
}

func (r *SyncResult) addPass(pass antientropy.Result, err error) {
	r.PulledCount += pass.PulledCount
	r.PushedCount += pass.PushedCount
	r.Tips = pass.PeerTips
	r.SharesOwner = pass.SharesOwner
	r.Err = err
	r.IsConnected = err == nil
	if err == nil {
		r.SyncedAt = time.Now()
	}
}

// Sync pulls from and pushes to every connected member and hub. If canDial is true, it also dials the disconnected
// ones, except for live members, which are synchronized through other cells.
//
// The Err of a peer that stops responding is an *rpc.UnresponsiveError. If ctx ends, Sync returns at once, and the Err
// of each unfinished peer is the cause of ctx.
func (m *Mesh) Sync(ctx context.Context, canDial bool) []SyncResult {
	m.waitForInitialConns(ctx)
	var results []SyncResult
	for _, status := range m.listPeerStatuses() {
		if status.IsConnected || canDial && !m.presences.isLive(status.Cell) {
			results = append(results, SyncResult{PeerStatus: status})
		}
	}
	watchdog := m.prober.newFleetWatchdog()
	digestBefore := m.ledger.Summary().Digest
	var syncs sync.WaitGroup
	for index := range results {
		result := &results[index]
		syncs.Go(func() { result.addPass(m.syncWatched(ctx, watchdog, result.PeerID)) })
	}
	syncs.Wait()
	if len(results) == 1 || m.ledger.Summary().Digest == digestBefore {
		return results
	}

	// A second pass pushes to each peer what the first pulled from the others.
	for index := range results {
		result := &results[index]
		if result.Err != nil {
			continue
		}
		syncs.Go(func() {
			pass, err := m.syncWatched(ctx, watchdog, result.PeerID)
			if err == nil || ctx.Err() == nil { // a canceled second pass does not undo the first
				result.addPass(pass, err)
			}
		})
	}
	syncs.Wait()
	return results
}

// syncWatched syncs with peerID until the sync completes or the peer stops responding.
func (m *Mesh) syncWatched(ctx context.Context, watchdog *watchdog, peerID peer.ID) (antientropy.Result, error) {
	ctx, stop := watchdog.watchPeer(ctx, peerID)
	defer stop()
	conns := m.host.Network().ConnsToPeer(peerID)
	result, err := m.connectAndSync(ctx, peerID)
	if err == nil || ctx.Err() != nil || !slices.ContainsFunc(conns, network.Conn.IsClosed) {
		return result, preferCause(ctx, err)
	}
	// The connection was stale, or another replaced it during the sync.
	retryResult, err := m.connectAndSync(ctx, peerID)
	retryResult.PulledCount += result.PulledCount
	retryResult.PushedCount += result.PushedCount
	return retryResult, preferCause(ctx, err)
}

func (m *Mesh) connectAndSync(ctx context.Context, peerID peer.ID) (antientropy.Result, error) {
	if hub := m.hubs.getClient(peerID); hub != nil {
		if err := hub.dial(ctx); err != nil {
			return antientropy.Result{}, err
		}
		if err := hub.presentCredentials(ctx); err != nil {
			return antientropy.Result{}, err
		}
		return hub.syncLedger(ctx)
	}
	session, err := m.dialer.connectMember(ctx, peerID)
	if err != nil {
		return antientropy.Result{}, err
	}
	return m.syncer.syncMember(ctx, session, antientropy.Sync)
}

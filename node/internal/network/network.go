// Package network is the interface between the services and the mesh.
package network

import (
	"context"
	"time"

	"creatura/gossip"
	"creatura/gossip/presence"
	"creatura/gossip/rpc"
	"creatura/ledger/id"
	"creatura/node/api"
)

// Syncer exchanges entries with peers and hubs. Its methods, and those of Presence and Peers, are documented on
// [gossip.Mesh].
type Syncer interface {
	Sync(ctx context.Context, dial bool) []gossip.SyncResult
	SyncHub(ctx context.Context, hub rpc.Peer) error
	Deliver(ctx context.Context, ref id.Ref) (isDelivered, isAtHub bool)
	AnnounceEntries()
}

// Presence publishes this cell's live state and tracks that of the others.
type Presence interface {
	// IsOnline reports whether the node has a mesh, with or without connected peers.
	IsOnline() bool
	AnnouncePresence()
	WaitForInitialPresence(ctx context.Context)
	GetPresence(cell id.Cell) presence.Status
}

// Peers lists connections.
type Peers interface {
	Addrs() []string
	ListPeers() []gossip.PeerStatus
	ListRevocationReporters() []string
	IsConnected(cell id.Cell) bool
	RefreshPeers(ctx context.Context)
	ListRemotes(ctx context.Context) gossip.Remotes
	GetCell(peer rpc.Peer) id.Cell
	ConnectToCell(ctx context.Context, cell id.Cell)
}

// Network is everything that has a meaningful result without a mesh.
type Network interface {
	Syncer
	Presence
	Peers
	// RequireMesh is for the operations that are impossible offline, such as adding a peer.
	RequireMesh() (*gossip.Mesh, error)
}

// Problem describes why this cell is cut off from others, and the next step.
type Problem struct{ Detail, Fix string }

// ListCaveats returns the problem as one caveat, and none for a nil Problem.
func (p *Problem) ListCaveats() []string {
	if p == nil {
		return nil
	}
	return []string{"Note: " + p.Detail + ". " + p.Fix}
}

// SyncAll synchronizes with every connected peer and hub, and with dial also with those that can be dialed. It
// returns how many succeeded.
func SyncAll(ctx context.Context, syncer Syncer, dial bool) (syncedCount int) {
	for _, result := range syncer.Sync(ctx, dial) {
		if result.Err == nil {
			syncedCount++
		}
	}
	return syncedCount
}

// conflictSyncTimeout is how long a reservation or a take waits to detect a concurrent one on another cell.
const conflictSyncTimeout = 1500 * time.Millisecond

// SyncForConflicts synchronizes with the connected cells, so that of two cells that have just acquired the same
// resource at least one detects the conflict. It reports whether every other active member responded.
// activeCellCount includes this cell.
func SyncForConflicts(ctx context.Context, syncer Syncer, activeCellCount int) (isComplete bool) {
	remainingCount := activeCellCount - 1
	if remainingCount == 0 {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, conflictSyncTimeout)
	defer cancel()
	for _, result := range syncer.Sync(ctx, false) {
		if !result.IsHub && result.Err == nil {
			remainingCount--
		}
	}
	return remainingCount <= 0
}

// deliveryTimeout is how long a write waits for a peer or hub to acknowledge its entry.
const deliveryTimeout = time.Second

// DeliverEntry pushes one of this cell's entries and returns the furthest acknowledgement. Gossip provides none.
func DeliverEntry(ctx context.Context, syncer Syncer, ref id.Ref) api.Delivery {
	ctx, cancel := context.WithTimeout(ctx, deliveryTimeout)
	defer cancel()
	isDelivered, isAtHub := syncer.Deliver(ctx, ref)
	switch {
	case isAtHub:
		return api.ReachedHub
	case isDelivered:
		return api.ReachedPeer
	}
	return api.Stored
}

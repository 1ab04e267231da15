package gossip

import (
	"context"
	"slices"
	"sync"
	"time"

	"creatura/gossip/antientropy"
	"creatura/gossip/rpc"
	"creatura/gossip/syncutil"
	"creatura/ledger/id"
	"creatura/ledger/identity"
)

// initialHubTimeout is how long after Start the first connection to a hub is waited for.
const initialHubTimeout = time.Second

// Remotes are the connected peers, for one operation. A request to one that stops responding fails with an
// *rpc.UnresponsiveError.
type Remotes struct {
	Direct, Relayed, Hubs []rpc.Peer
	// Guests serve only their own files.
	Guests []rpc.Peer
	// OfflineHubCount is the number of the fleet's hubs that are not connected.
	OfflineHubCount int
}

// ListRemotes returns the connected peers. Shortly after Start, it first waits for the initial connections.
func (m *Mesh) ListRemotes(ctx context.Context) Remotes {
	m.waitForInitialConns(ctx)
	var remotes Remotes
	watchdog := m.prober.newFleetWatchdog()
	for _, hub := range m.hubs.listClients() {
		if hub.isOnline() {
			remotes.Hubs = append(remotes.Hubs, newWatchedPeer(m.members, watchdog, hub.peerID, hub))
		} else {
			remotes.OfflineHubCount++
		}
	}
	for _, session := range m.sessions.listSessions() {
		member := newWatchedPeer(m.members, watchdog, session.peerID, session)
		if hasDirectConn(m.host.Network(), session.peerID) {
			remotes.Direct = append(remotes.Direct, member)
		} else {
			remotes.Relayed = append(remotes.Relayed, member)
		}
	}
	for _, session := range m.clients.listSessions() {
		if m.ledger.Trust().GetRole(session.cell) == identity.RoleGuest {
			remotes.Guests = append(remotes.Guests, newWatchedPeer(m.members, watchdog, session.peerID, session))
		}
	}
	return remotes
}

func (m *Mesh) waitForInitialConns(ctx context.Context) {
	m.WaitForInitialPresence(ctx)
	for _, hub := range m.hubs.listClients() {
		if timeout := initialHubTimeout - time.Since(m.startedAt); timeout > 0 {
			hub.waitForConnectResult(ctx, timeout)
		}
	}
}

// GetCell returns the cell ID of a requester or of a peer from ListRemotes, or zero for a hub.
func (m *Mesh) GetCell(remote rpc.Peer) id.Cell {
	if caller, isRequester := remote.(requester); isRequester {
		return m.members.getIndex().cellByPeer[caller.peerID]
	}
	watched, isWatched := remote.(*watchedPeer)
	if !isWatched {
		return id.Cell{}
	}
	return m.members.getIndex().cellByPeer[watched.peerID]
}

// ConnectToCell tries to connect to a member that is live but not connected, as most are in a large fleet.
func (m *Mesh) ConnectToCell(ctx context.Context, cell id.Cell) {
	peerID := m.members.getIndex().peerByCell[cell]
	if m.dialer.isConnected(peerID) || !m.presences.isLive(cell) || !m.ledger.Trust().IsActiveMember(cell) {
		return
	}
	ctx, stop := m.prober.newFleetWatchdog().watchPeer(ctx, peerID)
	defer stop()
	// The routes are tried concurrently, and the first that connects cancels the others.
	var dials sync.WaitGroup
	tryRoute := func(dial func()) {
		dials.Go(func() {
			dial()
			if m.dialer.isConnected(peerID) {
				m.sessions.waitForSession(ctx, peerID)
				stop()
			}
		})
	}
	tryRoute(func() { _ = m.dialer.dialDirect(ctx, peerID, m.addresses.listAddrs(peerID)) })
	for _, hubID := range m.hubs.listRelays(cell) {
		tryRoute(func() { m.dialer.dialRelayed(ctx, peerID, hubID) })
	}
	dials.Wait()
}

// SyncHub syncs with a hub from ListRemotes now.
func (m *Mesh) SyncHub(ctx context.Context, remote rpc.Peer) error {
	watched, isWatched := remote.(*watchedPeer)
	if !isWatched {
		return ErrNotHub
	}
	hub, isHub := watched.target.(*hubClient)
	if !isHub {
		return ErrNotHub
	}
	return watched.addPeerName(hub.syncWatched(ctx, watched.watchdog))
}

// Deliver pushes this cell's entry at ref to the connected hubs and a few members. It returns as soon as one has stored
// the entry, and reports whether that was a hub.
func (m *Mesh) Deliver(ctx context.Context, ref id.Ref) (isStored, isHub bool) {
	// The cells after the first initialCellCount receive the entry only if no peer confirms it within hedgeDelay.
	const initialCellCount, hedgeDelay = 2, 250 * time.Millisecond
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	remotes := m.ListRemotes(ctx)
	targets := slices.Concat(remotes.Hubs, remotes.Direct, remotes.Relayed)
	type delivery struct{ isStored, isHub bool }
	deliveries := make(chan delivery, len(targets))
	for index, target := range targets {
		go func() {
			if index >= len(remotes.Hubs)+initialCellCount && !syncutil.Sleep(ctx, hedgeDelay) {
				return
			}
			err := antientropy.Deliver(ctx, m.ledger, target, ref)
			deliveries <- delivery{isStored: err == nil, isHub: index < len(remotes.Hubs)}
		}()
	}
	for range targets {
		select {
		case result := <-deliveries:
			if result.isStored {
				return true, result.isHub
			}
		case <-ctx.Done():
			return false, false
		}
	}
	return false, false
}

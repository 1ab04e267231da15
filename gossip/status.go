package gossip

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"creatura/gossip/antientropy"
	"creatura/gossip/rpc"
	"creatura/gossip/transport"
	"creatura/ledger"
	"creatura/ledger/id"
)

// PeerStatus is the connection and sync state of another cell or a hub.
type PeerStatus struct {
	PeerID peer.ID
	// Cell is zero for a hub, and for a stored address whose peer is not known to be a member.
	Cell        id.Cell
	IsHub       bool
	IsConnected bool
	IsRelayed   bool
	// Addrs are full addresses. The most recently dialed one is first.
	Addrs     []string
	RoundTrip time.Duration
	SyncedAt  time.Time
	// Tips are the peer's tips at the latest sync or RefreshPeers.
	Tips ledger.TipSet
	Err  error
	// OwnerTag is that of a connected hub. It is empty if the hub runs 0.1.0, and nil if it is not known.
	OwnerTag []byte
}

// ListPeers returns the status of every other member, every peer with a stored address, and every hub. A peer that has
// left a probe without a response for failoverTimeout is reported as not connected.
func (m *Mesh) ListPeers() []PeerStatus {
	statuses := m.listPeerStatuses()
	for index := range statuses {
		status := &statuses[index]
		silence := measurePendingSilence(m.host.Monitor, status.PeerID)
		if status.IsConnected && silence >= failoverTimeout {
			status.IsConnected = false
			status.IsRelayed = false
			status.Err = &rpc.UnresponsiveError{Silence: silence}
		}
	}
	return statuses
}

// listPeerStatuses is like ListPeers, but reports every peer with an open connection as connected.
func (m *Mesh) listPeerStatuses() []PeerStatus {
	peerIDs := m.dialer.listDisconnected()
	for _, session := range m.sessions.listSessions() {
		peerIDs = append(peerIDs, session.peerID)
	}
	slices.Sort(peerIDs)
	var statuses []PeerStatus
	for _, peerID := range slices.Compact(peerIDs) {
		statuses = append(statuses, m.getCellStatus(peerID))
	}
	for _, hub := range m.hubs.listClients() {
		statuses = append(statuses, hub.getHubStatus())
	}
	return statuses
}

func (m *Mesh) getCellStatus(peerID peer.ID) PeerStatus {
	var status PeerStatus
	if session := m.sessions.getSession(peerID); session != nil {
		status = session.getStatus()
		conns := session.listConns()
		status.IsConnected = len(conns) > 0
		status.IsRelayed = status.IsConnected && !slices.ContainsFunc(conns, isDirect)
	}
	if status.SyncedAt.IsZero() { // The session, if there is one, has not completed an exchange.
		status.SyncedAt = m.addresses.getSyncedAt(peerID)
	}
	status.PeerID = peerID
	status.Cell = m.members.getIndex().cellByPeer[peerID]
	status.Addrs = transport.FormatFullAddrs(peerID, m.addresses.listAddrs(peerID))
	return status
}

// RefreshPeers updates the Tips and RoundTrip that ListPeers reports for every connected peer.
func (m *Mesh) RefreshPeers(ctx context.Context) {
	// The timeout is long enough for ListPeers to report a peer that is silent from now on.
	ctx, cancel := context.WithTimeout(ctx, failoverTimeout+minWaitTimeout)
	defer cancel()
	watchdog := m.prober.newFleetWatchdog()
	refreshPeer := func(peerID peer.ID, remote rpc.Peer, state *linkState) {
		ctx, stop := watchdog.watchPeer(ctx, peerID)
		defer stop()
		m.host.Monitor.StartProbe(peerID)
		startedAt := time.Now()
		tips, err := antientropy.FetchTips(ctx, remote)
		if err == nil {
			state.recordTips(tips, time.Since(startedAt))
		}
	}
	var requests sync.WaitGroup
	for _, session := range m.sessions.listSessions() {
		requests.Go(func() { refreshPeer(session.peerID, session, &session.linkState) })
	}
	for _, hub := range m.hubs.listClients() {
		if hub.isOnline() {
			requests.Go(func() { refreshPeer(hub.peerID, hub, &hub.linkState) })
		}
	}
	requests.Wait()
}

// Package gossip connects a cell to the rest of its fleet. It discovers members, rejects all other peers, publishes new
// entries over gossipsub for low latency, and runs the anti-entropy that guarantees their delivery.
//
// Mesh is the API. It delegates to these components, none of which refers back to it:
//
//	membership, connHandler        which peers are members, and the admission of each connection
//	sessionTable, peerServer       the connected members, and their requests
//	dialer, redialer, holePuncher  opening connections
//	mdnsDiscovery, dhtDiscovery    finding addresses, which addressBook stores
//	pubsubService                  gossipsub
//	presenceTable                  the presence of other cells; presencePublisher sends this cell's
//	syncer                         anti-entropy
//	restrictedServer               the requests between a member and a reporter or guest
//	hubPool, hubClient             the fleet's hubs
//	prober, watchdog               detecting dead connections and unresponsive peers
//	maintainer                     periodic checks, and recovery from a network change
package gossip

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"

	"creatura/gossip/presence"
	"creatura/gossip/rpc"
	"creatura/gossip/syncutil"
	"creatura/gossip/transport"
	"creatura/ledger"
	"creatura/ledger/id"
	"creatura/ledger/identity"
)

// initialPresenceTimeout is how long after Start the presence of other cells is waited for.
const initialPresenceTimeout = 350 * time.Millisecond

// firstEntriesTimeout allows for the ten round trips before a first sync, on a slow link.
const firstEntriesTimeout = 2 * time.Second

// Config holds the dependencies and settings of a Mesh.
type Config struct {
	Ledger        *ledger.Ledger
	Keys          *identity.Keys
	Salt          identity.Salt
	ListenAddrs   []ma.Multiaddr
	IsMDNSEnabled bool
	Log           *slog.Logger
	// PeerAddrs and HubAddrs are full addresses from the cell's join response. Addresses that were stored later
	// override them.
	PeerAddrs, HubAddrs []string
	// ListWorkers returns the cell's live workers, for its presence.
	ListWorkers func() []presence.Worker
	// HandleRequest serves a member's request for a method that this package does not implement. It returns false if
	// it does not implement the method either. It may be nil.
	HandleRequest func(ctx context.Context, requester rpc.Peer, method string, body []byte, w io.Writer) bool
	// HandleGuestRequest is HandleRequest for the requests between a member and a guest. It may be nil.
	HandleGuestRequest func(method string, body []byte, w io.Writer) bool
	// OnHubConnected is called after each connection to a hub. It may be nil, and must not block.
	OnHubConnected func()
	// OnPeerChanged is called when another cell's presence or connection changes. It may be nil, and must not block.
	OnPeerChanged func()
	// Invites is nil unless this node admits new cells.
	Invites InvitePolicy
}

// Mesh is one cell's endpoint in its fleet's network. It is safe for concurrent use.
type Mesh struct {
	ledger    *ledger.Ledger
	host      *transport.Host
	tasks     *taskGroup
	startedAt time.Time
	// isJoining is set if the ledger had no entry of another member at Start.
	isJoining bool

	members   *membership
	addresses *addressBook
	sessions  *sessionTable
	// clients are the sessions of the reporters and guests that are connected to this member.
	clients   *sessionTable
	prober    *prober
	dialer    *dialer
	mdns      *mdnsDiscovery
	dht       *dhtDiscovery
	puncher   *holePuncher
	pubsub    *pubsubService
	presences *presenceTable
	publisher *presencePublisher
	syncer    *syncer
	server    *peerServer
	hubs      *hubPool

	// redial makes the maintainer dial disconnected members before its next tick.
	redial syncutil.Signal
}

// Close publishes a final presence, closes all connections, and saves the address book.
func (m *Mesh) Close() error {
	m.publisher.publishShutdown()
	stopErr := m.stopComponents()
	saveErr := m.addresses.save()
	return errors.Join(stopErr, saveErr)
}

// Addrs returns the full addresses at which this cell listens.
func (m *Mesh) Addrs() []string {
	return transport.FormatFullAddrs(m.host.ID(), transport.ListListenAddrs(m.host))
}

// GetPresence returns the latest status of another cell. Its LastSeenAt may be from an earlier run of this node.
func (m *Mesh) GetPresence(cell id.Cell) presence.Status { return m.presences.getStatus(cell) }

// WaitForInitialPresence blocks, at most until initialPresenceTimeout after Start, until every active cell is live.
// It keeps the first response of a new node from reporting all cells as unreachable.
func (m *Mesh) WaitForInitialPresence(ctx context.Context) {
	if m.ledger.Role().IsRestricted() {
		m.waitForInitialSync(ctx)
		return
	}
	m.waitForFirstEntries(ctx)
	if timeout := initialPresenceTimeout - time.Since(m.startedAt); timeout > 0 {
		m.presences.waitUntilAllLive(ctx, timeout)
	}
}

// waitForFirstEntries blocks a cell that has just joined, at most until firstEntriesTimeout after Start, until it
// knows what the others have.
func (m *Mesh) waitForFirstEntries(ctx context.Context) {
	const pollInterval = 5 * time.Millisecond
	for m.isJoining && time.Since(m.startedAt) < firstEntriesTimeout && !m.syncer.hasSynced.Load() {
		_, isDownloading := m.ledger.GetDownloadProgress()
		if isDownloading || !syncutil.Sleep(ctx, pollInterval) {
			return
		}
	}
}

// waitForInitialSync blocks, at most until firstSyncTimeout after Start, until a sync with any peer has succeeded.
func (m *Mesh) waitForInitialSync(ctx context.Context) {
	if timeout := firstSyncTimeout - time.Since(m.startedAt); timeout > 0 && m.members.getSelf().IsActive() {
		m.syncer.changes.WaitUntil(ctx, timeout, m.syncer.hasSynced.Load)
	}
}

// IsConnected reports whether cell, of any role, has a connection to this one.
func (m *Mesh) IsConnected(cell id.Cell) bool {
	peerID, isKnown := m.members.getIndex().peerByCell[cell]
	return isKnown && m.dialer.isConnected(peerID)
}

// AnnouncePresence schedules an immediate presence, for when the state of a worker has changed.
func (m *Mesh) AnnouncePresence() { m.pubsub.presenceDue.Notify() }

// AnnounceEntries notifies the connected members that the ledger received entries from outside the mesh.
func (m *Mesh) AnnounceEntries() { m.pubsub.digestDue.Notify() }

// CheckLANDiscovery returns the reason, if one is known, why cells on the local network cannot discover this one.
func (m *Mesh) CheckLANDiscovery() error { return m.mdns.checkHealth() }

// AddPeer stores the first address in info and connects to it. The address is removed again only if the error is
// ErrNotAdmitted.
func (m *Mesh) AddPeer(ctx context.Context, info peer.AddrInfo) error {
	if info.ID == m.host.ID() {
		return fmt.Errorf("%w: the address is this cell's own", ErrNotAdmitted)
	}
	m.addresses.addDialedAddr(info.ID, info.Addrs[0])
	session, err := m.dialer.connectMember(ctx, info.ID)
	switch {
	case err == nil:
		session.waitForFirstSync(ctx)
	case errors.Is(err, ErrNotAdmitted):
		m.addresses.clearAddrs(info.ID)
	}
	saveErr := m.addresses.save()
	return errors.Join(err, saveErr)
}

// RemovePeer deletes the addresses of peerID and disconnects from it. Discovery may find a member again.
func (m *Mesh) RemovePeer(peerID peer.ID) error {
	m.addresses.clearAddrs(peerID)
	m.host.Peerstore().ClearAddrs(peerID)
	closeErr := m.host.Network().ClosePeer(peerID)
	saveErr := m.addresses.save()
	return errors.Join(closeErr, saveErr)
}

// CheckHub verifies that the hub at info responds and serves this fleet, without adding it to the fleet.
func (m *Mesh) CheckHub(ctx context.Context, info peer.AddrInfo) error {
	return m.hubs.checkHub(ctx, info)
}

// WaitForHub connects to the hubs that the ledger now lists, and waits briefly for the first sync with hubID.
func (m *Mesh) WaitForHub(ctx context.Context, hubID peer.ID) {
	m.hubs.reconcileClients()
	if hub := m.hubs.getClient(hubID); hub != nil {
		hub.waitForFirstSync(ctx)
	}
}

// LeaveHub calls writeRemoval, which appends the entry that removes hubID from the fleet. It pushes that entry to the
// hub before it disconnects, because some cells may have no other source for it.
func (m *Mesh) LeaveHub(ctx context.Context, hubID peer.ID, writeRemoval func() error) error {
	return m.hubs.removeHub(ctx, hubID, writeRemoval)
}

package relay

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
	"golang.org/x/time/rate"

	"creatura/gossip/hubproto"
	"creatura/gossip/rpc"
	"creatura/gossip/trustproto"
	"creatura/ledger/id"
	"creatura/ledger/identity"
)

const (
	// authTimeout is how long a connection has to make an authorized request, and how long an invitee has to join.
	authTimeout = 10 * time.Second
	// maxInviteCount limits the invites that one connection registers.
	maxInviteCount = 256
	// maxSponsorCount limits the members that one applicant may dial.
	maxSponsorCount = 8
	// maxRequestsPerSecond applies to each connection. Requests above it are delayed, not rejected.
	maxRequestsPerSecond = 100
)

// clientConn is the authenticated connection of a member or an invitee.
type clientConn struct {
	conn network.Conn
	// inviterIDs are set for an invitee. They are the only peers that it may dial.
	inviterIDs []peer.ID

	// These are set for a cell of a fleet, whatever its role.
	fleet    *fleet
	cell     id.Cell
	role     identity.Role
	limiter  *rate.Limiter
	uploadMu sync.Mutex

	// connRegistry.mu guards these.
	isRegistered bool
	invites      []hubproto.InviteHash
}

func (c *clientConn) isMember() bool { return c.fleet != nil }

func (c *clientConn) isRevoked() bool {
	return c.isMember() && !c.fleet.ledger.Trust().IsActive(c.cell)
}

func (c *clientConn) hasOpenInvite(inviteHash id.Hash) bool {
	return slices.ContainsFunc(c.invites, func(invite hubproto.InviteHash) bool {
		return invite.Hash == inviteHash && time.Now().Before(invite.ExpiresAt.Std())
	})
}

// onlineSet is an immutable list of a fleet's registered cells.
type onlineSet struct {
	// version is random, so that it differs from any that a cell received before the hub restarted.
	version uint64
	cells   []id.Cell
	// replaced is closed when a newer set exists.
	replaced chan struct{}
}

// connRegistry tracks the identity behind each connection, and implements the circuit relay's ACL with it.
// A method whose name ends in Locked requires that the caller holds mu.
type connRegistry struct {
	mu            sync.Mutex
	clientsByPeer map[peer.ID][]*clientConn
	onlineSets    map[*fleet]onlineSet
}

func newConnRegistry() *connRegistry {
	return &connRegistry{clientsByPeer: map[peer.ID][]*clientConn{}, onlineSets: map[*fleet]onlineSet{}}
}

func (r *connRegistry) findByConnLocked(conn network.Conn) *clientConn {
	for _, client := range r.clientsByPeer[conn.RemotePeer()] {
		if client.conn == conn {
			return client
		}
	}
	return nil
}

// findByAddrLocked identifies a connection as the relay does. It returns nil for a revoked cell.
func (r *connRegistry) findByAddrLocked(peerID peer.ID, remoteAddr ma.Multiaddr) *clientConn {
	for _, client := range r.clientsByPeer[peerID] {
		if client.conn.RemoteMultiaddr().Equal(remoteAddr) && !client.isRevoked() {
			return client
		}
	}
	return nil
}

func (r *connRegistry) filterClientsLocked(isMatch func(*clientConn) bool) []*clientConn {
	var matches []*clientConn
	for _, clients := range r.clientsByPeer {
		for _, client := range clients {
			if isMatch(client) {
				matches = append(matches, client)
			}
		}
	}
	return matches
}

// listCellsLocked returns the distinct cells of the matching clients, sorted.
func (r *connRegistry) listCellsLocked(isMatch func(*clientConn) bool) []id.Cell {
	var cells []id.Cell
	for _, client := range r.filterClientsLocked(isMatch) {
		cells = append(cells, client.cell)
	}
	slices.SortFunc(cells, id.Cell.Compare)
	return slices.Compact(cells)
}

func (r *connRegistry) addClientLocked(client *clientConn) {
	// removeConn may have run already for a closed connection, and would not run again.
	if client.conn.IsClosed() {
		return
	}
	peerID := client.conn.RemotePeer()
	r.clientsByPeer[peerID] = append(r.clientsByPeer[peerID], client)
}

// startAuthTimer closes conn after authTimeout, unless it has authenticated as a member by then.
func (r *connRegistry) startAuthTimer(conn network.Conn) {
	time.AfterFunc(authTimeout, func() {
		r.mu.Lock()
		client := r.findByConnLocked(conn)
		r.mu.Unlock()
		if client == nil || !client.isMember() {
			_ = conn.Close()
		}
	})
}

// admitMember returns the client on conn. For a new one, it enforces the fleet's quota of maxCellCount.
func (r *connRegistry) admitMember(
	conn network.Conn, fleet *fleet, cell id.Cell, maxCellCount int,
) (client *clientConn, isNew bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if existing := r.findByConnLocked(conn); existing != nil {
		// A connection belongs to one fleet.
		if existing.fleet != fleet {
			return nil, false, newUnauthorizedError(errUnknownCaller)
		}
		return existing, false, nil
	}
	connectedCells := r.listCellsLocked(func(other *clientConn) bool { return other.fleet == fleet })
	if len(connectedCells) >= maxCellCount && !slices.Contains(connectedCells, cell) {
		message := fmt.Sprintf("this hub accepts at most %d connected cells for each fleet; "+
			"its operator can raise --max-cells", maxCellCount)
		return nil, false, &rpc.RemoteError{Code: "quota", Message: message}
	}
	limiter := rate.NewLimiter(maxRequestsPerSecond, maxRequestsPerSecond)
	client = &clientConn{
		conn:    conn,
		fleet:   fleet,
		cell:    cell,
		role:    fleet.ledger.Trust().GetRole(cell),
		limiter: limiter,
	}
	r.addClientLocked(client)
	return client, true, nil
}

// admitInvitee lets the unauthenticated peer on conn dial the member that registered inviteHash, if there is one.
func (r *connRegistry) admitInvitee(conn network.Conn, inviteHash id.Hash) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	inviters := r.filterClientsLocked(func(client *clientConn) bool { return client.hasOpenInvite(inviteHash) })
	if len(inviters) == 0 || r.findByConnLocked(conn) != nil {
		return false
	}
	r.addClientLocked(&clientConn{conn: conn, inviterIDs: []peer.ID{inviters[0].conn.RemotePeer()}})
	return true
}

// admitApplicant lets the unauthenticated peer on conn dial some online members that may admit it, and returns them.
func (r *connRegistry) admitApplicant(conn network.Conn, fleet *fleet, invite *identity.Invite) []peer.ID {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.findByConnLocked(conn) != nil {
		return nil
	}
	sponsors := r.filterClientsLocked(func(client *clientConn) bool {
		return client.fleet == fleet && client.isRegistered && invite.CanBeSponsoredBy(client.cell)
	})
	var sponsorIDs []peer.ID
	for _, sponsor := range sponsors[:min(len(sponsors), maxSponsorCount)] {
		sponsorIDs = append(sponsorIDs, sponsor.conn.RemotePeer())
	}
	r.addClientLocked(&clientConn{conn: conn, inviterIDs: sponsorIDs})
	return sponsorIDs
}

// registerClient adds client to its fleet's online set, and replaces its invites. It closes the cell's other registered
// connections: the cell has changed networks, and the relay would keep routing circuits to the dead connection.
func (r *connRegistry) registerClient(client *clientConn, invites []hubproto.InviteHash) {
	r.mu.Lock()
	staleClients := slices.Clone(r.clientsByPeer[client.conn.RemotePeer()])
	staleClients = slices.DeleteFunc(staleClients, func(other *clientConn) bool {
		return other == client || !other.isRegistered
	})
	client.invites = invites[:min(len(invites), maxInviteCount)]
	if !client.isRegistered {
		client.isRegistered = true
		r.rebuildOnlineSetLocked(client.fleet)
	}
	r.mu.Unlock()
	closeClients(staleClients)
}

func (r *connRegistry) removeConn(conn network.Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	client := r.findByConnLocked(conn)
	if client == nil {
		return
	}
	peerID := conn.RemotePeer()
	remaining := slices.DeleteFunc(r.clientsByPeer[peerID], func(other *clientConn) bool { return other == client })
	if len(remaining) == 0 {
		delete(r.clientsByPeer, peerID)
	} else {
		r.clientsByPeer[peerID] = remaining
	}
	if client.isRegistered {
		r.rebuildOnlineSetLocked(client.fleet)
	}
}

func (r *connRegistry) disconnectRevoked(fleet *fleet) {
	r.mu.Lock()
	revoked := r.filterClientsLocked(func(client *clientConn) bool {
		return client.fleet == fleet && client.isRevoked()
	})
	r.mu.Unlock()
	for _, client := range revoked {
		trustproto.DisconnectIfInactive(fleet.ledger, client.cell, client.conn)
	}
}

// closeClients must be called without connRegistry.mu, which the disconnect notification locks.
func closeClients(clients []*clientConn) {
	for _, client := range clients {
		_ = client.conn.Close()
	}
}

func (r *connRegistry) getOnlineSet(fleet *fleet) onlineSet {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, ok := r.onlineSets[fleet]; !ok {
		r.rebuildOnlineSetLocked(fleet)
	}
	return r.onlineSets[fleet]
}

func (r *connRegistry) rebuildOnlineSetLocked(fleet *fleet) {
	if previous, ok := r.onlineSets[fleet]; ok {
		close(previous.replaced)
	}
	cells := r.listCellsLocked(func(client *clientConn) bool { return client.fleet == fleet && client.isRegistered })
	r.onlineSets[fleet] = onlineSet{version: rand.Uint64(), cells: cells, replaced: make(chan struct{})}
}

// AllowReserve implements circuit.ACLFilter. Only an active member may reserve.
func (r *connRegistry) AllowReserve(peerID peer.ID, remoteAddr ma.Multiaddr) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	client := r.findByAddrLocked(peerID, remoteAddr)
	return client != nil && client.role == identity.RoleMember
}

// AllowConnect implements circuit.ACLFilter. A member may dial the registered cells of its fleet, and an invitee its
// inviter.
func (r *connRegistry) AllowConnect(sourceID peer.ID, sourceAddr ma.Multiaddr, targetID peer.ID) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	source := r.findByAddrLocked(sourceID, sourceAddr)
	if source == nil {
		return false
	}
	return slices.ContainsFunc(r.clientsByPeer[targetID], func(target *clientConn) bool {
		return target.isRegistered && (target.fleet == source.fleet || slices.Contains(source.inviterIDs, targetID))
	})
}

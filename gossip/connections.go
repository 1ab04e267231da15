package gossip

import (
	"context"
	"log/slog"
	"slices"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"

	"creatura/gossip/transport"
	"creatura/ledger"
)

func isDirect(conn network.Conn) bool { return !transport.IsRelayed(conn.RemoteMultiaddr()) }

func isDirectOutbound(conn network.Conn) bool {
	return isDirect(conn) && conn.Stat().Direction == network.DirOutbound
}

func hasConn(swarm network.Network, peerID peer.ID) bool { return len(swarm.ConnsToPeer(peerID)) > 0 }

func hasDirectConn(swarm network.Network, peerID peer.ID) bool {
	return slices.ContainsFunc(swarm.ConnsToPeer(peerID), isDirect)
}

// connHandler admits or closes each new connection, and opens and closes the sessions of members.
type connHandler struct {
	network         network.Network
	members         *membership
	introducer      *introducer
	addresses       *addressBook
	sessions        *sessionTable
	clients         *sessionTable
	ledger          *ledger.Ledger
	dialer          *dialer
	presences       *presenceTable
	prober          *prober
	syncer          *syncer
	hubs            *hubPool
	tasks           *taskGroup
	log             *slog.Logger
	onSessionClosed func()
}

// start handles the connections that are open and all future ones.
func (h *connHandler) start() {
	h.network.Notify(&network.NotifyBundle{
		ConnectedF: func(_ network.Network, conn network.Conn) {
			h.tasks.spawn(func() { h.handleConnected(conn) })
		},
		DisconnectedF: func(_ network.Network, conn network.Conn) {
			h.sessions.changes.Notify() // outside the task, which does not run during shutdown
			h.tasks.spawn(func() { h.handleDisconnected(conn.RemotePeer()) })
		},
	})
	for _, conn := range h.network.Conns() {
		h.tasks.spawn(func() { h.handleConnected(conn) })
	}
}

func (h *connHandler) handleConnected(conn network.Conn) {
	peerID := conn.RemotePeer()
	if h.hubs.getClient(peerID) != nil {
		return
	}
	if h.ledger.Role().IsRestricted() {
		h.handleMemberDialed(conn)
		return
	}
	if h.members.getIndex().isRevoked(peerID) {
		h.introducer.sendIntroduction(h.tasks.ctx, peerID)
		_ = conn.Close()
		return
	}
	h.tasks.spawn(func() { h.introducer.sendIntroduction(h.tasks.ctx, peerID) })
	if h.members.waitForAdmission(h.tasks.ctx, peerID) {
		h.addMemberConn(conn)
		return
	}
	if index := h.members.getIndex(); index.isRestricted(peerID) {
		h.clients.ensureSession(h.tasks.ctx, peerID, index.cellByPeer[peerID])
		if conn.IsClosed() {
			h.handleDisconnected(peerID)
		}
		return
	}
	// The peer may have been added as a hub during the wait.
	if h.hubs.getClient(peerID) == nil {
		_ = conn.Close()
	}
}

// handleMemberDialed is handleConnected on a reporter or a guest.
func (h *connHandler) handleMemberDialed(conn network.Conn) {
	ctx, cancel := context.WithTimeout(h.tasks.ctx, admissionTimeout)
	defer cancel()
	peerID := conn.RemotePeer()
	err := h.dialer.presentCredentials(ctx, peerID)
	if err != nil || !h.members.getSelf().IsActive() || !h.members.getIndex().isActive(peerID) {
		_ = conn.Close()
		return
	}
	h.addMemberConn(conn)
}

func (h *connHandler) addMemberConn(conn network.Conn) {
	peerID := conn.RemotePeer()
	if isDirectOutbound(conn) {
		h.addresses.addDialedAddr(peerID, conn.RemoteMultiaddr())
	}
	session, isNew := h.sessions.ensureSession(h.tasks.ctx, peerID, h.members.getIndex().cellByPeer[peerID])
	if isNew {
		h.log.Info("connected", "cell", session.cell.Short(), "relayed", !isDirect(conn))
		h.tasks.spawn(func() { h.syncer.syncLoop(session) })
		if h.ledger.Role().IsRestricted() {
			h.tasks.spawn(func() { h.syncer.pollLoop(session) })
		}
	} else {
		h.tasks.spawn(func() { h.pruneConns(session) })
	}
	// The disconnection may have been handled before the session existed.
	if conn.IsClosed() {
		h.handleDisconnected(peerID)
	}
}

// pruneConns runs when a member opens a second connection. Either the member changed networks and the first connection
// is dead, or hole punching succeeded and the relayed connection is redundant.
func (h *connHandler) pruneConns(session *peerSession) {
	h.prober.closeDeadConns(session.ctx, session.peerID, shortProbeTimeout)
	conns := session.listConns()
	if slices.ContainsFunc(conns, isDirect) {
		for _, relayed := range slices.DeleteFunc(conns, isDirect) {
			_ = relayed.Close()
		}
	}
	session.resync.Notify()
}

func (h *connHandler) handleDisconnected(peerID peer.ID) {
	hub := h.hubs.getClient(peerID)
	if hub != nil && !hub.isOnline() {
		hub.redial.Notify()
	}
	if _, isClosed := h.clients.closeIfDisconnected(peerID, h.presences.tracker.Expire); isClosed {
		h.onSessionClosed()
	}
	session, isClosed := h.sessions.closeIfDisconnected(peerID, h.presences.tracker.Expire)
	switch {
	case isClosed:
		h.log.Info("disconnected", "cell", session.cell.Short())
		h.onSessionClosed()
	case session != nil:
		session.resync.Notify() // gossip messages may have been lost with the connection
	}
}

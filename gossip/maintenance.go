package gossip

import (
	"fmt"
	"log/slog"
	"net"
	"time"

	"creatura/gossip/syncutil"
)

const (
	// tickInterval is the time between two checks of the network interfaces and the connections.
	tickInterval = time.Second
	// maxTickInterval is the wall-clock time between two ticks above which the computer must have been suspended.
	maxTickInterval = 5 * tickInterval
	// addressSaveInterval applies while only timestamps change. A changed address is saved at the next tick.
	addressSaveInterval = time.Minute
)

// maintainer runs the periodic work of the other components on one goroutine.
type maintainer struct {
	redialer  *redialer
	addresses *addressBook
	sessions  *sessionTable
	presences *presenceTable
	prober    *prober
	mdns      *mdnsDiscovery
	puncher   *holePuncher
	pubsub    *pubsubService
	hubs      *hubPool
	tasks     *taskGroup
	log       *slog.Logger
	redial    syncutil.Signal
	// isRestricted is set on a reporter and a guest.
	isRestricted bool

	interfaceAddrs string
	tickedAt       time.Time
	savedAt        time.Time
	probedAt       time.Time
}

// maintenanceLoop dials disconnected peers at each tick and each redial notification.
func (m *maintainer) maintenanceLoop() {
	m.redialer.reset()
	defer m.mdns.stop()
	m.interfaceAddrs = formatInterfaceAddrs()
	m.tickedAt = time.Now()
	m.savedAt = m.tickedAt
	m.probedAt = m.tickedAt
	for {
		if now := time.Now(); now.Sub(m.tickedAt) >= tickInterval {
			m.runTick(now)
		}
		hasDisconnectedPeer := m.redialer.dialDisconnected()
		m.mdns.restartIfDue(hasDisconnectedPeer)
		if !m.redial.Wait(m.tasks.ctx, tickInterval-time.Since(m.tickedAt)) {
			return
		}
	}
}

func (m *maintainer) runTick(now time.Time) {
	// Round strips the monotonic reading, which does not advance during suspend.
	wasSuspended := now.Round(0).Sub(m.tickedAt.Round(0)) > maxTickInterval
	interfaceAddrs := formatInterfaceAddrs()
	if wasSuspended || interfaceAddrs != m.interfaceAddrs {
		m.log.Info("network changed", "suspended", wasSuspended)
		m.interfaceAddrs = interfaceAddrs
		m.handleNetworkChange()
	}
	m.tickedAt = now
	if !m.isRestricted {
		m.pubsub.repairSubscriptions()
		m.probeOverduePeers()
		m.puncher.retryRelayedConns()
	} else if now.Sub(m.probedAt) > hubProbeInterval {
		m.probedAt = now
		for _, session := range m.sessions.listSessions() { // No presence arrives whose absence would cause this.
			m.prober.startProbe(session.ctx, session.peerID, probeTimeout)
		}
	}
	if m.addresses.hasUnsavedAddrs() || now.Sub(m.savedAt) > addressSaveInterval {
		if err := m.addresses.save(); err != nil {
			m.log.Warn("saving peer addresses failed", "error", err)
		}
		m.savedAt = now
	}
}

func formatInterfaceAddrs() string {
	addrs, _ := net.InterfaceAddrs() // a failure is equivalent to having no network
	return fmt.Sprint(addrs)
}

// handleNetworkChange discards the state that belongs to the previous network, and probes every connection.
func (m *maintainer) handleNetworkChange() {
	m.redialer.reset()
	m.mdns.stop()
	m.prober.startProbeOfAllPeers()
	for _, hub := range m.hubs.listClients() {
		hub.reconnectNow()
	}
	m.pubsub.presenceDue.Notify()
}

// probeOverduePeers probes the connected members whose presence became overdue within the last few ticks.
func (m *maintainer) probeOverduePeers() {
	for _, session := range m.sessions.listSessions() {
		status := m.presences.getStatus(session.cell)
		overdue := time.Since(status.LastSeenAt) - max(toPresenceInterval(status.TTL), presenceInterval)
		if tickInterval < overdue && overdue <= 3*tickInterval {
			m.prober.startProbe(session.ctx, session.peerID, probeTimeout)
		}
	}
}

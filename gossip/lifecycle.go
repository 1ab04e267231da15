package gossip

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/peer"

	"creatura/gossip/syncutil"
	"creatura/gossip/transport"
	"creatura/gossip/trustproto"
	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
)

// ledgerReactionInterval is the minimum time between two reactions to ledger changes.
const ledgerReactionInterval = 50 * time.Millisecond

// Start listens on config.ListenAddrs and starts to connect to the fleet.
func Start(config Config) (*Mesh, error) {
	if config.OnPeerChanged == nil {
		config.OnPeerChanged = func() {}
	}
	if config.OnHubConnected == nil {
		config.OnHubConnected = func() {}
	}
	m := &Mesh{
		ledger:    config.Ledger,
		startedAt: time.Now(),
		isJoining: config.Ledger.Summary().CellCount <= 1 && len(config.Ledger.Trust().ActiveMembers()) > 1,
		members:   &membership{ledger: config.Ledger},
		redial:    syncutil.NewSignal(),
	}
	if config.Ledger.Role().IsRestricted() {
		config.ListenAddrs, config.IsMDNSEnabled = nil, false
	}
	hostKey, err := transport.NewHostKey(config.Keys)
	if err != nil {
		return nil, err
	}
	m.addresses, err = loadAddressBook(config.Ledger, config.PeerAddrs)
	if err != nil {
		return nil, err
	}
	m.host, err = transport.NewMonitoredHost(hostKey, config.ListenAddrs, revocationGater{members: m.members})
	if err != nil {
		return nil, err
	}
	m.tasks = newTaskGroup()
	memberHost := membersOnlyHost{Host: m.host, members: m.members, ctx: m.tasks.ctx}
	m.buildConnectivity(config, memberHost)
	m.buildReplication(config)
	if err := m.startComponents(config, memberHost); err != nil {
		stopErr := m.stopComponents()
		return nil, errors.Join(err, stopErr)
	}
	return m, nil
}

// buildConnectivity creates the components that find, open and track connections. It starts none of them.
func (m *Mesh) buildConnectivity(config Config, memberHost host.Host) {
	m.sessions = newSessionTable(memberHost, cellProtocol)
	if m.ledger.Role().IsRestricted() {
		m.sessions.protocolID = restrictedProtocol
	}
	m.clients = newSessionTable(m.host, restrictedProtocol)
	m.prober = &prober{host: m.host, tasks: m.tasks}
	m.dialer = &dialer{host: m.host, members: m.members, addresses: m.addresses, sessions: m.sessions}
	m.mdns = &mdnsDiscovery{
		host:        m.host,
		dialer:      m.dialer,
		tasks:       m.tasks,
		log:         config.Log,
		isEnabled:   config.IsMDNSEnabled,
		serviceName: deriveMDNSServiceName(config.Salt),
	}
	m.dht = &dhtDiscovery{members: m.members, dialer: m.dialer}
	m.puncher = &holePuncher{host: m.host, sessions: m.sessions, tasks: m.tasks}
}

// buildReplication creates the components that exchange entries and presence. It starts none of them.
func (m *Mesh) buildReplication(config Config) {
	m.presences = newPresenceTable(m.ledger, m.members, m.addresses, m.sessions)
	m.presences.onChanged = config.OnPeerChanged
	m.presences.onAddrsChanged = m.redial.Notify
	m.pubsub = newPubsubService(m.ledger, m.members, m.sessions, m.presences, m.tasks, config.Log)
	m.publisher = &presencePublisher{
		ledger:      m.ledger,
		host:        m.host,
		members:     m.members,
		sessions:    m.sessions,
		pubsub:      m.pubsub,
		tasks:       m.tasks,
		listWorkers: config.ListWorkers,
		bootID:      rand.Uint64(),
	}
	m.syncer = &syncer{
		ledger:          m.ledger,
		members:         m.members,
		addresses:       m.addresses,
		presences:       m.presences,
		log:             config.Log,
		onEntriesPulled: m.pubsub.digestDue.Notify,
		onReported:      m.pubsub.presenceDue.Notify,
		slot:            make(chan struct{}, 1),
	}
	m.server = &peerServer{
		ledger:        m.ledger,
		members:       m.members,
		sessions:      m.sessions,
		prober:        m.prober,
		presences:     m.presences,
		publisher:     m.publisher,
		pubsub:        m.pubsub,
		ctx:           m.tasks.ctx,
		handleRequest: config.HandleRequest,
	}
	m.hubs = &hubPool{
		ledger:      m.ledger,
		keys:        config.Keys,
		host:        m.host,
		members:     m.members,
		sessions:    m.sessions,
		dialer:      m.dialer,
		prober:      m.prober,
		syncer:      m.syncer,
		tasks:       m.tasks,
		log:         config.Log,
		invites:     config.Invites,
		onConnected: config.OnHubConnected,
		seedAddrs:   config.HubAddrs,
		clients:     map[peer.ID]*hubClient{},
	}
}

// startComponents registers the protocol handlers and starts every background loop.
func (m *Mesh) startComponents(config Config, memberHost host.Host) error {
	introducer := &introducer{
		ledger:    m.ledger,
		host:      m.host,
		members:   m.members,
		addresses: m.addresses,
		secret:    entry.Secret(config.Salt.DeriveSecret(introductionLabel)),
	}
	restricted := &restrictedServer{
		ledger: m.ledger, presences: m.presences, pubsub: m.pubsub, ctx: m.tasks.ctx,
		handleGuestRequest: config.HandleGuestRequest,
	}
	transport.Handle(m.host, restrictedProtocol, restricted.serveRequest)
	if m.ledger.Role().IsRestricted() {
		m.ledger.OnAppend(func([]byte) {
			for _, session := range m.sessions.listSessions() {
				session.resync.Notify()
			}
		})
	} else if err := m.startMemberProtocols(config, memberHost, introducer); err != nil {
		return err
	}
	if m.ledger.Role() != identity.RoleGuest {
		m.tasks.spawn(m.publisher.publishLoop)
	}
	m.newConnHandler(config, introducer).start()
	m.hubs.reconcileClients()
	m.tasks.spawn(m.watchLedgerLoop)
	m.tasks.spawn(m.newMaintainer(config).maintenanceLoop)
	return nil
}

// startMemberProtocols starts what a reporter and a guest do without.
func (m *Mesh) startMemberProtocols(config Config, memberHost host.Host, introducer *introducer) error {
	trustproto.Serve(m.host, func(isMatch func(*identity.Trust) bool) *ledger.Ledger {
		if isMatch(m.ledger.Trust()) {
			return m.ledger
		}
		return nil
	})
	joins := &joinServer{policy: config.Invites, hubs: m.hubs, tasks: m.tasks, log: config.Log}
	transport.Handle(m.host, introductionProtocol, introducer.serveIntroduction)
	transport.Handle(m.host, joinProtocol, joins.serveJoin)
	transport.Handle(m.host, applyProtocol, joins.serveApply)
	transport.Handle(memberHost, cellProtocol, m.server.serveRequest)

	if err := m.pubsub.start(memberHost); err != nil {
		return fmt.Errorf("start gossipsub: %w", err)
	}
	if err := m.dht.start(memberHost); err != nil {
		return fmt.Errorf("start DHT: %w", err)
	}
	if err := m.puncher.start(memberHost); err != nil {
		return fmt.Errorf("start hole punching: %w", err)
	}
	return nil
}

func (m *Mesh) newConnHandler(config Config, introducer *introducer) *connHandler {
	return &connHandler{
		network:    m.host.Network(),
		members:    m.members,
		introducer: introducer,
		addresses:  m.addresses,
		sessions:   m.sessions,
		clients:    m.clients,
		ledger:     m.ledger,
		dialer:     m.dialer,
		presences:  m.presences,
		prober:     m.prober,
		syncer:     m.syncer,
		hubs:       m.hubs,
		tasks:      m.tasks,
		log:        config.Log,
		onSessionClosed: func() {
			m.redial.Notify()
			config.OnPeerChanged()
		},
	}
}

func (m *Mesh) newMaintainer(config Config) *maintainer {
	return &maintainer{
		redialer: &redialer{
			host:          m.host,
			members:       m.members,
			addresses:     m.addresses,
			sessions:      m.sessions,
			presences:     m.presences,
			hubs:          m.hubs,
			dialer:        m.dialer,
			dht:           m.dht,
			tasks:         m.tasks,
			lookupLimiter: newLookupLimiter(),
		},
		addresses:    m.addresses,
		sessions:     m.sessions,
		presences:    m.presences,
		prober:       m.prober,
		mdns:         m.mdns,
		puncher:      m.puncher,
		pubsub:       m.pubsub,
		hubs:         m.hubs,
		tasks:        m.tasks,
		log:          config.Log,
		redial:       m.redial,
		isRestricted: m.ledger.Role().IsRestricted(),
	}
}

// watchLedgerLoop applies the ledger changes that concern the mesh: trust records, the list of hubs, and new keys.
func (m *Mesh) watchLedgerLoop() {
	ctx := m.tasks.ctx
	trust := m.ledger.Trust()
	m.forgetDepartedCells()
	for {
		changed := m.ledger.Changed()
		if current := m.ledger.Trust(); current != trust {
			trust = current
			m.members.disconnectInactive(m.host.Network())
			m.forgetDepartedCells()
			m.pubsub.digestDue.Notify()
			m.redial.Notify()
		}
		m.hubs.reconcileClients()
		m.presences.retryPending()
		if !syncutil.Sleep(ctx, m.members.scaleInterval(ledgerReactionInterval)) {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

// forgetDepartedCells drops the state that would otherwise grow with every ephemeral cell.
func (m *Mesh) forgetDepartedCells() {
	index := m.members.getIndex()
	hasDeparted := func(cell id.Cell) bool {
		member := index.trust.Member(cell)
		return member != nil && member.Departure != nil
	}
	m.addresses.deleteRecords(func(peerID peer.ID) bool { return hasDeparted(index.cellByPeer[peerID]) })
	m.presences.deleteCells(hasDeparted)
}

// stopComponents closes the host and waits for every background task. It accepts a partly started Mesh.
func (m *Mesh) stopComponents() error {
	m.tasks.cancel()
	dhtErr := m.dht.close()
	hostErr := m.host.Close()
	puncherErr := m.puncher.close()
	m.tasks.wait()
	return errors.Join(dhtErr, hostErr, puncherErr)
}

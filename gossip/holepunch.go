package gossip

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/event"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/p2p/protocol/holepunch"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"

	"creatura/gossip/transport"
)

const maxHolePunchDelay = 10 * time.Minute

// holePuncher replaces relayed connections with direct ones. The host's built-in service cannot retry, and its only
// attempt is when a circuit opens, when a cell that has just started may not know its public address.
type holePuncher struct {
	host     *transport.Host
	sessions *sessionTable
	tasks    *taskGroup
	// service is nil before start.
	service *holepunch.Service

	mu sync.Mutex
	// observedAddrs holds this cell's address as the remote end of each connection reported it.
	observedAddrs map[network.Conn]ma.Multiaddr
}

func (p *holePuncher) start(memberHost host.Host) error {
	subscription, err := p.host.EventBus().Subscribe(new(event.EvtPeerIdentificationCompleted))
	if err != nil {
		return err
	}
	p.observedAddrs = map[network.Conn]ma.Multiaddr{}
	p.tasks.spawn(func() { p.observeLoop(subscription) })
	timeoutOption := holepunch.DirectDialTimeout(dialTimeout / 2)
	p.service, err = holepunch.NewService(memberHost, p.host.IDService(), p.listPublicAddrs, timeoutOption)
	return err
}

func (p *holePuncher) close() error {
	if p.service == nil {
		return nil
	}
	return p.service.Close()
}

func (p *holePuncher) observeLoop(subscription event.Subscription) {
	defer subscription.Close()
	for {
		select {
		case received := <-subscription.Out():
			identified, ok := received.(event.EvtPeerIdentificationCompleted)
			// Anyone can connect inbound, so only the peers that this cell dialed are trusted as observers.
			if ok && identified.ObservedAddr != nil && isDirectOutbound(identified.Conn) {
				p.recordObservedAddr(identified.Conn, identified.ObservedAddr)
			}
		case <-p.tasks.ctx.Done():
			return
		}
	}
}

func (p *holePuncher) recordObservedAddr(conn network.Conn, addr ma.Multiaddr) {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.observedAddrs, func(conn network.Conn, _ ma.Multiaddr) bool { return conn.IsClosed() })
	p.observedAddrs[conn] = addr
}

func (p *holePuncher) listPublicAddrs() []ma.Multiaddr {
	addrs := transport.ListListenAddrs(p.host)
	p.mu.Lock()
	defer p.mu.Unlock()
	for conn, addr := range p.observedAddrs {
		if !conn.IsClosed() {
			addrs = append(addrs, addr)
		}
	}
	return slices.DeleteFunc(ma.Unique(addrs), func(addr ma.Multiaddr) bool { return !manet.IsPublicAddr(addr) })
}

// retryRelayedConns starts the hole punches that are due. The delay until the next is the age of the connection.
func (p *holePuncher) retryRelayedConns() {
	for _, session := range p.sessions.listSessions() {
		conns := session.listConns()
		if len(conns) != 1 || isDirect(conns[0]) || time.Now().Before(session.nextHolePunchAt) {
			continue
		}
		// In the protocol, the side that accepted the relayed connection initiates.
		stats := conns[0].Stat()
		if stats.Direction != network.DirInbound {
			continue
		}
		session.nextHolePunchAt = time.Now().Add(min(time.Since(stats.Opened), maxHolePunchDelay))
		if len(p.listPublicAddrs()) > 0 {
			// DirectConnect takes no context, so shutdown must not wait for it.
			go func() { _ = p.service.DirectConnect(session.peerID) }()
		}
	}
}

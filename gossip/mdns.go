package gossip

import (
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/peerstore"
	"github.com/libp2p/go-libp2p/p2p/discovery/mdns"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"

	"creatura/gossip/transport"
	"creatura/ledger/identity"
)

// The mDNS library reports each peer once and stops querying after one failure, so the service is restarted, with
// exponential backoff, while any peer is disconnected.
const (
	minMDNSRestartInterval = 5 * time.Second
	maxMDNSRestartInterval = time.Minute
)

// ErrMDNSDisabled means that Config.IsMDNSEnabled is false.
var ErrMDNSDisabled = errors.New("mDNS is disabled")

// mdnsDiscovery finds the fleet's cells on the local network.
type mdnsDiscovery struct {
	host        host.Host
	dialer      *dialer
	tasks       *taskGroup
	log         *slog.Logger
	isEnabled   bool
	serviceName string
	// startErr points to the result of the latest start.
	startErr atomic.Pointer[error]

	// Only the maintainer's goroutine uses these. service is nil unless it is running.
	service         mdns.Service
	startedAt       time.Time
	restartInterval time.Duration
}

// deriveMDNSServiceName returns a name that keeps fleets from dialing each other and does not identify the owner.
func deriveMDNSServiceName(salt identity.Salt) string {
	tag := salt.DeriveSecret("mdns")
	return "_cr" + hex.EncodeToString(tag[:6]) + "._udp"
}

// restartIfDue starts the service if it is stopped, and restarts it if hasDisconnectedPeer, as the backoff allows.
func (d *mdnsDiscovery) restartIfDue(hasDisconnectedPeer bool) {
	if !hasDisconnectedPeer && d.service != nil {
		d.restartInterval = minMDNSRestartInterval
		return
	}
	if d.isEnabled && time.Since(d.startedAt) > d.restartInterval {
		d.restart()
	}
}

func (d *mdnsDiscovery) restart() {
	nextInterval := min(max(2*d.restartInterval, minMDNSRestartInterval), maxMDNSRestartInterval)
	d.stop()
	d.startedAt = time.Now()
	d.restartInterval = nextInterval
	service := mdns.NewMdnsService(mdnsHost{Host: d.host}, d.serviceName, d)
	err := service.Start()
	d.startErr.Store(&err)
	if err != nil {
		// This is expected while no interface is up. A network change retries at once.
		d.log.Debug("mDNS failed to start", "error", err)
		_ = service.Close()
		return
	}
	d.service = service
}

// stop closes the service and clears the backoff, so that the next restartIfDue starts it.
func (d *mdnsDiscovery) stop() {
	if d.service != nil {
		_ = d.service.Close()
	}
	d.service = nil
	d.startedAt = time.Time{}
	d.restartInterval = 0
}

func (d *mdnsDiscovery) checkHealth() error {
	if !d.isEnabled {
		return ErrMDNSDisabled
	}
	if len(listLANAddrs(d.host)) == 0 {
		return errors.New("this cell has no listen address outside loopback")
	}
	startErr := d.startErr.Load()
	if startErr != nil && *startErr != nil {
		return fmt.Errorf("mDNS failed to start: %w", *startErr)
	}
	return nil
}

// HandlePeerFound implements mdns.Notifee. Announcements are unauthenticated, so an address enters the address book
// only after a connection to it is admitted.
func (d *mdnsDiscovery) HandlePeerFound(info peer.AddrInfo) {
	// The addresses are kept for a connected peer too, because a network change may have broken its connection.
	d.host.Peerstore().AddAddrs(info.ID, info.Addrs, peerstore.TempAddrTTL)
	if !hasDirectConn(d.host.Network(), info.ID) {
		d.tasks.spawn(func() { _ = d.dialer.dialDirect(d.tasks.ctx, info.ID, info.Addrs) })
	}
}

// listLANAddrs returns the addresses to announce, which must fit one packet.
func listLANAddrs(localHost host.Host) []ma.Multiaddr {
	addrs := slices.DeleteFunc(transport.ListListenAddrs(localHost), manet.IsIPLoopback)
	return truncateSlice(addrs, maxAddrCount)
}

// mdnsHost makes the mDNS service announce the current addresses. The swarm caches its own list for a minute.
type mdnsHost struct{ host.Host }

func (h mdnsHost) Network() network.Network {
	return mdnsNetwork{Network: h.Host.Network(), host: h.Host}
}

type mdnsNetwork struct {
	network.Network
	host host.Host
}

func (n mdnsNetwork) InterfaceListenAddresses() ([]ma.Multiaddr, error) {
	return listLANAddrs(n.host), nil
}

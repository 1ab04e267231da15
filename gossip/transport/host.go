// Package transport is the libp2p layer that cells and hubs share: a host with limits that suit a fleet, requests over
// its streams, and a monitor of its peers' activity.
package transport

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/connmgr"
	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/event"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/sec"
	"github.com/libp2p/go-libp2p/core/transport"
	basichost "github.com/libp2p/go-libp2p/p2p/host/basic"
	"github.com/libp2p/go-libp2p/p2p/host/eventbus"
	"github.com/libp2p/go-libp2p/p2p/host/peerstore/pstoremem"
	"github.com/libp2p/go-libp2p/p2p/muxer/yamux"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	"github.com/libp2p/go-libp2p/p2p/net/upgrader"
	circuit "github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/client"
	tls "github.com/libp2p/go-libp2p/p2p/security/tls"
	quic "github.com/libp2p/go-libp2p/p2p/transport/quic"
	"github.com/libp2p/go-libp2p/p2p/transport/quicreuse"
	"github.com/libp2p/go-libp2p/p2p/transport/tcp"
	"github.com/libp2p/go-libp2p/p2p/transport/websocket"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

const (
	// nonTCPDialDelay favors TCP, which uses much less CPU than QUIC for a bulk transfer.
	nonTCPDialDelay = 150 * time.Millisecond
	// rttMeasurementInterval replaces yamux's default, at which the measurements are a fifth of an idle connection's
	// traffic. They only size the receive windows.
	rttMeasurementInterval = 10 * time.Minute
)

// Host is a libp2p host that opens no connection unless it is asked to.
//
// It is assembled by hand, because libp2p.New links WebRTC, WebTransport and other unused packages, whose
// initialization would delay every hook process.
type Host struct {
	*basichost.BasicHost
	// Monitor is nil unless NewMonitoredHost created the host.
	Monitor  *Monitor
	closeUDP func() error
}

// NewHost starts a host that listens on listenAddrs. The gater may be nil.
func NewHost(key crypto.PrivKey, listenAddrs []ma.Multiaddr, gater connmgr.ConnectionGater) (*Host, error) {
	return startHost(key, listenAddrs, gater, nil)
}

// NewMonitoredHost is like NewHost, but adds a Monitor, for a process that waits for responses.
func NewMonitoredHost(key crypto.PrivKey, listenAddrs []ma.Multiaddr, gater connmgr.ConnectionGater) (*Host, error) {
	return startHost(key, listenAddrs, gater, new(Monitor))
}

func startHost(
	key crypto.PrivKey, listenAddrs []ma.Multiaddr, gater connmgr.ConnectionGater, monitor *Monitor,
) (*Host, error) {
	eventBus := eventbus.NewBus()
	hostSwarm, err := newSwarm(key, eventBus, gater, monitor)
	if err != nil {
		return nil, err
	}
	if monitor != nil {
		monitor.trackNetwork(hostSwarm)
	}
	// There is no connection manager, so the connections of members are never trimmed.
	options := &basichost.HostOpts{EventBus: eventBus, UserAgent: "creatura", DisableSignedPeerRecord: true}
	basicHost, err := basichost.NewHost(hostSwarm, options)
	if err != nil {
		return nil, err
	}
	h := &Host{BasicHost: basicHost, Monitor: monitor}
	if err := h.addTransports(hostSwarm, key, gater); err != nil {
		return nil, err
	}
	h.Start()
	h.SetStreamHandler(probeProtocol, func(stream network.Stream) { _ = stream.Close() })
	// Given several addresses at once, libp2p would ignore those that fail.
	for _, addr := range listenAddrs {
		if err := h.listenExclusively(addr); err != nil {
			_ = h.Close()
			return nil, fmt.Errorf("listening on %s: %w", addr, err)
		}
	}
	return h, nil
}

func newSwarm(
	key crypto.PrivKey, eventBus event.Bus, gater connmgr.ConnectionGater, monitor *Monitor,
) (*swarm.Swarm, error) {
	localID, err := peer.IDFromPrivateKey(key)
	if err != nil {
		return nil, err
	}
	peerstore, err := pstoremem.NewPeerstore()
	if err != nil {
		return nil, err
	}
	if err := peerstore.AddPrivKey(localID, key); err != nil {
		return nil, err
	}
	if err := peerstore.AddPubKey(localID, key.GetPublic()); err != nil {
		return nil, err
	}
	resources, err := newResourceManager()
	if err != nil {
		return nil, err
	}
	options := []swarm.Option{
		swarm.WithResourceManager(resources),
		swarm.WithConnectionGater(gater),
		swarm.WithDialRanker(rankTCPFirst),
		// Most dials fail because peers are suspended, which black hole detection would treat as a blocked protocol.
		swarm.WithUDPBlackHoleSuccessCounter(nil),
		swarm.WithIPv6BlackHoleSuccessCounter(nil),
	}
	if monitor != nil {
		options = append(options, swarm.WithMetrics(streamCounter{monitor: monitor}))
	}
	return swarm.NewSwarm(localID, peerstore, eventBus, options...)
}

// addTransports adds TCP, WebSocket, QUIC and relay circuits, all secured with TLS.
func (h *Host) addTransports(hostSwarm *swarm.Swarm, key crypto.PrivKey, gater connmgr.ConnectionGater) error {
	resources := hostSwarm.ResourceManager()
	connUpgrader, err := h.newUpgrader(key, resources, gater)
	if err != nil {
		return err
	}
	tcpTransport, err := tcp.NewTCPTransport(connUpgrader, resources, nil)
	if err != nil {
		return err
	}
	websocketTransport, err := websocket.New(connUpgrader, resources, nil)
	if err != nil {
		return err
	}
	udpSockets, err := newQUICConnManager(resources)
	if err != nil {
		return err
	}
	h.closeUDP = sync.OnceValue(udpSockets.Close)
	quicTransport, err := quic.NewTransport(key, udpSockets, nil, gater, resources)
	if err != nil {
		return err
	}
	for _, directTransport := range []transport.Transport{tcpTransport, websocketTransport, quicTransport} {
		if err := hostSwarm.AddTransport(directTransport); err != nil {
			return err
		}
	}
	return circuit.AddTransport(h, connUpgrader)
}

// newUpgrader returns the TLS and yamux layers for every transport except QUIC.
func (h *Host) newUpgrader(
	key crypto.PrivKey, resources network.ResourceManager, gater connmgr.ConnectionGater,
) (transport.Upgrader, error) {
	muxer := *yamux.DefaultTransport
	muxer.MeasureRTTInterval = rttMeasurementInterval
	muxers := []upgrader.StreamMuxer{{ID: yamux.ID, Muxer: &muxer}}
	var security sec.SecureTransport
	security, err := tls.New(tls.ID, key, muxers)
	if err != nil {
		return nil, err
	}
	if h.Monitor != nil {
		security = monitoredSecurity{SecureTransport: security, monitor: h.Monitor}
	}
	return upgrader.New([]sec.SecureTransport{security}, muxers, nil, resources, gater)
}

func newQUICConnManager(resources network.ResourceManager) (*quicreuse.ConnManager, error) {
	var resetKey, tokenKey [32]byte
	rand.Read(resetKey[:])
	rand.Read(tokenKey[:])
	return quicreuse.NewConnManager(resetKey, tokenKey,
		newQUICScopeOption(resources),
		quicreuse.VerifySourceAddress(resources.VerifySourceAddress),
	)
}

// Close closes all connections and listeners.
func (h *Host) Close() error {
	hostErr := h.BasicHost.Close()
	udpErr := h.closeUDP()
	return errors.Join(hostErr, udpErr)
}

// listenExclusively fails if the port of addr is in use. libp2p binds with SO_REUSEPORT, which hole punching needs, and
// would otherwise silently share the port with another node.
func (h *Host) listenExclusively(addr ma.Multiaddr) error {
	if IsRelayed(addr) {
		return nil // every host accepts circuits; configuring only this address disables the direct listeners
	}
	if len(addr) >= 2 && addr[1].Code() == ma.P_TCP && addr[1].Value() != "0" {
		testListener, err := manet.Listen(addr[:2])
		if err != nil {
			return err
		}
		_ = testListener.Close()
	}
	return h.Network().Listen(addr)
}

// rankTCPFirst delays the other addresses by nonTCPDialDelay if addrs has a TCP address.
func rankTCPFirst(addrs []ma.Multiaddr) []network.AddrDelay {
	hasTCP := slices.ContainsFunc(addrs, IsTCP)
	ranked := make([]network.AddrDelay, len(addrs))
	for i, addr := range addrs {
		ranked[i].Addr = addr
		if hasTCP && !IsTCP(addr) {
			ranked[i].Delay = nonTCPDialDelay
		}
	}
	return ranked
}

// ClearDialBackoff allows an immediate dial of peerID, whatever dials have failed before.
func ClearDialBackoff(localHost host.Host, peerID peer.ID) {
	if hostSwarm, ok := localHost.Network().(*swarm.Swarm); ok {
		hostSwarm.Backoff().Clear(peerID)
	}
}

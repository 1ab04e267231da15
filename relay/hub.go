// Package relay implements the hub: an always-on peer that relays connections between the cells of a fleet, and stores
// their ledger and files for the cells that are offline.
//
// It runs the same ledger and anti-entropy as a cell, but has no key that decrypts or signs entries. It can therefore
// withhold data, but cannot read or forge it.
package relay

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/network"
	circuit "github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/relay"
	ma "github.com/multiformats/go-multiaddr"

	"creatura/artifacts"
	"creatura/gossip/hubproto"
	"creatura/gossip/transport"
	"creatura/gossip/trustproto"
	"creatura/ledger"
	"creatura/ledger/id"
	"creatura/ledger/identity"
)

// The default quotas of each fleet.
const (
	DefaultMaxLedgerBytes = 8 << 30
	DefaultMaxCellCount   = 1000
)

// maxCircuitsPerPeer allows twice a cell's share of the circuits, and those of joining cells.
const maxCircuitsPerPeer = 64

// Config holds the settings of a Hub.
type Config struct {
	// Owners are the owner keys of the fleets that the hub serves.
	Owners []identity.OwnerKeys
	// Key determines the hub's peer ID. It has no authority in any fleet.
	Key           crypto.PrivKey
	DataDirectory string
	ListenAddrs   []ma.Multiaddr
	// MaxLedgerBytes limits the size of each fleet's ledger.
	MaxLedgerBytes uint64
	// MaxCellCount limits the number of each fleet's cells that are connected at once.
	MaxCellCount int
	FileLimits   artifacts.Limits
	Log          *slog.Logger
}

// Hub is a running hub.
type Hub struct {
	config  Config
	host    *transport.Host
	relay   *circuit.Relay
	fleets  map[id.Fleet]*fleet
	clients *connRegistry
	metrics *metrics

	ctx              context.Context
	cancel           context.CancelFunc
	maintenanceLoops sync.WaitGroup
	// storeErrs has room for one error of each fleet.
	storeErrs chan error
}

// Start opens the stores of each fleet and starts to serve on config.ListenAddrs.
func Start(config Config) (*Hub, error) {
	h := &Hub{
		config:    config,
		fleets:    map[id.Fleet]*fleet{},
		clients:   newConnRegistry(),
		storeErrs: make(chan error, len(config.Owners)),
	}
	h.ctx, h.cancel = context.WithCancel(context.Background())
	if err := h.startServices(); err != nil {
		closeErr := h.Close()
		return nil, errors.Join(err, closeErr)
	}
	return h, nil
}

func (h *Hub) startServices() error {
	for _, owner := range h.config.Owners {
		opened, err := openFleet(owner, h.config)
		if err != nil {
			return err
		}
		h.fleets[opened.id] = opened
	}
	h.metrics = newMetrics(h.fleets, h.clients, h.config.MaxLedgerBytes)
	var err error
	h.host, err = transport.NewHost(h.config.Key, h.config.ListenAddrs, nil)
	if err != nil {
		return err
	}
	h.relay, err = circuit.New(h.host, circuit.WithResources(h.buildRelayResources()), circuit.WithACL(h.clients))
	if err != nil {
		return fmt.Errorf("start the circuit relay: %w", err)
	}
	h.host.Network().Notify(&network.NotifyBundle{
		ConnectedF:    func(_ network.Network, conn network.Conn) { h.clients.startAuthTimer(conn) },
		DisconnectedF: func(_ network.Network, conn network.Conn) { h.clients.removeConn(conn) },
	})
	transport.Handle(h.host, hubproto.Protocol, h.serveRequest)
	transport.Handle(h.host, hubproto.InviteeProtocol, h.serveInvitee)
	transport.Handle(h.host, hubproto.SponsorsProtocol, h.serveSponsors)
	trustproto.Serve(h.host, func(isMatch func(*identity.Trust) bool) *ledger.Ledger {
		if fleet := h.findFleet(isMatch); fleet != nil {
			return fleet.ledger
		}
		return nil
	})
	for _, fleet := range h.fleets {
		h.maintenanceLoops.Go(func() {
			if err := h.maintenanceLoop(fleet); err != nil {
				h.storeErrs <- err
			}
		})
	}
	return nil
}

// findFleet returns a fleet whose trust records isMatch selects, or nil.
func (h *Hub) findFleet(isMatch func(*identity.Trust) bool) *fleet {
	for _, fleet := range h.fleets {
		if isMatch(fleet.ledger.Trust()) {
			return fleet
		}
	}
	return nil
}

func (h *Hub) buildRelayResources() circuit.Resources {
	resources := circuit.DefaultResources()
	// Any finite limit marks a circuit as limited, and gossipsub ignores limited connections.
	resources.Limit = nil
	resources.MaxCircuits = maxCircuitsPerPeer
	// All cells may share one NAT or reverse proxy.
	maxCellCount := h.config.MaxCellCount * len(h.fleets)
	resources.MaxReservations = maxCellCount
	resources.MaxReservationsPerIP = maxCellCount
	resources.MaxReservationsPerASN = maxCellCount
	return resources
}

// StoreErrors receives the store failures from which only a restart of the hub recovers.
func (h *Hub) StoreErrors() <-chan error { return h.storeErrs }

// Addrs returns the full addresses at which the hub listens.
func (h *Hub) Addrs() []string {
	return transport.FormatFullAddrs(h.host.ID(), transport.ListListenAddrs(h.host))
}

// Close closes all connections, and then the ledgers.
func (h *Hub) Close() error {
	h.cancel()
	var closeErrs []error
	if h.relay != nil {
		closeErrs = append(closeErrs, h.relay.Close())
	}
	if h.host != nil {
		closeErrs = append(closeErrs, h.host.Close())
	}
	h.maintenanceLoops.Wait()
	for _, fleet := range h.fleets {
		closeErrs = append(closeErrs, fleet.ledger.Close())
	}
	return errors.Join(closeErrs...)
}

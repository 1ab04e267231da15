package gossip

import (
	"log/slog"
	"slices"
	"testing"

	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"

	"creatura/gossip/presence"
	"creatura/gossip/transport"
	"creatura/ledger/identity"
	"creatura/ledger/ledgertest"
)

var (
	requireNoError = ledgertest.RequireNoError
	waitUntil      = ledgertest.WaitUntil
	loopbackAddrs  = []ma.Multiaddr{ma.StringCast("/ip4/127.0.0.1/tcp/0")}
)

func newTestConfig(fleet *ledgertest.Fleet, cell *ledgertest.Cell) Config {
	return Config{
		Ledger:      cell.Ledger,
		Keys:        cell.Keys,
		Salt:        fleet.Salt,
		ListenAddrs: loopbackAddrs,
		Log:         slog.New(slog.DiscardHandler),
		ListWorkers: func() []presence.Worker { return make([]presence.Worker, 1) },
	}
}

func startMeshWithConfig(t *testing.T, config Config) *Mesh {
	t.Helper()
	mesh, err := Start(config)
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, mesh.Close()) })
	return mesh
}

// startMesh starts the mesh of cell, which dials seedPeers.
func startMesh(t *testing.T, fleet *ledgertest.Fleet, cell *ledgertest.Cell, seedPeers ...*Mesh) *Mesh {
	t.Helper()
	config := newTestConfig(fleet, cell)
	for _, seedPeer := range seedPeers {
		config.PeerAddrs = append(config.PeerAddrs, seedPeer.Addrs()...)
	}
	return startMeshWithConfig(t, config)
}

// startHost starts a libp2p host that runs none of the mesh's protocols.
func startHost(t *testing.T, keys *identity.Keys) host.Host {
	t.Helper()
	hostKey, err := transport.NewHostKey(keys)
	requireNoError(t, err)
	started, err := transport.NewHost(hostKey, loopbackAddrs, nil)
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, started.Close()) })
	return started
}

func getAddrInfo(target host.Host) peer.AddrInfo {
	return peer.AddrInfo{ID: target.ID(), Addrs: transport.ListListenAddrs(target)}
}

func waitForClaim(t *testing.T, cell *ledgertest.Cell, goal string) {
	t.Helper()
	waitUntil(t, "the cell has the claim "+goal, func() bool { return slices.Contains(cell.ListGoals(), goal) })
}

func countSubscribers(mesh *Mesh) int { return len(mesh.pubsub.topic.ListPeers()) }

func TestDHTFindsMemberThroughCommonPeer(t *testing.T) {
	t.Parallel()
	fleet := ledgertest.NewFleet(t)
	cells := fleet.NewCells(3)
	common := startMesh(t, fleet, cells[0])
	first := startMesh(t, fleet, cells[1])
	second := startMesh(t, fleet, cells[2])
	for _, mesh := range []*Mesh{first, second} {
		// A presence would reveal the addresses, so the publisher is blocked.
		mesh.publisher.seqMu.Lock()
		defer mesh.publisher.seqMu.Unlock()
		requireNoError(t, mesh.AddPeer(t.Context(), getAddrInfo(common.host)))
	}
	waitUntil(t, "the two cells are connected", func() bool {
		return second.sessions.getSession(first.host.ID()) != nil
	})
}

func TestPubsubDeliversEntryWithoutSync(t *testing.T) {
	t.Parallel()
	fleet := ledgertest.NewFleet(t)
	cells := fleet.NewCells(2)
	writer := startMesh(t, fleet, cells[0])
	reader := startMesh(t, fleet, cells[1], writer)
	waitUntil(t, "the cells are synchronized", func() bool {
		isWriterLive := reader.GetPresence(cells[0].Self()).IsLive
		return countSubscribers(writer) == 1 && isWriterLive && cells[0].Summary() == cells[1].Summary()
	})
	writer.host.RemoveStreamHandler(cellProtocol)
	cells[0].OpenClaim("by gossip")
	waitForClaim(t, cells[1], "by gossip")
}

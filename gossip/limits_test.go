package gossip

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"runtime"
	"testing"
	"time"

	manet "github.com/multiformats/go-multiaddr/net"

	"creatura/gossip/antientropy"
	"creatura/gossip/rpc"
	"creatura/gossip/transport"
	"creatura/ledger/codec"
	"creatura/ledger/ledgertest"
)

func TestStalledHandshakesDoNotBlockMembers(t *testing.T) {
	fleet := ledgertest.NewFleet(t)
	cells := fleet.NewCells(2)
	mesh := startMesh(t, fleet, cells[0])
	for range 700 {
		stalledConn, err := manet.Dial(transport.ListListenAddrs(mesh.host)[0])
		requireNoError(t, err)
		defer stalledConn.Close()
	}
	// libp2p ends a handshake after 15 s, so a later success would prove nothing.
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	requireNoError(t, startHost(t, cells[1].Keys).Connect(ctx, getAddrInfo(mesh.host)))
}

func measureHeapBytes() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func TestRequestsOfOneMemberUseBoundedMemory(t *testing.T) {
	fleet := ledgertest.NewFleet(t)
	cells := fleet.NewCells(3)
	mesh := startMesh(t, fleet, cells[0])
	attacker := startHost(t, cells[1].Keys)
	requireNoError(t, attacker.Connect(t.Context(), getAddrInfo(mesh.host)))
	initialBytes := measureHeapBytes()
	// Each request declares the largest body, and sends none of it.
	for range 100 {
		stream, err := attacker.NewStream(t.Context(), mesh.host.ID(), cellProtocol)
		if err != nil {
			continue
		}
		_ = codec.WriteFrame(stream, 'h', []byte(antientropy.MethodPush))
		_, _ = stream.Write(binary.BigEndian.AppendUint32([]byte{'b'}, rpc.MaxMessageBytes))
	}
	cells[2].OpenClaim("from another member")
	startMesh(t, fleet, cells[2], mesh)
	waitForClaim(t, cells[0], "from another member")
	if finalBytes := measureHeapBytes(); finalBytes > initialBytes+200<<20 {
		t.Fatalf("the heap grew by %d MiB, expected at most 200", (finalBytes-initialBytes)>>20)
	}
}

func TestGossipOfOneMemberIsRateLimited(t *testing.T) {
	fleet := ledgertest.NewFleet(t)
	cells := fleet.NewCells(3)
	mesh := startMesh(t, fleet, cells[0])
	attacker := startMesh(t, fleet, cells[1], mesh)
	other := startMesh(t, fleet, cells[2], mesh)
	waitUntil(t, "all cells are subscribed", func() bool {
		return countSubscribers(attacker) == 2 && countSubscribers(other) == 2
	})
	other.host.RemoveStreamHandler(cellProtocol) // so that only gossip can deliver its entry
	waitUntil(t, "the attacker's rate limit is exhausted", func() bool {
		for range 5 * maxMessagesPerSecond {
			attacker.pubsub.publishMessage('?', []byte(rand.Text()))
		}
		return mesh.sessions.getSession(attacker.host.ID()).otherLimiter.Tokens() < maxMessagesPerSecond/2
	})
	cells[2].OpenClaim("during the flood")
	waitForClaim(t, cells[0], "during the flood")
}

package gossip

import (
	"context"
	"errors"
	"testing"
	"time"

	"creatura/gossip/antientropy"
	"creatura/gossip/syncutil"
	"creatura/gossip/transport"
	"creatura/ledger/ledgertest"
)

// startStarTopology returns a mesh and the peerCount members that are connected to it. All ledgers are equal.
func startStarTopology(t *testing.T, peerCount int) (center *Mesh, peers []*Mesh, cells []*ledgertest.Cell) {
	fleet := ledgertest.NewFleet(t)
	cells = fleet.NewCells(1 + peerCount)
	center = startMesh(t, fleet, cells[0])
	for _, cell := range cells[1:] {
		peers = append(peers, startMesh(t, fleet, cell, center))
	}
	waitUntil(t, "every peer is connected", func() bool { return center.sessions.countSessions() == peerCount })
	return center, peers, cells
}

// delayRequests makes mesh wait before it serves a compare or a push. It still responds to probes.
func delayRequests(t *testing.T, mesh *Mesh, delay time.Duration) {
	transport.Handle(mesh.sessions.memberHost, cellProtocol, func(stream *transport.Stream, method []byte) {
		isDelayed := string(method) == antientropy.MethodCompare || string(method) == antientropy.MethodPush
		if isDelayed && !syncutil.Sleep(t.Context(), delay) {
			return
		}
		mesh.server.serveRequest(stream, method)
	})
}

func TestSyncWaitsForBusyPeer(t *testing.T) {
	t.Parallel()
	center, peers, _ := startStarTopology(t, 2)
	// The delay exceeds the longest timeout, even if the initial gossip of the connection restarts that.
	delayRequests(t, peers[0], outageTimeout+2*time.Second)
	for _, result := range center.Sync(t.Context(), false) {
		requireNoError(t, result.Err)
	}
}

func TestSyncReturnsCauseOfCanceledContext(t *testing.T) {
	t.Parallel()
	center, peers, _ := startStarTopology(t, 1)
	delayRequests(t, peers[0], time.Hour)
	cause := errors.New("the client disconnected")
	ctx, cancel := context.WithTimeoutCause(t.Context(), 600*time.Millisecond, cause)
	defer cancel()
	startedAt := time.Now()
	results := center.Sync(ctx, true)
	if elapsed := time.Since(startedAt); elapsed > 5*time.Second {
		t.Errorf("Sync returned after %v", elapsed)
	}
	if len(results) != 1 || !errors.Is(results[0].Err, cause) {
		t.Errorf("results = %+v, expected one with the error %q", results, cause)
	}
	status := center.sessions.getSession(peers[0].host.ID()).getStatus()
	if errors.Is(status.Err, cause) {
		t.Errorf("the session's status reports the cancellation: %v", status.Err)
	}
}

func TestDeliverFallsBackToRemainingCells(t *testing.T) {
	t.Parallel()
	center, peers, cells := startStarTopology(t, 5)
	for _, stalled := range peers[1:] {
		delayRequests(t, stalled, time.Hour)
	}
	for range 4 { // the order of the cells is random
		cells[0].OpenClaim("goal")
		ctx, cancel := context.WithTimeout(t.Context(), ledgertest.DefaultTimeout)
		isStored, _ := center.Deliver(ctx, cells[0].ListTips()[0])
		cancel()
		if !isStored {
			t.Fatal("the entry did not reach the only cell that serves requests")
		}
	}
}

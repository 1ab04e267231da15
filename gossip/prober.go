package gossip

import (
	"context"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"creatura/gossip/transport"
)

const (
	probeTimeout = 8 * time.Second
	// shortProbeTimeout is for a connection that is probably dead.
	shortProbeTimeout = 1500 * time.Millisecond
)

// prober closes dead connections, so that their peers are dialed again.
type prober struct {
	host  *transport.Host
	tasks *taskGroup
}

// closeDeadConns probes each connection to peerID, and closes those that are silent for timeout.
func (p *prober) closeDeadConns(ctx context.Context, peerID peer.ID, timeout time.Duration) {
	var probes sync.WaitGroup
	conns := p.host.Network().ConnsToPeer(peerID)
	for _, conn := range conns {
		probes.Go(func() { p.host.Monitor.CloseIfSilent(ctx, conn, len(conns) == 1, timeout) })
	}
	probes.Wait()
}

// startProbe runs closeDeadConns in the background.
func (p *prober) startProbe(ctx context.Context, peerID peer.ID, timeout time.Duration) {
	p.tasks.spawn(func() { p.closeDeadConns(ctx, peerID, timeout) })
}

func (p *prober) startProbeOfAllPeers() {
	for _, peerID := range p.host.Network().Peers() {
		p.startProbe(p.tasks.ctx, peerID, shortProbeTimeout)
	}
}

// newFleetWatchdog returns a watchdog whose alternates are all connected peers. If a peer that timed out stays silent
// for probeTimeout, its connection is closed, so that the redialer tries another route.
func (p *prober) newFleetWatchdog() *watchdog {
	fleetWatchdog := newWatchdog(p.host.Monitor, p.host.Network().Peers())
	fleetWatchdog.onTimeout = func(peerID peer.ID) { p.startProbe(p.tasks.ctx, peerID, probeTimeout) }
	return fleetWatchdog
}

package transport

import (
	"context"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
	"github.com/quic-go/quic-go"
)

// A peer that receives an upload is silent until it updates the multiplexer's window, and a probe queues behind the
// upload. These constants bound how much silence the bytes in flight can explain.
const (
	// minBacklogBytes is the backlog that delays a probe too little to count.
	minBacklogBytes = 16 << 10
	// maxBacklogBytes is the most that a yamux receiver on a slow link reads between two window updates.
	maxBacklogBytes = 192 << 10
	// minBytesPerSecond is the upload rate that is assumed until a higher one is measured.
	minBytesPerSecond = 16 << 10
	// rateTTL is how long a measured upload rate stays valid.
	rateTTL = 2 * time.Second
	// rateSafetyFactor is how far the upload rate may fall below the last measurement.
	rateSafetyFactor = 4
)

// Monitor distinguishes a frozen or unreachable peer from a busy peer or a slow link. It records when bytes last
// arrived from each peer, below encryption and multiplexing, and sends probes, which a running peer responds to
// whatever else it is doing. Without it, libp2p takes about 40 s to detect a dead connection.
type Monitor struct {
	network network.Network

	mu    sync.Mutex
	peers map[peer.ID]*peerTraffic
}

// peerTraffic covers all connections to one peer. Monitor.mu guards it.
type peerTraffic struct {
	receivedAt      time.Time
	quicPacketCount uint64
	// confirmedBytes is the part of sentBytes that preceded the last completed probe.
	sentBytes, confirmedBytes int64

	bytesPerSecond float64
	rateMeasuredAt time.Time

	isProbeLoopRunning bool
	// probeSentAt is zero unless a probe is waiting for its response.
	probeSentAt time.Time
	// backlogDelay is how long the bytes that were queued before the pending probe can keep the peer silent.
	backlogDelay time.Duration
	roundTrip    time.Duration
}

func (t *peerTraffic) backlogBytes() int64 { return t.sentBytes - t.confirmedBytes }

func (t *peerTraffic) estimateBacklogDelay() time.Duration {
	rate := float64(minBytesPerSecond)
	if time.Since(t.rateMeasuredAt) < rateTTL {
		rate = max(rate, t.bytesPerSecond/rateSafetyFactor)
	}
	backlogBytes := max(0, min(t.backlogBytes(), maxBacklogBytes)-minBacklogBytes)
	return time.Duration(float64(backlogBytes) / rate * float64(time.Second))
}

// estimateRelayDelay returns how long a relayed response can queue behind other traffic on the link to this relay.
func (t *peerTraffic) estimateRelayDelay() time.Duration {
	if t.probeSentAt.IsZero() {
		return t.roundTrip
	}
	return max(t.roundTrip, t.receivedAt.Sub(t.probeSentAt)+t.backlogDelay, t.backlogDelay)
}

// trackNetwork starts to track the connections of swarm.
func (m *Monitor) trackNetwork(swarm network.Network) {
	m.network = swarm
	m.peers = map[peer.ID]*peerTraffic{}
	swarm.Notify(&network.NotifyBundle{ConnectedF: m.handleConnected, DisconnectedF: m.handleDisconnected})
}

func (m *Monitor) handleConnected(_ network.Network, conn network.Conn) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.ensureTraffic(conn.RemotePeer()).receivedAt = time.Now()
}

func (m *Monitor) handleDisconnected(swarm network.Network, conn network.Conn) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(swarm.ConnsToPeer(conn.RemotePeer())) == 0 {
		delete(m.peers, conn.RemotePeer())
	}
}

// ensureTraffic returns the record of peerID, and creates it if necessary. The caller holds m.mu.
func (m *Monitor) ensureTraffic(peerID peer.ID) *peerTraffic {
	if m.peers[peerID] == nil {
		m.peers[peerID] = new(peerTraffic)
	}
	return m.peers[peerID]
}

func (m *Monitor) recordReceived(peerID peer.ID) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if traffic := m.peers[peerID]; traffic != nil {
		traffic.receivedAt = time.Now()
	}
}

func (m *Monitor) recordSent(peerID peer.ID, byteCount int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	traffic := m.peers[peerID]
	if traffic == nil {
		return
	}
	traffic.sentBytes += byteCount
	if traffic.backlogBytes() > minBacklogBytes {
		m.startProbeLoop(peerID, traffic)
	}
}

// Activity is the evidence that a peer is running.
type Activity struct {
	// ReceivedAt is when the last byte arrived. It is zero for a peer that is not connected.
	ReceivedAt time.Time
	// ProbeSentAt is zero unless a probe is waiting for its response.
	ProbeSentAt time.Time
	// QueueDelay is how much silence the bytes in flight can explain.
	QueueDelay time.Duration
}

// MeasureSilence returns how long a response has been outstanding with no byte received, less QueueDelay.
// It has been outstanding since requestedAt, or since a pending probe that is older.
func (a Activity) MeasureSilence(requestedAt time.Time) time.Duration {
	silence := time.Since(requestedAt)
	if !a.ProbeSentAt.IsZero() {
		silence = max(silence, time.Since(a.ProbeSentAt))
	}
	return min(silence, time.Since(a.ReceivedAt)) - a.QueueDelay
}

// GetActivity returns the current activity of peerID. It allocates a record, so peerID must be a member, a hub or a
// peer that the user added.
func (m *Monitor) GetActivity(peerID peer.ID) Activity {
	conns := m.network.ConnsToPeer(peerID)
	packetCount := countQUICPackets(conns)
	m.mu.Lock()
	defer m.mu.Unlock()
	// The record is also created for a peer that is being dialed, whose handshake counts as activity.
	traffic := m.ensureTraffic(peerID)
	if packetCount > traffic.quicPacketCount {
		traffic.receivedAt = time.Now()
	}
	traffic.quicPacketCount = packetCount
	activity := Activity{
		ReceivedAt:  traffic.receivedAt,
		ProbeSentAt: traffic.probeSentAt,
		QueueDelay:  traffic.backlogDelay,
	}
	if relay := m.peers[findRelay(conns)]; relay != nil {
		activity.QueueDelay = max(activity.QueueDelay, relay.estimateRelayDelay())
	}
	return activity
}

// countQUICPackets counts the packets received on conns. QUIC acknowledges in user space, so a frozen peer sends none.
func countQUICPackets(conns []network.Conn) uint64 {
	var packetCount uint64
	for _, conn := range conns {
		var quicConn *quic.Conn
		if conn.As(&quicConn) {
			packetCount += quicConn.ConnectionStats().PacketsReceived
		}
	}
	return packetCount
}

// findRelay returns the hub that carries a peer's only connection, or the empty ID.
func findRelay(conns []network.Conn) peer.ID {
	if len(conns) != 1 || !IsRelayed(conns[0].RemoteMultiaddr()) {
		return ""
	}
	relayAddr, _ := ma.SplitLast(conns[0].RemoteMultiaddr())
	_, relay := peer.SplitAddr(relayAddr)
	return relay
}

// CloseIfSilent probes conn, and closes it if it is silent for timeout. Traffic is recorded by peer, so bytes other
// than the probe's response count only if conn is the peer's sole connection.
func (m *Monitor) CloseIfSilent(ctx context.Context, conn network.Conn, isSole bool, timeout time.Duration) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	startedAt := time.Now()
	done := make(chan struct{})
	go func() {
		defer close(done)
		stream, err := conn.NewStream(ctx)
		if err == nil {
			exchangeProbe(ctx, stream, func() {})
		}
	}()
	for {
		select {
		case <-done:
			return
		case <-ctx.Done():
			return
		case <-time.After(timeout):
		}
		if !isSole || m.GetActivity(conn.RemotePeer()).MeasureSilence(startedAt) >= timeout {
			_ = conn.Close()
			return
		}
	}
}

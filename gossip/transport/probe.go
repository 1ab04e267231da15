package transport

import (
	"context"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/multiformats/go-multistream"
)

const (
	probeProtocol protocol.ID = "/creatura/probe/1"
	// probeDelay precedes each probe, and so limits the probes during an upload to 100 a second.
	probeDelay = 10 * time.Millisecond
)

// StartProbe sends a probe to peerID, unless one is pending or peerID is not connected. It does not block.
func (m *Monitor) StartProbe(peerID peer.ID) {
	if len(m.network.ConnsToPeer(peerID)) == 0 {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.startProbeLoop(peerID, m.ensureTraffic(peerID))
}

// startProbeLoop requires that the caller holds m.mu.
func (m *Monitor) startProbeLoop(peerID peer.ID, traffic *peerTraffic) {
	if traffic.isProbeLoopRunning {
		return
	}
	traffic.isProbeLoopRunning = true
	go m.probeLoop(peerID, traffic, sendSample{takenAt: time.Now(), sentBytes: traffic.sentBytes})
}

// sendSample is the value of peerTraffic.sentBytes at an instant.
type sendSample struct {
	takenAt   time.Time
	sentBytes int64
}

// probeLoop sends one probe after another until the backlog is small. A probe ends with its response or its
// connection. Either way, the bytes that were sent before it are no longer in flight.
func (m *Monitor) probeLoop(peerID peer.ID, traffic *peerTraffic, previous sendSample) {
	for {
		time.Sleep(probeDelay)
		current := m.recordProbeSent(traffic)
		ctx := network.WithNoDial(context.Background(), "a probe tests an existing connection")
		stream, err := m.network.NewStream(ctx, peerID)
		if err == nil {
			// More bytes may have entered the queue since recordProbeSent.
			exchangeProbe(ctx, stream, func() { m.updateBacklogDelay(traffic) })
		}
		if !m.recordProbeDone(traffic, previous, current) {
			return
		}
		previous = current
	}
}

func (m *Monitor) recordProbeSent(traffic *peerTraffic) sendSample {
	m.mu.Lock()
	defer m.mu.Unlock()
	traffic.probeSentAt = time.Now()
	traffic.backlogDelay = traffic.estimateBacklogDelay()
	return sendSample{takenAt: traffic.probeSentAt, sentBytes: traffic.sentBytes}
}

func (m *Monitor) updateBacklogDelay(traffic *peerTraffic) {
	m.mu.Lock()
	defer m.mu.Unlock()
	traffic.backlogDelay = traffic.estimateBacklogDelay()
}

// recordProbeDone completes the probe that was sent at current, and reports whether the backlog needs another.
func (m *Monitor) recordProbeDone(traffic *peerTraffic, previous, current sendSample) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	// These bytes were sent after previous.takenAt and have arrived, so the rate is a lower bound.
	deliveredBytes := current.sentBytes - previous.sentBytes
	if deliveredBytes > minBacklogBytes {
		traffic.bytesPerSecond = float64(deliveredBytes) / time.Since(previous.takenAt).Seconds()
		traffic.rateMeasuredAt = time.Now()
	}
	traffic.confirmedBytes = current.sentBytes
	traffic.roundTrip = time.Since(current.takenAt)
	traffic.probeSentAt = time.Time{}
	traffic.backlogDelay = 0
	traffic.isProbeLoopRunning = traffic.backlogBytes() > minBacklogBytes
	return traffic.isProbeLoopRunning
}

// exchangeProbe makes one round trip on a new stream and closes it. It calls onQueued once the request is queued.
func exchangeProbe(ctx context.Context, stream network.Stream, onQueued func()) {
	defer stream.Close()
	stop := context.AfterFunc(ctx, func() { _ = stream.Reset() })
	defer stop()
	negotiation := multistream.NewMSSelect(stream, probeProtocol)
	if err := negotiation.Flush(); err != nil {
		return
	}
	onQueued()
	_, _ = negotiation.Read(nil) // it waits for the negotiation's result, and a rejection is a response too
}

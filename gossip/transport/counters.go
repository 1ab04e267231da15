package transport

import (
	"context"
	"net"
	"sync/atomic"

	"github.com/libp2p/go-libp2p/core/metrics"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/libp2p/go-libp2p/core/sec"
)

// streamCounter reports the traffic of every stream to a Monitor.
type streamCounter struct {
	metrics.Reporter // nil: the swarm calls only the methods below
	monitor          *Monitor
}

func (streamCounter) LogSentMessage(int64) {}
func (streamCounter) LogRecvMessage(int64) {}

func (c streamCounter) LogSentMessageStream(byteCount int64, _ protocol.ID, peerID peer.ID) {
	c.monitor.recordSent(peerID, byteCount)
}

func (c streamCounter) LogRecvMessageStream(byteCount int64, _ protocol.ID, peerID peer.ID) {
	if byteCount > 0 {
		c.monitor.recordReceived(peerID)
	}
}

// monitoredSecurity reports received ciphertext to a Monitor. Streams are too coarse for that on a slow link:
// yamux delivers only whole frames of up to 64 KiB, and does not deliver window updates.
type monitoredSecurity struct {
	sec.SecureTransport
	monitor *Monitor
}

func (s monitoredSecurity) SecureInbound(
	ctx context.Context, rawConn net.Conn, peerID peer.ID,
) (sec.SecureConn, error) {
	conn := &monitoredConn{Conn: rawConn, monitor: s.monitor}
	secured, err := s.SecureTransport.SecureInbound(ctx, conn, peerID)
	if err != nil {
		return nil, err
	}
	conn.peerID.Store(new(secured.RemotePeer()))
	return secured, nil
}

func (s monitoredSecurity) SecureOutbound(
	ctx context.Context, rawConn net.Conn, peerID peer.ID,
) (sec.SecureConn, error) {
	conn := &monitoredConn{Conn: rawConn, monitor: s.monitor}
	conn.peerID.Store(&peerID)
	return s.SecureTransport.SecureOutbound(ctx, conn, peerID)
}

type monitoredConn struct {
	net.Conn
	monitor *Monitor
	// peerID is nil during an inbound handshake.
	peerID atomic.Pointer[peer.ID]
}

func (c *monitoredConn) Read(buffer []byte) (int, error) {
	byteCount, err := c.Conn.Read(buffer)
	peerID := c.peerID.Load()
	if peerID != nil && byteCount > 0 {
		c.monitor.recordReceived(*peerID)
	}
	return byteCount, err
}

package e2etest

import (
	"context"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"creatura/ledger/ledgertest"
)

// throttleBufferBytes is about one network packet.
const throttleBufferBytes = 1400

// ThrottlingProxy is a TCP proxy on loopback that emulates a slow link.
type ThrottlingProxy struct {
	// Addr is the target's full multiaddr through the proxy.
	Addr string

	bytesPerSecond atomic.Int64
}

// NewThrottlingProxy starts a proxy, with no rate limit, to a target of the form /ip4/HOST/tcp/PORT/p2p/ID.
func NewThrottlingProxy(t ledgertest.T, target string) *ThrottlingProxy {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	ledgertest.RequireNoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	parts := strings.Split(target, "/")
	host, port, peerID := parts[2], parts[4], parts[6]
	proxy := &ThrottlingProxy{
		Addr: "/ip4/" + strings.Replace(listener.Addr().String(), ":", "/tcp/", 1) + "/p2p/" + peerID,
	}
	go proxy.acceptLoop(listener, net.JoinHostPort(host, port))
	return proxy
}

// SetRate limits each direction of each connection to bytesPerSecond. Zero removes the limit.
func (p *ThrottlingProxy) SetRate(bytesPerSecond int64) { p.bytesPerSecond.Store(bytesPerSecond) }

func (p *ThrottlingProxy) acceptLoop(listener net.Listener, target string) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		server, err := new(net.Dialer).DialContext(context.Background(), "tcp", target)
		if err != nil {
			_ = client.Close()
			continue
		}
		go p.copyLoop(server, client)
		go p.copyLoop(client, server)
	}
}

func (p *ThrottlingProxy) copyLoop(destination, source net.Conn) {
	defer destination.Close()
	buffer := make([]byte, throttleBufferBytes)
	for {
		byteCount, err := source.Read(buffer)
		if err != nil {
			return
		}
		if rate := p.bytesPerSecond.Load(); rate > 0 {
			time.Sleep(time.Duration(byteCount) * time.Second / time.Duration(rate))
		}
		_, err = destination.Write(buffer[:byteCount])
		if err != nil {
			return
		}
	}
}

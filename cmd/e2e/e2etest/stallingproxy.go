package e2etest

import (
	"context"
	"io"
	"math"
	"net"
	"strings"
	"sync/atomic"

	"creatura/ledger/ledgertest"
)

// StallingProxy is a TCP proxy on loopback that stops forwarding responses after a byte limit. Connections stay open.
type StallingProxy struct {
	// Addr is the proxy's multiaddr.
	Addr string

	remainingBytes atomic.Int64
}

// NewStallingProxy starts a proxy with no limit to a target of the form HOST:PORT.
func NewStallingProxy(t ledgertest.T, target string) *StallingProxy {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	ledgertest.RequireNoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	proxy := &StallingProxy{Addr: "/ip4/" + strings.Replace(listener.Addr().String(), ":", "/tcp/", 1)}
	proxy.AllowBytes(math.MaxInt64)
	go proxy.acceptLoop(listener, target)
	return proxy
}

func (p *StallingProxy) acceptLoop(listener net.Listener, target string) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go p.forwardConn(client, target)
	}
}

// AllowBytes sets how many more bytes the proxy forwards to clients.
func (p *StallingProxy) AllowBytes(limitBytes int64) { p.remainingBytes.Store(limitBytes) }

func (p *StallingProxy) forwardConn(client net.Conn, target string) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(context.Background(), "tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		buffer := make([]byte, 16<<10)
		for {
			byteCount, err := server.Read(buffer)
			if err != nil || p.remainingBytes.Add(-int64(byteCount)) < 0 {
				return
			}
			_, _ = client.Write(buffer[:byteCount])
		}
	}()
	_, _ = io.Copy(server, client)
}

package transport

import (
	"context"
	"net/netip"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	rcmgr "github.com/libp2p/go-libp2p/p2p/host/resource-manager"
	"github.com/libp2p/go-libp2p/p2p/transport/quicreuse"
	"github.com/libp2p/go-libp2p/x/rate"
	"github.com/quic-go/quic-go"
)

const (
	maxConnCount = 4096
	// maxConnsPerAddress allows for a whole office behind one NAT, or all cells behind one reverse proxy.
	maxConnsPerAddress = 1024
	// maxHandshakeCount exceeds maxConnsPerAddress, so that one unauthenticated address cannot exhaust it.
	maxHandshakeCount = 2 * maxConnsPerAddress
	// maxNewConnsPerSecond applies to each address, except IPv4 loopback.
	maxNewConnsPerSecond = 100

	maxConnsPerPeer       = 16
	maxStreamsPerPeer     = 512
	maxMemoryBytesPerPeer = 128 << 20

	// The limits for an address apply to a subnet with this prefix length.
	ipv4PrefixBits = 32
	ipv6PrefixBits = 56
)

func newResourceManager() (network.ResourceManager, error) {
	limits := rcmgr.PartialLimitConfig{
		System:    rcmgr.ResourceLimits{Conns: maxConnCount},
		Transient: rcmgr.ResourceLimits{ConnsInbound: maxHandshakeCount, StreamsInbound: 4 * maxHandshakeCount},
		PeerDefault: rcmgr.ResourceLimits{
			Conns:   maxConnsPerPeer,
			Streams: maxStreamsPerPeer,
			Memory:  maxMemoryBytesPerPeer,
		},
	}
	connRateLimiter := &rate.Limiter{
		NetworkPrefixLimits: []rate.PrefixLimit{{Prefix: netip.MustParsePrefix("127.0.0.0/8")}},
		SubnetRateLimiter: rate.SubnetLimiter{
			IPv4SubnetLimits: newSubnetRateLimits(ipv4PrefixBits),
			IPv6SubnetLimits: newSubnetRateLimits(ipv6PrefixBits),
			GracePeriod:      time.Minute,
		},
	}
	return rcmgr.NewResourceManager(rcmgr.NewFixedLimiter(limits.Build(rcmgr.InfiniteLimits)),
		rcmgr.WithMetricsDisabled(),
		rcmgr.WithLimitPerSubnet(newSubnetConnLimits(ipv4PrefixBits), newSubnetConnLimits(ipv6PrefixBits)),
		rcmgr.WithConnRateLimiters(connRateLimiter),
	)
}

func newSubnetConnLimits(prefixBits int) []rcmgr.ConnLimitPerSubnet {
	return []rcmgr.ConnLimitPerSubnet{{PrefixLength: prefixBits, ConnCount: maxConnsPerAddress}}
}

func newSubnetRateLimits(prefixBits int) []rate.SubnetLimit {
	return []rate.SubnetLimit{{PrefixLength: prefixBits, RPS: maxNewConnsPerSecond, Burst: maxConnsPerAddress}}
}

// newQUICScopeOption counts an inbound QUIC connection against the limits of resources from its first packet.
func newQUICScopeOption(resources network.ResourceManager) quicreuse.Option {
	return quicreuse.ConnContext(func(ctx context.Context, client *quic.ClientInfo) (context.Context, error) {
		remoteAddr, _ := quicreuse.ToQuicMultiaddr(client.RemoteAddr, quic.Version1)
		scope, err := resources.OpenConnection(network.DirInbound, false, remoteAddr)
		if err != nil {
			return ctx, err
		}
		context.AfterFunc(ctx, scope.Done)
		return network.WithConnManagementScope(ctx, scope), nil
	})
}

package transport

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

// ParseListenAddrs parses multiaddrs to listen on.
func ParseListenAddrs(texts []string) ([]ma.Multiaddr, error) {
	var addrs []ma.Multiaddr
	for _, text := range texts {
		addr, err := ma.NewMultiaddr(strings.TrimSpace(text))
		if err != nil {
			return nil, fmt.Errorf("%.100q is not an address to listen on, such as /ip4/0.0.0.0/tcp/4100", text)
		}
		addrs = append(addrs, addr)
	}
	return addrs, nil
}

// ParsePeer parses a full address, which is a multiaddr that ends in a peer ID. It ignores whitespace.
func ParsePeer(text string) (peer.AddrInfo, error) {
	info, err := peer.AddrInfoFromString(strings.Join(strings.Fields(text), ""))
	if err != nil || len(info.Addrs) == 0 {
		const example = "/ip4/192.0.2.7/tcp/4100/p2p/Qm…"
		return peer.AddrInfo{}, fmt.Errorf("%.200q is not a full address, such as %s", text, example)
	}
	return *info, nil
}

// ParsePeers groups the full addresses in texts by peer. It skips invalid ones.
func ParsePeers(texts []string) map[peer.ID][]ma.Multiaddr {
	addrsByPeer := map[peer.ID][]ma.Multiaddr{}
	for _, text := range texts {
		if info, err := ParsePeer(text); err == nil {
			addrsByPeer[info.ID] = append(addrsByPeer[info.ID], info.Addrs...)
		}
	}
	return addrsByPeer
}

// FormatFullAddrs returns each of addrs with peerID appended.
func FormatFullAddrs(peerID peer.ID, addrs []ma.Multiaddr) []string {
	fullAddrs := make([]string, len(addrs))
	for i, addr := range addrs {
		fullAddrs[i] = addr.String() + "/p2p/" + peerID.String()
	}
	return fullAddrs
}

// ListListenAddrs returns the current listen addresses of localHost, the most widely reachable first. The host's own
// list is stale for up to a minute after a network change.
func ListListenAddrs(localHost host.Host) []ma.Multiaddr {
	interfaceAddrs, _ := manet.InterfaceMultiaddrs() // on failure, only explicit addresses are returned
	interfaceAddrs = slices.DeleteFunc(interfaceAddrs, manet.IsIP6LinkLocal)
	var addrs []ma.Multiaddr
	for _, listenAddr := range localHost.Network().ListenAddresses() {
		if IsRelayed(listenAddr) {
			continue
		}
		if resolved, err := manet.ResolveUnspecifiedAddress(listenAddr, interfaceAddrs); err == nil {
			addrs = append(addrs, resolved...)
		}
	}
	slices.SortFunc(addrs, func(a, b ma.Multiaddr) int { return strings.Compare(buildSortKey(a), buildSortKey(b)) })
	return addrs
}

// buildSortKey orders loopback addresses last, and before them those of container bridges. Callers truncate the list,
// and a developer's computer has many bridges.
func buildSortKey(addr ma.Multiaddr) string {
	bridgePrefix := netip.MustParsePrefix("172.16.0.0/12")
	ip, _ := netip.ParseAddr(addr[0].Value())
	return fmt.Sprint(ip.IsLoopback(), bridgePrefix.Contains(ip), addr)
}

// NewCircuitAddr returns the address that reaches any cell through hubID.
func NewCircuitAddr(hubID peer.ID) ma.Multiaddr {
	return ma.StringCast("/p2p/" + hubID.String() + "/p2p-circuit")
}

// IsTCP reports whether addr uses TCP.
func IsTCP(addr ma.Multiaddr) bool { return hasProtocol(addr, ma.P_TCP) }

// IsRelayed reports whether addr is a circuit through a hub.
func IsRelayed(addr ma.Multiaddr) bool { return hasProtocol(addr, ma.P_CIRCUIT) }

func hasProtocol(addr ma.Multiaddr, protocolCode int) bool {
	_, err := addr.ValueForProtocol(protocolCode)
	return err == nil
}

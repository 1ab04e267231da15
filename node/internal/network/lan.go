package network

import (
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// lanAccessTTL is how long the result "not blocked" is reused. A block is never cached, so that it clears at once.
	lanAccessTTL = 10 * time.Second
	// discardPort is the port of the discard service, whose datagrams every receiver ignores.
	discardPort = 9
	// maxBroadcastPrefixBits is the longest IPv4 prefix that has a broadcast address.
	maxBroadcastPrefixBits = 30
)

// LANProbe detects that the operating system denies this process the local network, as Local Network Privacy does on
// macOS 15 and later. There, each send to it fails with EHOSTUNREACH.
//
// A send to a sleeping peer fails with the same error, when ARP gets no response. The probe therefore uses only
// broadcast and multicast addresses, which need no ARP.
type LANProbe struct {
	Peers Peers
	// OS is a value of runtime.GOOS.
	OS       string
	UsesMDNS bool

	mu           sync.Mutex
	accessibleAt time.Time
}

// FindBlock returns nil unless the local network is blocked.
func (p *LANProbe) FindBlock() *Problem {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.accessibleAt.IsZero() && time.Since(p.accessibleAt) < lanAccessTTL {
		return nil
	}
	listenIPs := parseIPs(p.Peers.Addrs())
	var peerIPs []netip.Addr
	for _, peer := range p.Peers.ListPeers() {
		peerIPs = append(peerIPs, parseIPs(peer.Addrs)...)
	}
	if p.areBlocked(selectUsedSubnets(listSubnets(), listenIPs, peerIPs, p.UsesMDNS)) {
		return describeBlock(p.OS)
	}
	p.accessibleAt = time.Now()
	return nil
}

func describeBlock(goos string) *Problem {
	const consequence = " blocks the node from the local network, so it cannot find or dial the computers there"
	if goos != "darwin" {
		return &Problem{
			Detail: "a route" + consequence,
			Fix:    "Allow local network access in your VPN, or delete the unreachable route.",
		}
	}
	return &Problem{
		Detail: "macOS" + consequence,
		Fix: "In System Settings > Privacy & Security > Local Network, turn on creatura, or the app that started it. " +
			"If neither is listed, run `creatura service install` and allow the prompt. A VPN can also cause this.",
	}
}

// subnet is an IPv4 network to which this computer is attached.
type subnet struct {
	device net.Interface
	// prefix has this computer's address.
	prefix netip.Prefix
}

// listSubnets returns none if the interfaces cannot be read.
func listSubnets() []subnet {
	var subnets []subnet
	devices, _ := net.Interfaces()
	for _, device := range devices {
		addrs, _ := device.Addrs()
		for _, addr := range addrs {
			prefix, err := netip.ParsePrefix(addr.String())
			if err == nil && isLAN(device.Flags, prefix) {
				subnets = append(subnets, subnet{device: device, prefix: prefix})
			}
		}
	}
	return subnets
}

// isLAN excludes tunnels, and what an offline computer has: an interface without a link, or a self-assigned address.
func isLAN(flags net.Flags, prefix netip.Prefix) bool {
	const requiredFlags = net.FlagUp | net.FlagRunning | net.FlagBroadcast
	addr := prefix.Addr()
	return flags&requiredFlags == requiredFlags && addr.Is4() && addr.IsGlobalUnicast() &&
		prefix.Bits() <= maxBroadcastPrefixBits
}

// selectUsedSubnets returns the subnets in which the node announces itself or has the address of a peer or hub. It
// returns none for a node that listens only on loopback.
func selectUsedSubnets(subnets []subnet, listenIPs, peerIPs []netip.Addr, usesMDNS bool) []subnet {
	isExternal := func(ip netip.Addr) bool { return !ip.IsLoopback() }
	if len(listenIPs) > 0 && !slices.ContainsFunc(listenIPs, isExternal) {
		return nil
	}
	return slices.DeleteFunc(subnets, func(candidate subnet) bool {
		ownIP := candidate.prefix.Addr()
		isNeighbor := func(ip netip.Addr) bool { return ip != ownIP && candidate.prefix.Contains(ip) }
		isAnnounced := usesMDNS && slices.Contains(listenIPs, ownIP)
		return !isAnnounced && !slices.ContainsFunc(peerIPs, isNeighbor)
	})
}

// parseIPs returns the IP address of each multiaddr that starts with one.
func parseIPs(multiaddrs []string) []netip.Addr {
	var ips []netip.Addr
	for _, text := range multiaddrs {
		_, rest, _ := strings.Cut(strings.TrimPrefix(text, "/"), "/")
		host, _, _ := strings.Cut(rest, "/")
		if ip, err := netip.ParseAddr(host); err == nil {
			ips = append(ips, ip)
		}
	}
	return ips
}

// areBlocked reports whether some of subnets fail with EHOSTUNREACH and none is accessible. The permission applies to
// the whole process, so one success refutes a block.
func (p *LANProbe) areBlocked(subnets []subnet) bool {
	hasRejection := false
	for _, candidate := range subnets {
		err := p.probeSubnet(candidate)
		if err == nil {
			return false
		}
		hasRejection = hasRejection || errors.Is(err, syscall.EHOSTUNREACH)
	}
	return hasRejection
}

// probeSubnet sends two empty datagrams on macOS, which applies its policy to each send. Other systems reject a route
// when the socket is connected, so nothing is sent there.
func (p *LANProbe) probeSubnet(target subnet) error {
	broadcast := netip.AddrPortFrom(computeBroadcastAddr(target.prefix), discardPort)
	broadcastConn, err := net.DialUDP("udp4", nil, net.UDPAddrFromAddrPort(broadcast))
	if err != nil {
		return err
	}
	defer broadcastConn.Close()
	if p.OS != "darwin" {
		return nil
	}
	if _, err := broadcastConn.Write(nil); err != nil {
		return err
	}
	mdnsGroup := net.IPv4(224, 0, 0, 251)
	// This also selects the interface of the socket's outgoing multicast.
	multicastConn, err := net.ListenMulticastUDP("udp4", &target.device, &net.UDPAddr{IP: mdnsGroup})
	if err != nil {
		return err
	}
	defer multicastConn.Close()
	_, err = multicastConn.WriteToUDP(nil, &net.UDPAddr{IP: mdnsGroup, Port: discardPort})
	return err
}

func computeBroadcastAddr(prefix netip.Prefix) netip.Addr {
	octets := prefix.Addr().As4()
	hostMask := ^uint32(0) >> prefix.Bits()
	binary.BigEndian.PutUint32(octets[:], binary.BigEndian.Uint32(octets[:])|hostMask)
	return netip.AddrFrom4(octets)
}

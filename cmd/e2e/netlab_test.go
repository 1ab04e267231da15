//go:build netns

package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"sync/atomic"
	"testing"

	"creatura/cmd/e2e/e2etest"
)

var labCount atomic.Int32

// networkLab builds hosts and networks from network namespaces. `make test-net` runs it inside a namespace that has no
// external route.
type networkLab struct {
	t *testing.T
	// prefix makes the names of this lab's namespaces unique.
	prefix string
}

func requireIsolation(t *testing.T) {
	interfaces, _ := net.Interfaces()
	if os.Getenv("CREATURA_TEST_ISOLATED") == "" || len(interfaces) == 0 {
		t.Fatal("run these tests with `make test-net`")
	}
}

// newNetworkLab marks the test as parallel and returns a lab with no hosts.
func newNetworkLab(t *testing.T) *networkLab {
	requireIsolation(t)
	t.Parallel()
	return &networkLab{t: t, prefix: fmt.Sprint("lab", labCount.Add(1), "-")}
}

// runScript formats a shell script with args and runs it in the namespace of host.
func (l *networkLab) runScript(host, format string, args ...any) {
	l.t.Helper()
	script := fmt.Sprintf(format, args...)
	cmd := exec.CommandContext(l.t.Context(), "ip", "netns", "exec", l.prefix+host, "sh", "-ec", script)
	if output, err := cmd.CombinedOutput(); err != nil {
		l.t.Fatalf("script on %s: %v: %s", host, err, output)
	}
}

func (l *networkLab) addHost(name string) {
	requireNoError(l.t, exec.CommandContext(l.t.Context(), "ip", "netns", "add", l.prefix+name).Run())
	l.runScript(name, "ip link set lo up; echo 1 > /proc/sys/net/ipv6/conf/default/disable_ipv6 || true")
}

func (l *networkLab) addSegment(name string) {
	l.addHost(name)
	l.runScript(name, "ip link add br0 up type bridge mcast_snooping 0")
}

// connectHost connects host to the bridge of segment through a new device with addr.
func (l *networkLab) connectHost(host, device, segment, addr string) {
	l.runScript(segment, "ip link add to-%[1]s up master br0 type veth peer name %[2]s netns %[3]s", host, device,
		l.prefix+host)
	l.runScript(host, "ip addr add %s dev %[2]s; ip link set %[2]s up", addr, device)
}

func (l *networkLab) newVessel(name, host string) *e2etest.Vessel {
	return newVessel(l.t, name).EnterNamespace(l.prefix + host)
}

// formatWANAddress returns an address that libp2p treats as public, which hole punching requires. The range is
// reserved for protocol assignments, so no real host has it.
func formatWANAddress(index int) string { return fmt.Sprintf("192.0.0.%d", 200+index) }

func (l *networkLab) startHub(members ...*e2etest.Vessel) *e2etest.Hub {
	l.addHost("hub")
	l.connectHost("hub", "eth0", "wan", formatWANAddress(0)+"/26")
	return l.newVessel("hub", "hub").RunHub([]string{"/ip4/" + formatWANAddress(0) + "/tcp/4100"}, nil, members...)
}

// addNAT creates the network 192.168.index.0/24 behind a router that drops unsolicited inbound packets.
func (l *networkLab) addNAT(index int, natRule string) {
	segment := fmt.Sprint("lan", index)
	router := fmt.Sprint("router", index)
	l.addSegment(segment)
	l.addHost(router)
	l.connectHost(router, "wan", "wan", formatWANAddress(index)+"/26")
	l.connectHost(router, "lan", segment, fmt.Sprintf("192.168.%d.1/24", index))
	l.runScript(router, `echo 1 > /proc/sys/net/ipv4/ip_forward
		nft add table ip t
		nft 'add chain ip t postrouting { type nat hook postrouting priority srcnat; }'
		nft 'add rule ip t postrouting oifname "wan" %s'
		for hook in input forward; do
			nft "add chain ip t $hook { type filter hook $hook priority filter; }"
			nft "add rule ip t $hook iifname wan ct state new drop"
		done
		nft 'add rule ip t forward ip daddr 192.168.0.0/16 oifname "wan" drop'`, natRule)
}

func (l *networkLab) connectBehindNAT(host string, natIndex int) {
	l.connectHost(host, "eth0", fmt.Sprint("lan", natIndex), fmt.Sprintf("192.168.%d.2/24", natIndex))
	l.runScript(host, "ip route add default via 192.168.%d.1", natIndex)
}

// newPairBehindNATs returns a fleet of two cells, each behind its own NAT, and their hub.
func (l *networkLab) newPairBehindNATs(natRule string) (desk, laptop *e2etest.Vessel, hub *e2etest.Hub) {
	l.addSegment("wan")
	for index, host := range []string{"desk", "laptop"} {
		l.addNAT(index+1, natRule)
		l.addHost(host)
		l.connectBehindNAT(host, index+1)
	}
	desk = l.newVessel("desk", "desk").Init()
	hub = l.startHub(desk)
	desk.Run("hub", "add", hub.Addrs[0])
	return desk, desk.Invite(l.newVessel("laptop", "laptop")), hub
}

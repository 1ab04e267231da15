package network

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"creatura/gossip"
	"creatura/ledger/ledgertest"
)

const (
	namespaceVariable = "CREATURA_TEST_IN_NAMESPACE"

	createLANScript = `ip link set lo up
		echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6 || true
		ip link add lan0 type veth peer name switch0
		ip addr add 192.168.7.2/24 dev lan0
		ip link set switch0 up; ip link set lan0 up
		until ip link show lan0 | grep -q 'state UP'; do sleep 0.01; done`
	// With this route, the kernel returns the error that Local Network Privacy does.
	blockScript   = "ip route replace unreachable 192.168.7.255 table local"
	unblockScript = "ip route replace broadcast 192.168.7.255 dev lan0 table local"

	lanListenAddr = "/ip4/192.168.7.2/tcp/4100"
	lanPeerAddr   = "/ip4/192.168.7.9/udp/4100/quic-v1"
)

// staticPeers is a node with one listen address, and one address of a peer.
type staticPeers struct {
	Offline
	listenAddr, peerAddr string
}

func (p staticPeers) Addrs() []string { return []string{p.listenAddr} }

func (p staticPeers) ListPeers() []gossip.PeerStatus {
	return []gossip.PeerStatus{{Addrs: []string{p.peerAddr}}}
}

// runOnLAN runs test in a child process, in a new network namespace that has the subnet 192.168.7.0/24.
func runOnLAN(t *testing.T, test func()) {
	if os.Getenv(namespaceVariable) != "" {
		runScript(t, createLANScript)
		test()
		return
	}
	t.Parallel()
	newCommand := func(args ...string) *exec.Cmd {
		unshareArgs := []string{"--map-root-user", "--net", "env", "PATH=/usr/sbin:/sbin:" + os.Getenv("PATH")}
		return exec.CommandContext(t.Context(), "unshare", append(unshareArgs, args...)...)
	}
	if newCommand("ip", "link", "add", "type", "veth").Run() != nil {
		t.Skip("the test requires iproute2, user namespaces and veth devices")
	}
	output, err := newCommand(namespaceVariable+"=1", os.Args[0], "-test.run=^"+t.Name()+"$").CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}

func runScript(t *testing.T, script string) string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), "sh", "-ec", script).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

// countSentDatagrams returns the namespace's counter OutDatagrams.
func countSentDatagrams(t *testing.T) int {
	count, err := strconv.Atoi(runScript(t, `awk '/^Udp: [0-9]/ { print $5 }' /proc/net/snmp`))
	ledgertest.RequireNoError(t, err)
	return count
}

func newMacProbe(listenAddr, peerAddr string, usesMDNS bool) *LANProbe {
	return &LANProbe{Peers: staticPeers{listenAddr: listenAddr, peerAddr: peerAddr}, OS: "darwin", UsesMDNS: usesMDNS}
}

func TestLANProbeReportsBlockUntilAccessIsGranted(t *testing.T) {
	runOnLAN(t, func() {
		for _, probe := range []*LANProbe{
			newMacProbe(lanListenAddr, "", true),
			newMacProbe(lanListenAddr, lanPeerAddr, false),
			newMacProbe("", lanPeerAddr, false),
		} {
			runScript(t, blockScript)
			caveats := probe.FindBlock().ListCaveats()
			if len(caveats) != 1 || !strings.Contains(caveats[0], "Privacy & Security > Local Network") {
				t.Errorf("with %+v, the caveats are %q, expected the setting's name", probe.Peers, caveats)
			}
			runScript(t, unblockScript)
			if block := probe.FindBlock(); block != nil {
				t.Errorf("with %+v and access, the block is %+v", probe.Peers, block)
			}
		}
	})
}

func TestLANProbeSendsOnlyWhereTheNodeUsesTheLAN(t *testing.T) {
	runOnLAN(t, func() {
		linuxProbe := newMacProbe(lanListenAddr, lanPeerAddr, true)
		linuxProbe.OS = "linux"
		for name, testCase := range map[string]struct {
			probe         *LANProbe
			expectedCount int
		}{
			"a peer that does not respond": {newMacProbe(lanListenAddr, lanPeerAddr, true), 2},
			"confined to loopback":         {newMacProbe("/ip4/127.0.0.1/tcp/4100", lanPeerAddr, true), 0},
			"only a remote hub":            {newMacProbe(lanListenAddr, "/ip4/203.0.113.5/tcp/4100", false), 0},
			"a peer on this computer":      {newMacProbe(lanListenAddr, "/ip4/192.168.7.2/tcp/4101", false), 0},
			"no listener":                  {newMacProbe("", "/dns4/hub.example/tcp/4100", true), 0},
			"Linux":                        {linuxProbe, 0},
		} {
			previousCount := countSentDatagrams(t)
			for range 3 { // The first result is reused.
				if block := testCase.probe.FindBlock(); block != nil {
					t.Errorf("%s: the block is %+v", name, block)
				}
			}
			if count := countSentDatagrams(t) - previousCount; count != testCase.expectedCount {
				t.Errorf("%s: sent %d datagrams, expected %d", name, count, testCase.expectedCount)
			}
		}
	})
}

func TestLANProbeReportsNoBlockWhileOffline(t *testing.T) {
	runOnLAN(t, func() {
		runScript(t, blockScript+`
			ip link set switch0 down
			while ip link show lan0 | grep -q 'state UP'; do sleep 0.01; done`)
		if block := newMacProbe(lanListenAddr, lanPeerAddr, true).FindBlock(); block != nil {
			t.Errorf("without a link, the block is %+v", block)
		}
		runScript(t, `ip addr flush lan0; ip addr add 169.254.3.4/16 dev lan0; ip link set switch0 up
			until ip link show lan0 | grep -q 'state UP'; do sleep 0.01; done
			ip route replace unreachable 169.254.255.255 table local`)
		if block := newMacProbe("/ip4/169.254.3.4/tcp/4100", "", true).FindBlock(); block != nil {
			t.Errorf("with a self-assigned address, the block is %+v", block)
		}
	})
}

//go:build netns

package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

// exchangeClaims opens a claim on each vessel, and waits until every vessel lists all of them as working.
func exchangeClaims(label string, vessels ...*e2etest.Vessel) {
	vessels[0].T.Helper()
	for _, vessel := range vessels {
		vessel.Claim(vessel.Name + " " + label)
	}
	for _, reader := range vessels {
		for _, writer := range vessels {
			reader.WaitForState(writer.Name+" "+label, api.StateWorking)
		}
	}
}

func logDuration(t *testing.T, description string, action func()) {
	startedAt := time.Now()
	action()
	t.Logf("%s: %.1f s", description, time.Since(startedAt).Seconds())
}

func TestNetMDNSDiscoversCellsOnLAN(t *testing.T) {
	lab := newNetworkLab(t)
	lab.addSegment("lan")
	var vessels []*e2etest.Vessel
	for i, name := range []string{"desk", "laptop", "server"} {
		lab.addHost(name)
		vessels = append(vessels, lab.newVessel(name, name))
		if i == 0 {
			vessels[0].Init()
		} else {
			vessels[0].Endorse(vessels[i]) // not yet connected, so the endorsement has no usable address
		}
	}
	for i, vessel := range vessels {
		lab.connectHost(vessel.Name, "eth0", "lan", fmt.Sprintf("192.168.77.%d/24", i+1))
	}
	desk, laptop, server := vessels[0], vessels[1], vessels[2]
	logDuration(t, "found by mDNS", func() { exchangeClaims("at first", vessels...) })

	lab.runScript("lan", "ip link set to-laptop nomaster") // the link stays up, so the laptop gets no event
	laptop.Claim("alone")
	exchangeClaims("without the laptop", desk, server)
	logDuration(t, "silent packet loss detected", func() { desk.WaitForState("laptop at first", api.StateUnreachable) })
	lab.runScript("lan", "ip link set to-laptop master br0")
	logDuration(t, "in sync after a partition", func() { desk.WaitForState("alone", api.StateWorking) })
	e2etest.WaitForConvergence(vessels...)

	logDuration(t, "in sync after every address changed", func() {
		for i, vessel := range vessels {
			lab.runScript(vessel.Name, "ip addr flush dev eth0; ip addr add 10.9.0.%d/24 dev eth0", i+1)
		}
		exchangeClaims("after the move", vessels...)
	})
	e2etest.WaitForConvergence(vessels...)

	lab.addHost("guest")
	lab.connectHost("guest", "eth0", "lan", "10.9.0.9/24")
	logDuration(t, "from invite to a full who", func() {
		desk.Invite(lab.newVessel("guest", "guest")).WaitForState("server after the move", api.StateWorking)
	})
}

func TestNetRelayAcrossRandomPortNATHasNoLimit(t *testing.T) {
	desk, laptop, _ := newNetworkLab(t).newPairBehindNATs("masquerade fully-random")
	worker := startAgent(laptop, "session", initRepository(laptop))
	worker.sendPrompt()
	desk.WaitForState("shop (main)", api.StateWorking)
	countConnections := func() int {
		return strings.Count(readFile(t, desk.Home().LogPath()), "msg=connected")
	}
	expectedCount := countConnections()
	// A default circuit ends after two minutes or 128 KiB.
	deadline := time.Now().Add(135 * time.Second)
	for i := 0; time.Now().Before(deadline); i++ {
		exchangeClaims(fmt.Sprint(i, strings.Repeat(" bulk", 4000)), desk, laptop)
		worker.sendEvent("PermissionRequest")
		desk.WaitForState("shop (main)", api.StateWaiting)
		worker.sendPrompt()
		desk.WaitForState("shop (main)", api.StateWorking)
		time.Sleep(5 * time.Second)
	}
	e2etest.WaitForConvergence(desk, laptop)
	if peer := desk.GetPeer("laptop"); !peer.IsConnected || !peer.IsRelayed || countConnections() != expectedCount {
		t.Errorf("the peer is %+v, after %d reconnections", peer, countConnections()-expectedCount)
	}
}

func TestNetHolePunchedConnectionWorksWithoutHub(t *testing.T) {
	desk, laptop, hub := newNetworkLab(t).newPairBehindNATs("masquerade")
	logDuration(t, "upgraded to a direct connection", func() {
		waitUntil(t, "the connection is direct", func() bool {
			laptopPeer := desk.GetPeer("laptop")
			deskPeer := laptop.GetPeer("desk")
			return laptopPeer.IsConnected && !laptopPeer.IsRelayed && deskPeer.IsConnected && !deskPeer.IsRelayed
		})
	})
	hub.Stop()
	exchangeClaims("without the hub", desk, laptop)
}

func TestNetCellsReconnectAfterRoamingSuspendAndHubRestart(t *testing.T) {
	lab := newNetworkLab(t)
	desk, laptop, hub := lab.newPairBehindNATs("masquerade fully-random")
	lab.addNAT(3, "masquerade fully-random")
	exchangeClaims("at home", desk, laptop)
	logDuration(t, "in sync after a change of network", func() {
		lab.runScript("laptop", "ip link del eth0")
		lab.connectBehindNAT("laptop", 3)
		exchangeClaims("at the café", desk, laptop)
	})
	// To a process, system suspend is a gap in time after which its connections are dead.
	laptopPID := laptop.GetStatus().PID
	requireNoError(t, syscall.Kill(laptopPID, syscall.SIGSTOP))
	lab.runScript("router3", "nft insert rule ip t forward drop")
	desk.WaitForState("laptop at home", api.StateUnreachable)
	lab.runScript("router3", "nft flush chain ip t forward")
	logDuration(t, "in sync after a suspend", func() {
		requireNoError(t, syscall.Kill(laptopPID, syscall.SIGCONT))
		exchangeClaims("awake", desk, laptop)
	})
	hub.Stop()
	desk.WaitForState("laptop at home", api.StateUnreachable)
	time.Sleep(5 * time.Second) // for the cells' backoff to reach its maximum
	hub.Start()
	logDuration(t, "in sync after a hub restart", func() { exchangeClaims("after the restart", desk, laptop) })
}

func TestNetThirtyCellsBehindOneNATAllConnect(t *testing.T) {
	lab := newNetworkLab(t)
	lab.addSegment("wan")
	lab.addNAT(1, "masquerade")
	lab.addHost("office")
	lab.connectBehindNAT("office", 1)
	vessels := []*e2etest.Vessel{lab.newVessel("cell-0", "office").Init()}
	vessels[0].Run("hub", "add", lab.startHub(vessels[0]).Addrs[0])
	for i := 1; i < 30; i++ {
		vessels = append(vessels, vessels[0].Invite(lab.newVessel(fmt.Sprint("cell-", i), "office")))
	}
	for _, vessel := range vessels {
		waitUntil(t, vessel.Name+" is synchronized with the hub", func() bool { return isSyncedWithHubs(vessel) })
	}
	e2etest.WaitForConvergence(vessels...)
}

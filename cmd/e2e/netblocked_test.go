//go:build netns

package e2e

import (
	"strings"
	"testing"

	"creatura/node/api"
)

func TestNetWhoAndDoctorReportBlockedLAN(t *testing.T) {
	const cause = "blocks the node from the local network"
	lab := newNetworkLab(t)
	lab.addSegment("lan")
	lab.addHost("desk")
	lab.connectHost("desk", "eth0", "lan", "192.168.77.1/24")
	lab.runScript("desk", `until ip link show eth0 | grep -q 'state UP'; do sleep 0.01; done
		ip route replace unreachable 192.168.77.255 table local`)
	desk := lab.newVessel("desk", "desk").Init()
	desk.Claim("Fix the login")

	assertSubstrings(t, desk.TryRun("who").Stderr, cause)
	assertEqual(t, "rows in the JSON array", len(desk.ListWork()), 1)
	waitForFinding(desk, "LAN", api.SeverityError, cause)
	assertEqual(t, "doctor says that mDNS works", strings.Contains(desk.TryRun("doctor").Stdout, "announces"), false)

	lab.runScript("desk", "ip route replace broadcast 192.168.77.255 dev eth0 table local")
	assertEqual(t, "the warnings of who", desk.TryRun("who").Stderr, "")
	assertSubstrings(t, desk.Run("doctor"), "announces")
}

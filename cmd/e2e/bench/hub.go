package main

import (
	"fmt"
	"slices"
	"time"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
	"creatura/node/client"
)

func (b *bench) startHub(owner *e2etest.Vessel) *e2etest.Hub {
	hub := b.newVessel("hub").RunHub([]string{e2etest.NewLoopbackAddress() + "/tcp/0"}, nil, owner)
	owner.Run("hub", "add", hub.Addrs[0])
	return hub
}

func (b *bench) waitForWorkingClaim(node *client.Client, goal string) {
	b.waitUntil(2*time.Millisecond, func() bool {
		return slices.ContainsFunc(callNode(b, node, api.Who, api.WhoRequest{}).Work, func(row api.Work) bool {
			return row.Goal == goal && row.State == api.StateWorking
		})
	})
}

// measureJoins times five invites, each until the joining cell lists the owner's claim as working.
func measureJoins(b *bench, name, target string, owner *e2etest.Vessel, newVessel func() *e2etest.Vessel) {
	owner.Claim("already there")
	var latencies samples
	for range 5 {
		vessel := newVessel()
		latencies.measure(func() {
			owner.Invite(vessel)
			b.waitUntil(0, func() bool { return vessel.GetState("already there") == api.StateWorking })
		})
	}
	printResult(name, latencies.formatWithMax(), target)
}

func measureRoaming(b *bench) {
	newDirectVessel := func() *e2etest.Vessel { return b.newVessel("joining") }
	measureJoins(b, "invite to a full who, direct", "target 2000 ms", b.newVessel("owner").Init(), newDirectVessel)
	b.cleanUp()

	desk := b.newVessel("desk").BlockInboundConnections().Init()
	hub := b.startHub(desk)
	laptop := desk.Invite(b.newVessel("laptop").BlockInboundConnections())
	var restartLatencies samples
	for i := range 5 {
		hub.Stop()
		goal := fmt.Sprint("while the hub was down ", i)
		desk.Claim(goal)
		time.Sleep(time.Duration(i) * 1300 * time.Millisecond)
		restartLatencies.measure(func() {
			hub.Start()
			b.waitForWorkingClaim(laptop.NewClient(), goal)
		})
	}
	printResult("in sync and live after a hub restart", restartLatencies.formatWithMax(), "target 5000 ms")
	b.waitForStableDigests([]*e2etest.Vessel{desk, laptop})
	measureVisibility(b, "a claim is visible through the relay", "20 ms", desk, laptop)
	newRelayedVessel := func() *e2etest.Vessel { return b.newVessel("joining").BlockInboundConnections() }
	measureJoins(b, "invite to a full who, through the hub", "", desk, newRelayedVessel)
}

// measureHubLoad measures the hub's worst case: one fleet, all of whose connections it relays.
func measureHubLoad(b *bench) {
	owner := b.newVessel("cell-0").BlockInboundConnections().Init()
	hub := b.startHub(owner)
	fleet := []*e2etest.Vessel{owner}
	for i := 1; i < b.cellCount; i++ {
		vessel := b.newVessel(fmt.Sprint("cell-", i)).BlockInboundConnections()
		vessel.Run("cell", "request", "--name", vessel.Name, "--out", "request")
		owner.Run("cell", "endorse", "--request", vessel.Path("request"), "--out", vessel.Path("endorsement"))
		fleet = append(fleet, vessel)
	}
	startedAt := time.Now()
	for _, vessel := range fleet[1:] {
		vessel.Run("cell", "accept", "--endorsement", "endorsement")
	}
	node := owner.NewClient()
	b.waitUntil(time.Second, func() bool {
		return callNode(b, node, api.Who, api.WhoRequest{}).ReachableCount == b.cellCount
	})
	printResult(fmt.Sprintf("%d cells join and are all live", b.cellCount),
		fmt.Sprintf("%.0f s", time.Since(startedAt).Seconds()), "")

	var latencies samples
	for i := range 5 {
		goal := fmt.Sprint("round ", i)
		latencies.measure(func() {
			fleet[i*b.cellCount/5].Claim(goal)
			for _, vessel := range fleet {
				reader := client.New(vessel.Home(), nil)
				b.waitForWorkingClaim(reader, goal)
				reader.Close()
			}
		})
	}
	printResult("a claim is live on every cell", latencies.formatWithMax(), "")
	cpuPercent := b.measureCPUPercent(hub.PID(), b.idleDuration)
	liveCount := callNode(b, node, api.Who, api.WhoRequest{}).ReachableCount
	resident := formatMegabytes(b.readMemoryBytes(hub.PID(), "VmRSS"))
	peak := formatMegabytes(b.readMemoryBytes(hub.PID(), "VmHWM"))
	printResult(fmt.Sprintf("the hub, with %d cells live", liveCount),
		fmt.Sprintf("%s (peak %s), %.0f%% of a core", resident, peak, cpuPercent), "target 500 MB")
}

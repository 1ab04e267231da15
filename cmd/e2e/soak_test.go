//go:build netns && soak && linux

package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"creatura/cmd/e2e/e2etest"
	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/work"
	"creatura/node/api"
)

var soakDuration = flag.Duration("soak", 30*time.Minute, "duration of TestSoak")

const (
	soakCellCount    = 20
	soakSessionCount = 50
	soakRoundCount   = 15
)

// lossyNetwork routes 10.7.0.0/24 between namespaces with delay, loss and a partition. Not every kernel has netem.
type lossyNetwork struct {
	devices [soakCellCount]*os.File
	// partitionMask has one bit for each host. Hosts with different bits cannot reach each other.
	partitionMask atomic.Uint32
}

func (n *lossyNetwork) connectHost(lab *networkLab, index int, host string) {
	n.devices[index] = e2etest.OpenTUN(lab.t, host)
	lab.runScript(host, "nsenter --net=/proc/%d/ns/net ip link set %s netns %s", os.Getpid(), host, lab.prefix+host)
	lab.runScript(host, "ip addr add 10.7.0.%d/24 dev %[2]s; ip link set %[2]s up", index+1, host)
}

// routeLoop routes the packets of the host with index source until its device is closed.
func (n *lossyNetwork) routeLoop(source int) {
	const lossPercent = 2
	buffer := make([]byte, 2000)
	for {
		packetBytes, err := n.devices[source].Read(buffer)
		if err != nil {
			return
		}
		destinationIP := buffer[16:20]
		destination := int(destinationIP[3]) - 1
		if destinationIP[0] != 10 || destination < 0 || destination >= soakCellCount {
			continue
		}
		mask := n.partitionMask.Load()
		isPartitioned := mask>>source&1 != mask>>destination&1
		if isPartitioned || rand.N(100) < lossPercent {
			continue
		}
		packet := slices.Clone(buffer[:packetBytes])
		delay := 20*time.Millisecond + rand.N(20*time.Millisecond)
		time.AfterFunc(delay, func() { _, _ = n.devices[destination].Write(packet) })
	}
}

// resourceUsage maps the name of a resource to the amount that a node uses.
type resourceUsage map[string]int

// measurePeakUsage returns the maximum of each resource over the nodes of vessels.
func measurePeakUsage(t *testing.T, vessels []*e2etest.Vessel) resourceUsage {
	peak := resourceUsage{}
	for _, vessel := range vessels {
		status := vessel.GetStatus()
		_, field, _ := strings.Cut(readFile(t, fmt.Sprintf("/proc/%d/status", status.PID)), "RssAnon:")
		var memoryKiB int
		_, err := fmt.Sscan(field, &memoryKiB)
		requireNoError(t, err)
		descriptors, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", status.PID))
		requireNoError(t, err)
		peak["memory in MiB"] = max(peak["memory in MiB"], memoryKiB>>10)
		peak["goroutines"] = max(peak["goroutines"], status.GoroutineCount)
		peak["descriptors"] = max(peak["descriptors"], len(descriptors))
	}
	return peak
}

// futureKind and futureClaim are content that a later version might write.
type (
	futureKind  struct{ Text string }
	futureClaim struct {
		work.Claim
		Extra []string `cbor:"99,keyasint"`
	}
)

func (futureKind) Kind() entry.Kind { return 999 }

// newSoakFleet returns soakCellCount converged cells, each in its own namespace, and the network between them.
func newSoakFleet(t *testing.T) ([]*e2etest.Vessel, *lossyNetwork) {
	lab := newNetworkLab(t)
	network := new(lossyNetwork)
	var fleet []*e2etest.Vessel
	for i := range soakCellCount {
		name := fmt.Sprint("cell", i)
		lab.addHost(name)
		network.connectHost(lab, i, name)
		fleet = append(fleet, lab.newVessel(name, name))
	}
	for i := range fleet {
		go network.routeLoop(i)
	}
	fleet[0].Init()
	for _, vessel := range fleet[1:] {
		fleet[0].Endorse(vessel)
	}
	e2etest.WaitForConvergence(fleet...)
	return fleet, network
}

func TestSoak(t *testing.T) {
	fleet, network := newSoakFleet(t)
	load := newLoadGenerator(t)
	var turnCounts [soakCellCount]atomic.Int64
	for i := range soakSessionCount {
		vessel := fleet[i%soakCellCount]
		worker := startAgent(vessel, fmt.Sprint("session-", i), vessel.Dir)
		load.runEvery(10*time.Second, func(iteration int) {
			worker.sendPrompt()
			time.Sleep(rand.N(10 * time.Second))
			worker.sendEvent("PostToolUse", "tool_name", "Bash")
			worker.sendEvent("Stop")
			turnCounts[i%soakCellCount].Add(1)
			if iteration%10 == 0 {
				vessel.TryRun("channel", "post", "team", "Done so far.", "--session", worker.session)
			}
			vessel.Output.Reset()
		})
	}
	for _, vessel := range fleet {
		load.startWriter(vessel, "soak", 15*time.Second)
	}

	// Each round is a partition, a period without one, and a measurement.
	var usageByRound [soakRoundCount]resourceUsage
	phaseDuration := *soakDuration / soakRoundCount / 2
	for round := range soakRoundCount {
		network.partitionMask.Store(rand.Uint32())
		time.Sleep(phaseDuration)
		network.partitionMask.Store(0)
		switch round {
		case 3:
			replaceBinary(t, fleet[1])
		case 5:
			appendFutureContent(t, fleet[2])
		}
		time.Sleep(phaseDuration)
		usageByRound[round] = measurePeakUsage(t, fleet[3:]) // the nodes that are never restarted
		t.Logf("round %d: peak usage %v", round, usageByRound[round])
	}
	load.stop()
	e2etest.WaitForConvergence(fleet...)

	expectedTurnCounts := map[string]int64{}
	for i, author := range fleet {
		expectedTurnCounts[author.Name] = turnCounts[i].Load()
	}
	for _, vessel := range fleet {
		load.assertNoEntryLost(t, vessel)
		assertSoakWorkRecorded(t, vessel, expectedTurnCounts)
	}
	for resource := range usageByRound[0] {
		middle := max(usageByRound[5][resource], usageByRound[6][resource], usageByRound[7][resource])
		last := min(usageByRound[12][resource], usageByRound[13][resource], usageByRound[14][resource])
		if last > middle*5/4 {
			t.Errorf("%s grew from %d to %d", resource, middle, last)
		}
	}
	t.Logf("%d turns, %d entries", len(listEntries(fleet[0], "--kind", "progress")), fleet[0].GetDigest().EntryCount)
}

// assertSoakWorkRecorded checks that vessel lists every turn, every session and the claim of the later version.
func assertSoakWorkRecorded(t *testing.T, vessel *e2etest.Vessel, expectedTurnCounts map[string]int64) {
	turnCounts := map[string]int64{}
	for _, progress := range listEntries(vessel, "--kind", "progress") {
		turnCounts[progress.Name]++
	}
	for author, expected := range expectedTurnCounts {
		if turnCounts[author] != expected {
			t.Errorf("%s stores %d of the %d turns of %s", vessel.Name, turnCounts[author], expected, author)
		}
	}
	waitUntil(t, "every session is live", func() bool {
		idleSessions := slices.DeleteFunc(vessel.ListWork(), func(row api.Work) bool {
			return row.State != api.StateIdle || row.Session == ""
		})
		return len(idleSessions) == soakSessionCount
	})
	assertEqual(t, "the later version's claim is listed", vessel.GetState("with a new field") != "", true)
}

// replaceBinary runs a copy of the binary with a later mtime, which replaces the running node.
func replaceBinary(t *testing.T, vessel *e2etest.Vessel) {
	installBinary(t, vessel.Path("newer"), time.Now())
	oldPID := vessel.GetStatus().PID
	vessel.RunProgram(vessel.Path("newer"), "who")
	assertEqual(t, "the node was replaced", vessel.GetStatus().PID != oldPID, true)
}

func appendFutureContent(t *testing.T, vessel *e2etest.Vessel) {
	unlock, _, err := vessel.NewClient().StopAndLock(t.Context())
	requireNoError(t, err)
	defer unlock()
	cellLedger := vessel.OpenStoppedLedger()
	extendedClaim := &futureClaim{work.Claim{Goal: "with a new field"}, []string{"x"}}
	for _, content := range []entry.Content{futureKind{"unknown kind"}, extendedClaim} {
		requireNoError(t, cellLedger.Update(func(tx *ledger.Tx) error {
			_, err := tx.Append(content, entry.NewTime(time.Now()))
			return err
		}))
	}
	requireNoError(t, cellLedger.Rebuild()) // this version folds such content only when it decodes it
	requireNoError(t, cellLedger.Close())
}

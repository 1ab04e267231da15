package main

import (
	"fmt"
	"sync"
	"time"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
	"creatura/node/client"
)

func measurePropagation(b *bench) {
	fleet := []*e2etest.Vessel{b.newVessel("cell-0").Init()}
	for _, cellCount := range []int{2, 10, min(b.cellCount, 50)} {
		if cellCount > len(fleet) {
			fleet = b.growFleet(fleet, cellCount)
			name := fmt.Sprintf("a claim is visible on another of %d cells", cellCount)
			measureVisibility(b, name, "median 5 ms of 2, p99 100 ms of 50", fleet...)
		}
	}
}

func (b *bench) growFleet(fleet []*e2etest.Vessel, cellCount int) []*e2etest.Vessel {
	for len(fleet) < cellCount {
		fleet = append(fleet, fleet[0].Endorse(b.newVessel(fmt.Sprint("cell-", len(fleet)))))
	}
	b.waitForStableDigests(fleet)
	return fleet
}

// waitForStableDigests blocks until the cells have equal digests that are stable for two seconds, which means that no
// key wrap is pending.
func (b *bench) waitForStableDigests(fleet []*e2etest.Vessel) {
	var last api.LedgerDigest
	b.waitUntil(0, func() bool {
		before := last
		time.Sleep(2 * time.Second)
		last = fleet[0].GetDigest()
		for _, vessel := range fleet[1:] {
			if vessel.GetDigest() != last {
				return false
			}
		}
		return last == before && last.LockedCount == 0
	})
}

// measureVisibility times from the start of a write until each other cell has it on disk and in its views.
func measureVisibility(b *bench, name, target string, fleet ...*e2etest.Vessel) {
	var nodes []*client.Client
	for _, vessel := range fleet {
		nodes = append(nodes, vessel.NewClient())
	}
	var latencies samples
	var mu sync.Mutex
	for round := range max(b.roundCount*2/len(fleet), b.roundCount/3) {
		writer := nodes[round%len(nodes)]
		initialCount := callNode(b, nodes[0], api.GetDigest, api.None{}).EntryCount
		var startedAt time.Time
		var readers sync.WaitGroup
		for _, reader := range nodes {
			if reader == writer {
				continue
			}
			change := callNode(b, reader, api.AwaitChange, api.ChangeRequest{})
			readers.Go(func() {
				for change.EntryCount <= initialCount {
					request := api.ChangeRequest{Seen: change.Version, Wait: api.MaxWait}
					change = callNode(b, reader, api.AwaitChange, request)
				}
				mu.Lock()
				defer mu.Unlock()
				latencies = append(latencies, time.Since(startedAt))
			})
		}
		// Let the readers start waiting, and the previous round's traffic finish.
		time.Sleep(time.Duration(len(fleet)) * 2 * time.Millisecond)
		mu.Lock()
		startedAt = time.Now()
		mu.Unlock()
		request := api.ClaimRequest{Goal: "Fix the checkout", Repo: "example.com/dev/shop"}
		claim := callNode(b, writer, api.Claim, request)
		readers.Wait()
		callNode(b, writer, api.Release, api.EndRequest{Claim: claim.ID.String(), Text: "done"})
		for _, node := range nodes {
			b.waitUntil(time.Millisecond, func() bool {
				return callNode(b, node, api.GetDigest, api.None{}).EntryCount > initialCount+1
			})
		}
	}
	printResult(name, latencies.String(), "target "+target)
}

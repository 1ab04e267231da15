package main

import (
	"fmt"
	"time"

	"creatura/cmd/e2e/e2etest"
)

// measureSlowJoin times from `join` to the first complete `who`, over a slow link, on a large and a small ledger.
func measureSlowJoin(b *bench) {
	namespaces := e2etest.SlowLink{BitsPerSecond: 20e6, RoundTrip: 50 * time.Millisecond}.CreateNamespaces(b)
	var jobs []job
	entryCounts := []int{100, b.entryCount}
	for _, entryCount := range entryCounts {
		member, _ := b.newFilledVessel(entryCount)
		expectedCount := len(member.EnterNamespace(namespaces[0]).ListWork())
		var joining *e2etest.Vessel
		var token string
		joinCount := 0
		prepare := func() {
			if joining != nil {
				joining.Run("node", "stop")
			}
			joinCount++
			joining = b.newVessel(fmt.Sprint("joining-", joinCount)).EnterNamespace(namespaces[1])
			token = member.CreateInvite()
		}
		prepare()
		jobs = append(jobs, job{afterRun: prepare, run: func() {
			joining.Run("join", token)
			if rowCount := len(joining.ListWork()); rowCount != expectedCount {
				b.Fatalf("with %d entries, the first who has %d rows, expected %d", entryCount, rowCount, expectedCount)
			}
		}})
	}
	for i, latencies := range b.runInterleaved(joinRoundCount, jobs) {
		name := fmt.Sprintf("join and who, 20 Mbit/s, 50 ms, %d entries", entryCounts[i])
		printResult(name, latencies.formatWithMax(), "target 2000 ms")
	}
}

package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

const clientCount = 50

// measureDurableWrites compares write throughput with JetStream's. Each client sends a write once its last is on disk.
func measureDurableWrites(b *bench) {
	writesPerClient := 2 * b.roundCount
	timeConcurrently := func(clientWrites []func()) time.Duration {
		var clients sync.WaitGroup
		startedAt := time.Now()
		for _, write := range clientWrites {
			clients.Go(func() {
				for range writesPerClient {
					write()
				}
			})
		}
		clients.Wait()
		return time.Since(startedAt)
	}
	desk := b.newVessel("desk").Init()
	server := b.startNATS("durable", "sync_interval: always", "")
	b.createStream(server, jetstream.StreamConfig{Subjects: []string{"log.*"}})
	desk.Run("node", "start")
	var nodeWrites, natsWrites []func()
	for i := range clientCount {
		node := desk.NewClient()
		publisher := b.connectNATS(server.url)
		workload := e2etest.NewWorkload(b.seed, uint64(i), 0)
		claim := workload.NextClaim()
		payload := make([]byte, 380)
		request := api.ClaimRequest{Goal: claim.Goal, SessionContext: claim.SessionContext}
		target := api.Target{Claim: callNode(b, node, api.Claim, request).ID.String()}
		nodeWrites = append(nodeWrites, func() {
			callNode(b, node, api.Progress, api.ProgressRequest{Target: target, Row: workload.NextText(3)})
		})
		natsWrites = append(natsWrites, func() {
			_, err := publisher.Publish(context.Background(), fmt.Sprint("log.", i), payload)
			b.requireNoError(err)
		})
	}
	comparison := e2etest.CompareAlternately(9,
		func() time.Duration { return timeConcurrently(nodeWrites) },
		func() time.Duration { return timeConcurrently(natsWrites) })
	if entryCount := desk.GetDigest().EntryCount; entryCount < uint64(len(comparison.Own)*clientCount*writesPerClient) {
		b.Fatalf("only %d entries were written", entryCount)
	}
	printJetStreamComparison("durable writes from 50 clients", clientCount*writesPerClient, comparison)
}

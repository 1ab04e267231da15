package e2e

import (
	"bytes"
	"flag"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"creatura/cmd/e2e/e2etest"
	"creatura/ledger/entry"
	"creatura/node/api"
	"creatura/node/client"
	"creatura/node/spool"
)

var killCount = flag.Int("kills", 15, "number of times that TestKillsLoseNoAcknowledgedEntry kills a node or the hub")

// spoolTurns spools a prompt and the end of its turn on vessel until load stops. The result is final after that.
func spoolTurns(t *testing.T, load *loadGenerator, vessel *e2etest.Vessel) (turnCount *int) {
	turnCount = new(int)
	events := spool.Spool(vessel.Home().SpoolDirectory())
	putEvent := func(kind spool.Kind) {
		now := entry.NewTime(time.Now())
		event := spool.Event{Kind: kind, Time: now, Tool: "claude", Session: "busy", Directory: vessel.Dir}
		requireNoError(t, events.Put(&event))
	}
	load.runEvery(20*time.Millisecond, func(int) {
		putEvent(spool.Prompted)
		time.Sleep(time.Millisecond) // events are ordered by their timestamps
		putEvent(spool.TurnEnded)
		*turnCount++
	})
	return turnCount
}

// transferFiles shares files on sender and fetches them on receiver until load stops. The result is final after that.
func transferFiles(t *testing.T, load *loadGenerator, sender, receiver *e2etest.Vessel) (fetchCount *int) {
	fetchCount = new(int)
	content := []byte(generateContent(1 << 20))
	senderNode := sender.NewClient()
	receiverNode := receiver.NewClient()
	load.runEvery(100*time.Millisecond, func(int) {
		upload := client.Streams{Upload: bytes.NewReader(content)}
		shared, err := client.Transfer(load.ctx, senderNode, api.Share, api.ShareRequest{Name: "file"}, upload)
		if err != nil {
			return
		}
		request := api.FileRequest{ID: shared.ID.String()}
		for load.ctx.Err() == nil {
			var actual bytes.Buffer
			_, err := client.Transfer(load.ctx, receiverNode, api.Fetch, request, client.Streams{Download: &actual})
			if err != nil {
				time.Sleep(20 * time.Millisecond)
				continue
			}
			*fetchCount++
			if !bytes.Equal(actual.Bytes(), content) {
				t.Error("the fetched content differs from the shared content")
			}
			return
		}
	})
	return fetchCount
}

func TestKillsLoseNoAcknowledgedEntry(t *testing.T) {
	desk, laptop, hub := newRelayedPair(t)
	load := newLoadGenerator(t)
	load.startWriter(desk, "one", 5*time.Millisecond)
	load.startWriter(desk, "two", 7*time.Millisecond)
	load.startWriter(laptop, "one", 10*time.Millisecond)
	turnCount := spoolTurns(t, load, desk)
	fetchCount := transferFiles(t, load, desk, laptop)

	targets := []*e2etest.Vessel{desk, desk, laptop, hub.Vessel}
	for range *killCount {
		time.Sleep(rand.N(250 * time.Millisecond))
		target := targets[rand.N(len(targets))]
		if target == hub.Vessel {
			hub.Stop()
			hub.Start()
		} else {
			target.KillNode()
			target.Run("node", "start")
		}
	}
	load.stop()
	e2etest.WaitForConvergence(desk, laptop)
	for _, vessel := range []*e2etest.Vessel{desk, laptop} {
		load.assertNoEntryLost(t, vessel)
	}
	assertEqual(t, "turn count", len(listEntries(laptop, "--kind", "progress")), *turnCount)
	nodeLog := readFile(t, desk.Home().LogPath())
	if len(load.acknowledged) < *killCount || strings.Contains(nodeLog, "panic") {
		t.Fatalf("%d entries were acknowledged, and the log is\n%s", len(load.acknowledged), nodeLog)
	}
	t.Logf("%d kills; %d entries acknowledged, %d turns, %d files fetched", *killCount, len(load.acknowledged),
		*turnCount, *fetchCount)
}

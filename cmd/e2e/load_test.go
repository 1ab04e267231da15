package e2e

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
	"creatura/node/client"
)

// loadGenerator runs background load against a fleet and records the entries that the nodes acknowledged.
type loadGenerator struct {
	loops  sync.WaitGroup
	ctx    context.Context
	cancel context.CancelFunc

	mu           sync.Mutex
	acknowledged []api.Entry
}

func newLoadGenerator(t *testing.T) *loadGenerator {
	load := new(loadGenerator)
	load.ctx, load.cancel = context.WithCancel(t.Context())
	t.Cleanup(load.stop)
	return load
}

// stop cancels the load and waits for its goroutines.
func (g *loadGenerator) stop() {
	g.cancel()
	g.loops.Wait()
}

// runEvery calls action in a goroutine until the load stops, and sleeps for interval after each call.
func (g *loadGenerator) runEvery(interval time.Duration, action func(iteration int)) {
	g.loops.Go(func() {
		for iteration := 0; g.ctx.Err() == nil; iteration++ {
			action(iteration)
			time.Sleep(interval)
		}
	})
}

// startWriter has the node of vessel append a warning with a unique text after every interval.
func (g *loadGenerator) startWriter(vessel *e2etest.Vessel, label string, interval time.Duration) {
	node := vessel.NewClient()
	g.runEvery(interval, func(iteration int) {
		text := fmt.Sprint(vessel.Name, " ", label, " ", iteration)
		if iteration%97 == 96 {
			text += strings.Repeat(" long", 5000) // large enough for Badger's value log
		}
		written, err := client.Call(g.ctx, node, api.Warn, api.WarnRequest{Text: text})
		if err != nil {
			return
		}
		g.mu.Lock()
		defer g.mu.Unlock()
		g.acknowledged = append(g.acknowledged, written)
	})
}

// assertNoEntryLost checks that vessel stores every acknowledged entry, no duplicate warning and no fork.
func (g *loadGenerator) assertNoEntryLost(t *testing.T, vessel *e2etest.Vessel) {
	t.Helper()
	seqByID := map[string]uint64{}
	seenBodies := map[string]bool{}
	node := vessel.NewClient()
	err := client.List(t.Context(), node, api.ListEntries, api.EntriesRequest{}, func(stored api.Entry) error {
		isDuplicate := stored.Kind == "warning" && seenBodies[string(stored.Body)]
		if stored.IsDisplaced || isDuplicate {
			t.Fatalf("on %s, entry %d of %s is displaced or a duplicate", vessel.Name, stored.Seq, stored.Name)
		}
		seqByID[stored.ID.String()] = stored.Seq
		seenBodies[string(stored.Body)] = true
		return nil
	})
	requireNoError(t, err)
	for _, expected := range g.acknowledged {
		if seqByID[expected.ID.String()] != expected.Seq {
			t.Fatalf("%s has lost entry %d of %s", vessel.Name, expected.Seq, expected.Name)
		}
	}
	assertEqual(t, "corrupt stores", listCorruptStores(vessel), nil)
	vessel.Run("cell", "verify")
}

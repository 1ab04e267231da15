package simulation

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"
	"testing/cryptotest"

	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/ledgertest"
)

var (
	firstSeed      = flag.Uint64("first", 1, "the first seed")
	seedCount      = flag.Uint64("seeds", 20, "the number of seeds to run")
	requireNoError = ledgertest.RequireNoError
)

func TestMain(m *testing.M) {
	// No test here depends on durability, and a memory file system is faster.
	if _, err := os.Stat("/dev/shm"); err == nil {
		_ = os.Setenv("TMPDIR", "/dev/shm")
	}
	m.Run()
}

// runSeed runs one simulation as a subtest, and returns the digest at which the fleet converged.
func runSeed(t *testing.T, seed uint64) id.Hash {
	var digest id.Hash
	t.Run(fmt.Sprint(seed), func(t *testing.T) {
		// The first Seal of a process draws a salt, which must not consume the seed's random stream.
		cryptotest.SetGlobalRandom(t, 0)
		new(entry.Secret).Seal("", nil)
		cryptotest.SetGlobalRandom(t, seed)

		s := newSimulator(t, rand.New(rand.NewPCG(seed, 0)))
		cellCount := 2 + s.random.IntN(5)
		switch {
		case seed%500 == 0:
			cellCount = 50
		case seed%20 == 0:
			cellCount = 5 + s.random.IntN(10)
		}
		s.addHubs(s.random.IntN(3))
		s.runSteps(cellCount, 30+10*cellCount)
		s.syncUntilStable()
		s.assertInvariants()
		digest = s.owner().Summary().Digest
	})
	return digest
}

func TestFleetConvergesAfterRandomFaults(t *testing.T) {
	for offset := range *seedCount {
		runSeed(t, *firstSeed+offset)
	}
}

func TestSimulationIsDeterministic(t *testing.T) {
	for seed := uint64(1); seed <= 3; seed++ {
		expected := runSeed(t, seed)
		if actual := runSeed(t, seed); actual != expected {
			t.Errorf("seed %d: second digest = %s, expected %s", seed, actual.Short(), expected.Short())
		}
	}
}

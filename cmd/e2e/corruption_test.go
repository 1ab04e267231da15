package e2e

import (
	"os"
	"strings"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

func TestCorruptStoreIsRebuiltWithoutFork(t *testing.T) {
	t.Parallel()
	for name, corruption := range map[string]struct {
		pattern string
		corrupt func(string, []byte) error
	}{
		"corrupt tables":           {"1/*.sst", overwriteBytes},
		"a corrupt value log":      {"1/*.vlog", overwriteBytes},
		"truncated tables":         {"1/*.sst", truncateToHalf},
		"no tables":                {"1/*.sst", removeFile},
		"no value log":             {"1/*.vlog", removeFile},
		"no manifest":              {"1/MANIFEST", removeFile},
		"a truncated manifest":     {"1/MANIFEST", truncateToHalf},
		"a truncated store.json":   {"store.json", truncateToHalf},
		"a truncated key registry": {"1/KEYREGISTRY", truncateToHalf},
	} {
		t.Run(name, func(t *testing.T) {
			desk, laptop := newCellPair(t)
			fillLedger(t, laptop, 500)
			e2etest.WaitForConvergence(desk, laptop)
			laptop.Run("node", "stop")
			corruptFiles(t, laptop.Home().StoreDirectory(), corruption.pattern, corruption.corrupt)
			laptop.TryRun("doctor") // reads the whole store
			waitUntil(t, "the laptop accepts writes again", func() bool {
				return laptop.TryRun("cell", "warn", "--text", "back").ExitCode == 0
			})
			e2etest.WaitForConvergence(desk, laptop)
			laptop.Run("cell", "verify")
			assertEqual(t, "the ledger", summarizeEntries(listEntries(laptop)), summarizeEntries(listEntries(desk)))
			for _, cell := range desk.ListCells() {
				assertEqual(t, "entries displaced", cell.DisplacedCount, 0)
			}
		})
	}
}

func TestCellWithoutPeersRecoversValidEntries(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	desk.Endorse(newVessel(t, "sold")).Run("node", "stop")
	soldID := desk.ListCells()[1].Cell.String()
	desk.Run("cell", "revoke", "--cell", soldID, "--reason", "sold", "--yes")
	fillLedger(t, desk, 500)
	before := desk.Run("cell", "digest")
	desk.Run("node", "stop")
	corruptFiles(t, desk.Home().StoreDirectory(), "1/MANIFEST", removeFile)
	assertEqual(t, "the digest", desk.Run("cell", "digest"), before)
	desk.WaitForState("the last before", api.StateWorking)
	waitForFinding(desk, "store", api.SeverityWarning, "set aside")
}

func TestStoreLossBlocksWritesUntilRecovery(t *testing.T) {
	desk, laptop := newCellPair(t)
	deleteStore := func() {
		desk.Run("node", "stop")
		laptop.Run("node", "stop")
		requireNoError(t, os.RemoveAll(laptop.Home().StoreDirectory()))
		laptop.AssertFails(1, "cell recover", "cell", "claim", "--goal", "too early")
		waitForFinding(laptop, "cell", api.SeverityError, "lost with its store")
	}
	laptop.Claim("shared")
	e2etest.WaitForConvergence(desk, laptop)
	desk.Run("node", "stop")
	laptop.Claim("never shared")
	deleteStore()
	startAgent(laptop, "meanwhile", initRepository(laptop)).sendPrompt()
	laptop.Run("peer", "add", desk.StartNode().Addrs[0])
	desk.WaitForState("shop (main)", api.StateWorking)
	assertEqual(t, "warnings of a fork", desk.TryRun("who").Stderr, "")

	deleteStore()
	laptop.Run("cell", "recover")
	laptop.Claim("at once")
}

func TestHubRepairsCorruptStore(t *testing.T) {
	desk, laptop, hub := newRelayedPair(t)
	laptop.Run("node", "stop")
	desk.Claim("kept by the hub")
	desk.Run("cell", "sync")
	desk.Run("node", "stop")
	hub.Stop()
	corruptFiles(t, hub.Path("data", "fleets", "*", "store"), "store.json", truncateToHalf)
	hub.Start()
	laptop.WaitForState("kept by the hub", api.StateUnreachable)
}

func TestFileSizeLimitIsNotCorruption(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	desk.Claim("kept")
	desk.Run("node", "stop")

	limited := tryRunScript(desk, "ulimit -f 8192; $C who")
	if limited.ExitCode != 1 || !strings.Contains(limited.Stderr, "ulimit") {
		t.Errorf("who does not name the limit: %+v", limited)
	}
	assertEqual(t, "corrupt stores", listCorruptStores(desk), nil)
	assertEqual(t, "the claim's state", desk.GetState("kept"), api.StateWorking)
	waitForFinding(desk, "store", api.SeverityOK, "")
}

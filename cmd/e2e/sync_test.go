package e2e

import (
	"os"
	"strings"
	"testing"
	"time"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

func TestExportAndImportSyncWithoutNetwork(t *testing.T) {
	desk, laptop := newCellPair(t)
	laptop.Run("node", "stop")
	claim := desk.Claim("carried by hand")
	desk.Run("cell", "export", "--out", "export")
	desk.Run("node", "stop")
	export, err := os.ReadFile(desk.Path("export"))
	requireNoError(t, err)
	if strings.Contains(string(export), "carried") {
		t.Error("the export contains plaintext")
	}
	findSealedBody(export, claim)[0] ^= 1
	result := laptop.TryRunWithInput(string(export), "cell", "import", "-")
	if result.ExitCode != 1 || laptop.GetState("carried by hand") != "" {
		t.Errorf("the import of a corrupt export returned %+v", result)
	}
	for _, isFirstImport := range []bool{true, false} {
		imported := e2etest.RunJSON[api.Imported](laptop, "cell", "import", desk.Path("export"))
		if (imported.EntryCount > 0) != isFirstImport {
			t.Errorf("imported %d entries", imported.EntryCount)
		}
	}
	laptop.WaitForState("carried by hand", api.StateUnreachable)
	newVessel(t, "foreign").Init().AssertFails(1, "another owner's fleet", "cell", "import", desk.Path("export"))
}

func TestPeerAddSyncsEntriesOfOfflineCell(t *testing.T) {
	desk, laptop := newCellPair(t)
	server := desk.Endorse(newVessel(t, "server"))
	e2etest.WaitForConvergence(desk, laptop, server)
	server.Run("node", "stop")
	desk.Claim("written while the server was off")
	e2etest.WaitForConvergence(desk, laptop)
	desk.Run("node", "stop")
	laptop.Run("node", "stop") // the restart changes every port

	addr := laptop.StartNode().Addrs[0]
	peer := e2etest.RunJSON[api.Peer](server, "peer", "add", addr)
	if !peer.IsConnected || peer.IsRelayed || peer.Name != "laptop" {
		t.Errorf("peer add returned %+v", peer)
	}
	server.WaitForState("written while the server was off", api.StateUnreachable)
	for _, round := range e2etest.RunJSON[[]api.SyncRound](server, "cell", "sync") {
		isOnline := round.Name == "laptop"
		if round.PulledCount+round.PushedCount != 0 || (round.Problem == "") != isOnline {
			t.Errorf("a second sync returned %+v", round)
		}
	}
	online := server.GetPeer("laptop")
	if online.RoundTripMS <= 0 || online.BehindCount == nil || *online.BehindCount+*online.AheadCount != 0 ||
		online.LastSyncAt.IsZero() {
		t.Errorf("the online peer is %+v", online)
	}
	offline := server.GetPeer("desk")
	if offline.IsConnected || offline.BehindCount != nil || offline.LastSyncAt.IsZero() {
		t.Errorf("the offline peer is %+v", offline)
	}
	server.Run("peer", "remove", "desk")
	assertEqual(t, "addresses of the removed peer", len(server.GetPeer("desk").Addrs), 0)
	newVessel(t, "foreign").Init().AssertFails(1, "not in this fleet", "peer", "add", addr)
}

func TestForkAfterRestoreKeepsBothBranches(t *testing.T) {
	desk, laptop := newCellPair(t)
	backup := newVessel(t, "backup")
	copyHome(laptop, backup)
	laptop.Claim("after the backup")
	desk.WaitForState("after the backup", api.StateWorking)
	desk.Run("node", "stop")
	laptop.Run("node", "stop")
	copyHome(backup, laptop)
	laptop.Claim("after the restore")

	desk.Run("peer", "add", laptop.GetStatus().Addrs[0])
	e2etest.WaitForConvergence(desk, laptop)
	for _, vessel := range []*e2etest.Vessel{desk, laptop} {
		claims := listEntries(vessel, "--kind", "claim")
		assertEqual(t, "claim count on "+vessel.Name, len(claims), 2)
		winner, loser := claims[0], claims[1]
		if winner.Seq != loser.Seq || winner.ID.Compare(loser.ID) > 0 || winner.IsDisplaced || !loser.IsDisplaced {
			t.Errorf("%s lists %+v", vessel.Name, claims)
		}
		result := vessel.TryRun("who")
		assertSubstrings(t, result.Stdout, "after the backup", "after the restore")
		assertSubstrings(t, result.Stderr, "forked")
	}
}

func TestLastSyncSurvivesPeersStop(t *testing.T) {
	desk, laptop := newCellPair(t)
	desk.Run("cell", "sync")
	// An equal digest in a presence also counts as an exchange.
	afterFullSync := time.Now().Add(time.Second)
	waitUntil(t, "a presence has confirmed the digest", func() bool {
		time.Sleep(200 * time.Millisecond)
		return desk.GetPeer("laptop").LastSyncAt.After(afterFullSync)
	})
	laptop.Run("node", "stop")
	waitUntil(t, "laptop is offline", func() bool { return !desk.GetPeer("laptop").IsConnected })
	assertEqual(t, "the last sync is recent", desk.GetPeer("laptop").LastSyncAt.After(afterFullSync), true)
}

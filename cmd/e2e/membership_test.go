package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

func TestInviteIsSingleUseAndExpires(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	desk.Claim("goal")
	line := desk.Run("cell", "invite")
	token := strings.Fields(line)[2]
	laptop := newVessel(t, "laptop")
	late := newVessel(t, "late")
	late.AssertFails(2, "truncated", "cell", "join", token[:len(token)-5])
	laptop.RunWithInput(line[:70]+"\r\n  "+line[70:], "cell", "join", "-")
	laptop.WaitForState("goal", api.StateWorking)
	laptop.AssertFails(3, "in that fleet already", "cell", "join", token)
	laptop.AssertFails(1, "only the owner", "cell", "invite")

	late.AssertFails(1, "used already", "cell", "join", token)
	late.AssertFails(1, "expired", "cell", "join", desk.CreateInvite("--ttl", "1ms"))
	assertEqual(t, "cell count", len(desk.ListCells()), 2)
}

func TestRevokedCellCannotConnectReadOrWrite(t *testing.T) {
	desk, laptop, _ := newRelayedPair(t)
	server := desk.Invite(newRelayedVessel(t, "server"))
	laptop.Claim("honest")
	lastValidSeq := listEntries(laptop, "--cell", "laptop", "--limit", "1")[0].Seq
	laptop.Claim("the attacker's")
	server.WaitForState("the attacker's", api.StateWorking)

	server.AssertFails(1, "only the owner", "cell", "revoke", "--cell", "laptop", "--reason", "stolen")
	desk.AssertFails(3, "only up to entry",
		"cell", "revoke", "--cell", "laptop", "--reason", "stolen", "--up-to", "999")
	desk.AssertFails(3, "cannot revoke itself", "cell", "revoke", "--cell", "desk", "--reason", "stolen")
	desk.Run("cell", "revoke", "--cell", "laptop", "--reason", "stolen", "--up-to", fmt.Sprint(lastValidSeq))
	desk.Run("cell", "revoke", "--cell", "laptop", "--reason", "stolen", "--up-to", fmt.Sprint(lastValidSeq-1))
	waitUntil(t, "the laptop has no connection", func() bool {
		return !slices.ContainsFunc(laptop.GetStatus().Peers, func(peer api.Peer) bool { return peer.IsConnected })
	})
	server.WaitForState("honest", "")
	server.Claim("after the revocation")
	e2etest.WaitForConvergence(desk, server)
	assertSummaries(t, listEntries(desk, "--kind", "claim"), "claim after the revocation")
	assertEqual(t, "quarantined entries on server", server.GetDigest().QuarantinedCount, 2)
	assertEqual(t, "the exit code of sync on the revoked cell", laptop.TryRun("cell", "sync").ExitCode, 1)

	// Even with the whole ledger, the revoked cell cannot decrypt later entries.
	laptop.RunWithInput(server.Run("cell", "export", "--out", "-"), "cell", "import", "-")
	digest := laptop.GetDigest()
	if digest.LockedCount < 3 || laptop.GetState("after the revocation") != "" {
		t.Errorf("the revoked cell's digest is %+v", digest)
	}
	laptop.AssertFails(1, "revoked", "cell", "claim", "--goal", "more")
}

func TestOwnerBackupAndHubRestoreFleet(t *testing.T) {
	desk, laptop, _ := newRelayedPair(t)
	const passphrase = "correct horse battery\n"
	laptop.AssertFails(1, "only the owner", "owner", "backup", "--out", "backup")
	replacement := newRelayedVessel(t, "replacement")
	desk.RunWithInput(passphrase, "owner", "backup", "--out", replacement.Path("backup"))
	desk.AssertFails(3, "left as it is", "owner", "backup", "--out", replacement.Path("backup"))

	server := desk.Invite(newRelayedVessel(t, "server")) // joins after the backup
	for _, vessel := range []*e2etest.Vessel{desk, laptop, server} {
		vessel.Claim("the " + vessel.Name + "'s")
		shareFile(vessel, vessel.Name+".txt", "a file")
		vessel.Run("cell", "sync")
		vessel.Run("node", "stop")
	}
	result := replacement.TryRunWithInput("a wrong guess\n", "owner", "restore", "backup")
	assertFails(t, result, 1, "passphrase is wrong")
	replacement.RunWithInput(passphrase, "owner", "restore", "backup", "--name", "replacement")
	for _, goal := range []string{"the desk's", "the laptop's", "the server's"} {
		replacement.WaitForState(goal, api.StateUnreachable)
	}
	replacement.Run("cell", "fetch", replacement.ListFiles()[2].ID.String())
	assertFileContent(replacement, "server.txt", "a file")
	replacement.Run("cell", "revoke", "--cell", "desk", "--reason", "lost in the fire")
	replacement.Invite(newRelayedVessel(t, "new laptop")).WaitForState("the server's", api.StateUnreachable)
}

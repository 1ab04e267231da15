package e2e

import (
	"os"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

func TestRotationWithoutOldKeyExcludesStolenOwner(t *testing.T) {
	stolen, laptop, hub := newRelayedPair(t)
	server := stolen.Invite(newRelayedVessel(t, "server"))
	stolen.Claim("History of the owner")
	fileID := shareFile(stolen, "history.txt", "An old file").ID.String()
	oldInvite := createInvitation(stolen, "--reusable")
	job := startJob(t, "job", oldInvite.Token)
	job.Claim("History of the job")
	laptop.WaitForState("History of the job", api.StateWorking)
	e2etest.WaitForConvergence(stolen, laptop, server)
	writeFile(stolen, "passphrase", "a long passphrase")
	stolen.Run("owner", "backup", "--out", "backup", "--passphrase-file", "passphrase")
	stolen.Run("node", "stop")

	laptop.AssertFails(3, "--yes", "owner", "rotate")
	key := e2etest.RunJSON[api.OwnerKey](laptop, "owner", "rotate", "--yes")
	laptop.Run("cell", "revoke", "--cell", "desk", "--reason", "Stolen")
	waitForFinding(laptop, "owner", api.SeverityWarning, "server")
	assertSubstrings(t, server.TryRun("who").Stderr, "another owner key is trusted by laptop")
	server.AssertFails(2, "not the fingerprint", "owner", "accept", "abc")
	server.AssertFails(4, "nothing was changed", "owner", "accept", "0000-0000-0000-0000-0000-0000-0000-0000")
	server.Run("owner", "accept", key.Fingerprint)
	job.Run("owner", "accept", key.Fingerprint)

	hub.Stop()
	requireNoError(t, os.WriteFile(hub.Path("trust"), []byte(laptop.Run("cell", "owner-key")), 0o600))
	hub.Start()
	job.Claim("After the rotation")
	server.WaitForState("After the rotation", api.StateWorking)
	e2etest.WaitForConvergence(laptop, server)
	waitForFinding(stolen, "cell", api.SeverityError, "revoked")
	newVessel(t, "late").AssertFails(1, "revoked", "join", oldInvite.Token)
	server.AssertFails(
		3,
		"another key",
		"owner",
		"restore",
		stolen.Path("backup"),
		"--passphrase-file",
		stolen.Path("passphrase"),
	)
	stolen.RunWithInput(server.Run("cell", "export", "--out", "-"), "cell", "import", "-")
	assertEqual(t, "what the stolen cell reads", stolen.GetState("After the rotation"), api.State(""))

	// A backup of the new key restores all history from the hub.
	laptop.Run("owner", "backup", "--out", "backup", "--passphrase-file", stolen.Path("passphrase"))
	laptop.Run("cell", "sync")
	laptop.Run("node", "stop")
	server.Run("node", "stop")
	restored := newRelayedVessel(t, "restored")
	restored.Run("owner", "restore", laptop.Path("backup"), "--passphrase-file", stolen.Path("passphrase"))
	restored.WaitForState("History of the owner", api.StateHandedOff)
	waitUntil(t, "the job's history is readable", func() bool { return restored.GetState("History of the job") != "" })
	restored.Run("fetch", fileID)
	assertFileContent(restored, "history.txt", "An old file")
	assertLedgerValid(t, restored)
	assertEqual(t, "the fleet", restored.Invite(newRelayedVessel(t, "new")).ListCells()[0].Owner, key.Owner)
}

func TestAcceptUndoesWhatOldKeyDidSinceRotation(t *testing.T) {
	stolen, laptop := newCellPair(t)
	server := stolen.Invite(newVessel(t, "server"))
	claimID := laptop.Claim("Erased by the old key")
	e2etest.WaitForConvergence(stolen, laptop, server)
	stolen.Run("node", "stop")
	server.Run("node", "stop")
	key := e2etest.RunJSON[api.OwnerKey](laptop, "owner", "rotate", "--yes")
	laptop.Run("cell", "revoke", "--cell", "desk", "--reason", "Stolen")
	laptop.Run("node", "stop")

	stolen.Run("peer", "add", server.StartNode().Addrs[0])
	intruder := stolen.Invite(newVessel(t, "intruder"))
	intruder.Claim("By the intruder")
	stolen.Run("cell", "redact", claimID)
	stolen.Run("cell", "revoke", "--cell", "laptop", "--reason", "Taken over")
	server.WaitForState("By the intruder", api.StateWorking)
	waitUntil(t, "the server has the revocation", func() bool { return findCell(server, "laptop").IsRevoked })
	server.Run("node", "stop")
	server.RunProgram("cp", "-a", ".creatura", "before-accept")

	laptop.TryRun("peer", "add", server.StartNode().Addrs[0])
	server.TryRun("peer", "add", laptop.StartNode().Addrs[0])
	server.Run("owner", "accept", key.Fingerprint)
	server.WaitForState("Erased by the old key", api.StateWorking)
	assertEqual(t, "the intruder's work", server.GetState("By the intruder"), api.State(""))
	e2etest.WaitForConvergence(laptop, server)
	assertLedgerValid(t, server)

	server.Run("node", "stop")
	server.RunProgram("sh", "-c", "rm -r .creatura && mv before-accept .creatura")
	assertEqual(
		t,
		"the key after a restore",
		e2etest.RunJSON[api.Cell](server, "cell", "whoami").OwnerFingerprint,
		key.Fingerprint,
	)
}

func TestAcceptRejectsAReplacedKey(t *testing.T) {
	desk, laptop := newCellPair(t)
	first := e2etest.RunJSON[api.OwnerKey](desk, "owner", "rotate", "--yes")
	laptop.TryRun("peer", "add", desk.StartNode().Addrs[0])
	laptop.Run("owner", "accept", first.Fingerprint)
	second := e2etest.RunJSON[api.OwnerKey](laptop, "owner", "rotate", "--yes")
	laptop.TryRun("peer", "add", desk.StartNode().Addrs[0])
	laptop.AssertFails(3, second.Fingerprint, "owner", "accept", first.Fingerprint)
}

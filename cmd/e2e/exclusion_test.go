package e2e

import (
	"os"
	"strings"
	"testing"
	"time"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

const reportedRevocationDetail = "a new owner key has revoked this cell"

func assertIsToldOfRevocation(t *testing.T, revoked *e2etest.Vessel) {
	t.Helper()
	waitForFinding(revoked, "cell", api.SeverityError, reportedRevocationDetail)
	assertEqual(
		t,
		"doctor blames the network",
		strings.Contains(revoked.TryRun("doctor").Stdout, "port is open"),
		false,
	)
	assertSubstrings(t, revoked.TryRun("who").Stderr, reportedRevocationDetail)
	assertSubstrings(t, revoked.TryRun("claim", "--goal", "Unseen work").Stderr, reportedRevocationDetail)
	assertSubstrings(t, revoked.TryRun("cell", "whoami").Stderr, reportedRevocationDetail)
	revoked.AssertFails(1, "no longer in its fleet", "up")
	revoked.AssertFails(3, reportedRevocationDetail, "cell", "sync")
	assertFinishesWithin(t, 15*time.Second, "cell leave", func() {
		assertSubstrings(t, revoked.Run("cell", "leave", "--yes"), "no longer in the fleet")
	})
}

func TestMemberReportsRevocationByNewOwnerKey(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	laptop := newFixedPortVessel(t, "laptop")
	desk.Invite(laptop)
	job := startJob(t, "job", createInvitation(desk, "--reusable", "--ephemeral").Token)
	job.Run("peer", "add", laptop.StartNode().Addrs[0])
	e2etest.WaitForConvergence(desk, laptop)
	desk.Run("node", "stop")
	job.Run("node", "stop")

	key := e2etest.RunJSON[api.OwnerKey](laptop, "owner", "rotate", "--yes")
	for _, name := range []string{"desk", "job"} {
		laptop.Run("cell", "revoke", "--cell", name, "--reason", "Stolen")
	}
	for _, revoked := range []*e2etest.Vessel{desk, job} {
		assertIsToldOfRevocation(t, revoked)
		revoked.Run("owner", "accept", key.Fingerprint)
		waitForFinding(revoked, "cell", api.SeverityError, "the owner has revoked this cell")
	}
}

func TestHubReportsNewOwnerKey(t *testing.T) {
	stolen, laptop, hub := newRelayedPair(t)
	stolen.Run("app", "create", "design")
	guest := newRelayedVessel(t, "guest")
	guest.Run("join", stolen.CreateInvite("--guest", "design"), "--name", "guest")
	job := startJob(t, "job", createInvitation(stolen, "--reusable").Token)
	job.Claim("Before the rotation")
	laptop.WaitForState("Before the rotation", api.StateWorking)
	e2etest.WaitForConvergence(stolen, laptop)
	for _, vessel := range []*e2etest.Vessel{stolen, guest, job} {
		vessel.Run("node", "stop")
	}

	key := e2etest.RunJSON[api.OwnerKey](laptop, "owner", "rotate", "--yes")
	laptop.Run("cell", "revoke", "--cell", "desk", "--reason", "Stolen")
	hub.Stop()
	requireNoError(t, os.WriteFile(hub.Path("trust"), []byte(laptop.Run("cell", "owner-key")), 0o600))
	hub.Start()
	waitUntil(t, "the hub has the new key's records", func() bool { return isSyncedWithHubs(laptop) })
	laptop.Run("node", "stop")

	assertIsToldOfRevocation(t, stolen)
	hub.Stop()
	stolen.Run("node", "stop")
	assertSubstrings(t, stolen.TryRun("claim", "--goal", "While offline").Stderr, reportedRevocationDetail)
	hub.Start()
	for _, vessel := range []*e2etest.Vessel{job, guest} {
		assertSubstrings(t, vessel.Run("doctor"), "another owner key", "owner accept")
		vessel.Run("owner", "accept", key.Fingerprint)
		waitUntilDoctorOmits(vessel, "another owner key")
	}
}

func TestRetiredReporterLearnsThatItCannotReturn(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	invitation := createInvitation(desk, "--reusable", "--ephemeral", "--retire-after", "1s")
	jobs := []*e2etest.Vessel{startJob(t, "first", invitation.Token), startJob(t, "second", invitation.Token)}
	for _, job := range jobs {
		job.KillNode()
	}
	waitUntil(t, "both are retired", func() bool { return len(desk.ListCells()) == 1 })
	desk.Run("invite", "revoke", invitation.ID.Short())

	waitForFinding(jobs[0], "cell", api.SeverityError, "retired while it was offline, and its invite has ended")
	jobs[0].AssertFails(1, "no longer in the fleet", "claim", "--goal", "Unseen work")
	assertFinishesWithin(t, 15*time.Second, "cell leave", func() {
		assertSubstrings(t, jobs[1].Run("cell", "leave"), "no longer in the fleet")
	})
}

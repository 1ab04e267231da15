package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/ledger/identity"
	"creatura/node/api"
)

func createInvitation(owner *e2etest.Vessel, flags ...string) api.Invitation {
	owner.T.Helper()
	return e2etest.RunJSON[api.Invitation](owner, append([]string{"invite"}, flags...)...)
}

// startJob runs `up` on a new vessel that has only the token in its environment, as a CI job does.
func startJob(t *testing.T, name, token string) *e2etest.Vessel {
	t.Helper()
	job := newVessel(t, name)
	job.Env = append(job.Env, "CREATURA_INVITE="+token+"\n")
	job.Run("up", "--name", name)
	return job
}

func findCell(vessel *e2etest.Vessel, name string, flags ...string) api.Cell {
	vessel.T.Helper()
	for _, cell := range e2etest.RunJSON[[]api.Cell](vessel, append([]string{"cell", "list"}, flags...)...) {
		if cell.Name == name {
			return cell
		}
	}
	return api.Cell{}
}

// assertHoldsOnlyOwnKeys checks that the store of a reporter has no salt, and no key or entry of another cell.
func assertHoldsOnlyOwnKeys(t *testing.T, reporter *e2etest.Vessel) {
	t.Helper()
	assertEqual(t, "the logs that it stores", reporter.GetDigest().CellCount, 1)
	cell, err := reporter.Home().LoadCell()
	requireNoError(t, err)
	assertEqual(t, "the salt", cell.JoinResponse.Salt, identity.Salt{})
	assertEqual(t, "the wraps in the join response", len(cell.JoinResponse.Wraps), 0)
}

func TestReporterJoinsWhileOwnerIsOffAndReadsNothing(t *testing.T) {
	desk, laptop, _ := newRelayedPair(t)
	desk.Claim("The members' goal")
	postMessage(desk, "team", "The members' message")
	token := createInvitation(desk, "--reusable", "--ephemeral").Token
	e2etest.WaitForConvergence(desk, laptop)
	export := desk.Run("cell", "export", "--out", "-")
	desk.Run("node", "stop")

	job := startJob(t, "job", token)
	worker := startAgent(job, "job-session", initRepository(job))
	worker.sendPrompt()
	waitUntil(t, "the job is working", func() bool {
		return slices.ContainsFunc(laptop.ListWork(), func(row api.Work) bool {
			return row.Name == "job" && row.State == api.StateWorking
		})
	})
	assertEqual(t, "the role", findCell(laptop, "job").Role, identity.RoleReporter)
	secondJob := startJob(t, "job", token)
	secondJob.Env = append(secondJob.Env, "CREATURA_INVITE=")
	secondJob.Run("up", "--name", "job")
	assertSubstrings(t, secondJob.Run("cell", "whoami"), "job-2", "reporter")
	assertSubstrings(t, job.TryRun("task", "list").Stderr, "only its own work")
	startMCP(t, secondJob, initRepository(secondJob)).assertSucceeds("goal", arguments{"text": "By MCP"}, "")

	assertHoldsOnlyOwnKeys(t, job)
	job.AssertFails(4, "reporter", "channel", "read", "team")
	job.AssertFails(4, "reporter", "channel", "post", "team", "Hello")
	job.AssertFails(1, "reporter", "warn", "--text", "Hello")
	job.AssertFails(1, "reporter", "task", "add", "--goal", "Run this")
	job.AssertFails(1, "reporter", "invite", "list")
	// Even with the whole ledger it has no key.
	job.RunWithInput(export, "cell", "import", "-")
	output := job.Run("cell", "ledger") + job.Run("who", "--all") + job.Run("cell", "list")
	for _, secret := range []string{"members' goal", "members' message", "desk", "laptop"} {
		assertEqual(t, "the reporter shows "+secret, strings.Contains(output, secret), false)
	}
	assertNoFileContains(t, job.Dir, "members' goal", "members' message", "laptop")

	job.Claim("The last entry")
	assertSubstrings(t, job.Run("cell", "leave"), "has left the fleet")
	job.AssertFails(1, "no longer in the fleet", "claim", "--goal", "Too late")
	desk.WaitForState("The last entry", api.StateEnded)
	assertEqual(t, "the job in the list", findCell(desk, "job").Name, "")
	assertEqual(t, "the job has left", findCell(desk, "job", "--all").LeftAt.IsZero(), false)
	assertLedgerValid(t, desk)

	// A later member reads what the past reporter wrote.
	desk.Invite(newRelayedVessel(t, "server")).WaitForState("The last entry", api.StateEnded)
}

func TestInviteStopsWorkingWhenUsedUpRevokedOrExpired(t *testing.T) {
	desk, laptop := newCellPair(t)
	assertRejected := func(token, cause string) {
		t.Helper()
		newVessel(t, "late").AssertFails(1, cause, "join", token)
	}
	expiring := createInvitation(desk, "--reusable", "--ttl", "1s")
	limited := createInvitation(desk, "--reusable", "--max-uses", "1")
	leaked := createInvitation(desk, "--reusable")
	plain := createInvitation(desk)
	startJob(t, "first", limited.Token)
	kept := startJob(t, "kept", leaked.Token)
	kept.Claim("Before the revocation")
	desk.WaitForState("Before the revocation", api.StateWorking)
	e2etest.WaitForConvergence(desk, laptop)
	assertRejected(limited.Token, "limit of uses")

	assertSubstrings(t, desk.Run("invite", "list"), leaked.ID.Short(), "1 of 1000", plain.ID.Short())
	laptop.AssertFails(1, "only the owner", "invite", "revoke", leaked.ID.Short())
	desk.AssertFails(4, "invite list", "invite", "revoke", "abcdef")
	assertSubstrings(t, desk.Run("invite", "revoke", leaked.ID.Short()), "kept", "--cells")
	desk.AssertFails(2, "at least 1", "invite", "--reusable", "--max-uses", "0")
	desk.Run("invite", "revoke", plain.Token)
	assertRejected(plain.Token, "revoked")
	waitUntil(
		t,
		"no invite is open",
		func() bool { return len(e2etest.RunJSON[[]api.Invite](desk, "invite", "list")) == 0 },
	)
	desk.Run("node", "stop")
	assertRejected(leaked.Token, "revoked")
	assertRejected(expiring.Token, "expired")

	kept.Claim("After the revocation")
	laptop.WaitForState("After the revocation", api.StateWorking)
	desk.Run("invite", "revoke", leaked.ID.Short(), "--cells")
	waitForFinding(kept, "cell", api.SeverityError, "revoked")
	kept.AssertFails(1, "no longer in its fleet", "up")
	laptop.WaitForState("After the revocation", api.StateHandedOff)
}

func TestVanishedCellsAreRetiredAndAReporterCanReturn(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	flags := []string{"--reusable", "--ephemeral", "--retire-after", "1s"}
	job := startJob(t, "job", createInvitation(desk, flags...).Token)
	memberToken := createInvitation(desk, append(flags, "--role", "member")...).Token
	container := startJob(t, "container", memberToken)
	job.Claim("Interrupted")
	desk.Claim("For members")
	container.WaitForState("For members", api.StateWorking)
	desk.WaitForState("Interrupted", api.StateWorking)

	job.KillNode()
	container.KillNode()
	desk.WaitForState("Interrupted", api.StateDead)
	waitUntil(t, "both are retired", func() bool { return len(desk.ListCells()) == 1 })
	assertSubstrings(t, desk.Run("cell", "list", "--all"), "retired ")
	assertEqual(t, "the peers", len(e2etest.RunJSON[[]api.Peer](desk, "peer", "list")), 0)
	reservation := desk.RunProgram("sh", "-c", binaryPath+" reserve '/tmp/x/**' 2>&1")
	assertEqual(t, "the reservation is provisional", strings.Contains(reservation, "provisional"), false)

	job.Claim("Still running")
	desk.WaitForState("Still running", api.StateWorking)
	desk.WaitForState("Interrupted", api.StateWorking)

	desk.Claim("After the retirement")
	container.RunWithInput(desk.Run("cell", "export", "--out", "-"), "cell", "import", "-")
	assertEqual(t, "what the retired member reads", container.GetState("After the retirement"), api.State(""))
	container.Run("up")
	container.WaitForState("After the retirement", api.StateWorking)
}

func TestMemberLeavesAndKeepsItsHistory(t *testing.T) {
	desk, laptop := newCellPair(t)
	laptop.Claim("Unfinished")
	desk.AssertFails(3, "--yes", "cell", "leave")
	desk.Run("node", "stop")
	laptop.AssertFails(1, "has not left", "cell", "leave")
	assertEqual(t, "the claim after a failed leave", laptop.GetState("Unfinished"), api.StateWorking)

	desk.StartNode()
	waitUntil(t, "the cells are connected", func() bool { return laptop.GetPeer("desk").IsConnected })
	laptop.Run("uninstall", "--yes")
	assertEqual(t, "the cells after a plain uninstall", len(desk.ListCells()), 2)
	laptop.Run("uninstall", "--leave")
	desk.WaitForState("Unfinished", api.StateEnded)
	assertEqual(t, "the cells", fmt.Sprint(listCellNames(desk)), "[desk]")
	waitForFinding(desk, "peers", api.SeverityOK, "every cell")
	desk.AssertFails(3, "only member", "cell", "leave", "--yes")
	waitForFinding(laptop, "cell", api.SeverityError, "no longer in the fleet")

	desk.Claim("After it left")
	laptop.RunWithInput(desk.Run("cell", "export", "--out", "-"), "cell", "import", "-")
	assertEqual(t, "what the former member reads", laptop.GetState("After it left"), api.State(""))
	desk.Invite(laptop).WaitForState("After it left", api.StateWorking)

	desk.Run("cell", "leave", "--yes")
	desk.AssertFails(3, "owner rotate", "cell", "revoke", "--cell", "laptop", "--reason", "Too late")
}

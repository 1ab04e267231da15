//go:build upgrade && unix

package e2e

import (
	"strings"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
	"creatura/node/home"
)

func TestUpgradeOldMemberGivesNothingToReporterOrGuest(t *testing.T) {
	t.Parallel()
	desk := newVersion.newVessel(t, "desk").Init()
	oldVersion.startHub(t, desk)
	old := desk.Invite(oldVersion.newVessel(t, "veteran"))
	desk.Run("app", "create", "design")
	desk.Run("memory", "share", "design", "--with", "veteran", "--write")

	job := startJob(t, "job", createInvitation(desk, "--reusable", "--ephemeral").Token)
	job.Claim("The job's goal")
	desk.WaitForState("The job's goal", api.StateWorking)
	guest := newVessel(t, "alice")
	guest.Run("join", desk.CreateInvite("--guest", "design", "--write"), "--name", "alice")
	postMessage(guest, sharedChannel, "From the guest")
	waitForSharedMessage(t, desk, "From the guest")

	old.Claim("The old member's goal")
	old.Run("channel", "post", sharedChannel, "From the old member")
	desk.Claim("The new member's goal")
	desk.WaitForState("The old member's goal", api.StateWorking)
	old.WaitForState("The new member's goal", api.StateWorking)
	waitForSharedMessage(t, guest, "From the old member")
	waitForFinding(desk, "versions", api.SeverityWarning, "veteran")

	// The old cell has no reason to keep syncing.
	waitUntil(t, "the old cell is in step", func() bool {
		peers := old.Run("peer", "list")
		return strings.Contains(peers, "in step") && !strings.Contains(peers, "behind")
	})

	export := desk.Run("cell", "export", "--out", "-")
	job.RunWithInput(export, "cell", "import", "-")
	for vessel, home := range map[*e2etest.Vessel]home.Home{job: job.Home(), guest: guest.Home().ListGuestHomes()[0]} {
		entries := vessel.Run("--home", string(home), "cell", "ledger")
		assertEqual(t, "a member's goal is listed", strings.Contains(entries, "member's goal"), false)
		assertNoFileContains(t, string(home), "member's goal")
	}
}

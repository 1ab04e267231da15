package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/ledger/identity"
	"creatura/node/api"
	"creatura/node/controlkey"
)

// formatTwoKinds are the entry kinds that format 2 added.
var formatTwoKinds = strings.Fields(`admission repository goal usage output controlkey answer dismissal taskchange
	runoffer run members attachment`)

// unpackSubdirectory returns a vessel whose HOME is the fixture's subdirectory name.
func unpackSubdirectory(t *testing.T, desk *e2etest.Vessel, name string) *e2etest.Vessel {
	vessel := useFixtureHardwareID(newVessel(t, name))
	requireNoError(t, os.Remove(vessel.Dir))
	requireNoError(t, os.Rename(desk.Path(name), vessel.Dir))
	return vessel
}

func TestFormatTwoFeaturesAreReadable(t *testing.T) {
	desk, expected := unpackFixture(t, formatTwoFixture)
	for _, kind := range formatTwoKinds {
		hasKind := slices.ContainsFunc(expected.Entries, func(listed api.Entry) bool { return listed.Kind == kind })
		assertEqual(t, "the fixture has an entry of kind "+kind, hasKind, true)
	}
	assertEqual(t, "the owner key", getOwnCell(desk).OwnerFingerprint, expected.OwnerFingerprint)
	assertEqual(t, "a guest's role", findCell(desk, "guest:alice").Role, identity.RoleGuest)
	assertEqual(t, "a reporter's role", findCell(desk, "job").Role, identity.RoleReporter)
	assertEqual(t, "a reporter has left", findCell(desk, "finished", "--all").LeftAt.IsZero(), false)
	findings := desk.TryRun("doctor").Stdout
	assertEqual(t, "a guest is unconfirmed", strings.Contains(findings, unconfirmedGuestDetail), false)

	assertEqual(t, "a titled session", desk.GetState("Round the total"), api.StateEnded)
	assertEqual(t, "the usage", formatTokenCounts(listUsage(desk, "--by", "model")), formatTokenCounts(expected.Usage))
	assertSubstrings(t, desk.Run("show", claudeSession), "cart/total.go")
	inbox := desk.Run("inbox", "--json")
	assertSubstrings(t, inbox, "Open blocker")
	assertEqual(t, "the inbox has a dismissed item", strings.Contains(inbox, "Dismissed blocker"), false)
	waitForTask(desk, expected.Run, api.TaskDone, "")
	assertSubstrings(t, desk.Run("notify", "list", "--json"), "question")

	policy, err := controlkey.LoadPolicy(desk.Home().ControlPolicyPath())
	requireNoError(t, err)
	assertEqual(t, "answers and runs are enabled", policy.CanAnswer && len(policy.Runs.Repos) == 1, true)
	unlockKey(t, policy.Key, testPassphrase)
}

// formatTokenCounts is formatUsage without the cost, which changes with the list prices.
func formatTokenCounts(rows []api.UsageRow) []string {
	for index := range rows {
		rows[index].CostUSD = nil
	}
	return slices.Sorted(slices.Values(formatUsage(rows)))
}

func TestFormatTwoGuestAndReporterHomesAreReadable(t *testing.T) {
	desk, expected := unpackFixture(t, formatTwoFixture)
	alice := unpackSubdirectory(t, desk, "alice")
	job := unpackSubdirectory(t, desk, "job")
	assertEqual(t, "the guest's messages", readMessages(alice, sharedChannel),
		[]string{"See sketch.txt", "From the guest", "After the rotation"})
	assertSubstrings(t, job.Run("who"), "The goal of job") // Its state depends on the fixture's age.

	// Their keys and trust records are still accepted.
	address := desk.StartNode().Addrs[0]
	alice.Run("--home", string(alice.Home().ListGuestHomes()[0]), "peer", "add", address)
	job.Run("peer", "add", address)
	assertEqual(t, "an attachment", alice.Run("fetch", expected.Attachment, "--out", "-"), "A sketch")
	postMessage(alice, sharedChannel, "A new message")
	waitForSharedMessage(t, desk, "A new message")
	job.Claim("A new goal")
	desk.WaitForState("A new goal", api.StateWorking)
}

package e2e

import (
	"strings"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

func TestNewStewardGetsHistoryFromGuestOrLearnsThatItIsLost(t *testing.T) {
	t.Parallel()
	stolen := newVessel(t, "desk").Init()
	laptop := newFixedPortVessel(t, "laptop")
	stolen.Invite(laptop)
	waitForConnections(t, 0, stolen, laptop)
	sharedID := e2etest.RunJSON[api.Memory](stolen, "app", "create", "design").ID.Short()
	unsharedID := e2etest.RunJSON[api.Memory](stolen, "app", "create", "diary").ID.Short()
	postMessage(stolen, sharedChannel, "Before the theft")
	guest := newVessel(t, "guest")
	guest.Run("join", stolen.CreateInvite("--guest", "design"), "--name", "guest")
	waitForSharedMessage(t, guest, "Before the theft")
	e2etest.WaitForConvergence(stolen, laptop)
	stolen.Run("node", "stop")

	key := e2etest.RunJSON[api.OwnerKey](laptop, "owner", "rotate", "--yes")
	laptop.Run("cell", "revoke", "--cell", "desk", "--reason", "Stolen")
	guest.Run("owner", "accept", key.Fingerprint)
	waitForFinding(laptop, "memories", api.SeverityWarning, sharedID)
	for _, memoryID := range []string{sharedID, unsharedID} {
		laptop.Run("memory", "steward", memoryID, "--to", "laptop")
	}
	waitUntil(
		t,
		"the name is readable",
		func() bool { return strings.Contains(laptop.Run("memory", "list"), "design") },
	)
	waitForSharedMessage(t, laptop, "Before the theft")

	assertEqual(t, "doctor names a steward", strings.Contains(laptop.Run("doctor"), "memory steward"), false)
	waitForFinding(laptop, "keys", api.SeverityOK, "no cell in the fleet has their key")
	assertSubstrings(t, laptop.Run("memory", "list"), "(name unknown)")
	assertSubstrings(t, laptop.TryRun("channel", "read", unsharedID+"/chats:team").Stderr, "no cell in the fleet has")
}

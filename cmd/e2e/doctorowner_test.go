package e2e

import (
	"strings"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

const (
	noOwnerCellDetail      = "no member is known to have the owner's key"
	unconfirmedGuestDetail = "guests that have not confirmed the new owner key"
)

func waitUntilDoctorOmits(vessel *e2etest.Vessel, detail string) {
	vessel.T.Helper()
	waitUntil(vessel.T, "doctor on "+vessel.Name+" omits "+detail, func() bool {
		return !strings.Contains(vessel.TryRun("doctor").Stdout, detail)
	})
}

func TestDoctorReportsThatOwnersCellHasLeft(t *testing.T) {
	desk, laptop := newCellPair(t)
	server := desk.Invite(newVessel(t, "server"))
	waitForConnections(t, 0, desk, laptop, server)
	assertEqual(t, "a warning at first", strings.Contains(server.Run("doctor"), noOwnerCellDetail), false)

	desk.Run("cell", "leave", "--yes")
	waitForFinding(server, "owner", api.SeverityWarning, noOwnerCellDetail)
	assertSubstrings(t, server.Run("doctor"), "desk", "owner restore", "owner rotate")

	key := e2etest.RunJSON[api.OwnerKey](laptop, "owner", "rotate", "--yes")
	assertEqual(t, "a warning on the new owner", strings.Contains(laptop.Run("doctor"), noOwnerCellDetail), false)
	laptop.TryRun("peer", "add", server.StartNode().Addrs[0])
	server.Run("owner", "accept", key.Fingerprint)
	laptop.TryRun("peer", "add", server.StartNode().Addrs[0])
	waitUntilDoctorOmits(server, noOwnerCellDetail)
}

func TestDoctorListsGuestsUntilTheyAcceptNewOwnerKey(t *testing.T) {
	t.Parallel()
	desk := newFixedPortVessel(t, "desk")
	desk.Init().Run("app", "create", "design")
	inviteGuest := func(name string) *e2etest.Vessel {
		guest := newVessel(t, name)
		guest.Run("join", desk.CreateInvite("--guest", "design"), "--name", name)
		return guest
	}
	alice := inviteGuest("alice")
	inviteGuest("bob").Run("node", "stop")
	assertEqual(t, "a warning at first", strings.Contains(desk.Run("doctor"), unconfirmedGuestDetail), false)

	key := e2etest.RunJSON[api.OwnerKey](desk, "owner", "rotate", "--yes")
	inviteGuest("carol").Run("node", "stop")
	assertSubstrings(t, desk.Run("doctor"), unconfirmedGuestDetail, "alice", "bob", "owner accept "+key.Fingerprint)

	alice.Run("owner", "accept", key.Fingerprint)
	waitUntilDoctorOmits(desk, "alice")
	alice.Run("node", "stop")
	desk.Run("node", "stop")
	output := desk.Run("doctor")
	for name, expected := range map[string]bool{"alice": false, "bob": true, "carol": false} {
		assertEqual(t, "doctor lists "+name, strings.Contains(output, name), expected)
	}
}

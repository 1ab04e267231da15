package relay

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"creatura/gossip/antientropy"
	"creatura/gossip/hubproto"
	"creatura/gossip/rpc"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/ledgertest"
)

func TestPushStoresValidEntryOnceAndNoInvalidEntry(t *testing.T) {
	t.Parallel()
	fleet := ledgertest.NewFleet(t)
	otherFleet := ledgertest.NewFleet(t)
	hub := startHub(t, t.TempDir(), fleet, otherFleet)
	client := dialHub(t, hub, fleet.NewCells(1)[0])
	client.OpenClaim("goal")
	validBatch := client.ListBatches()[0]
	corruptBatch := bytes.Clone(validBatch)
	corruptBatch[len(corruptBatch)-1]++
	otherCell := otherFleet.NewCells(1)[0]
	otherCell.OpenClaim("other goal")
	otherFleetBatch := otherCell.ListBatches()[0]
	unendorsedKeys := ledgertest.NewKeys(t)
	header := entry.Header{Fleet: client.Trust().Fleet(), Cell: unendorsedKeys.Cell()}
	unendorsedBatch, err := entry.Sign(unendorsedKeys.Signer, header, emptyBody)
	requireNoError(t, err)

	if err := client.sendPush(nil, corruptBatch); err == nil {
		t.Error("the hub accepted a corrupt entry")
	}
	if err := client.sendPush(otherFleet.Records, otherFleetBatch); err == nil {
		t.Error("the hub accepted another fleet's records and entry")
	}
	if err := client.sendPush(nil, otherFleetBatch); err == nil {
		t.Error("the hub accepted another fleet's entry")
	}
	for range 3 {
		requireNoError(t, client.sendPush(nil, validBatch, unendorsedBatch, validBatch))
	}
	if actual := getFleetOf(hub, client.Cell).ledger.Summary().TotalBytes; actual != uint64(len(validBatch)) {
		t.Errorf("the fleet has %d bytes, expected %d", actual, len(validBatch))
	}
	if actual := getFleetOf(hub, otherCell).ledger.Summary().TotalBytes; actual != 0 {
		t.Errorf("the other fleet has %d bytes, expected 0", actual)
	}
}

func TestHubIsolatesFleets(t *testing.T) {
	t.Parallel()
	fleet := ledgertest.NewFleet(t)
	attackerFleet := ledgertest.NewFleet(t)
	hub := startHub(t, t.TempDir(), fleet, attackerFleet)
	cells := fleet.NewCells(2)
	writer := dialHub(t, hub, cells[0])
	reader := dialHub(t, hub, cells[1])
	attacker := dialHub(t, hub, attackerFleet.NewCells(1)[0])
	writer.OpenClaim("goal")
	writer.syncLedger()
	for _, client := range []*testClient{writer, reader, attacker} {
		client.registerAndReserve()
	}

	attacker.syncLedger()
	if attacker.Summary().EntryCount != 0 || len(attacker.Trust().Cells()) != 1 {
		t.Error("the attacker pulled another fleet's ledger")
	}
	setFleetID := func(request *hubproto.Request) { request.FleetID = writer.Trust().Fleet().String() }
	setEndorsement := func(request *hubproto.Request) { request.Endorsement = writer.getEndorsement() }
	err := attacker.sendRequest(attacker.signPull(setFleetID), emptyBody)
	assertUnauthorized(t, "another fleet's ID", err, "")
	err = attacker.sendRequest(attacker.signPull(setFleetID, setEndorsement), emptyBody)
	assertUnauthorized(t, "another cell's endorsement", err, "")

	var state hubproto.FleetState
	requireNoError(t, rpc.Call(t.Context(), attacker, hubproto.MethodWait, emptyBody, &state))
	if expected := []id.Cell{attacker.Self()}; !slices.Equal(state.OnlineCells, expected) {
		t.Errorf("OnlineCells = %v, expected %v", state.OnlineCells, expected)
	}

	revocation := attackerFleet.Sign(&identity.Revocation{Cell: writer.Self()})
	requireNoError(t, attacker.sendPush([]identity.Record{revocation}))
	reader.syncLedger()
	if !reader.Trust().IsActive(writer.Self()) || !slices.Equal(reader.ListGoals(), []string{"goal"}) {
		t.Error("another owner's revocation took effect")
	}
	if attacker.canDial(writer) {
		t.Error("the hub relayed between fleets")
	}
	if !reader.canDial(writer) {
		t.Error("the hub did not relay within a fleet")
	}
}

func TestInviteHashAuthorizesOnlyCircuitToInviter(t *testing.T) {
	t.Parallel()
	fleet := ledgertest.NewFleet(t)
	hub := startHub(t, t.TempDir(), fleet)
	cells := fleet.NewCells(2)
	inviter := dialHub(t, hub, cells[0])
	other := dialHub(t, hub, cells[1])
	invitee := dialHub(t, hub, ledgertest.NewFleet(t).NewCells(1)[0])
	openInvite := hubproto.InviteHash{Hash: id.Hash{1}, ExpiresAt: entry.NewTime(time.Now().Add(time.Hour))}
	expiredInvite := hubproto.InviteHash{Hash: id.Hash{2}}
	inviter.registerAndReserve(openInvite, expiredInvite)
	other.registerAndReserve()

	assertUnauthorized(t, "expired invite", invitee.sendInviteHash(expiredInvite), "invite")
	assertUnauthorized(t, "unknown invite", invitee.sendInviteHash(hubproto.InviteHash{Hash: id.Hash{3}}), "invite")
	if invitee.canDial(inviter) {
		t.Error("the hub relayed without an invite")
	}
	requireNoError(t, invitee.sendInviteHash(openInvite))
	if err := invitee.reserveCircuit(); err == nil {
		t.Error("the hub granted the invitee a reservation")
	}
	if invitee.canDial(other) {
		t.Error("the hub relayed to a cell that is not the inviter")
	}
	if !invitee.canDial(inviter) {
		t.Error("the hub did not relay to the inviter")
	}
}

func TestHubEnforcesCellQuota(t *testing.T) {
	t.Parallel()
	fleet := ledgertest.NewFleet(t)
	hub := startHub(t, t.TempDir(), fleet)
	for index, cell := range fleet.NewCells(hub.config.MaxCellCount + 1) {
		client := dialHub(t, hub, cell)
		err := client.sendRequest(client.signRequest(antientropy.MethodTips, nil), nil)
		isWithinQuota := index < hub.config.MaxCellCount
		if (err == nil) != isWithinQuota {
			t.Errorf("cell %d: error = %v with a quota of %d", index, err, hub.config.MaxCellCount)
		}
	}
}

package relay

import (
	"bytes"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"creatura/gossip/hubproto"
	"creatura/ledger/entry"
	"creatura/ledger/identity"
	"creatura/ledger/ledgertest"
)

// startHubWithClients returns a synchronized client of a new hub, and another that has made no request.
func startHubWithClients(t *testing.T) (hub *Hub, fleet *ledgertest.Fleet, client, other *testClient) {
	fleet = ledgertest.NewFleet(t)
	cells := fleet.NewCells(2)
	hub = startHub(t, t.TempDir(), fleet)
	client = dialHub(t, hub, cells[0])
	client.OpenClaim("goal")
	client.syncLedger()
	return hub, fleet, client, dialHub(t, hub, cells[1])
}

func TestHubRejectsAlteredRequest(t *testing.T) {
	t.Parallel()
	_, _, client, _ := startHubWithClients(t)
	valid := client.signPull()
	assertUnauthorized(t, "no header", client.sendRequest(nil, emptyBody), "")
	unsigned := valid[:len(valid)-identity.SignatureBytes]
	assertUnauthorized(t, "no signature", client.sendRequest(unsigned, emptyBody), "")
	for i := range valid {
		altered := bytes.Clone(valid)
		altered[i] ^= 1
		assertUnauthorized(t, "altered header", client.sendRequest(altered, emptyBody), "")
	}
	assertUnauthorized(t, "altered body", client.sendRequest(client.signPull(), []byte{0xa1, 0x01, 0xa0}), "body")
	requireNoError(t, client.sendRequest(valid, emptyBody))
}

func TestHubRejectsExcessiveClockSkew(t *testing.T) {
	t.Parallel()
	_, _, client, _ := startHubWithClients(t)
	sendWithSkew := func(skew time.Duration) error {
		setTime := func(request *hubproto.Request) { request.SignedAt = entry.NewTime(time.Now().Add(skew)) }
		return client.sendRequest(client.signPull(setTime), emptyBody)
	}
	requireNoError(t, sendWithSkew(-4*time.Minute))
	requireNoError(t, sendWithSkew(4*time.Minute))
	assertUnauthorized(t, "in the past", sendWithSkew(-301*time.Second), "clock")
	assertUnauthorized(t, "in the future", sendWithSkew(330*time.Second), "clock")
}

func TestHubRejectsRequestForAnotherConnectionOrHub(t *testing.T) {
	t.Parallel()
	_, fleet, client, other := startHubWithClients(t)
	valid := client.signPull()
	assertUnauthorized(t, "another cell's connection", other.sendRequest(valid, emptyBody), "")
	otherHubClient := dialHub(t, startHub(t, t.TempDir(), fleet), client.Cell)
	assertUnauthorized(t, "another hub", otherHubClient.sendRequest(valid, emptyBody), "")
	requireNoError(t, client.sendRequest(valid, emptyBody))
}

func TestHubRejectsReplayEvenAfterRestart(t *testing.T) {
	t.Parallel()
	hub, fleet, client, _ := startHubWithClients(t)
	valid := client.signPull()
	requireNoError(t, client.sendRequest(valid, emptyBody))
	assertUnauthorized(t, "replay", client.sendRequest(valid, emptyBody), "used already")

	requireNoError(t, getFleetOf(hub, client.Cell).deleteExpiredRequestIDs(time.Now().Add(hubproto.MaxClockSkew)))
	requireNoError(t, hub.Close())
	client = dialHub(t, startHub(t, hub.config.DataDirectory, fleet), client.Cell)
	assertUnauthorized(t, "replay after a restart", client.sendRequest(valid, emptyBody), "used already")
}

func TestHubDisconnectsAndRejectsRevokedCell(t *testing.T) {
	t.Parallel()
	hub, _, owner, revoked := startHubWithClients(t)
	revoked.syncLedger()
	owner.Revoke(revoked.Self(), 0)
	owner.syncLedger()
	ledgertest.WaitUntilWithin(t, authTimeout/2, "the revoked cell is disconnected", func() bool {
		return revoked.host.Network().Connectedness(revoked.hubID) != network.Connected
	})
	revoked = dialHub(t, hub, revoked.Cell)
	assertUnauthorized(t, "revoked cell", revoked.sendRequest(revoked.signPull(), emptyBody), "revoked")
}

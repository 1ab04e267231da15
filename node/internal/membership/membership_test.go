package membership_test

import (
	"testing"
	"time"

	"creatura/gossip"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/ledgertest"
	"creatura/node/api"
	"creatura/node/internal/servicetest"
)

func newJoinRequest(t *testing.T, creaturaNumber byte) *identity.JoinRequest {
	keys := ledgertest.NewKeys(t)
	return &identity.JoinRequest{Keys: keys.Public, Creatura: id.Creatura{2, creaturaNumber}, Name: "new"}
}

func storeInvite(t *testing.T, node *servicetest.Node, ttl time.Duration) id.Hash {
	invite := &gossip.Token{ExpiresAt: entry.NewTime(time.Now().Add(ttl))}
	ledgertest.RequireNoError(t, node.Membership.StoreInvite(invite))
	return invite.Hash()
}

func TestInviteAdmitsOneCellRepeatedly(t *testing.T) {
	servicetest.Run(t, func(t *testing.T, node *servicetest.Node) {
		inviteHash := storeInvite(t, node, time.Hour)
		request := newJoinRequest(t, 1)
		for range 2 {
			_, err := node.Membership.RedeemInvite(inviteHash, request)
			ledgertest.RequireNoError(t, err)
		}
		if _, err := node.Membership.RedeemInvite(inviteHash, newJoinRequest(t, 2)); err == nil {
			t.Error("a second cell redeemed the invite")
		}
		servicetest.AssertEqual(t, "cell count", len(node.Call(api.ListCells, api.CellsRequest{})), 2)
	})
}

func TestInviteExpires(t *testing.T) {
	servicetest.Run(t, func(t *testing.T, node *servicetest.Node) {
		inviteHash := storeInvite(t, node, time.Minute)
		servicetest.AssertEqual(t, "open invites", len(node.Membership.ListOpenInvites()), 1)
		time.Sleep(time.Minute + time.Second)
		servicetest.AssertEqual(t, "open invites after expiry", len(node.Membership.ListOpenInvites()), 0)
		if _, err := node.Membership.RedeemInvite(inviteHash, newJoinRequest(t, 1)); err == nil {
			t.Error("an expired invite was redeemed")
		}
	})
}

func TestRevokeRejectsNonOwnerSelfAndUnknownEntries(t *testing.T) {
	servicetest.RunPair(t, func(t *testing.T, desk, laptop *servicetest.Node) {
		laptop.RequireError(api.Failed, api.Revoke, api.RevokeRequest{Cell: "desk", Reason: "stolen"})
		desk.RequireError(api.Conflict, api.Revoke, api.RevokeRequest{Cell: "desk", Reason: "stolen"})
		request := api.RevokeRequest{Cell: "laptop", Reason: "stolen", UpTo: new(uint64(1000))}
		failure := desk.RequireError(api.Conflict, api.Revoke, request)
		servicetest.AssertEqual(t, "hint", failure.Hint.Action, api.HintLowerRevocationCut)

		request.UpTo = nil
		servicetest.AssertEqual(t, "Revoked", desk.Call(api.Revoke, request).IsRevoked, true)
	})
}

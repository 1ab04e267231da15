package gossip

import (
	"bytes"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"creatura/gossip/hubproto"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/ledgertest"
)

// singleInvitePolicy is an InvitePolicy that accepts one token.
type singleInvitePolicy struct{ token atomic.Pointer[Token] }

func (*singleInvitePolicy) ListOpenInvites() []hubproto.InviteHash { return nil }

func (p *singleInvitePolicy) RedeemInvite(inviteHash id.Hash, _ *identity.JoinRequest) ([]byte, error) {
	token := p.token.Load()
	if token == nil || token.Hash() != inviteHash {
		return nil, errors.New("unknown invite")
	}
	return []byte("join response"), nil
}

// startInviter starts the only cell of a new fleet, and returns its open invite.
func startInviter(t *testing.T) *Token {
	fleet := ledgertest.NewFleet(t)
	policy := new(singleInvitePolicy)
	config := newTestConfig(fleet, fleet.NewCells(1)[0])
	config.Invites = policy
	token := startMeshWithConfig(t, config).NewToken(time.Now().Add(time.Minute), nil)
	policy.token.Store(token)
	return token
}

func TestJoinRequiresMatchingInviterAndKey(t *testing.T) {
	t.Parallel()
	token := startInviter(t)
	otherToken := startInviter(t)
	keys := ledgertest.NewKeys(t)
	request := &identity.JoinRequest{Keys: keys.Public, Name: "joining"}
	signedRequest, err := request.Sign(keys)
	requireNoError(t, err)

	wrongInviterToken := *otherToken
	wrongInviterToken.Secret = token.Secret
	if _, err := wrongInviterToken.Redeem(t.Context(), keys, signedRequest); err == nil {
		t.Error("another inviter accepted the secret")
	}
	wrongAddrsToken := *token
	wrongAddrsToken.InviterAddrs = otherToken.InviterAddrs
	if _, err := wrongAddrsToken.Redeem(t.Context(), keys, signedRequest); err == nil {
		t.Error("Join accepted another peer as the inviter")
	}
	if _, err := token.Redeem(t.Context(), ledgertest.NewKeys(t), signedRequest); err == nil {
		t.Error("the inviter accepted a request that another key signed")
	}
	_, err = token.Redeem(t.Context(), keys, signedRequest)
	requireNoError(t, err)
}

func FuzzParseToken(f *testing.F) {
	seed := &Token{InviterID: []byte("peer"), InviterAddrs: [][]byte{{4, 127, 0, 0, 1}}}
	f.Add(seed.String())
	f.Add((&DelegatedToken{Role: identity.RoleReporter, Secret: bytes.Repeat([]byte{1}, 32)}).String())
	f.Fuzz(func(t *testing.T, text string) {
		token, err := ParseToken(text)
		if err != nil {
			return
		}
		reparsed, err := ParseToken(token.String())
		if err != nil || reparsed.GetTerms().ID != token.GetTerms().ID {
			t.Errorf("round trip = %+v, %v, expected %+v", reparsed, err, token)
		}
	})
}

func (*singleInvitePolicy) AdmitApplicant(*identity.JoinRequest, *identity.Application) ([]byte, error) {
	return nil, errors.ErrUnsupported
}

package sessions_test

import (
	"strings"
	"testing"

	"creatura/node/api"
	"creatura/node/internal/servicetest"
)

func TestSessionResolvesToItsOwnClaim(t *testing.T) {
	servicetest.Run(t, func(t *testing.T, node *servicetest.Node) {
		expected := node.Call(api.Claim, api.ClaimRequest{Goal: "first", Session: "session-a"})
		node.Call(api.Claim, api.ClaimRequest{Goal: "second", Session: "session-b"})
		claim := node.Call(api.FindClaim, api.Target{Session: "session-a"})
		servicetest.AssertEqual(t, "claim", claim.Claim, expected.ID)
		node.RequireError(api.NotFound, api.FindClaim, api.Target{Session: "session-c"})
	})
}

func TestOversizedSessionIDIsRejected(t *testing.T) {
	servicetest.Run(t, func(_ *testing.T, node *servicetest.Node) {
		node.RequireError(
			api.Usage,
			api.GetAttention,
			api.AttentionRequest{Session: strings.Repeat("x", api.MaxSessionBytes+1)},
		)
	})
}

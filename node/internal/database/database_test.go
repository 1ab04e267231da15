package database_test

import (
	"context"
	"errors"
	"testing"

	"creatura/ledger/ledgertest"
	"creatura/node/api"
	"creatura/node/internal/servicetest"
)

func TestRetryReturnsStoredResponseWithoutWriting(t *testing.T) {
	servicetest.Run(t, func(t *testing.T, node *servicetest.Node) {
		params := api.ClaimRequest{Goal: "fix login"}
		first, err := node.Send(t.Context(), api.Claim, params, servicetest.Request{IdempotencyKey: "key"})
		ledgertest.RequireNoError(t, err)
		retry := servicetest.Request{IdempotencyKey: "key", IsRetry: true}
		retried, err := node.Send(t.Context(), api.Claim, params, retry)
		ledgertest.RequireNoError(t, err)

		servicetest.AssertEqual(t, "id of the retry", retried.ID, first.ID)
		servicetest.AssertEqual(t, "claim count", len(node.Call(api.Who, api.WhoRequest{}).Work), 1)
	})
}

func TestCanceledCallWritesNothing(t *testing.T) {
	servicetest.Run(t, func(t *testing.T, node *servicetest.Node) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := node.Send(ctx, api.Claim, api.ClaimRequest{Goal: "fix login"}, servicetest.Request{})

		servicetest.AssertEqual(t, "is canceled", errors.Is(err, context.Canceled), true)
		servicetest.AssertEqual(t, "claim count", len(node.Call(api.Who, api.WhoRequest{}).Work), 0)
	})
}

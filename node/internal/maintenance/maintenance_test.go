package maintenance_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/internal/servicetest"
)

func TestLoserOfPartitionIsNotified(t *testing.T) {
	servicetest.RunPair(t, func(t *testing.T, desk, laptop *servicetest.Node) {
		paths := []work.Path{{Repo: "example.com/app", Path: "src/**"}}
		desk.Call(api.Reserve, api.ReserveRequest{Session: "first", Paths: paths})
		time.Sleep(time.Second)
		laptop.Call(api.Reserve, api.ReserveRequest{Session: "second", Paths: paths})
		servicetest.Sync(desk, laptop)

		ctx, cancel := context.WithTimeout(t.Context(), 1500*time.Millisecond)
		defer cancel()
		laptop.Maintenance.Run(ctx, func() error { return nil })
		summary := laptop.Call(api.GetAttention, api.AttentionRequest{Session: "second"})
		servicetest.AssertEqual(t, "notification count", len(summary.Notifications), 1)
	})
}

func TestFailedHomeCheckStopsNode(t *testing.T) {
	servicetest.Run(t, func(t *testing.T, node *servicetest.Node) {
		expected := errors.New("home deleted")
		node.Maintenance.Run(node.Lifecycle.Context(), func() error { return expected })
		servicetest.AssertEqual(t, "cause", context.Cause(node.Lifecycle.Context()), expected)
	})
}

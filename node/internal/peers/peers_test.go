package peers_test

import (
	"testing"

	"creatura/node/api"
	"creatura/node/internal/servicetest"
)

func TestOfflineNodeReportsStatusButCannotSync(t *testing.T) {
	servicetest.Run(t, func(t *testing.T, node *servicetest.Node) {
		status := node.Call(api.GetStatus, api.None{})
		if status.Addrs == nil || status.Peers == nil {
			t.Errorf("status = %+v, expected empty lists instead of null", status)
		}
		node.RequireError(api.OtherHardware, api.Sync, api.None{})
		node.RequireError(api.OtherHardware, api.RemovePeer, api.Address{Addr: "laptop"})
	})
}

func TestMalformedAddressIsUsageError(t *testing.T) {
	servicetest.Run(t, func(t *testing.T, node *servicetest.Node) {
		failure := node.RequireError(api.Usage, api.AddHub, api.Address{Addr: "not a multiaddr"})
		servicetest.AssertEqual(t, "hint", failure.Hint.Action, api.HintShowAddresses)
	})
}

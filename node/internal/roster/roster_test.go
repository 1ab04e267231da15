package roster_test

import (
	"testing"

	"creatura/node/api"
	"creatura/node/internal/servicetest"
)

func TestRevokedCellIsUnreachableEvenIfConnected(t *testing.T) {
	servicetest.RunPair(t, func(t *testing.T, desk, laptop *servicetest.Node) {
		servicetest.Connect(desk, laptop)
		servicetest.AssertEqual(t, "Reachable", desk.Call(api.ListCells, api.CellsRequest{})[1].IsReachable, true)

		revoked := desk.Call(api.Revoke, api.RevokeRequest{Cell: "laptop", Reason: "stolen"})
		servicetest.AssertEqual(t, "Reachable after the revocation", revoked.IsReachable, false)
		servicetest.AssertEqual(t, "Reason", revoked.Reason, "stolen")
	})
}

func TestOfflineCellIsUnreachableToItself(t *testing.T) {
	servicetest.Run(t, func(t *testing.T, node *servicetest.Node) {
		servicetest.AssertEqual(t, "Reachable", node.Call(api.WhoAmI, api.None{}).IsReachable, false)
	})
}

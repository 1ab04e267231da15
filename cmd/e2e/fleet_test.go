package e2e

import (
	"os"
	"slices"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

func newVessel(t *testing.T, name string) *e2etest.Vessel { return e2etest.New(t, binaryPath, name) }

// newCellPair marks the test as parallel and returns an owner and a member that have converged.
func newCellPair(t *testing.T) (desk, laptop *e2etest.Vessel) {
	t.Parallel()
	desk = newVessel(t, "desk").Init()
	laptop = desk.Endorse(newVessel(t, "laptop"))
	e2etest.WaitForConvergence(desk, laptop)
	return desk, laptop
}

// startHub starts a hub that trusts owner. It does not add the hub to the fleet.
func startHub(t *testing.T, owner *e2etest.Vessel, flags ...string) *e2etest.Hub {
	return newVessel(t, "hub").RunHub([]string{e2etest.NewLoopbackAddress() + "/tcp/0"}, flags, owner)
}

// newFixedPortVessel returns a vessel whose node has the same address after each restart.
func newFixedPortVessel(t *testing.T, name string) *e2etest.Vessel {
	vessel := newVessel(t, name)
	vessel.Env = append(vessel.Env, "CREATURA_LISTEN="+e2etest.NewLoopbackAddress()+"/tcp/4100")
	return vessel
}

// newRelayedVessel returns a vessel that accepts no direct connections.
func newRelayedVessel(t *testing.T, name string) *e2etest.Vessel {
	return newVessel(t, name).BlockInboundConnections()
}

// newRelayedPair marks the test as parallel and returns two converged cells that are connected only through a hub.
func newRelayedPair(t *testing.T) (desk, laptop *e2etest.Vessel, hub *e2etest.Hub) {
	t.Parallel()
	desk = newRelayedVessel(t, "desk").Init()
	hub = startHub(t, desk)
	desk.Run("hub", "add", hub.Addrs[0])
	laptop = desk.Invite(newRelayedVessel(t, "laptop"))
	e2etest.WaitForConvergence(desk, laptop)
	return desk, laptop, hub
}

// isSyncedWithHubs reports whether vessel has a hub, and is connected to and synchronized with each of its hubs.
func isSyncedWithHubs(vessel *e2etest.Vessel) bool {
	hubs := e2etest.RunJSON[[]api.Peer](vessel, "hub", "list")
	return len(hubs) > 0 && !slices.ContainsFunc(hubs, func(hub api.Peer) bool {
		return !hub.IsConnected || hub.BehindCount == nil || *hub.BehindCount > 0
	})
}

// copyHome stops the node of source, and replaces the home of destination with a copy of its home.
func copyHome(source, destination *e2etest.Vessel) {
	source.Run("node", "stop")
	requireNoError(destination.T, os.RemoveAll(string(destination.Home())))
	requireNoError(destination.T, os.CopyFS(string(destination.Home()), os.DirFS(string(source.Home()))))
}

// waitForConnections blocks until each vessel is connected to every other cell and to hubCount hubs.
func waitForConnections(t *testing.T, hubCount int, vessels ...*e2etest.Vessel) {
	t.Helper()
	for _, vessel := range vessels {
		waitUntil(t, vessel.Name+" is connected to every peer", func() bool {
			connected := slices.DeleteFunc(vessel.GetStatus().Peers, func(peer api.Peer) bool {
				return !peer.IsConnected
			})
			return len(connected) == len(vessels)-1+hubCount
		})
	}
	e2etest.WaitForConvergence(vessels...)
}

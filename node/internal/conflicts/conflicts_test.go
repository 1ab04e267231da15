package conflicts_test

import (
	"testing"
	"time"

	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/internal/servicetest"
)

func newPaths(path string) []work.Path { return []work.Path{{Repo: "example.com/app", Path: path}} }

func newReserveRequest(session, glob string) api.ReserveRequest {
	return api.ReserveRequest{Session: session, Paths: newPaths(glob)}
}

func TestReservationBlocksOthersUntilItExpires(t *testing.T) {
	servicetest.Run(t, func(_ *testing.T, node *servicetest.Node) {
		node.Call(api.Reserve, newReserveRequest("first", "src/**"))
		time.Sleep(api.DefaultTTL - time.Second)
		node.RequireError(api.Conflict, api.Reserve, newReserveRequest("second", "src/main.go"))
		time.Sleep(time.Second)
		node.Call(api.Reserve, newReserveRequest("second", "src/main.go"))
	})
}

func TestLaterConcurrentReservationIsRemoved(t *testing.T) {
	servicetest.RunPair(t, func(t *testing.T, desk, laptop *servicetest.Node) {
		reserved := desk.Call(api.Reserve, newReserveRequest("first", "src/**"))
		servicetest.AssertEqual(t, "offline reservation is provisional", reserved.IsProvisional, true)

		time.Sleep(time.Second)
		servicetest.Connect(desk, laptop)
		laptop.RequireError(api.Conflict, api.Reserve, newReserveRequest("second", "src/main.go"))
		laptop.RequireError(api.NotFound, api.Unreserve, newReserveRequest("second", "src/main.go"))
	})
}

func TestRenewalKeepsPrecedence(t *testing.T) {
	servicetest.RunPair(t, func(t *testing.T, desk, laptop *servicetest.Node) {
		desk.Call(api.Reserve, newReserveRequest("first", "src/**"))
		time.Sleep(time.Second)
		laptop.Call(api.Reserve, newReserveRequest("second", "src/**"))
		time.Sleep(time.Second)
		desk.Call(api.Reserve, newReserveRequest("first", "src/**"))
		servicetest.Sync(desk, laptop)

		effective := laptop.Call(api.ListReservations, api.WhoRequest{})
		if len(effective) != 1 || effective[0].Holder.Machine != "desk" {
			t.Errorf("reservations = %+v, expected only that of desk", effective)
		}
	})
}

func TestGuardReportsConflictOncePerHour(t *testing.T) {
	servicetest.Run(t, func(t *testing.T, node *servicetest.Node) {
		reservation := newReserveRequest("first", "src/**")
		reservation.TTL = 3 * time.Hour
		node.Call(api.Reserve, reservation)
		edit := api.GuardRequest{Session: "second", Paths: newPaths("src/main.go")}

		servicetest.AssertEqual(t, "conflicts of the first edit", len(node.Call(api.CheckEdit, edit)), 1)
		servicetest.AssertEqual(t, "conflicts of the retry", len(node.Call(api.CheckEdit, edit)), 0)
		time.Sleep(time.Hour + time.Second)
		servicetest.AssertEqual(t, "conflicts an hour later", len(node.Call(api.CheckEdit, edit)), 1)
	})
}

func TestReserveEnforcesLimits(t *testing.T) {
	servicetest.Run(t, func(_ *testing.T, node *servicetest.Node) {
		node.RequireError(api.Usage, api.Reserve, api.ReserveRequest{})
		node.RequireError(api.Usage, api.Reserve, api.ReserveRequest{Paths: newPaths("a"), TTL: api.MaxTTL + 1})
		node.RequireError(api.Usage, api.Reserve, api.ReserveRequest{Paths: make([]work.Path, api.MaxGlobs+1)})
	})
}

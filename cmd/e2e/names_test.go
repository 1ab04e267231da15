package e2e

import (
	"slices"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

func listCellNames(vessel *e2etest.Vessel) (names []string) {
	for _, cell := range vessel.ListCells() {
		names = append(names, cell.Name)
	}
	return names
}

func TestCellsHaveDistinctNamesAndCanBeRenamed(t *testing.T) {
	desk, laptop := newCellPair(t)
	twin := newVessel(t, "Laptop")
	assertSubstrings(t, twin.Run("join", desk.CreateInvite(), "--name", "Laptop"), "Joined as Laptop-2")
	laptop.Claim("Before the rename")
	laptop.AssertFails(3, "another computer", "cell", "rename", "DESK")
	laptop.AssertFails(2, "cannot be a cell's name", "cell", "rename", " ")
	laptop.Run("cell", "rename", "travel")
	assertSubstrings(t, twin.RunProgram("sh", "-c", binaryPath+" up --name spare 2>&1"), "Renamed Laptop-2 to spare")
	laptop.Run("node", "stop")
	assertEqual(
		t,
		"the name after a restart",
		e2etest.RunJSON[api.Cell](laptop, "cell", "init", "--name", "travel").Name,
		"travel",
	)
	assertEqual(t, "the writer's name", e2etest.RunJSON[api.Entry](laptop, "cell", "heartbeat").Name, "travel")
	waitUntil(t, "the new names have arrived", func() bool {
		return slices.Equal(listCellNames(desk), []string{"desk", "spare", "travel"})
	})
	assertEqual(t, "the holder of an earlier claim", desk.ListWork()[0].Name, "travel")
}

func TestRevokedCellIsToldByAPeerOrAHub(t *testing.T) {
	for name, newPair := range map[string]func(*testing.T) (desk, laptop *e2etest.Vessel){
		"peer": newCellPair,
		"hub": func(t *testing.T) (desk, laptop *e2etest.Vessel) {
			desk, laptop, _ = newRelayedPair(t)
			return desk, laptop
		},
	} {
		t.Run(name, func(t *testing.T) {
			desk, laptop := newPair(t)
			laptop.Run("node", "stop")
			desk.Run("cell", "revoke", "--cell", "laptop", "--reason", "Sold", "--yes")
			desk.Claim("After the revocation")
			waitForFinding(laptop, "cell", api.SeverityError, "revoked")
			laptop.AssertFails(1, "revoked", "claim", "--goal", "Too late")
			assertEqual(t, "the work that it sees", len(laptop.ListWork("--all")), 0)
		})
	}
}

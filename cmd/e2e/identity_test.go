package e2e

import (
	"os"
	"strings"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

func TestAcceptJoinsFleetAndPreservesPreviousHome(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	laptop := newVessel(t, "laptop").Init()
	desk.Claim("before the laptop")
	laptop.Claim("in its own fleet")
	previousCell := getOwnCell(laptop)

	laptop.Run("cell", "request", "--name", "laptop", "--out", desk.Path("request"))
	granted := e2etest.RunJSON[api.Endorsement](desk, "cell", "endorse", "--request", "request",
		"--out", laptop.Path("endorsement"))
	joined := e2etest.RunJSON[api.Endorsement](laptop, "cell", "accept", "--endorsement", "endorsement")
	if joined.Fingerprint != granted.Fingerprint || joined.Owner != getOwnCell(desk).Owner ||
		joined.Cell.Cell == previousCell.Cell || joined.HasOwnerKey {
		t.Fatalf("cell endorse returned %+v and cell accept returned %+v", granted, joined)
	}
	laptop.Claim("after joining")
	laptop.WaitForState("before the laptop", api.StateWorking)
	desk.WaitForState("after joining", api.StateWorking)
	laptop.AssertFails(1, "only the owner", "cell", "endorse", "--request", desk.Path("request"), "--out", "e")

	// The home of the laptop's previous fleet is preserved.
	previousHome := laptop.Path(".creatura", "previous", previousCell.Cell.String())
	defer laptop.Run("--home", previousHome, "node", "stop")
	self := e2etest.RunJSON[api.Cell](laptop, "--home", previousHome, "cell", "whoami")
	if self.Cell != previousCell.Cell || !self.HasOwnerKey {
		t.Errorf("the old home opens as %+v", self)
	}
	assertSubstrings(t, laptop.Run("--home", previousHome, "who"), "in its own fleet")
	assertEqual(t, "the state of the old claim in the new home", laptop.GetState("in its own fleet"), "")
}

func TestAcceptRejectsEndorsementForOtherKeyOrVessel(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	requester := newVessel(t, "requester")
	other := newVessel(t, "other")
	copied := newVessel(t, "copied")
	requester.Run("cell", "request", "--out", desk.Path("request"))
	desk.Run("cell", "endorse", "--request", "request", "--out", "endorsement")

	other.Run("cell", "request", "--out", "request")
	other.AssertFails(1, "another request's keys", "cell", "accept", "--endorsement", desk.Path("endorsement"))
	requireNoError(t, os.CopyFS(string(copied.Home()), os.DirFS(string(requester.Home()))))
	copied.AssertFails(1, "another computer", "cell", "accept", "--endorsement", desk.Path("endorsement"))
	requester.Run("cell", "accept", "--endorsement", desk.Path("endorsement"))
}

func TestMovedHomeIsReadOnlyUntilItRejoins(t *testing.T) {
	desk, laptop := newCellPair(t)
	laptop.Claim("the laptop's")
	fileID := shareFile(laptop, "file", "for the old desk", "--to", "desk").ID.String()
	e2etest.WaitForConvergence(desk, laptop)
	original := getOwnCell(desk)
	moved := newVessel(t, "new desk")
	copyHome(desk, moved)

	moved.AssertFails(1, "made on another computer", "cell", "claim", "--goal", "forged")
	startAgent(moved, "session", moved.Dir).sendPrompt()
	assertEqual(t, "the state of a claim in the moved home", moved.GetState("the laptop's"), api.StateUnreachable)
	assertEqual(t, "claims in the moved home", len(listEntries(moved, "--kind", "claim")), 1)
	assertEqual(t, "listen addresses of the moved home", len(moved.GetStatus().Addrs), 0)

	// The moved home has the owner key, so it can endorse its successor.
	moved.Run("cell", "request", "--name", moved.Name, "--out", "request")
	moved.AssertFails(3, "same creatura as desk", "cell", "endorse", "--request", "request", "--out", "endorsement")
	moved.Run("cell", "endorse", "--yes", "--request", "request", "--out", "endorsement")
	moved.Run("cell", "accept", "--endorsement", "endorsement")
	successor := getOwnCell(moved)
	if successor.Creatura != original.Creatura || successor.Cell == original.Cell ||
		successor.Vessel == original.Vessel || !successor.HasOwnerKey {
		t.Fatalf("the cell changed from %+v to %+v", original, successor)
	}
	moved.Claim("the successor's")
	laptop.WaitForState("the successor's", api.StateWorking) // the successor is new to the laptop
	moved.WaitForState("the laptop's", api.StateWorking)
	moved.Run("cell", "fetch", fileID)
}

func TestCellsOnSeveralVesselsShareOneCreatura(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	first := getOwnCell(desk)
	byFiles := desk.Endorse(newVessel(t, "laptop"), "--creatura", first.Creatura.String())
	byToken := newVessel(t, "server")
	byToken.Run("cell", "join", desk.CreateInvite("--creatura", "desk"))
	for _, vessel := range []*e2etest.Vessel{byFiles, byToken} {
		cell := getOwnCell(vessel)
		if cell.Creatura != first.Creatura || cell.Cell == first.Cell || cell.Vessel == first.Vessel {
			t.Errorf("%s is %+v", vessel.Name, cell)
		}
		vessel.Claim(vessel.Name)
		desk.WaitForState(vessel.Name, api.StateWorking)
	}
}

func TestHardwareIDIsNeverStoredOrPrinted(t *testing.T) {
	desk, laptop := newCellPair(t)
	laptop.Run("cell", "request", "--out", "request")
	for _, vessel := range []*e2etest.Vessel{desk, laptop} {
		startAgent(vessel, "session", vessel.Dir).sendPrompt()
		for _, command := range []string{
			"who", "cell whoami", "cell list", "cell ledger", "cell export --out export", "node status", "peer list",
			"node stop",
		} {
			vessel.Run(append(strings.Fields(command), "--json")...)
		}
	}
	for _, vessel := range []*e2etest.Vessel{desk, laptop} {
		for _, hardwareID := range []string{desk.HardwareID, laptop.HardwareID} {
			assertNoFileContains(t, vessel.Dir, hardwareID)
			assertEqual(t, vessel.Name+" printed a hardware id",
				strings.Contains(vessel.Output.String(), hardwareID), false)
		}
	}
}

func TestCellWorksWithoutHardwareID(t *testing.T) {
	t.Parallel()
	container := newVessel(t, "container")
	container.Env = append(container.Env, "CREATURA_MACHINE_ID_FILE="+os.DevNull)
	container.Init().Claim("goal")
	assertSubstrings(t, container.Run("cell", "whoami"), "no hardware identifier")
}

package e2e

import (
	"os"
	"strings"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

// backUpHome copies the vessel's home, and returns a function that restores the copy.
func backUpHome(t *testing.T, vessel *e2etest.Vessel) (restore func()) {
	vessel.Run("node", "stop")
	requireNoError(t, os.CopyFS(vessel.Path("backup"), os.DirFS(string(vessel.Home()))))
	return func() {
		vessel.Run("node", "stop")
		requireNoError(t, os.RemoveAll(string(vessel.Home())))
		requireNoError(t, os.Rename(vessel.Path("backup"), string(vessel.Home())))
	}
}

func isRevoked(vessel *e2etest.Vessel, cell api.Cell) bool {
	for _, listed := range vessel.ListCells() {
		if listed.Cell == cell.Cell {
			return listed.IsRevoked
		}
	}
	return false
}

func TestRevocationSurvivesRestoredHome(t *testing.T) {
	desk, stolen := newCellPair(t)
	desk.Endorse(newVessel(t, "server")).Run("node", "stop")
	stolen.Run("node", "stop")
	desk.Run("node", "stop")
	runScript(desk, "chmod -R go-rwx .creatura")
	assertEqual(t, "who reports a restore before there was one",
		strings.Contains(desk.TryRun("who").Stderr, "restored"), false)
	restore := backUpHome(t, desk)
	desk.Run("cell", "revoke", "--cell", "laptop", "--reason", "stolen")
	restore()

	postMessage(desk, "team", "after the restore")
	stolen.TryRun("peer", "add", desk.GetStatus().Addrs[0])
	stolen.TryRun("cell", "sync")
	assertEqual(t, "what the revoked cell reads", readMessages(stolen, "team"), nil)
	assertEqual(t, "the cell is revoked", isRevoked(desk, getOwnCell(stolen)), true)
	warning := desk.TryRun("who").Stderr
	if !strings.Contains(warning, "restored") || !strings.Contains(warning, "server") ||
		strings.Contains(warning, "laptop") {
		t.Errorf("who does not report the restore and the trusted cells: %q", warning)
	}
	waitForFinding(desk, "restore", api.SeverityWarning, "server")
}

func TestRestoredHomeSyncsRevocationsBeforeWriting(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	hub := startHub(t, desk)
	desk.Run("hub", "add", hub.Addrs[0])
	stolen := desk.Endorse(newVessel(t, "stolen"))
	e2etest.WaitForConvergence(desk, stolen)
	stolen.Run("node", "stop")
	restore := backUpHome(t, desk)
	desk.Run("cell", "revoke", "--cell", "stolen", "--reason", "stolen")
	desk.Run("cell", "sync")
	restore()
	requireNoError(t,
		os.RemoveAll(desk.Path(".local"))) // the whole computer is restored, so only the hub has the revocation

	postMessage(desk, "team", "after the restore")
	export := desk.Run("cell", "export", "--out", "-")
	stolen.TryRunWithInput(export, "cell", "import", "-")
	assertEqual(t, "what the revoked cell decrypts", readMessages(stolen, "team"), nil)
	waitForFinding(desk, "restore", api.SeverityWarning, "restored")
}

package e2e

import (
	"os"
	"strings"
	"testing"
	"time"

	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/work"
	"creatura/node/api"
)

func TestDoctorReportsHomeFaults(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk")
	waitForFinding(desk, "cell", api.SeverityError, "")
	desk.Init().Run("doctor")
	waitForFinding(desk, "mDNS", api.SeverityWarning, "it is off")
	waitForFinding(desk, "backup", api.SeverityWarning, "no backup")
	writeFile(desk, "passphrase", "a long enough passphrase")
	desk.Run("owner", "backup", "--out", "backup", "--passphrase-file", "passphrase")
	waitForFinding(desk, "backup", api.SeverityOK, "backed up")
	hub := startHub(t, desk)
	desk.Run("hub", "add", hub.Addrs[0])
	waitForFinding(desk, "hubs", api.SeverityOK, "1 connected")
	waitForFinding(desk, "backup", api.SeverityWarning, "a hub was added")
	hub.Stop()
	waitForFinding(desk, "hubs", api.SeverityError, "hub ")

	cellLedger := desk.OpenLedger()
	waitForFinding(desk, "node", api.SeverityError, "") // this process has locked the store
	requireNoError(t, cellLedger.Update(func(tx *ledger.Tx) error {
		_, err := tx.Append(&work.Heartbeat{}, entry.NewTime(time.Now().Add(time.Hour)))
		return err
	}))
	requireNoError(t, cellLedger.Close())
	waitForFinding(desk, "clock", api.SeverityWarning, "in the future")
	writeFile(desk, ".creatura/config.toml", "mdns = perhaps")
	waitForFinding(desk, "settings", api.SeverityError, "line 1")
}

func TestDoctorDetectsLatentCorruption(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	fillLedger(t, desk, 400)
	desk.Run("node", "stop")
	corruptFiles(t, desk.Home().StoreDirectory(), "1/*.vlog", overwriteBytes)
	waitForFinding(desk, "store", api.SeverityError, "corrupt")
	waitForFinding(desk, "store", api.SeverityWarning, "set aside")
}

func TestDoctorReportsHostToolFaults(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	for _, directory := range []string{".claude", ".codex", ".gemini", ".config/opencode"} {
		requireNoError(t, os.MkdirAll(desk.Path(directory), 0o700))
	}
	waitForFinding(desk, "gemini", api.SeverityWarning, "not set up")
	desk.Run("setup", "--yes")
	for _, tool := range []string{"claude", "gemini", "opencode"} {
		waitForFinding(desk, tool, api.SeverityOK, "")
	}
	waitForFinding(desk, "codex", api.SeverityError, "trust")
	replaceInFile := func(name, old, replacement string) {
		writeFile(desk, name, strings.Replace(readVesselFile(desk, name), old, replacement, 1))
	}
	replaceInFile(".claude/settings.json", "{", `{"disableAllHooks": true,`)
	waitForFinding(desk, "claude", api.SeverityError, "disableAllHooks")
	replaceInFile(".gemini/settings.json", binaryPath, "/gone/creatura")
	waitForFinding(desk, "gemini", api.SeverityError, "another binary")
	replaceInFile(".claude/settings.json", "{", "{{")
	waitForFinding(desk, "claude", api.SeverityError, "settings.json")
}

func TestDoctorReportsFleetFaults(t *testing.T) {
	desk, laptop := newCellPair(t)
	waitForFinding(desk, "peers", api.SeverityOK, "")
	desk.Run("node", "stop")
	laptop.Run("node", "stop")
	requireNoError(t, os.CopyFS(laptop.Path("copy"), os.DirFS(string(laptop.Home()))))
	laptop.Claim("one")
	waitForFinding(laptop, "peers", api.SeverityWarning, "desk")
	export := laptop.Run("cell", "export", "--out", "-")
	laptop.Run("node", "stop")
	requireNoError(t, os.RemoveAll(string(laptop.Home())))
	requireNoError(t, os.Rename(laptop.Path("copy"), string(laptop.Home())))
	laptop.Claim("another")
	laptop.RunWithInput(export, "cell", "import", "-")
	waitForFinding(laptop, "forks", api.SeverityWarning, "laptop")

	// The server generates its first key while desk is offline, so desk cannot wrap it for the next joining cell.
	laptop.Run("node", "stop")
	server := newVessel(t, "server")
	joining := newVessel(t, "joining")
	request := server.Run("cell", "request", "--out", "-")
	endorsement := desk.RunWithInput(request, "cell", "endorse", "--yes", "--request", "-", "--out", "-")
	desk.Run("node", "stop")
	server.RunWithInput(endorsement, "cell", "accept", "--endorsement", "-")
	export = server.Run("cell", "export", "--out", "-")
	server.Run("node", "stop")
	desk.Endorse(joining).RunWithInput(export, "cell", "import", "-")
	waitForFinding(joining, "keys", api.SeverityWarning, "waiting for their key")
	server.Run("node", "start")
	waitForFinding(joining, "keys", api.SeverityOK, "")
}

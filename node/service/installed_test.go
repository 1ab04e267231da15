package service

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"creatura/ledger/ledgertest"
)

func TestFindNodeServiceMatchesProgramAndHomeByFile(t *testing.T) {
	for _, system := range []System{{OS: "linux"}, {OS: "darwin"}, {OS: "darwin", IsHeadless: true}, {OS: "windows"}} {
		system.UID = 501
		system.UserHome = t.TempDir()
		directory := filepath.Join(system.UserHome, "Zoë's $$a & 100%% b")
		program := filepath.Join(directory, "creatura")
		ledgertest.RequireNoError(t, os.Mkdir(directory, 0o700))
		ledgertest.RequireNoError(t, os.WriteFile(program, nil, 0o600))
		plan, err := system.NewPlan(Service{Name: "creatura-0123", Command: NewNodeCommand(program, directory)})
		ledgertest.RequireNoError(t, err)
		ledgertest.RequireNoError(t, plan.writeFile())

		system.IsHeadless = false // The definition has the domain, whoever is logged in now.
		otherSpelling := directory + string(filepath.Separator) + "."
		installed, found := system.FindNodeService(program, otherSpelling)
		if !found || !slices.Equal(installed.restartCommand, plan.RestartCommand) {
			t.Errorf("%s: found = %t with %q, expected %q", system.OS, found, installed, plan.RestartCommand)
		}
		if _, found := system.FindNodeService(os.Args[0], directory); found {
			t.Errorf("%s: found the service of another program", system.OS)
		}
		if _, found := system.FindNodeService(program, system.UserHome); found {
			t.Errorf("%s: found the service of another home", system.OS)
		}
	}
}

//go:build wine

package e2e

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

// wineScript collects the output in files, because under Wine the node inherits its caller's Unix descriptors, and
// would hold a pipe open.
const wineScript = `#!/bin/sh
output=$(mktemp -d)
wine "$EXECUTABLE" "$@" >"$output/stdout" 2>"$output/stderr"
code=$?
cat "$output/stdout"
cat "$output/stderr" >&2
rm -r "$output"
exit $code
`

// newWineVessel returns a vessel that runs the Windows build. Its profile is that of the Wine prefix.
func newWineVessel(t *testing.T, name string) *e2etest.Vessel {
	executable, prefix := os.Getenv("CREATURA_TEST_EXE"), os.Getenv("WINEPREFIX")
	if executable == "" || prefix == "" {
		t.Fatal("CREATURA_TEST_EXE or WINEPREFIX is not set; run `make test-windows`")
	}
	script := filepath.Join(t.TempDir(), "creatura")
	requireNoError(t, os.WriteFile(script, []byte(wineScript), 0o700))
	vessel := e2etest.New(t, script, name)
	vessel.Env = append(vessel.Env, "EXECUTABLE="+executable, "CREATURA_HOME=Z:"+string(vessel.Home()),
		"WINEPREFIX="+prefix, "WINEDEBUG=-all", "TMPDIR="+os.TempDir(), "LANG=C.UTF-8")
	return vessel
}

func TestWineCellSyncsWithLinuxCell(t *testing.T) {
	linux := newVessel(t, "linux").Init()
	windows := linux.Invite(newWineVessel(t, "windows"))
	linux.Claim("from Linux")
	windows.Claim("from Windows")
	windows.WaitForState("from Linux", api.StateWorking)
	linux.WaitForState("from Windows", api.StateWorking)

	for _, pair := range [][2]*e2etest.Vessel{{linux, windows}, {windows, linux}} {
		sender, receiver := pair[0], pair[1]
		name, content := sender.Name+".bin", strings.Repeat(rand.Text()+"\r\n\x1a", 100_000)
		requireNoError(t, os.WriteFile(sender.Path(name), []byte(content), 0o600))
		fileID := e2etest.RunJSON[api.Shared](sender, "cell", "share", name).ID.String()
		e2etest.WaitForConvergence(linux, windows)
		receiver.Run("cell", "fetch", fileID)
		assertFileContent(receiver, name, content)
	}
	assertLedgerValid(t, linux)
	assertLedgerValid(t, windows)
}

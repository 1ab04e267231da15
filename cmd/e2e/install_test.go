//go:build install

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

const originalSettings = "{\n  \"theme\": \"dark\"\n}\n"

// newUninstalledVessel returns a vessel with Claude Code settings, whose binary the test must install at path.
func newUninstalledVessel(t *testing.T, path string) *e2etest.Vessel {
	vessel := newVessel(t, "desk")
	vessel.Binary = vessel.Path(path)
	writeFile(vessel, ".claude/settings.json", originalSettings)
	return vessel
}

// assertHooksWork runs `up`, and checks that the hooks name the installed binary and that a prompt opens a claim.
func assertHooksWork(t *testing.T, vessel *e2etest.Vessel) {
	vessel.Run("up", "--yes")
	assertSubstrings(t, readVesselFile(vessel, claudeSettingsPath), vessel.Binary)
	startAgent(vessel, "s1", initRepository(vessel)).sendPrompt()
	vessel.WaitForState("shop (main)", api.StateWorking)
}

func assertUninstalled(t *testing.T, vessel *e2etest.Vessel) {
	assertEqual(t, "the settings", readVesselFile(vessel, claudeSettingsPath), originalSettings)
	_, err := os.Stat(vessel.Binary)
	assertEqual(t, "the binary is removed", os.IsNotExist(err), true)
	vessel.Binary = binaryPath
	assertEqual(t, "the node runs", vessel.GetStatus().IsRunning, false)
	assertEqual(t, "the ledger is kept", len(vessel.ListWork()), 1)
}

func TestInstallAndRemoveDebianPackage(t *testing.T) {
	debs, _ := filepath.Glob("../../bin/dist/*.deb")
	assertEqual(t, "packages", len(debs), 1)
	deb, _ := filepath.Abs(debs[0])
	vessel := newUninstalledVessel(t, "root/usr/bin/creatura")
	checksumCommand := vessel.NewProgramCommand("sha256sum", "--check", "SHA256SUMS")
	checksumCommand.Dir = filepath.Dir(deb)
	vessel.RequireSuccess(vessel.RunCommand(checksumCommand))
	writeFile(vessel, "root/var/lib/dpkg/status", "")
	// The real runuser would act on a real user's home.
	writeExecutable(vessel, "fake/runuser", "#!/bin/sh\nexec sh -c \"$4\"\n")
	runDpkg := func(args ...string) {
		options := []string{
			"--root", vessel.Path("root"), "--log", vessel.Path("dpkg.log"), "--force-not-root",
			"--force-script-chrootless",
		}
		cmd := vessel.NewProgramCommand("dpkg", append(options, args...)...)
		cmd.Env = append(cmd.Env, "SUDO_USER=no-such-user",
			"PATH="+vessel.Path("fake")+":/usr/sbin:/usr/bin:/sbin:/bin")
		vessel.RequireSuccess(vessel.RunCommand(cmd))
	}
	runDpkg("--install", deb)
	for _, file := range []string{
		"man/man1/creatura-channel-post.1.gz", "bash-completion/completions/creatura", "doc/creatura/docs/usage.md",
	} {
		_, err := os.Stat(vessel.Path("root/usr/share", file))
		requireNoError(t, err)
	}
	assertHooksWork(t, vessel)
	runDpkg("--install", deb)
	assertEqual(t, "the node runs after an upgrade", vessel.GetStatus().IsRunning, true)
	runDpkg("--remove", "creatura")
	assertUninstalled(t, vessel)
}

func TestInstallAndUninstallFromClone(t *testing.T) {
	vessel := newUninstalledVessel(t, ".local/bin/creatura")
	source, _ := filepath.Abs("../..")
	vessel.RunProgram("git", "clone", "-q", "--depth", "1", "file://"+source, "creatura")
	goEnv, err := exec.CommandContext(t.Context(), "go", "env", "GOMODCACHE", "GOCACHE", "GOROOT").Output()
	requireNoError(t, err)
	paths := strings.Split(string(goEnv), "\n")
	moduleCache, buildCache, goRoot := paths[0], paths[1], paths[2]
	runMake := func(target string) {
		cmd := vessel.NewProgramCommand("make", "-C", "creatura", target)
		cmd.Env = append(cmd.Env, "GOMODCACHE="+moduleCache, "GOCACHE="+buildCache, "GOPROXY=off",
			"PATH="+goRoot+"/bin:/usr/bin:/bin")
		cmd.Stdin = strings.NewReader("")
		vessel.RequireSuccess(vessel.RunCommand(cmd))
	}
	runMake("up")
	requireNoError(t, os.Rename(vessel.Path("creatura"), vessel.Path("away")))
	assertHooksWork(t, vessel)
	requireNoError(t, os.Rename(vessel.Path("away"), vessel.Path("creatura")))
	runMake("uninstall")
	assertUninstalled(t, vessel)
}

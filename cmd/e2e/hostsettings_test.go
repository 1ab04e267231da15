//go:build hosts

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

func TestHostHooksRunFromSpecialPaths(t *testing.T) {
	for _, name := range []string{"claude", "codex", "gemini", "opencode", "copilot"} {
		t.Run(name, func(t *testing.T) {
			desk := newVessel(t, "desk")
			useSpecialPaths(t, desk)
			host := newHostTool(t, desk.Init(), name, initRepository(desk))
			host.env = append(host.env, "CREATURA_HOME=") // Only --home must select the home.
			desk.Run("setup", name, "--goal", "folder")
			desk.Run("reserve", "kept/**", "--repo", "example.com/dev/shop")

			host.runTurn(host.newMCPCall("goal", arguments{"text": "Set by MCP"}), host.newWriteCall("kept/a.txt"))
			desk.WaitForState("Set by MCP", api.StateEnded)
			assertEqual(t, "the model received the denial", host.hasReceived("has reserved"), true)
		})
	}
}

// overlayEtc makes cmd run in a mount namespace whose /etc also has the files of directory.
func overlayEtc(t *testing.T, cmd *exec.Cmd, directory string) *exec.Cmd {
	const script = `mount -t overlay -o "lowerdir=$0:/etc" overlay /etc && exec "$@"`
	unsharePath, err := exec.LookPath("unshare")
	requireNoError(t, err)
	cmd.Path = unsharePath
	cmd.Args = slices.Concat([]string{"unshare", "--mount", "sh", "-c", script, directory}, cmd.Args)
	return cmd
}

// setUpHostTool installs the hooks of the tool name, and creates ~/etc for overlayEtc.
func setUpHostTool(t *testing.T, vessel *e2etest.Vessel, name string) *hostTool {
	host := newHostTool(t, vessel, name, initRepository(vessel))
	vessel.Run("setup", name, "--goal", "folder")
	requireNoError(t, os.Mkdir(vessel.Path("etc"), 0o700))
	return host
}

// countClaimsOfTurn runs one turn with ~/etc over /etc, and returns the number of claims.
func countClaimsOfTurn(t *testing.T, host *hostTool) int {
	vessel := host.vessel
	vessel.RequireSuccess(vessel.RunCommand(overlayEtc(t, host.newTurnCommand(), vessel.Path("etc"))))
	return len(vessel.ListWork("--all"))
}

func TestHostDoctorNamesDisabledCodexHook(t *testing.T) {
	desk := newVessel(t, "desk").Init()
	desk.Env = append(desk.Env, newHostTool(t, desk, "codex", desk.Dir).env...)
	desk.Run("setup", "codex")
	table := `hooks.state."` + desk.Path(".codex", "hooks.json") + `:stop:0:0"`
	writeFile(desk, codexConfigPath, readVesselFile(desk, codexConfigPath)+"["+table+"]\nenabled = false\n")
	waitForFinding(desk, "codex", api.SeverityError, table+".enabled is false in "+desk.Path(codexConfigPath))
}

func TestHostHooksRunWithEmptyOverlay(t *testing.T) {
	for _, name := range []string{"claude", "codex", "gemini", "copilot"} {
		desk := newVessel(t, "desk").Init()
		assertEqual(t, name+": the number of claims", countClaimsOfTurn(t, setUpHostTool(t, desk, name)), 1)
	}
}

func TestHostDoctorNamesSettingThatDisablesHooks(t *testing.T) {
	for _, test := range []struct{ tool, file, key, content string }{
		{"claude", "etc/claude-code/managed-settings.json", "allowManagedHooksOnly", `{"KEY": true}`},
		{"claude", "etc/claude-code/managed-settings.d/1.json", "strictPluginOnlyCustomization", `{"KEY": ["hooks"]}`},
		{"claude", "shop/.claude/settings.json", "disableAllHooks", `{"KEY": true}`},
		{"codex", "etc/codex/requirements.toml", "allow_managed_hooks_only", "KEY = true"},
		{"codex", "etc/codex/requirements.toml", "features.hooks", "KEY = false"},
		{"codex", "etc/codex/managed_config.toml", "features.codex_hooks", "KEY = false"},
		{"codex", "shop/.codex/config.toml", "features.hooks", "KEY = false"},
		{"gemini", "etc/gemini-cli/settings.json", "hooksConfig.enabled", `{"hooksConfig": {"enabled": false}}`},
		{"gemini", "shop/.gemini/settings.json", "hooksConfig.enabled", `{"hooksConfig": {"enabled": false}}`},
		{"copilot", "etc/github-copilot/managed-settings.json", "allowManagedHooksOnly", `{"KEY": true}`},
		{"copilot", "shop/.github/copilot/settings.json", "disableAllHooks", `{"KEY": true}`},
		{"copilot", "shop/.claude/settings.json", "disableAllHooks", `{"KEY": true}`},
	} {
		t.Run(test.tool+" "+test.file, func(t *testing.T) {
			desk := newVessel(t, "desk").Init()
			host := setUpHostTool(t, desk, test.tool)
			writeFile(desk, test.file, strings.Replace(test.content, "KEY", test.key, 1))

			assertEqual(t, "the number of claims", countClaimsOfTurn(t, host), 0)
			doctor := desk.NewCommand("doctor")
			doctor.Dir = host.directory
			output := desk.RunCommand(overlayEtc(t, doctor, desk.Path("etc"))).Stdout
			assertSubstrings(t, output, test.key+" ", filepath.Join("/", test.file))
		})
	}
}

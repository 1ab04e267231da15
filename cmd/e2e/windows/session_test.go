//go:build windows && wine

package windows

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

const goal = "Add a greeting"

// runHostTool runs the hook command args for a prompt, prints a line, and waits for EOF on stdin.
func runHostTool(args []string) error {
	directory, err := os.Getwd()
	if err != nil {
		return err
	}
	const format = `{"session_id":"session","cwd":%q,"hook_event_name":"UserPromptSubmit","prompt":%q}`
	hook := exec.CommandContext(context.Background(), args[0], args[1:]...)
	hook.Stdin = strings.NewReader(fmt.Sprintf(format, directory, goal))
	if output, err := hook.CombinedOutput(); err != nil || len(output) > 0 {
		return fmt.Errorf("the hook printed %q: %w", output, err)
	}
	fmt.Println("ready")
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

// startHostTool returns a process whose hook has exited.
func startHostTool(t *testing.T, vessel *e2etest.Vessel, hookCommand ...string) *exec.Cmd {
	host := newRoleCommand(vessel, "host", hookCommand...)
	_, err := host.StdinPipe()
	requireNoError(t, err)
	output, err := host.StdoutPipe()
	requireNoError(t, err)
	requireNoError(t, host.Start())
	t.Cleanup(func() { e2etest.KillProcess(host) })
	_, err = bufio.NewReader(output).ReadString('\n')
	requireNoError(t, err)
	return host
}

func waitForSessionState(vessel *e2etest.Vessel, state api.State) {
	vessel.T.Helper()
	waitUntil(vessel.T, "the only session is "+string(state), func() bool {
		rows := vessel.ListWork("--all")
		return len(rows) == 1 && rows[0].State == state
	})
}

func TestSetupInstallsAndRemovesHooks(t *testing.T) {
	desk := newVessel(t, "desk")
	settingsPath := desk.Path(".claude", "settings.json")
	const settings = "{\r\n  \"model\": \"opus\"\r\n}\r\n"
	writeFile(t, settingsPath, settings)
	writeFile(t, desk.Path(".codex", "config.toml"), "")

	desk.Run("up", "--yes")
	for _, path := range []string{
		settingsPath, desk.Path(".claude.json"), desk.Path(".codex", "hooks.json"), desk.Path(".codex", "config.toml"),
	} {
		assertContains(t, readFile(t, path), "creatura.exe")
	}
	desk.Run("uninstall", "--yes")
	if actual := readFile(t, settingsPath); actual != settings {
		t.Errorf("the settings after uninstall are %q, expected %q", actual, settings)
	}
	if desk.GetStatus().IsRunning {
		t.Error("the node is running after uninstall")
	}
}

func TestSessionIsWorkingUntilKilled(t *testing.T) {
	for name, shells := range map[string][]string{
		"no shell":  nil,
		"one shell": {"cmd", "/c"},
		// Git's bin\bash.exe is a launcher, which starts usr\bin\bash.exe.
		"two shells": {"cmd", "/c", "cmd", "/c"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			desk := newVessel(t, "desk").Init()
			host := startHostTool(t, desk, append(shells, binaryPath, "cell", "hook")...)
			waitUntil(t, "the hook has started the node", func() bool { return desk.GetStatus().IsRunning })
			waitForSessionState(desk, api.StateWorking)
			assertContains(t, desk.Run("who"), "working")

			e2etest.KillProcess(host)
			waitForSessionState(desk, api.StateDead)
			assertNoLoggedErrors(t, desk)
		})
	}
}

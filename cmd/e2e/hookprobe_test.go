package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

// specialDirectoryName has characters that a POSIX shell, PowerShell or a settings format treats specially.
const specialDirectoryName = "Zoë O'Neil’s \"R&D\" $(x) `y`; 100%"

// useSpecialPaths makes setup write a program and a home under specialDirectoryName. It returns the home.
func useSpecialPaths(t *testing.T, vessel *e2etest.Vessel) string {
	directory := vessel.Path(specialDirectoryName)
	programPath := filepath.Join(directory, "creatura")
	homePath := filepath.Join(directory, "home")
	requireNoError(t, os.Mkdir(directory, 0o700))
	requireNoError(t, os.Symlink(binaryPath, programPath))
	vessel.Env = append(vessel.Env, "PATH="+directory+":/usr/bin:/bin", "CREATURA_HOME="+homePath)
	return homePath
}

// writeCodexTrustRecords makes doctor treat every hook as trusted, provided that Codex is not on PATH.
func writeCodexTrustRecords(vessel *e2etest.Vessel) {
	var settings struct{ Hooks map[string][]any }
	requireNoError(vessel.T, json.Unmarshal([]byte(readVesselFile(vessel, ".codex/hooks.json")), &settings))
	lines := []string{readVesselFile(vessel, codexConfigPath), "[hooks.state]"}
	for event, groups := range settings.Hooks {
		for index := range groups {
			lines = append(lines, fmt.Sprintf(`"hooks.json:%s:%d:0".trusted_hash = "1"`, strings.ToLower(event), index))
		}
	}
	writeFile(vessel, codexConfigPath, strings.Join(lines, "\n"))
}

func TestDoctorRunsHooksWithoutSideEffects(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk")
	homePath := useSpecialPaths(t, desk)
	desk.Init().Run("setup", "claude", "codex", "gemini", "opencode", "copilot", "cursor", "--wake")
	writeCodexTrustRecords(desk)
	entryCount := len(listEntries(desk))

	for tool, detail := range map[string]string{
		"claude":   "6 hook commands reached the node",
		"codex":    "7 hook commands reached the node",
		"gemini":   "3 hook commands reached the node",
		"opencode": "4 hook commands reached the node",
		"copilot":  "3 hook commands reached the node",
		"cursor":   "3 hook commands reached the node",
	} {
		waitForFinding(desk, tool, api.SeverityOK, detail)
	}
	assertEqual(t, "the number of entries", len(listEntries(desk)), entryCount)
	assertEqual(t, "the number of claims", len(desk.ListWork("--all")), 0)
	assertEqual(t, "the inbox", strings.TrimSpace(desk.Run("inbox", "--json")), "[]")
	spooledPaths, err := filepath.Glob(filepath.Join(homePath, "spool", "*.*"))
	requireNoError(t, err)
	assertEqual(t, "the number of spool files", len(spooledPaths), 0)
}

func TestDoctorReportsFailingHook(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	desk.Run("setup", "gemini")
	otherHome := newVessel(t, "other").Init().Home()
	desk.Env = append(desk.Env, "BASH_ENV="+desk.Path("startup.sh"))
	for script, cause := range map[string]string{
		"echo 'no such module' >&2; exit 3":         "no such module",
		"echo Welcome":                              `"Welcome`,
		"exec </dev/null":                           "did not respond",
		"export CREATURA_HOME=" + string(otherHome): string(otherHome),
	} {
		writeFile(desk, "startup.sh", script)
		waitForFinding(desk, "gemini", api.SeverityError, cause)
	}
	desk.Env = append(desk.Env, "PATH=/nonexistent")
	waitForFinding(desk, "gemini", api.SeverityError, "bash")
}

func TestDoctorRunsNoOtherCommand(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	formatSettings := func(event, command string) string {
		return `{"hooks": {"` + event + `": [{"hooks": [{"type": "command", "command": "` + command + `"}]}]}}`
	}
	otherProgram := desk.Path("bin", "creatura")
	writeExecutable(desk, "bin/creatura", "#!/bin/sh\ntouch "+desk.Path("executed"))
	writeFile(desk, ".claude/settings.local.json", formatSettings("Stop", otherProgram+" cell hook --tool claude"))
	writeFile(desk, claudeSettingsPath,
		formatSettings("PreToolUse", binaryPath+" hook guard --tool claude && "+otherProgram))
	writeFile(desk, geminiSettingsPath, formatSettings("PreCompress", otherProgram+" cell hook --tool gemini"))
	desk.Run("setup", "claude", "gemini")

	waitForFinding(desk, "claude", api.SeverityOK, "4 hook commands reached the node")
	waitForFinding(desk, "gemini", api.SeverityOK, "3 hook commands reached the node")
	if _, err := os.Stat(desk.Path("executed")); err == nil {
		t.Error("doctor executed a command that setup did not write")
	}
}

func TestDoctorNamesProjectSettingThatDisablesHooks(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	desk.Run("setup", "claude")
	writeFile(desk, ".claude/settings.local.json", `{"disableAllHooks": true}`)
	waitForFinding(desk, "claude", api.SeverityError,
		"disableAllHooks is true in "+desk.Path(".claude/settings.local.json"))
}

func TestSetupUsesShellFormForClaudeCodeWithoutExecForm(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk")
	desk.Env = append(desk.Env, "PATH="+desk.Path("bin"))
	writeFile(desk, claudeSettingsPath, `{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "`+
		binaryPath+`", "args": ["hook", "guard", "--tool", "claude"]}]}]}}`)
	for _, test := range []struct {
		version           string
		expectedArgsCount int
	}{{"2.1.139", 1}, {"2.1.99", 0}} {
		writeExecutable(desk, "bin/claude", "#!/bin/sh\necho '"+test.version+" (Claude Code)'")
		desk.Run("setup", "claude")
		assertOccurrences(t, desk, claudeSettingsPath, test.expectedArgsCount, `"args"`)
		assertOccurrences(t, desk, claudeSettingsPath, 1, "guard")
	}
}

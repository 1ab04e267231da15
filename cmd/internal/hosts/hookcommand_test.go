//go:build unix

package hosts

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

const (
	plainWindowsProgram   = `C:\bin\creatura.exe`
	specialWindowsProgram = `C:\Zoë O'Neil’s\creatura.exe`
	guardHandlerPath      = "hooks.PreToolUse.0.hooks.0"
)

// writeScript adds an executable sh script to a new directory, which becomes PATH. It returns the script's path.
func writeScript(t *testing.T, name, script string) string {
	path := filepath.Join(t.TempDir(), name)
	writeFile(t, path, "#!/bin/sh\n"+script)
	requireNoError(t, os.Chmod(path, 0o700)) //nolint:gosec // The file is a program.
	t.Setenv("PATH", filepath.Dir(path))
	return path
}

func readHookFile(t *testing.T, host Host) string { return readFile(t, host.listFiles()[0].path) }

func TestInstallWritesCommandForShellOfTool(t *testing.T) {
	const posixProgram = `'C:/Zoë O'\''Neil’s/creatura.exe' hook guard --tool `
	const powerShellProgram = `& 'C:/Zoë O''Neil’’s/creatura.exe' hook guard --tool `
	for _, test := range []struct{ goos, tool, claudeVersion, program, path, expected string }{
		{
			"darwin", "claude", "2.1.361", `/Zoë O'Neil\/creatura`, guardHandlerPath + ".command",
			`'/Zoë O'\''Neil\/creatura' hook guard --tool claude`,
		},
		{
			"windows", "claude", "2.1.361", plainWindowsProgram, guardHandlerPath + ".command",
			"C:/bin/creatura.exe hook guard --tool claude",
		},
		{"windows", "claude", "2.1.361", plainWindowsProgram, "hooks.Stop.1.hooks.0.args.1", "wake"},
		{"windows", "claude", "2.1.139", specialWindowsProgram, guardHandlerPath + ".command", specialWindowsProgram},
		{"windows", "claude", "", specialWindowsProgram, guardHandlerPath + ".args.1", "guard"},
		{"windows", "claude", "2.1.99", specialWindowsProgram, guardHandlerPath + ".command", posixProgram + "claude"},
		{"windows", "codex", "", specialWindowsProgram, guardHandlerPath + ".command", powerShellProgram + "codex"},
		{"windows", "codex", "", plainWindowsProgram, "hooks.PostToolUse.0.hooks.0.async", ""},
		{
			"windows", "gemini", "", specialWindowsProgram, "hooks.BeforeTool.0.hooks.0.command",
			powerShellProgram + "gemini; exit 0",
		},
		{
			"windows", "copilot", "", specialWindowsProgram, "hooks.PreToolUse.0.powershell",
			powerShellProgram + "copilot; exit 0",
		},
		{"windows", "cursor", "", specialWindowsProgram, "hooks.preToolUse.0.command", powerShellProgram + "cursor"},
	} {
		userHome := setTempHome(t)
		writeScript(t, "claude", "echo "+test.claudeVersion)
		host, _ := FindHost(test.tool)
		plan := Plan{Program: test.program, IsWakeEnabled: true, goos: test.goos}
		installHooks(t, host, plan)
		if actual := gjson.Get(readHookFile(t, host), test.path).String(); actual != test.expected {
			t.Errorf("%+v: the value is %s", test, actual)
		}
		if installHooks(t, host, plan) {
			t.Errorf("%+v: a second install changed a file", test)
		}
		removeHooks(t, host)
		if files := readTree(t, userHome); len(files) > 0 {
			t.Errorf("%+v: removal left %q", test, files)
		}
	}
}

func writeGuardHook(t *testing.T, host Host, event, commandLine string) {
	handler := `{"type": "command", "command": ` + quoteJSON(commandLine) + `}`
	writeFile(t, host.listFiles()[0].path, `{"hooks": {"`+event+`": [{"hooks": [`+handler+`]}]}}`)
}

func TestSetupReplacesAndRemovesWindowsCommandsOfFirstRelease(t *testing.T) {
	const quotedProgram = `'C:/Zoë O'\''Neil’s/creatura.exe'`
	for _, test := range []struct{ tool, event, commandLine string }{
		{"claude", "PreToolUse", quotedProgram + " hook guard --tool claude"},
		{"codex", "PreToolUse", "creatura hook guard --tool codex"},
		{"gemini", "BeforeTool", "& " + quotedProgram + " hook guard --tool gemini; exit 0"},
	} {
		setTempHome(t)
		t.Setenv("PATH", "")
		host, _ := FindHost(test.tool)
		writeGuardHook(t, host, test.event, test.commandLine)
		installHooks(t, host, Plan{Program: specialWindowsProgram, goos: windowsOS})
		text := readHookFile(t, host)
		command := gjson.Get(text, "hooks."+test.event+".0.hooks.0.command").Str
		if command == test.commandLine || strings.Count(text, "guard") != 1 {
			t.Errorf("%s: expected one rewritten guard hook:\n%s", test.tool, text)
		}

		writeGuardHook(t, host, test.event, test.commandLine)
		removeHooks(t, host)
		if _, err := os.Stat(host.listFiles()[0].path); err == nil {
			t.Errorf("%s: removal left %s", test.tool, readHookFile(t, host))
		}
	}
}

func TestInstallKeepsWorkingCodexCommand(t *testing.T) {
	program := writeScript(t, "creatura", "")
	for goos, commandLine := range map[string]string{
		"linux":   `"` + program + `" hook guard --tool codex`,
		windowsOS: "creatura hook guard --tool codex",
	} {
		setTempHome(t)
		host := newCodexHost()
		writeGuardHook(t, host, "PreToolUse", commandLine)
		installHooks(t, host, Plan{Program: program, goos: goos})
		if actual := gjson.Get(readHookFile(t, host), guardHandlerPath+".command").Str; actual != commandLine {
			t.Errorf("%s: %q became %q, which Codex does not trust", goos, commandLine, actual)
		}
	}
}

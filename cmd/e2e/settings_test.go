package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

const (
	claudeSettingsPath = ".claude/settings.json"
	claudeStatePath    = ".claude.json"
	codexConfigPath    = ".codex/config.toml"
	geminiSettingsPath = ".gemini/settings.json"
	openCodePluginPath = ".config/opencode/plugins/creatura.js"
	settingsBackupName = ".before-creatura"
)

// assertOccurrences checks that the file name contains each of substrings expectedCount times.
func assertOccurrences(t *testing.T, vessel *e2etest.Vessel, name string, expectedCount int, substrings ...string) {
	t.Helper()
	text := readVesselFile(vessel, name)
	for _, substring := range substrings {
		if count := strings.Count(text, substring); count != expectedCount {
			t.Fatalf("%s contains %q %d times, expected %d:\n%s", name, substring, count, expectedCount, text)
		}
	}
}

func assertSetupUnchanged(t *testing.T, vessel *e2etest.Vessel, tool string) {
	t.Helper()
	if output := vessel.Run("setup", tool); !strings.Contains(output, "nothing to change") {
		t.Fatalf("setup changed settings that were up to date: %s", output)
	}
}

func TestUpKeepsSettingsWrittenDuringThePrompt(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk")
	writeFile(desk, claudeSettingsPath, `{}`)
	writeFile(desk, claudeStatePath, `{"project": "before"}`)
	terminal := e2etest.NewTerminal(t, desk.NewCommand("up"), 500, 30)
	terminal.WaitForText("[y/N]")
	writeFile(desk, claudeStatePath, `{"project": "during"}`)
	terminal.Type("y\nn\nn\n") // The other two offer to allow tools, and wake.
	terminal.WaitForText("No open work")
	assertOccurrences(t, desk, claudeStatePath, 1, "during", "mcpServers")
	assertOccurrences(t, desk, claudeStatePath+settingsBackupName, 1, "during")
}

func TestSetupReadsSettingsUnderClaudeCodeLock(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk")
	writeFile(desk, claudeSettingsPath, `{}`)
	heldLock := desk.Path(claudeSettingsPath + ".lock")
	staleLock := desk.Path(claudeStatePath + ".lock")
	requireNoError(t, os.Mkdir(heldLock, 0o700))
	requireNoError(t, os.Mkdir(staleLock, 0o700))
	requireNoError(t, os.Chtimes(staleLock, time.Time{}, time.Now().Add(-time.Minute)))

	result := make(chan e2etest.Result, 1)
	go func() { result <- desk.TryRun("setup", "claude") }()
	waitUntil(t, "setup holds the outer lock, or has exited", func() bool {
		_, err := os.Stat(desk.Path(claudeSettingsPath + ".save.lock"))
		return err == nil || len(result) > 0
	})
	writeFile(desk, claudeSettingsPath, `{"theme": "written under the lock"}`)
	requireNoError(t, os.Remove(heldLock))
	desk.RequireSuccess(<-result)

	assertOccurrences(t, desk, claudeSettingsPath, 1, "written under the lock", "hook guard")
	for _, lock := range []string{heldLock, staleLock, desk.Path(claudeSettingsPath + ".save.lock")} {
		if _, err := os.Stat(lock); err == nil {
			t.Errorf("%s was not released", lock)
		}
	}
}

func TestSetupReadsStateUnderClaudeCodeLock(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk")
	writeFile(desk, claudeStatePath, `{"project": "before"}`)
	heldLock := desk.Path(claudeStatePath + ".lock")
	requireNoError(t, os.Mkdir(heldLock, 0o700))
	requireNoError(t, os.Chtimes(heldLock, time.Time{}, time.Now().Add(time.Hour))) // It must not become stale.

	result := make(chan e2etest.Result, 1)
	go func() { result <- desk.TryRun("setup", "claude") }()
	waitUntil(t, "setup has planned both files and written the first", func() bool {
		_, err := os.Stat(desk.Path(claudeSettingsPath))
		return err == nil
	})
	assertOccurrences(t, desk, claudeStatePath, 0, "mcpServers")
	writeFile(desk, claudeStatePath, `{"project": "written under the lock"}`)
	requireNoError(t, os.Remove(heldLock))
	desk.RequireSuccess(<-result)
	assertOccurrences(t, desk, claudeStatePath, 1, "written under the lock", "mcpServers")
}

func TestSetupRecognizesHooksByParsedCommand(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		command     string
		isOwn       bool
		isPreserved bool
	}{
		{command: "/opt/linter hook guard", isPreserved: true},
		{command: "/opt/linter hook guard --tool claude", isPreserved: true},
		{command: "echo 'run creatura hook guard --tool claude now'", isPreserved: true},
		{command: "echo creatura hook guard --tool claude", isPreserved: true},
		{command: "true # creatura hook guard --tool claude", isPreserved: true},
		{command: "creatura hook guardian --tool claude", isPreserved: true},
		{command: "creatura hook guard --tool codex", isPreserved: true},
		{command: "creatura hook guard", isOwn: true, isPreserved: true},
		{command: "creatura hook guard --tool claude && say done", isOwn: true, isPreserved: true},
		{command: "timeout 5 creatura --home /h hook  guard 2>/dev/null", isOwn: true, isPreserved: true},
		{command: "bash -lc 'creatura hook guard'", isOwn: true, isPreserved: true},
		{command: "$(which creatura) hook guard", isOwn: true, isPreserved: true},
		{command: "'/old path/creatura'  hook 'guard' --tool=claude", isOwn: true},
	} {
		desk := newVessel(t, "desk")
		hooks := `{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "` + test.command + `"}]}]}}`
		writeFile(desk, claudeSettingsPath, hooks)
		desk.Run("setup", "claude")
		expectedAddedCount := 1
		expectedOriginalCount := 0
		if test.isOwn {
			expectedAddedCount = 0
		}
		if test.isPreserved {
			expectedOriginalCount = 1
		}
		assertOccurrences(t, desk, claudeSettingsPath, expectedAddedCount, "Write|Edit")
		assertOccurrences(t, desk, claudeSettingsPath, expectedOriginalCount, test.command)
		desk.Run("setup", "claude", "--remove")
		if test.isPreserved {
			assertEqual(t, "the settings after --remove", readVesselFile(desk, claudeSettingsPath), hooks)
		}
	}
}

func TestSetupIgnoresOptionsInOtherText(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	writeFile(desk, claudeSettingsPath,
		`{"note": "x cell hook --tool claude --goal prompt, x hook wake --tool claude"}`)
	waitForFinding(desk, "claude", api.SeverityWarning, "not set up")
	desk.Run("setup", "claude")
	assertOccurrences(t, desk, claudeSettingsPath, 1, "--goal prompt", "hook wake")

	desk.Run("setup", "codex")
	writeFile(desk, codexConfigPath, readVesselFile(desk, codexConfigPath)+"# no trusted_hash yet\n")
	waitForFinding(desk, "codex", api.SeverityError, "trust")
}

func TestSetupUpdatesHooksOfRenamedBinary(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk")
	desk.Run("setup", "claude", "--goal", "prompt")
	installed := readVesselFile(desk, claudeSettingsPath)
	writeFile(desk, claudeSettingsPath, strings.ReplaceAll(installed, binaryPath, "/opt/fleet-0.1"))
	desk.Run("setup", "claude")
	assertEqual(t, "the settings", readVesselFile(desk, claudeSettingsPath), installed)
}

func TestSetupComparesJSONByValue(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk")
	desk.Run("setup", "gemini")
	reformatted := strings.ReplaceAll(readVesselFile(desk, geminiSettingsPath), binaryPath+" ", "'"+binaryPath+"'  ")
	reformatted = strings.ReplaceAll(reformatted, "/", `\/`)
	// A JSON parser uses the last of two members with one name.
	writeFile(desk, geminiSettingsPath, `{"hooks": {}, "mcpServers": {},`+reformatted[1:])
	assertSetupUnchanged(t, desk, "gemini")
	desk.Run("setup", "gemini", "--remove")
	assertOccurrences(t, desk, geminiSettingsPath, 0, "creatura")
}

func TestSetupKeepsLinks(t *testing.T) {
	t.Parallel()
	names := []string{claudeSettingsPath, claudeStatePath, codexConfigPath, openCodePluginPath}
	for _, isDangling := range []bool{false, true} {
		desk := newVessel(t, "desk")
		if !isDangling {
			desk.Run("setup", "claude", "codex", "opencode")
		}
		requireNoError(t, os.Mkdir(desk.Path("dotfiles"), 0o700))
		for _, name := range names {
			target := desk.Path("dotfiles", filepath.Base(name))
			if !isDangling {
				requireNoError(t, os.Rename(desk.Path(name), target))
			}
			relativeTarget, err := filepath.Rel(filepath.Dir(desk.Path(name)), target)
			requireNoError(t, err)
			requireNoError(t, os.MkdirAll(filepath.Dir(desk.Path(name)), 0o700))
			requireNoError(t, os.Symlink(relativeTarget, desk.Path(name)))
		}
		requireNoError(t, os.Symlink("dotfiles/gemini", desk.Path(".gemini")))
		for _, flag := range []string{"--goal=prompt", "--remove"} {
			desk.Run("setup", "claude", "codex", "gemini", "opencode", flag)
			for _, name := range names {
				info, err := os.Lstat(desk.Path(name))
				if err != nil || info.Mode().Type() != fs.ModeSymlink {
					t.Fatalf("dangling=%v: %s is not a link after %s (%v)", isDangling, name, flag, err)
				}
				namesBinary := strings.Contains(readVesselFile(desk, name), binaryPath)
				assertEqual(t, name+" names the binary after "+flag, namesBinary, flag != "--remove")
			}
		}
	}
}

func TestSetupKeepsHardLinks(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk")
	writeFile(desk, geminiSettingsPath, `{"theme": "dark"}`)
	requireNoError(t, os.Link(desk.Path(geminiSettingsPath), desk.Path("dotfile")))
	desk.Run("setup", "gemini")
	assertOccurrences(t, desk, "dotfile", 1, "hook guard")
	desk.Run("setup", "gemini", "--remove")
	assertEqual(t, "the linked file", readVesselFile(desk, "dotfile"), `{"theme": "dark"}`)
}

func TestSetupKeepsJSONCommentsWithoutBackup(t *testing.T) {
	t.Parallel()
	for _, original := range []string{
		"{\n  // block 1\n  // block 2\n}\n",
		"{\n  \"theme\": \"dark\" // block 1\n\n  /* block 2 */\n}\n",
	} {
		desk := newVessel(t, "desk")
		writeFile(desk, geminiSettingsPath, original)
		desk.Run("setup", "gemini")
		installed := readVesselFile(desk, geminiSettingsPath)
		requireNoError(t, os.Remove(desk.Path(geminiSettingsPath+settingsBackupName)))
		desk.Run("setup", "gemini", "--remove")
		assertEqual(t, "the settings", readVesselFile(desk, geminiSettingsPath), original)

		// The second pass has a comment on every line, including those that setup rewrites and removes.
		writeFile(desk, geminiSettingsPath, strings.ReplaceAll(installed, "\n", " // line comment\n"))
		for _, flag := range []string{"--home=" + desk.Path("other"), "--remove"} {
			desk.Run("setup", "gemini", flag)
			assertOccurrences(t, desk, geminiSettingsPath, strings.Count(installed, "\n"), "// line comment")
			_, err := hujson.Parse([]byte(readVesselFile(desk, geminiSettingsPath)))
			requireNoError(t, err)
		}
		assertOccurrences(t, desk, geminiSettingsPath, 0, "creatura", "hooks")
	}
}

func TestSetupEditsCodexConfigInAnyLayout(t *testing.T) {
	t.Parallel()
	const server = `command = "BINARY", args = ["mcp", "--tool", "codex"]`
	for name, layout := range map[string]string{
		"multi-line array": "[mcp_servers.creatura] # c1\n# c2\ncommand = 'BINARY' # c3\n" +
			"args = [ # c4\n  'mcp',\n  # c5\n  '--tool',\n  'codex',\n] # c6\n[mcp_servers.other]\ncommand = 'x'\n",
		"quoted keys": "[mcp_servers.other]\ncommand = 'x'\n[ mcp_servers . \"creatura\" ]\n" +
			"'command' = 'BINARY'\n\"args\" = ['mcp', '--tool', 'codex']\n# c1",
		"dotted keys": "mcp_servers.creatura.command = 'BINARY' # c1\nmcp_servers.other.command = 'x'\n" +
			"mcp_servers.creatura.args = ['mcp', '--tool', 'codex']\n",
		"inline server":  "[mcp_servers]\ncreatura = { " + server + " } # c1\nother = { command = 'x' }\n",
		"inline servers": "mcp_servers = { other = { command = 'x' }, creatura = { " + server + " } } # c1\n",
		"separate subtable": "[mcp_servers.creatura]\ncommand = 'BINARY'\nargs = ['mcp', '--tool', 'codex']\n" +
			"[mcp_servers.other]\ncommand = 'x'\n# c1\n[mcp_servers.creatura.env]\nA = 'b'\n",
		"header in a string": "note = '''\n[mcp_servers.decoy]\ncommand = 1\n'''\n[mcp_servers.other]\ncommand = 'x'\n",
		"inline, no server":  "mcp_servers = { other = { command = 'x' } } # c1\n",
		"dotted, no args":    "[mcp_servers]\nother.command = 'x'\ncreatura.command = 'old' # c1\n",
	} {
		t.Run(name, func(t *testing.T) {
			desk := newVessel(t, "desk")
			original := strings.NewReplacer("BINARY", binaryPath, "decoy", "creatura").Replace(layout)
			comments := regexp.MustCompile(`# c\d`).FindAllString(layout, -1)
			writeFile(desk, codexConfigPath, original)
			runSetup := func(flags ...string) map[string]struct{ Args []string } {
				desk.Run(append([]string{"setup", "codex"}, flags...)...)
				assertOccurrences(t, desk, codexConfigPath, 1, comments...)
				var config struct {
					Servers map[string]struct{ Args []string } `toml:"mcp_servers"`
				}
				requireNoError(t, toml.Unmarshal([]byte(readVesselFile(desk, codexConfigPath)), &config))
				return config.Servers
			}
			assertEqual(t, "args", runSetup()["creatura"].Args, []string{"mcp", "--tool", "codex"})
			if strings.Contains(layout, "BINARY") {
				assertEqual(t, "an up-to-date config", readVesselFile(desk, codexConfigPath), original)
			}
			assertEqual(t, "the count of args", len(runSetup("--home", desk.Path("other"))["creatura"].Args), 5)
			requireNoError(t, os.RemoveAll(desk.Path(codexConfigPath+settingsBackupName)))
			assertEqual(t, "the count of servers", len(runSetup("--remove")), 1)
			assertOccurrences(t, desk, codexConfigPath, strings.Count(layout, "decoy"), "creatura")
		})
	}
}

func TestSetupFindsItsServerInEitherOpenCodeConfig(t *testing.T) {
	t.Parallel()
	const config = ".config/opencode/opencode.json"
	desk := newVessel(t, "desk")
	writeFile(desk, config, `{"model": "x"}`)
	desk.Run("setup", "opencode")
	writeFile(desk, config+"c", `{}`)
	assertSetupUnchanged(t, desk, "opencode")
	desk.Run("setup", "opencode", "--remove")
	assertEqual(t, "the config", readVesselFile(desk, config), `{"model": "x"}`)
}

func TestSetupKeepsUserPluginWithTheSameName(t *testing.T) {
	t.Parallel()
	const plugin = "export const Mine = async () => ({})\n"
	desk := newVessel(t, "desk")
	writeFile(desk, openCodePluginPath, plugin)
	desk.AssertFails(1, "rename it", "setup", "opencode")
	desk.Run("setup", "opencode", "--remove")
	assertEqual(t, "the plugin", readVesselFile(desk, openCodePluginPath), plugin)
}

func TestFailedSetupNamesFilesAlreadyWritten(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk")
	writeFile(desk, claudeStatePath, "{}")
	// This fails the second write at once, where a held lock does after its timeout.
	requireNoError(t, os.Mkdir(desk.Path(claudeStatePath+settingsBackupName), 0o700))
	desk.AssertFails(1, desk.Path(claudeSettingsPath)+" was already written", "setup", "claude")
}

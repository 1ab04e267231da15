//go:build unix

package hosts

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestFindDisablingSettingFollowsPrecedence(t *testing.T) {
	const (
		off         = `{"disableAllHooks": true}`
		on          = `{"disableAllHooks": false}`
		managedOnly = `{"allowManagedHooksOnly": true}`
		geminiOff   = `{"hooksConfig": {"enabled": false}} // comment`
	)
	// expectedKey is empty if the hooks run. Otherwise the problem names it and file.
	for _, test := range []struct{ goos, tool, expectedKey, file, content, otherFile, otherContent string }{
		{"linux", "claude", "allowManagedHooksOnly", "etc/claude-code/managed-settings.json", managedOnly, "", ""},
		{
			"darwin", "claude", "disableAllHooks",
			"Library/Application Support/ClaudeCode/managed-settings.d/2.json", off,
			"Library/Application Support/ClaudeCode/managed-settings.d/1.json", on,
		},
		{"windows", "claude", "disableAllHooks", "C:/Program Files/ClaudeCode/managed-settings.json", off, "", ""},
		{"linux", "claude", "", "shop/src/.claude/settings.json", managedOnly, "", ""},
		{"linux", "claude", "", "shop/src/.claude/settings.json", off, "shop/src/.claude/settings.local.json", on},
		{"linux", "claude", "disableAllHooks", ".claude/settings.json", off, "shop/src/.claude/settings.json", on},
		{"linux", "claude", "", ".claude/settings.json", off, "etc/claude-code/managed-settings.json", on},
		{"linux", "claude", "", "shop/src/.claude/settings.json", "{{", "", ""},
		{"linux", "codex", "features.hooks", "shop/.codex/config.toml", "[features]\nhooks = false", "", ""},
		{"linux", "codex", "", ".codex/config.toml", "allow_managed_hooks_only = true", "", ""},
		{
			"windows", "codex", "allow_managed_hooks_only",
			"C:/ProgramData/OpenAI/Codex/requirements.toml", "allow_managed_hooks_only = true", "", "",
		},
		{"linux", "gemini", "hooksConfig.enabled", "etc/gemini-cli/system-defaults.json", geminiOff, "", ""},
		{
			"linux", "gemini", "hooksConfig.disabled", "shop/src/.gemini/settings.json",
			`{"hooksConfig": {"disabled": ["/usr/bin/creatura hook guard --tool gemini; exit 0"]}}`, "", "",
		},
		{"linux", "gemini", "", "shop/src/.gemini/settings.json", `{"hooksConfig": {"disabled": ["lint"]}}`, "", ""},
		{"linux", "copilot", "disableAllHooks", "shop/.github/copilot/settings.json", off, "", ""},
		{"linux", "copilot", "disableAllHooks", ".copilot/settings.json", off, "", ""},
	} {
		root := setTempHome(t)
		host, _ := FindHost(test.tool)
		installHooks(t, host, defaultPlan)
		path := filepath.Join(root, test.file)
		writeFile(t, path, test.content)
		if test.otherFile != "" {
			writeFile(t, filepath.Join(root, test.otherFile), test.otherContent)
		}
		problem, _ := host.findDisablingSetting(settingsLocation{
			goos:                test.goos,
			rootDirectory:       root,
			workingDirectory:    filepath.Join(root, "shop", "src"),
			repositoryDirectory: filepath.Join(root, "shop"),
		})
		isNamed := strings.HasPrefix(problem, test.expectedKey+" ") && strings.Contains(problem, path)
		if test.expectedKey == "" && problem != "" || test.expectedKey != "" && !isNamed {
			t.Errorf("%+v: the problem is %q", test, problem)
		}
	}
}

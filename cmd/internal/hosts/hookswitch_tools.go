package hosts

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

func listClaudeSwitches(userDirectory string, location settingsLocation) []hookSwitch {
	systemDirectory := location.selectSystemDirectory(
		"/etc/claude-code", "/Library/Application Support/ClaudeCode", "C:/Program Files/ClaudeCode",
	)
	dropInNames, _ := fs.Glob(os.DirFS(systemDirectory), "managed-settings.d/[^.]*.json") // The pattern is valid.
	slices.Reverse(dropInNames)
	managed := newLayers(systemScope, systemDirectory, append(dropInNames, "managed-settings.json")...)
	allLayers := slices.Concat(
		managed,
		newLayers(projectScope, location.repositoryDirectory, ".claude/settings.local.json"),
		newLayers(projectScope, location.workingDirectory, ".claude/settings.local.json", ".claude/settings.json"),
		newLayers(userScope, userDirectory, "settings.json"),
	)
	includesHooks := func(value any) bool {
		names, _ := value.([]any)
		return isTrue(value) || slices.Contains(names, any(hooksKey))
	}
	return []hookSwitch{
		{keys: []string{"allowManagedHooksOnly"}, isOff: isTrue, layers: managed},
		{keys: []string{"strictPluginOnlyCustomization"}, isOff: includesHooks, layers: managed},
		{keys: []string{"disableAllHooks"}, isOff: isTrue, layers: allLayers},
	}
}

func listCodexSwitches(userDirectory string, location settingsLocation) []hookSwitch {
	systemDirectory := location.selectSystemDirectory(
		"/etc/codex", "/etc/codex", getProgramDataDirectory()+"/OpenAI/Codex",
	)
	requirements := newLayers(systemScope, systemDirectory, "requirements.toml")
	allLayers := slices.Concat(requirements, newLayers(systemScope, systemDirectory, "managed_config.toml"))
	// Codex reads each directory up to the repository's root.
	for directory := location.workingDirectory; directory != ""; directory = filepath.Dir(directory) {
		allLayers = append(allLayers, newLayers(projectScope, directory, ".codex/"+codexConfigFileName)...)
		if location.repositoryDirectory == "" || len(directory) <= len(location.repositoryDirectory) {
			break
		}
	}
	allLayers = slices.Concat(
		allLayers,
		newLayers(userScope, userDirectory, codexConfigFileName),
		newLayers(systemScope, systemDirectory, codexConfigFileName),
	)
	return []hookSwitch{
		{keys: []string{"allow_managed_hooks_only"}, isOff: isTrue, layers: requirements},
		{keys: []string{"features.hooks", "features.codex_hooks"}, isOff: isFalse, layers: allLayers},
	}
}

func listGeminiSwitches(userDirectory string, location settingsLocation) []hookSwitch {
	systemDirectory := location.selectSystemDirectory(
		"/etc/gemini-cli", "/Library/Application Support/GeminiCli", "C:/ProgramData/gemini-cli",
	)
	systemPath := cmp.Or(os.Getenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH"), filepath.Join(systemDirectory, "settings.json"))
	defaultsPath := cmp.Or(
		os.Getenv("GEMINI_CLI_SYSTEM_DEFAULTS_PATH"),
		filepath.Join(filepath.Dir(systemPath), "system-defaults.json"),
	)
	layers := slices.Concat(
		[]settingsLayer{{scope: systemScope, path: systemPath}},
		newLayers(projectScope, location.workingDirectory, ".gemini/settings.json"),
		newLayers(userScope, userDirectory, "settings.json"),
		[]settingsLayer{{scope: systemScope, path: defaultsPath}},
	)
	switches := []hookSwitch{{keys: []string{"hooksConfig.enabled"}, isOff: isFalse, layers: layers}}

	// Gemini CLI unites the lists of all layers. A hook without a name is listed by its command.
	commands := listInstalledCommands(filepath.Join(userDirectory, "settings.json"), geminiName)
	includesOwnHook := func(value any) bool {
		names, _ := value.([]any)
		return slices.ContainsFunc(commands, func(command string) bool { return slices.Contains(names, any(command)) })
	}
	for _, layer := range layers {
		switches = append(switches, hookSwitch{
			keys:   []string{"hooksConfig.disabled"},
			isOff:  includesOwnHook,
			layers: []settingsLayer{layer},
		})
	}
	return switches
}

func listCopilotSwitches(userDirectory string, location settingsLocation) []hookSwitch {
	systemDirectory := location.selectSystemDirectory(
		"/etc/github-copilot", "/Library/Application Support/GitHubCopilot", "C:/Program Files/GitHubCopilot",
	)
	managed := newLayers(systemScope, systemDirectory, "managed-settings.json")
	settings := slices.Concat(
		newLayers(projectScope, cmp.Or(location.repositoryDirectory, location.workingDirectory),
			".github/copilot/settings.local.json", ".github/copilot/settings.json",
			".claude/settings.local.json", ".claude/settings.json",
		),
		newLayers(userScope, userDirectory, "settings.json", "config.json"),
	)
	hookFile := newLayers(userScope, userDirectory, "hooks/creatura.json")
	return []hookSwitch{
		{keys: []string{"allowManagedHooksOnly"}, isOff: isTrue, layers: managed},
		{keys: []string{"disableAllHooks"}, isOff: isTrue, layers: settings},
		{keys: []string{"disableAllHooks"}, isOff: isTrue, layers: hookFile},
	}
}

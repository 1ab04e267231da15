package hosts

import (
	"path/filepath"
	"slices"

	"creatura/node/process"
	"creatura/node/spool"
)

const geminiName = "gemini"

func newGeminiHost() Host {
	directory := resolveConfigPath("GEMINI_CLI_HOME", "", ".gemini")
	return Host{
		Name:             geminiName,
		Title:            "Gemini CLI",
		ConfigDirectory:  directory,
		HistoryDirectory: directory,
		PostInstallHint:  "It runs hooks and tools only in directories that you have trusted.",
		MarkerVariable:   "GEMINI_CLI",
		getEventKind:     getGeminiEventKind,
		completeCall:     completeGeminiCall,
		FormatContext:    formatAdditionalContext,
		FormatDenial:     formatTopLevelDenial,
		AsksForTools:     true,
		Headless: &Headless{
			BuildArgs: func(float64) []string { return buildGeminiArgs(directory) },
			ReadEvent: readGeminiEvent,
		},
		listFiles: func() []settingsFile { return listGeminiFiles(directory) },
		listHookSwitches: func(location settingsLocation) []hookSwitch {
			return listGeminiSwitches(directory, location)
		},
	}
}

func listGeminiFiles(directory string) []settingsFile {
	hooks := hookSettings{
		tool:           geminiName,
		defaultTimeout: hookTimeoutSeconds * 1000, // Gemini CLI's unit is the millisecond.
		// Gemini CLI treats exit code 127, which a missing program causes, as a denial.
		hasExitSuffix: true,
		findShell:     findBash,
		hooks: slices.Concat(
			newHooks(recordJob, "SessionStart", "BeforeAgent", "Notification", "AfterTool", "AfterAgent", "SessionEnd"),
			newHooks(attentionJob, "SessionStart", "BeforeAgent"),
			[]hook{{job: guardJob, event: "BeforeTool", matcher: "^(write_file|replace)$"}},
		),
	}
	return []settingsFile{
		newJSONHookFile(filepath.Join(directory, "settings.json"), hooks, newMCPServers(geminiName)),
		newGeminiPolicyFile(filepath.Join(directory, "policies", "creatura.toml")),
	}
}

func getGeminiEventKind(event *payload) spool.Kind {
	if event.notificationType == "ToolPermission" {
		return spool.Waiting
	}
	switch event.eventName {
	case "SessionStart":
		return spool.Resumed
	case "BeforeAgent":
		return spool.Prompted
	case "AfterTool":
		return spool.UsedTool
	case "AfterAgent":
		return spool.TurnEnded
	case "SessionEnd":
		return spool.Ended
	}
	return 0
}

func completeGeminiCall(call *Call, event *payload) {
	isEditTool := event.toolName == "write_file" || event.toolName == "replace"
	if isEditTool && event.filePath != "" {
		call.EditedPaths = []string{event.filePath}
	}
	if event.toolName == "update_topic" {
		call.Title = event.titleArgument
	}
	call.Process = process.FindCaller()
}

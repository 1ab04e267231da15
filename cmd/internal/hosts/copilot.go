package hosts

import (
	"path/filepath"
	"slices"
	"strings"

	"creatura/node/process"
)

const (
	copilotName = "copilot"
	// copilotEditMatcher lists the tools that edit a file, by the names that hooks receive.
	copilotEditMatcher = "Write|Edit"
)

func newCopilotHost() Host {
	directory := resolveConfigPath("COPILOT_HOME", ".copilot", "")
	return Host{
		Name:             copilotName,
		Title:            "Copilot CLI",
		ConfigDirectory:  directory,
		HistoryDirectory: directory,
		SessionVariable:  "COPILOT_AGENT_SESSION_ID",
		mcpSession:       mcpSessionSource{isInEnvironment: true},
		getEventKind:     getCommonEventKind,
		completeCall:     func(call *Call, event *payload) { completeCopilotCall(call, event, directory) },
		FormatContext:    func(_ *Call, text string) any { return map[string]string{"additionalContext": text} },
		FormatDenial:     formatPermissionDenial,
		Headless:         &Headless{BuildArgs: buildCopilotArgs, ReadEvent: readCopilotEvent},
		listFiles:        func() []settingsFile { return listCopilotFiles(directory) },
		listHookSwitches: func(location settingsLocation) []hookSwitch {
			return listCopilotSwitches(directory, location)
		},
	}
}

func listCopilotFiles(directory string) []settingsFile {
	// Event names in Pascal case select payloads in the format of Claude Code.
	hooks := hookSettings{
		tool:           copilotName,
		defaultTimeout: hookTimeoutSeconds,
		// Before a tool call, Copilot CLI treats any exit code but 0 as a denial.
		hasExitSuffix:  true,
		findShell:      findBash,
		newFlatHandler: newCopilotHandler,
		hooks: slices.Concat(
			newHooks(recordJob, "SessionStart", "UserPromptSubmit", "Notification"),
			newHooks(recordJob, "PostToolUse", "PostToolUseFailure", "Stop", "SessionEnd"),
			newHooks(attentionJob, "UserPromptSubmit"),
			[]hook{{job: guardJob, event: "PreToolUse", matcher: copilotEditMatcher}},
		),
	}
	return []settingsFile{
		newJSONHookFile(filepath.Join(directory, "hooks", "creatura.json"), hooks),
		newJSONFile(filepath.Join(directory, "mcp-config.json"), newMCPServers(copilotName)),
	}
}

func newCopilotHandler(goos, commandLine string) flatHandler {
	handler := flatHandler{Type: "command", Bash: commandLine, TimeoutSeconds: hookTimeoutSeconds}
	if goos == windowsOS {
		handler.Bash, handler.PowerShell = "", commandLine
	}
	return handler
}

func completeCopilotCall(call *Call, event *payload, directory string) {
	if slices.Contains(strings.Split(copilotEditMatcher, "|"), event.toolName) &&
		event.eventName != "PostToolUseFailure" {
		call.EditedPaths = event.listEditedPaths()
	}
	// Only Stop has the path.
	call.Transcript.Path = filepath.Join(directory, "session-state", filepath.Base(event.sessionID), "events.jsonl")
	call.Process = process.FindCaller()
}

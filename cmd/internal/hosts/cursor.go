package hosts

import (
	"cmp"
	"path/filepath"
	"slices"

	"creatura/node/process"
	"creatura/node/spool"
)

const (
	cursorName     = "cursor"
	cursorEditTool = "Write"
)

// newCursorHost follows Cursor's documentation. It has not been run against Cursor.
func newCursorHost() Host {
	directory := joinUserHome(".cursor")
	return Host{
		Name:            cursorName,
		Title:           "Cursor",
		ConfigDirectory: directory,
		PostInstallHint: "Cursor reports no permission prompts and no tokens, so its sessions are never shown as waiting.",
		getEventKind:    getCursorEventKind,
		completeCall:    completeCursorCall,
		FormatContext:   func(_ *Call, text string) any { return map[string]string{"additional_context": text} },
		FormatDenial: func(reason string) any {
			return map[string]string{"permission": "deny", "agent_message": reason, "user_message": reason}
		},
		listFiles: func() []settingsFile { return listCursorFiles(directory) },
	}
}

func listCursorFiles(directory string) []settingsFile {
	// Cursor ignores the whole file if it does not know one of the event names.
	hooks := hookSettings{
		tool:      cursorName,
		findShell: findUserShell,
		newFlatHandler: func(_, commandLine string) flatHandler {
			return flatHandler{Command: commandLine, Timeout: hookTimeoutSeconds}
		},
		hooks: slices.Concat(
			newHooks(recordJob, "beforeSubmitPrompt", "postToolUse", "postToolUseFailure", "stop", "sessionEnd"),
			newHooks(attentionJob, "sessionStart"),
			[]hook{{job: guardJob, event: "preToolUse", matcher: cursorEditTool}},
		),
	}
	return []settingsFile{
		newJSONHookFile(filepath.Join(directory, "hooks.json"), hooks),
		newJSONFile(filepath.Join(directory, "mcp.json"), newMCPServers(cursorName)),
	}
}

func getCursorEventKind(event *payload) spool.Kind {
	switch event.eventName {
	case "beforeSubmitPrompt":
		return spool.Prompted
	case "postToolUse", "postToolUseFailure":
		return spool.UsedTool
	case "stop":
		return spool.TurnEnded
	case "sessionEnd":
		return spool.Ended
	}
	return 0
}

func completeCursorCall(call *Call, event *payload) {
	// A user's hooks run in Cursor's own directory, and some events have no cwd.
	call.Directory = cmp.Or(call.Directory, event.workspaceRoot)
	if event.toolName == cursorEditTool && event.eventName != "postToolUseFailure" {
		call.EditedPaths = event.listEditedPaths()
	}
	if event.eventName == "stop" && event.status == "error" {
		call.Reason = "API error"
	}
	call.Transcript.Path = ""
	call.Process = process.FindCaller()
	call.IsProcessShared = true // One editor has any number of conversations.
}

package hosts

import (
	"context"
	"io"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"

	"creatura/node/process"
	"creatura/node/spool"
)

const (
	codexName           = "codex"
	codexConfigFileName = "config.toml"
	codexEditTool       = "apply_patch"
	// codexExitTimeoutSeconds is Codex's maximum for SessionEnd and Interrupt. It warns about a longer timeout.
	codexExitTimeoutSeconds = 3
)

func newCodexHost() Host {
	directory := resolveConfigPath("CODEX_HOME", ".codex", "")
	return Host{
		Name:             codexName,
		Title:            "Codex",
		ConfigDirectory:  directory,
		HistoryDirectory: directory,
		PostInstallHint: "Start codex, and trust the hooks when it asks you to review them. " +
			"Until then it skips them silently.",
		SessionVariable: "CODEX_SESSION_ID",
		mcpSession:      mcpSessionSource{metadataKey: "sessionId"},
		getEventKind:    getCodexEventKind,
		completeCall:    completeCodexCall,
		FormatContext:   formatAdditionalContext,
		FormatDenial:    formatPermissionDenial,
		WakeSession:     wakeCodexSession,
		RelayDialog: func(ctx context.Context, call *Call, _ gjson.Result, ask AskFunc) any {
			relayCodexDialogs(ctx, directory, call, ask)
			return nil
		},
		HasBackgroundHooks: true,
		HasApproveHook:     true,
		RelayRunPrompt:     relayPermissionRequest,
		Headless: &Headless{
			BuildArgs: func(float64) []string { return buildCodexArgs(directory) },
			ReadEvent: readCodexEvent,
		},
		otherSessionVariables: []string{"CODEX_THREAD_ID", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED"},
		ResumeArg:             "resume",
		listFiles:             func() []settingsFile { return listCodexFiles(directory) },
		diagnoseHooks:         diagnoseCodexHooks,
		listHookSwitches: func(location settingsLocation) []hookSwitch {
			return listCodexSwitches(directory, location)
		},
	}
}

func listCodexFiles(directory string) []settingsFile {
	hookFile := newJSONHookFile(filepath.Join(directory, "hooks.json"), hookSettings{
		tool:           codexName,
		defaultTimeout: hookTimeoutSeconds,
		findShell:      findUserShell,
		hooks: slices.Concat(
			newHooks(recordJob, "SessionStart", "UserPromptSubmit", "PermissionRequest"),
			newToolCallHooks("PostToolUse"),
			newHooks(recordJob, "Stop"),
			[]hook{
				{job: recordJob, event: "Interrupt", timeout: codexExitTimeoutSeconds},
				{job: recordJob, event: "SessionEnd", timeout: codexExitTimeoutSeconds},
			},
			newHooks(attentionJob, "SessionStart", "UserPromptSubmit"),
			[]hook{
				{job: guardJob, event: "PreToolUse", matcher: codexEditTool},
				{job: askJob, event: "PermissionRequest", timeout: askTimeoutSeconds, isAsync: true},
				{
					job:     askJob,
					event:   "PreToolUse",
					matcher: codexQuestionTool,
					timeout: askTimeoutSeconds,
					isAsync: true,
				},
				{job: approveJob, event: "PermissionRequest", timeout: askTimeoutSeconds},
				{job: wakeJob, event: "Stop", timeout: wakeTimeoutSeconds, isAsync: true},
			},
		),
	})
	configFile := settingsFile{
		path:    filepath.Join(directory, codexConfigFileName),
		install: installCodexServer,
		remove:  removeCodexServer,
	}
	return []settingsFile{hookFile, configFile}
}

func getCodexEventKind(event *payload) spool.Kind {
	switch event.eventName {
	case "SessionStart":
		return spool.Resumed
	case "UserPromptSubmit":
		return spool.Prompted
	case "PostToolUse":
		return spool.UsedTool
	case "PermissionRequest":
		return spool.Waiting
	case "Stop", "Interrupt":
		return spool.TurnEnded
	case "SessionEnd":
		return spool.Ended
	}
	return 0
}

func completeCodexCall(call *Call, event *payload) {
	if event.toolName == codexEditTool {
		call.EditedPaths = event.patchPaths
	}
	call.IsInterrupted = event.eventName == "Interrupt"
	call.Process = process.FindCaller()
	call.IsProcessShared = true      // All interactive sessions run in one daemon, which outlives their terminals.
	call.TmuxPane = spool.TmuxPane{} // The daemon has the environment of the terminal that started it.
}

func wakeCodexSession(ctx context.Context, call *Call, prompt string, stderr io.Writer) int {
	command := exec.CommandContext(ctx, codexName, "queue", "--thread="+call.Session, "--message="+prompt)
	command.Stderr = stderr
	_ = command.Run() // After a failure, the attention hook notifies the session at its next prompt.
	return 0
}

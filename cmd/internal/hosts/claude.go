package hosts

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"creatura/node/history"
	"creatura/node/process"
	"creatura/node/spool"
)

// DefaultTool is the tool of a hook command that has no --tool flag.
const DefaultTool = claudeName

const (
	claudeName            = "claude"
	claudeConfigVariable  = "CLAUDE_CONFIG_DIR"
	claudeSessionVariable = "CLAUDE_CODE_SESSION_ID"
	// claudeEditMatcher lists the tools that edit a file.
	claudeEditMatcher = "Write|Edit|MultiEdit|NotebookEdit"

	// The ages at which Claude Code 2.1.361 treats the lock of settings.json and of .claude.json as stale.
	claudeSettingsLockTTL = time.Minute
	claudeStateLockTTL    = 10 * time.Second
)

func newClaudeHost() Host {
	directory := resolveConfigPath(claudeConfigVariable, ".claude", "")
	return Host{
		Name:               claudeName,
		Title:              "Claude Code",
		ConfigDirectory:    directory,
		HistoryDirectory:   directory,
		HasBackgroundHooks: true,
		AsksForTools:       true,
		otherSessionVariables: []string{
			"CLAUDECODE",
			"CLAUDE_PID",
			"CLAUDE_PROJECT_DIR",
			"CLAUDE_ENV_FILE",
			"CLAUDE_CODE_ENTRYPOINT",
			"CLAUDE_CODE_SESSION_ATTENDED",
			"CLAUDE_CODE_CHILD_SESSION",
		},
		SessionVariable: claudeSessionVariable,
		mcpSession:      mcpSessionSource{isInEnvironment: true},
		getEventKind:    getClaudeEventKind,
		completeCall:    completeClaudeCall,
		isForeignEvent:  isForeignClaudeEvent,
		FormatContext:   formatAdditionalContext,
		FormatDenial:    formatPermissionDenial,
		WakeSession:     wakeClaudeSession,
		RelayDialog:     relayClaudeDialog,
		RelayRunPrompt:  relayPermissionRequest,
		Headless:        &Headless{BuildArgs: buildClaudeArgs, HasCostLimit: true, ReadEvent: readClaudeEvent},
		ResumeArg:       "--resume",
		listFiles:       func() []settingsFile { return listClaudeFiles(directory) },
		listHookSwitches: func(location settingsLocation) []hookSwitch {
			return listClaudeSwitches(directory, location)
		},
	}
}

func listClaudeFiles(directory string) []settingsFile {
	settings := newJSONHookFile(filepath.Join(directory, "settings.json"), hookSettings{
		tool:           claudeName,
		defaultTimeout: hookTimeoutSeconds,
		findShell:      findClaudeShell,
		hasExecForm:    sync.OnceValue(hasClaudeExecForm),
		hooks: slices.Concat(
			newHooks(recordJob, "SessionStart", "UserPromptSubmit", "PermissionRequest", "Notification"),
			newToolCallHooks("PostToolUse", "PostToolUseFailure"),
			newHooks(recordJob, "Stop", "StopFailure", "SessionEnd"),
			newHooks(attentionJob, "SessionStart", "UserPromptSubmit"),
			[]hook{
				{job: guardJob, event: "PreToolUse", matcher: claudeEditMatcher},
				{job: askJob, event: "PermissionRequest", timeout: askTimeoutSeconds},
				{job: wakeJob, event: "Stop", timeout: wakeTimeoutSeconds, isAsyncRewake: true},
			},
		),
	}, claudeAllowRules{})
	settings.locks = []directoryLock{{".save.lock", claudeSettingsLockTTL}, {".lock", claudeSettingsLockTTL}}

	state := newJSONFile(resolveConfigPath(claudeConfigVariable, "", ".claude.json"), newMCPServers(claudeName))
	state.locks = []directoryLock{{".lock", claudeStateLockTTL}}
	return []settingsFile{settings, state}
}

// getClaudeEventKind omits PreToolUse, because a tool call counts only after it has run.
func getClaudeEventKind(event *payload) spool.Kind {
	switch {
	case event.notificationType == "idle_prompt":
		return spool.Idle
	case event.eventName == "PermissionRequest":
		return spool.Waiting
	case event.eventName == "StopFailure":
		return spool.TurnEnded
	}
	return getCommonEventKind(event)
}

// isForeignClaudeEvent detects Cursor, Copilot CLI and other programs that also run the hooks in settings.json.
func isForeignClaudeEvent(event *payload) bool {
	hasForeignFormat := event.hasNonClaudeField || strings.HasPrefix(filepath.Base(event.transcriptPath), "rollout-")
	return hasForeignFormat && os.Getenv(claudeSessionVariable) != event.sessionID
}

func completeClaudeCall(call *Call, event *payload) {
	isEditTool := slices.Contains(strings.Split(claudeEditMatcher, "|"), event.toolName)
	path := cmp.Or(event.filePath, event.notebookPath)
	if isEditTool && path != "" && event.eventName != "PostToolUseFailure" {
		call.EditedPaths = []string{path}
	}
	if pid, err := strconv.Atoi(os.Getenv("CLAUDE_PID")); err == nil {
		call.Process = process.Identify(pid)
	} else {
		call.Process = process.FindCaller()
	}
	if event.eventName == "StopFailure" {
		call.Reason = history.ClassifyFailure(event.errorText)
	}
	call.IsHeadless = os.Getenv("CLAUDE_CODE_SESSION_ATTENDED") == "0"
}

// wakeClaudeSession relies on asyncRewake: exit code 2 starts a turn with the hook's stderr as its prompt.
func wakeClaudeSession(_ context.Context, _ *Call, prompt string, stderr io.Writer) int {
	fmt.Fprintln(stderr, prompt)
	return 2
}

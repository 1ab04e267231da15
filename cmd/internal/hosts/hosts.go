// Package hosts describes the host tools, the coding agents whose sessions creatura tracks. It parses their hook
// events, formats hook output, identifies the calling session, and installs creatura in their settings.
//
// Each tool has one [Host] descriptor, built in the file that is named after the tool. Other code reads the
// descriptor and never compares a tool's name. To add a tool, write its constructor and add it to [ListHosts].
package hosts

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"creatura/node/spool"
)

// Host is the descriptor of one host tool. Every hook process builds one, so a constructor must do no I/O.
type Host struct {
	// Name is the value of --tool, the tool's name in the ledger, and the name of its executable.
	Name string
	// Title is the product name for messages.
	Title string
	// ConfigDirectory contains the tool's user settings. It is empty if the user has no home directory.
	ConfigDirectory string
	// HistoryDirectory contains the transcripts that `history import` reads. It is empty if it can read none.
	HistoryDirectory string
	// PostInstallHint describes any manual step that remains after setup.
	PostInstallHint string

	// SessionVariable is the environment variable that has the session ID in an agent's shell, if there is one.
	SessionVariable string
	// MarkerVariable is an environment variable that is set in an agent's shell but has no session ID.
	MarkerVariable string
	// otherSessionVariables are the rest of those that the tool sets for the processes of one session.
	otherSessionVariables []string
	// mcpSession describes how the tool passes the session ID to an MCP server.
	mcpSession mcpSessionSource

	// getEventKind maps a hook event to a kind. It returns 0 for an event that is not recorded.
	getEventKind func(*payload) spool.Kind
	// completeCall sets the tool-specific fields of a call: at least its Process, and its EditedPaths for an edit.
	completeCall func(*Call, *payload)
	// isForeignEvent, if set, reports whether another program that runs this tool's hooks sent the event.
	isForeignEvent func(*payload) bool
	// FormatContext returns the JSON value that a hook prints to add text to the agent's context.
	FormatContext func(call *Call, text string) any
	// FormatDenial returns the JSON value that a hook prints to block an edit.
	FormatDenial func(reason string) any
	// WakeSession starts a turn with prompt in an idle session, and returns the hook's exit code.
	// It is nil if the tool does not support that.
	WakeSession func(ctx context.Context, call *Call, prompt string, stderr io.Writer) int
	// RelayDialog passes the dialog of event to ask, and the answer to the tool. It returns the JSON value that the
	// hook prints, or nil. It is nil if the tool cannot be answered while its dialog stays usable.
	RelayDialog func(ctx context.Context, call *Call, event gjson.Result, ask AskFunc) any
	// RelayRunPrompt is RelayDialog for a run, which has no dialog. It is nil if the tool denies every prompt there.
	RelayRunPrompt func(ctx context.Context, call *Call, event gjson.Result, ask AskFunc) any
	// HasApproveHook is set if `hook approve` calls RelayRunPrompt. Otherwise `hook ask` does.
	HasApproveHook bool
	// HasBackgroundHooks is set if the tool does not wait for the hooks that record its tool calls.
	HasBackgroundHooks bool
	// Headless is nil if the tool cannot serve a run.
	Headless *Headless
	// AsksForTools is set if the tool asks before each call of creatura's tools, and setup can allow them.
	AsksForTools bool
	// ResumeArg precedes a session ID in the command that resumes it.
	ResumeArg string

	// listFiles returns the settings files that setup edits. The first one contains the hooks.
	listFiles func() []settingsFile
	// listHookSwitches, if set, returns the settings that can turn the tool's hooks off.
	listHookSwitches func(settingsLocation) []hookSwitch
	// diagnoseHooks, if set, is the part of FindHookProblem that needs a valid JSON hook file.
	diagnoseHooks func(ctx context.Context, file hookDocument) (problem, fix string)
}

// ListHosts returns the descriptors of all supported tools.
func ListHosts() []Host {
	return []Host{
		newClaudeHost(),
		newCodexHost(),
		newGeminiHost(),
		newOpenCodeHost(),
		newCopilotHost(),
		newCursorHost(),
	}
}

// FindHost returns the descriptor of the tool with name, ignoring case.
func FindHost(name string) (Host, bool) {
	for _, host := range ListHosts() {
		if strings.EqualFold(host.Name, name) {
			return host, true
		}
	}
	return Host{}, false
}

// IsPresent reports whether the tool's executable is on PATH or its ConfigDirectory exists.
func (h Host) IsPresent() bool {
	if _, err := exec.LookPath(h.Name); err == nil {
		return true
	}
	_, err := os.Stat(h.ConfigDirectory)
	return err == nil
}

// resolveConfigPath joins name to the directory in the environment variable or, if that is unset, to defaultDirectory
// under the user's home directory. It returns "" if neither is available.
func resolveConfigPath(variable, defaultDirectory, name string) string {
	if directory := os.Getenv(variable); directory != "" {
		return filepath.Join(directory, name)
	}
	return joinUserHome(defaultDirectory, name)
}

// joinUserHome joins elements to the user's home directory. It returns "" if there is none.
func joinUserHome(elements ...string) string {
	userHome, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(userHome, filepath.Join(elements...))
}

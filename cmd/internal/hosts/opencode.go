package hosts

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"

	"creatura/cmd/internal/hosts/jsonedit"
	"creatura/node/checkout"
	"creatura/node/process"
	"creatura/node/spool"
)

const (
	openCodeName       = "opencode"
	openCodeServersKey = "mcp"
)

func newOpenCodeHost() Host {
	directory := resolveConfigPath("XDG_CONFIG_HOME", ".config", "opencode")
	return Host{
		Name:             openCodeName,
		Title:            "OpenCode",
		ConfigDirectory:  directory,
		HistoryDirectory: getOpenCodeDataDirectory(),
		SessionVariable:  "OPENCODE_SESSION_ID",
		MarkerVariable:   "OPENCODE_PID",
		mcpSession:       mcpSessionSource{isInArguments: true},
		getEventKind:     getOpenCodeEventKind,
		completeCall:     completeOpenCodeCall,
		FormatContext:    formatAdditionalContext,
		FormatDenial:     formatTopLevelDenial,
		RelayDialog:      relayOpenCodeDialog,
		Headless:         &Headless{BuildArgs: buildOpenCodeArgs, ReadEvent: readOpenCodeEvent},
		ResumeArg:        "--session",
		listFiles:        func() []settingsFile { return listOpenCodeFiles(directory) },
	}
}

func getOpenCodeDataDirectory() string {
	return resolveConfigPath("XDG_DATA_HOME", filepath.Join(".local", "share"), "opencode")
}

func listOpenCodeFiles(directory string) []settingsFile {
	files := []settingsFile{{
		path:            filepath.Join(directory, "plugins", "creatura.js"),
		install:         installPlugin,
		remove:          removePlugin,
		listInvocations: parsePluginInvocations,
		listProcesses:   listPluginProcesses,
	}}
	server := serverSettings{key: openCodeServersKey, listFields: listOpenCodeServerFields}
	for _, path := range selectOpenCodeConfigs(directory) {
		files = append(files, newJSONFile(path, server))
	}
	return files
}

func listOpenCodeServerFields(plan Plan) []serverField {
	command := append([]string{plan.Program}, plan.buildServerArgs(openCodeName)...)
	return []serverField{{"type", "local"}, {"command", command}}
}

// selectOpenCodeConfigs returns the config files in directory that have creatura's server. OpenCode merges them.
// If none has it, the result is the one file to add it to.
func selectOpenCodeConfigs(directory string) []string {
	jsonPath := filepath.Join(directory, "opencode.json")
	jsoncPath := filepath.Join(directory, "opencode.jsonc")
	paths := slices.DeleteFunc([]string{jsonPath, jsoncPath}, func(path string) bool {
		return !hasOpenCodeServer(path)
	})
	if len(paths) > 0 {
		return paths
	}
	if _, err := os.Lstat(jsoncPath); err == nil {
		return []string{jsoncPath}
	}
	return []string{jsonPath}
}

func hasOpenCodeServer(path string) bool {
	config, err := loadSnapshot(path)
	if err != nil {
		return false
	}
	document, err := jsonedit.Parse(config.text)
	return err == nil && document.Find(openCodeServersKey, serverName) != nil
}

func getOpenCodeEventKind(event *payload) spool.Kind {
	switch event.eventName {
	case "chat.message":
		return spool.Prompted
	case "tool.execute.after":
		return spool.UsedTool
	case "permission.asked", "question.asked":
		return spool.Waiting
	case "permission.replied", "question.replied", "question.rejected":
		return spool.Working
	case "session.updated":
		return spool.Titled
	case "session.idle":
		return spool.TurnEnded
	case "session.deleted", "dispose":
		return spool.Ended
	}
	return 0
}

func completeOpenCodeCall(call *Call, event *payload) {
	switch event.toolName {
	case "write", "edit", "multiedit":
		if event.filePath != "" {
			call.EditedPaths = []string{event.filePath}
		}
	case "patch", "apply_patch":
		call.EditedPaths = event.patchPaths
	}
	databaseName := cmp.Or(os.Getenv("OPENCODE_DB"), "opencode.db")
	call.Transcript.Path = checkout.JoinAbsolute(getOpenCodeDataDirectory(), databaseName)
	call.Process = process.FindCaller()
	call.IsProcessShared = true // One process serves any number of sessions.
}

// relayOpenCodeDialog returns the decision to the plugin, which sends it, and ends the hook when the dialog closes.
func relayOpenCodeDialog(ctx context.Context, call *Call, event gjson.Result, ask AskFunc) any {
	input := event.Get("tool_input")
	if call.eventName == "question.asked" {
		return ask(ctx, newQuestionPrompt("question", input.Get("questions")), true)
	}
	return ask(ctx, shortenSummary(newPrompt(call.ToolName, input), call.Directory), true)
}

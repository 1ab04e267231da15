package history

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v4"

	"creatura/ledger/entry"
	"creatura/ledger/turns"
)

const (
	copilotTitleFileName = "workspace.yaml"
	// copilotQuestionTool waits for the user without a permission event.
	copilotQuestionTool = "ask_user"
)

// A Copilot CLI transcript has the events of the session and of its subagents.
var copilotFormat = format{
	hostTool:        "copilot",
	globs:           []string{"session-state/*/events.jsonl"},
	identifySession: func(path string, _ gjson.Result) string { return filepath.Base(filepath.Dir(path)) },
	open:            openCopilotTranscript,
}

type copilotParser struct {
	session *Session
	// openPromptCount counts the permission prompts of all agents that have not been answered.
	openPromptCount int
}

func openCopilotTranscript(session *Session, path string) readFunc {
	parser := &copilotParser{session: session}
	readEvents := followRecords(session, path, parser.parseRecord)
	titlePath := filepath.Join(filepath.Dir(path), copilotTitleFileName)
	var titleVersion fileVersion
	return func() error {
		// The title is optional.
		if version, err := readFileVersion(titlePath); err == nil && version != titleVersion {
			titleVersion = version
			var workspace struct{ Name string }
			if content, err := readSmallFile(
				titlePath,
			); err == nil &&
				yaml.Unmarshal([]byte(content), &workspace) == nil {
				session.Title = workspace.Name
			}
		}
		return readEvents()
	}
}

func (p *copilotParser) parseRecord(record gjson.Result) {
	var kind, eventID, agentID string
	var recordedAt entry.Time
	var data gjson.Result
	forEachMember(record, func(key string, value gjson.Result) {
		switch key {
		case "type":
			kind = value.Str
		case "id":
			eventID = value.Str
		case "agentId":
			agentID = value.Str
		case "timestamp":
			recordedAt = parseTimestamp(value.Str)
		case "data":
			data = value
		}
	})
	if recordedAt == 0 {
		return
	}
	author := p.session.getAgent(agentID)
	switch kind {
	case "session.start", "session.resume":
		author.setLocation(data.Get("context.cwd").Str, data.Get("context.branch").Str)
	case "user.message":
		author.startTurn(eventID, recordedAt, data.Get("content").Str)
	case "session.usage_record":
		author.extendTurn(eventID, recordedAt)
		usage := data.Get("usage")
		author.addResponse(eventID, usage.Get("model").Str, recordedAt, parseCopilotUsage(usage))
	case "session.shutdown":
		p.parseShutdown(author, data, recordedAt)
	case "tool.execution_start":
		author.extendTurn(eventID, recordedAt)
		startCopilotCall(author, data, recordedAt)
	case "tool.execution_complete":
		finishCopilotCall(author, data, recordedAt)
	default:
		p.parseStatus(author, kind, data, recordedAt)
	}
}

func parseCopilotUsage(usage gjson.Result) turns.Counts {
	return splitInput(
		usage.Get("inputTokens").Uint(),
		usage.Get("cacheReadTokens").Uint(),
		usage.Get("cacheWriteTokens").Uint(),
		usage.Get("outputTokens").Uint(),
	)
}

// parseShutdown takes the totals of an older version, which has no usage records.
func (p *copilotParser) parseShutdown(author *agent, data gjson.Result, recordedAt entry.Time) {
	if author.currentTurn == nil || data.Get("accountingSnapshot").Exists() {
		return
	}
	forEachMember(data.Get("modelMetrics"), func(model string, metrics gjson.Result) {
		author.addResponse(
			"",
			model,
			min(recordedAt, author.currentTurn.EndedAt),
			parseCopilotUsage(metrics.Get("usage")),
		)
	})
}

func (p *copilotParser) parseStatus(author *agent, kind string, data gjson.Result, recordedAt entry.Time) {
	main := p.session.getAgent("")
	switch kind {
	case "permission.requested":
		p.openPromptCount++
		main.setStatus(StatusWaiting, recordedAt)
	case "permission.completed":
		p.openPromptCount = max(0, p.openPromptCount-1)
		if p.openPromptCount == 0 && main.status == StatusWaiting {
			main.setStatus(StatusWorking, recordedAt)
		}
	case "assistant.message":
		// A hook can continue the turn, so only a hook shows that it has ended normally.
		if !author.isSubagent && !data.Get("toolRequests.0").Exists() {
			main.setStatus(StatusUnknown, recordedAt)
		}
	case "abort", "session.error":
		p.openPromptCount = 0
		author.endTurn(recordedAt, data.Get("errorType").Str+data.Get("message").Str)
	case "subagent.completed", "subagent.failed":
		if author.isSubagent {
			author.endTurn(recordedAt, "")
		}
	}
}

func startCopilotCall(author *agent, data gjson.Result, startedAt entry.Time) {
	arguments := data.Get("arguments")
	call := toolCall{
		name:      data.Get("toolName").Str,
		startedAt: startedAt,
		path:      arguments.Get("path").Str,
		command:   arguments.Get("command").Str,
	}
	switch call.name {
	case "create", "edit":
		newText := cmp.Or(arguments.Get("file_text").Str, arguments.Get("new_str").Str)
		call.edits = []turns.FileChange{measureReplacement(call.path, arguments.Get("old_str").Str, newText)}
	case "apply_patch":
		call.edits = measurePatch(cmp.Or(arguments.Str, arguments.Get("input").Str))
	case copilotQuestionTool:
		author.setStatus(StatusWaiting, startedAt)
	}
	author.addCall(data.Get("toolCallId").Str, call)
}

func finishCopilotCall(author *agent, data gjson.Result, finishedAt entry.Time) {
	call := author.findCall(data.Get("toolCallId").Str)
	if call != nil && call.name == copilotQuestionTool {
		author.setStatus(StatusWorking, finishedAt)
	}
	getOutput := func() string { return strings.TrimSpace(data.Get("result.content").Str) }
	author.finishCall(call, finishedAt, data.Get("success").Bool(), getOutput)
}

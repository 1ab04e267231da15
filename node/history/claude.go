package history

import (
	"cmp"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"creatura/ledger/entry"
	"creatura/ledger/turns"
)

var claudeFormat = format{
	hostTool:          "claude",
	globs:             []string{"projects/*/*.jsonl", "projects/*/*/subagents/**/*.jsonl"},
	identifySession:   identifyClaudeSession,
	open:              openClaudeTranscript,
	newSubagentLister: newClaudeSubagentLister,
	observe:           observeClaudeSession,
}

const (
	claudeInterruptionPrefix = "[Request interrupted"
	claudeCommandPrefix      = "<command-"
	// claudeSyntheticModel marks a message that Claude Code wrote itself.
	claudeSyntheticModel = "<synthetic>"
)

// claudeInjectedPrefixes start the text that Claude Code itself writes into user messages.
var claudeInjectedPrefixes = []string{
	claudeCommandPrefix, "<local-command-", "<task-notification>", "<system-reminder>", "<ide_", "<bash-",
	claudeInterruptionPrefix,
}

// findClaudeSessionDirectory returns SESSION for a path under SESSION/subagents, and otherwise "".
func findClaudeSessionDirectory(path string) string {
	directory, _, _ := strings.CutLast(filepath.ToSlash(path), "/subagents/")
	if directory == filepath.ToSlash(path) {
		return ""
	}
	return filepath.Base(directory)
}

func identifyClaudeSession(path string, firstRecord gjson.Result) string {
	name := strings.TrimSuffix(filepath.Base(path), ".jsonl")
	if strings.HasPrefix(name, "agent-") {
		// Older versions keep a subagent's transcript beside the session's.
		name = cmp.Or(firstRecord.Get("sessionId").Str, name)
	}
	return cmp.Or(findClaudeSessionDirectory(path), name)
}

type claudeParser struct {
	session *Session
	path    string
	// isSubagentFile is set if every message in the file is a subagent's.
	isSubagentFile bool
	// command is a slash command that starts a turn if a response follows it.
	command        *claudeRecord
	hasCustomTitle bool
	lastMessageAt  entry.Time
	// isResponseSeen has the UUID of each response row, which Claude Code may append again after a compaction.
	isResponseSeen map[string]bool
	// firstCheckpointAt is when the first checkpoint was taken at the earliest, if no response precedes it.
	firstCheckpointAt entry.Time
}

func openClaudeTranscript(session *Session, path string) readFunc {
	parser := &claudeParser{
		session:        session,
		path:           path,
		isSubagentFile: findClaudeSessionDirectory(path) != "",
		isResponseSeen: map[string]bool{},
	}
	return followAbridgedRecords(session, path, parser.parseRecord)
}

type claudeRecord struct {
	kind, uuid, timestamp, directory, branch string
	// source is the line. message and toolResult are abridged until completeMessage is called.
	source              record
	message, toolResult gjson.Result
	// isInjected is set for a user record that is not a prompt.
	isInjected  bool
	isSidechain bool
	// isForked is set for a record that /branch copied from another session.
	isForked bool
}

func (r *claudeRecord) isMessage() bool { return r.kind == "user" || r.kind == "assistant" }

// completeMessage restores the bulk strings of message, and returns it.
func (r *claudeRecord) completeMessage() gjson.Result {
	if r.source.isAbridged() {
		r.message = r.source.parseComplete().Get("message")
		r.source = record{}
	}
	return r.message
}

// decodeClaudeRecord stops at the type of a record that is not a message.
func decodeClaudeRecord(source record) claudeRecord {
	record := claudeRecord{source: source}
	source.abridged.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "type":
			record.kind = value.Str
		case "uuid":
			record.uuid = value.Str
		case "message":
			record.message = value
		case "timestamp":
			record.timestamp = value.Str
		case "cwd":
			record.directory = value.Str
		case "gitBranch":
			record.branch = value.Str
		case "isSidechain":
			record.isSidechain = value.Bool()
		case "forkedFrom":
			record.isForked = value.IsObject()
		case "toolUseResult":
			record.toolResult = value
			record.isInjected = true
		case "isMeta", "isCompactSummary":
			record.isInjected = record.isInjected || value.Type != gjson.False
		}
		return record.kind == "" || record.isMessage()
	})
	return record
}

func (p *claudeParser) parseRecord(source record) {
	object := source.abridged
	record := decodeClaudeRecord(source)
	switch record.kind {
	case "user", "assistant":
		p.parseMessage(record)
	case "cost-state":
		p.parseCheckpoint(object)
	case "custom-title":
		p.session.Title = strings.Clone(object.Get("customTitle").Str)
		p.hasCustomTitle = p.session.Title != ""
	case "ai-title":
		if !p.hasCustomTitle {
			p.session.Title = strings.Clone(object.Get("aiTitle").Str)
		}
	}
}

func (p *claudeParser) parseMessage(record claudeRecord) {
	recordedAt := parseTimestamp(record.timestamp)
	if recordedAt == 0 {
		return
	}
	author := p.session.getAgent("")
	if record.isSidechain || p.isSubagentFile {
		author = p.session.getAgent(p.path)
	} else {
		p.lastMessageAt = max(p.lastMessageAt, recordedAt)
		for i := len(p.session.checkpoints) - 1; i >= 0 && p.session.checkpoints[i].nextAt == 0; i-- {
			p.session.checkpoints[i].nextAt = recordedAt
		}
	}
	author.setLocation(record.directory, record.branch)
	if record.kind == "assistant" {
		p.parseResponse(author, record, recordedAt)
	} else {
		p.parseUserMessage(author, record, recordedAt)
	}
}

func (p *claudeParser) parseUserMessage(author *agent, record claudeRecord, recordedAt entry.Time) {
	if finishClaudeCalls(author, &record, recordedAt) || record.isInjected {
		return
	}
	content := record.completeMessage().Get("content")
	if prompt := findUserText(content, claudeInjectedPrefixes...); prompt != "" {
		p.command = nil
		author.startTurn(record.uuid, recordedAt, prompt)
		return
	}
	switch text := findUserText(content); {
	case strings.HasPrefix(text, claudeCommandPrefix):
		p.command = new(record)
	case strings.HasPrefix(text, claudeInterruptionPrefix):
		p.command = nil
		author.endTurn(recordedAt, "")
	default:
		p.command = nil // The command has run without the model, or what follows responds to a notification.
	}
}

// findElementText returns the text of the first XML element with name.
func findElementText(text, name string) string {
	_, content, _ := strings.Cut(text, "<"+name+">")
	content, _, _ = strings.Cut(content, "</"+name+">")
	return content
}

func (p *claudeParser) parseResponse(author *agent, record claudeRecord, recordedAt entry.Time) {
	if p.isResponseSeen[record.uuid] && record.uuid != "" {
		return
	}
	p.isResponseSeen[strings.Clone(record.uuid)] = true
	if recordedAt < p.firstCheckpointAt {
		p.session.hasInheritedTotals = true // --fork-session writes the totals first, and then copies the messages.
	}
	p.firstCheckpointAt = 0
	if command := p.command; command != nil {
		text := findUserText(command.message.Get("content"))
		prompt := findElementText(text, "command-name") + " " + findElementText(text, "command-args")
		author.startTurn(command.uuid, parseTimestamp(command.timestamp), prompt)
		p.command = nil
	}
	author.extendTurn(record.uuid, recordedAt)

	var responseID, model, stopReason string
	var usage gjson.Result
	forEachMember(record.completeMessage(), func(key string, value gjson.Result) {
		switch key {
		case "id":
			responseID = value.Str
		case "model":
			model = value.Str
		case "stop_reason":
			stopReason = value.Str
		case "usage":
			usage = value
		case "content":
			startClaudeCalls(author, value, recordedAt)
		}
	})
	// A hook can continue the turn, so only the session file or a hook shows that the session is idle.
	author.isInTurn = stopReason == "tool_use" || len(author.runningCalls) > 0
	author.setStatus(StatusUnknown, recordedAt)
	if model != claudeSyntheticModel {
		author.addResponse(responseID, model, recordedAt, parseClaudeUsage(usage)).isUncounted = record.isForked
	}
}

func parseClaudeUsage(usage gjson.Result) turns.Counts {
	var counts turns.Counts
	forEachMember(usage, func(key string, value gjson.Result) {
		switch key {
		case "input_tokens":
			counts.Input = value.Uint()
		case "cache_creation_input_tokens":
			counts.CacheWrite = value.Uint()
		case "cache_creation":
			counts.LongCacheWrite = value.Get("ephemeral_1h_input_tokens").Uint()
		case "cache_read_input_tokens":
			counts.CacheRead = value.Uint()
		case "output_tokens":
			counts.Output = value.Uint()
		}
	})
	counts.CacheWrite = subtract(counts.CacheWrite, counts.LongCacheWrite)
	return counts
}

func (p *claudeParser) parseCheckpoint(record gjson.Result) {
	if p.isSubagentFile {
		return
	}
	totals := checkpoint{countsByModel: map[string]turns.Counts{}, previousAt: p.lastMessageAt}
	// For a model that it does not know, Claude Code uses the price of another.
	hasCost := !record.Get("hasUnknownModelCost").Bool()
	forEachMember(record.Get("modelUsage"), func(name string, usage gjson.Result) {
		counts := turns.Counts{
			Input:      usage.Get("inputTokens").Uint(),
			CacheWrite: usage.Get("cacheCreationInputTokens").Uint(),
			CacheRead:  usage.Get("cacheReadInputTokens").Uint(),
			Output:     usage.Get("outputTokens").Uint(),
		}
		if !p.session.checkCounts(counts) {
			return
		}
		if hasCost {
			counts.CostNanoUSD = convertCost(usage.Get("costUSD").Float())
		}
		model, _, _ := strings.Cut(name, "[") // A response does not have a suffix such as "[1m]".
		counts.Add(totals.countsByModel[model])
		totals.countsByModel[strings.Clone(model)] = counts
	})
	if len(p.session.checkpoints) == 0 && len(p.isResponseSeen) == 0 {
		takenAt := time.UnixMilli(record.Get("startTime").Int() + record.Get("totalDuration").Int())
		p.firstCheckpointAt = entry.NewTime(takenAt)
	}
	p.session.checkpoints = append(p.session.checkpoints, totals)
}

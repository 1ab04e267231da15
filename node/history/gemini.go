package history

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"creatura/ledger/entry"
	"creatura/ledger/turns"
)

// A Gemini CLI transcript is a change log: a message is appended again under the same ID whenever it grows. Older
// versions keep one JSON document instead.
var geminiFormat = format{
	hostTool:          "gemini",
	globs:             []string{"tmp/*/chats/session-*.json{,l}", "tmp/*/chats/*/**/*.json{,l}"},
	identifySession:   identifyGeminiSession,
	open:              openGeminiTranscript,
	newSubagentLister: newGeminiSubagentLister,
	observe:           observeGeminiSession,
}

// splitGeminiPath returns the project's state directory. If path is under chats/SESSION, it also returns SESSION.
func splitGeminiPath(path string) (stateDirectory, parentSession string) {
	stateDirectory, relativePath, _ := strings.CutLast(filepath.ToSlash(path), "/chats/")
	if parentSession, _, isNested := strings.Cut(relativePath, "/"); isNested {
		return stateDirectory, parentSession
	}
	return stateDirectory, ""
}

func identifyGeminiSession(path string, firstRecord gjson.Result) string {
	_, parentSession := splitGeminiPath(path)
	return cmp.Or(parentSession, firstRecord.Get("sessionId").Str, strings.TrimSuffix(filepath.Base(path), ".jsonl"))
}

func newGeminiSubagentLister(sessionID, transcriptPath string) func() []string {
	directory := filepath.Join(filepath.Dir(transcriptPath), filepath.Base(sessionID))
	return func() []string { return listFiles(directory, "**/*.json{,l}") }
}

// observeGeminiSession detects the approval of a shell command by its process, because Gemini CLI records none.
func observeGeminiSession(reader *Reader, live LiveSession, observation *Observation) {
	if observation.Status == StatusUnknown && reader.Session.isAskedCommandRunning(live) {
		observation.Status = StatusWorking
	}
}

type geminiParser struct {
	*agent
	stateDirectory string
}

func openGeminiTranscript(session *Session, path string) readFunc {
	stateDirectory, parentSession := splitGeminiPath(path)
	parser := geminiParser{agent: session.getAgent(""), stateDirectory: stateDirectory}
	if parentSession != "" {
		parser.agent = session.getAgent(path)
	}
	return followRecords(session, path, parser.parseRecord)
}

type geminiRecord struct {
	messageID, kind, timestamp, model, title string
	content, usage, toolCalls                gjson.Result
	// messages is the list in a whole document, and update has members that replace the document's.
	messages, update gjson.Result
}

func decodeGeminiRecord(object gjson.Result) geminiRecord {
	var record geminiRecord
	forEachMember(object, func(key string, value gjson.Result) {
		switch key {
		case "id":
			record.messageID = value.Str
		case "type":
			record.kind = value.Str
		case "timestamp":
			record.timestamp = value.Str
		case "model":
			record.model = value.Str
		case "summary":
			record.title = value.Str
		case "content":
			record.content = value
		case "tokens":
			record.usage = value
		case "toolCalls":
			record.toolCalls = value
		case "messages":
			record.messages = value
		case "$set":
			record.update = value
		}
	})
	return record
}

func (p geminiParser) parseRecord(object gjson.Result) {
	if p.session.Directory == "" {
		p.setLocation(p.readProjectDirectory(), "")
	}
	record := decodeGeminiRecord(object)
	if record.update.IsObject() {
		record = decodeGeminiRecord(record.update)
	}
	p.parseMessage(record)
	forEachMember(record.messages, func(_ string, message gjson.Result) { p.parseMessage(decodeGeminiRecord(message)) })
	p.setTitle(record.title)
}

func (p geminiParser) setTitle(title string) {
	if title != "" && !p.isSubagent {
		p.session.Title = strings.Clone(title)
	}
}

func (p geminiParser) parseMessage(record geminiRecord) {
	recordedAt := parseTimestamp(record.timestamp)
	if recordedAt == 0 {
		return
	}
	recordID := p.session.Session + record.messageID
	switch record.kind {
	case "user":
		if prompt := stripHookContext(findUserText(record.content, "<session_context>")); prompt != "" {
			p.startTurn(recordID, recordedAt, prompt)
			// The call that started a subagent shows that it runs; its own transcript has no end.
			p.isInTurn = !p.isSubagent
		}
	case "gemini":
		p.extendTurn(recordID, recordedAt)
		forEachMember(record.toolCalls, func(_ string, call gjson.Result) { p.parseCall(call, recordedAt) })
		if usage := record.usage; usage.IsObject() {
			inputCount := usage.Get("input").Uint() + usage.Get("tool").Uint()
			outputCount := usage.Get("output").Uint() + usage.Get("thoughts").Uint()
			counts := splitInput(inputCount, usage.Get("cached").Uint(), 0, outputCount)
			p.addResponse(record.messageID+record.timestamp, record.model, recordedAt, counts)
		}
	case "info":
		if record.content.Str == "Request cancelled." {
			p.endTurn(recordedAt, "")
		}
	case "error":
		if strings.HasPrefix(record.content.Str, "[API Error") {
			p.endTurn(recordedAt, record.content.Str)
		}
	}
}

func (p geminiParser) parseCall(record gjson.Result, startedAt entry.Time) {
	arguments := record.Get("args")
	call := p.addCall(record.Get("id").Str, toolCall{
		name:       record.Get("name").Str,
		startedAt:  startedAt,
		path:       arguments.Get("file_path").Str,
		command:    arguments.Get("command").Str,
		isSubagent: arguments.Get("agent_name").Exists(),
	})
	if call.name == "update_topic" {
		p.setTitle(arguments.Get("title").Str)
	}
	status := record.Get("status").Str
	if call.isFinished || status != "success" && status != "error" && status != "cancelled" {
		return
	}
	if diff := record.Get("resultDisplay.fileDiff"); diff.Exists() {
		call.edits = []turns.FileChange{measureDiff(call.path, diff.Str)}
	}
	getOutput := func() string { return record.Get("result.0.functionResponse.response.output").Str }
	p.finishCall(call, max(startedAt, parseTimestamp(record.Get("timestamp").Str)), status == "success", getOutput)
}

// readProjectDirectory returns only the project's name for older versions, which write no .project_root.
func (p geminiParser) readProjectDirectory() string {
	projectRoot, _ := readSmallFile(filepath.Join(p.stateDirectory, ".project_root"))
	return cmp.Or(strings.TrimSpace(projectRoot), filepath.Base(p.stateDirectory))
}

// stripHookContext removes the hook output that Gemini CLI prepends to a prompt.
func stripHookContext(prompt string) string {
	prompt = strings.TrimSpace(prompt)
	for strings.HasPrefix(prompt, "<hook_context>") {
		_, remainder, _ := strings.Cut(prompt, "</hook_context>")
		prompt = strings.TrimSpace(remainder)
	}
	return prompt
}

package history

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"creatura/ledger/entry"
	"creatura/ledger/turns"
)

// OpenCode keeps all sessions in one SQLite database for each release channel. A subagent is a child session.
var openCodeFormat = format{
	hostTool:    "opencode",
	globs:       []string{"opencode*.db"},
	listSources: listOpenCodeSources,
	open:        openOpenCodeDatabase,
}

// openCodePlaceholderPrefix starts the title of a session until one is generated.
const openCodePlaceholderPrefix = "New session - "

func convertMilliseconds(milliseconds int64) entry.Time {
	return entry.NewTime(time.UnixMilli(milliseconds))
}

// parseOpenCodeMessage adds one message with its parts, and reports whether OpenCode can still change it.
func parseOpenCodeMessage(author *agent, message gjson.Result, parts []gjson.Result) (isIncomplete bool) {
	createdMilliseconds := message.Get("time.created").Int()
	createdAt := convertMilliseconds(createdMilliseconds)
	// A fork copies messages under new IDs, but with their times.
	recordID := strconv.FormatInt(createdMilliseconds, 10) + " " + author.directory
	if author.isSubagent {
		recordID += " " + author.name
	}
	if message.Get("role").Str == "user" {
		for _, part := range parts {
			if part.Get("type").Str == "text" && !part.Get("synthetic").Bool() {
				author.startTurn(recordID, createdAt, part.Get("text").Str)
				break
			}
		}
		return false
	}

	completedAt := convertMilliseconds(message.Get("time.completed").Int())
	author.extendTurn(recordID, max(createdAt, completedAt))
	hasSteps := false
	for index, part := range parts {
		switch part.Get("type").Str {
		case "tool":
			parseOpenCodeCall(author, part)
		case "step-finish": // In older versions a message has several steps, and the tokens of only the last.
			hasSteps = true
			responseID := recordID + " " + strconv.Itoa(index)
			author.addResponse(responseID, message.Get("modelID").Str, createdAt, parseOpenCodeUsage(part))
		}
	}
	if counts := parseOpenCodeUsage(message); !hasSteps && completedAt != 0 && counts.SumTokens() > 0 {
		author.addResponse(recordID, message.Get("modelID").Str, createdAt, counts)
	}

	failure := message.Get("error")
	author.isInTurn = !failure.Exists() && (completedAt == 0 || message.Get("finish").Str == "tool-calls")
	author.setStatus(StatusUnknown, createdAt)
	if name := failure.Get("name").Str; name != "" && name != "MessageAbortedError" {
		author.endTurn(max(createdAt, completedAt), name+" "+failure.Get("data.message").Str)
	}
	return completedAt == 0
}

func parseOpenCodeUsage(record gjson.Result) turns.Counts {
	tokens := record.Get("tokens")
	return turns.Counts{
		Input:       tokens.Get("input").Uint(),
		CacheWrite:  tokens.Get("cache.write").Uint(),
		CacheRead:   tokens.Get("cache.read").Uint(),
		Output:      tokens.Get("output").Uint() + tokens.Get("reasoning").Uint(),
		CostNanoUSD: convertCost(record.Get("cost").Float()),
	}
}

func parseOpenCodeCall(author *agent, part gjson.Result) {
	state := part.Get("state")
	status := state.Get("status").Str
	if status == "pending" { // The arguments are incomplete.
		return
	}
	input := state.Get("input")
	call := author.addCall(part.Get("callID").Str, toolCall{
		name:      part.Get("tool").Str,
		startedAt: convertMilliseconds(state.Get("time.start").Int()),
		path:      input.Get("filePath").Str,
		command:   input.Get("command").Str,
	})
	if status == "running" || call.isFinished {
		return
	}
	switch diff := state.Get("metadata.diff"); {
	case input.Get("patchText").Exists():
		call.edits = measurePatch(input.Get("patchText").Str)
	case diff.Exists():
		call.edits = []turns.FileChange{measureDiff(call.path, diff.Str)}
	case call.name == "write" || call.name == "edit":
		newText := cmp.Or(input.Get("content").Str, input.Get("newString").Str)
		call.edits = []turns.FileChange{measureReplacement(call.path, input.Get("oldString").Str, newText)}
	}
	getOutput := func() string { return strings.TrimSpace(state.Get("output").Str) }
	author.finishCall(call, convertMilliseconds(state.Get("time.end").Int()), status == "completed", getOutput)
}

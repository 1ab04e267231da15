package history

import (
	"cmp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"creatura/ledger/entry"
	"creatura/ledger/turns"
)

// These are the names that Codex passes to hooks, so that imported and live counts agree.
const (
	codexShellTool = "Bash"
	codexEditTool  = "apply_patch"
)

// codexItemPrefix keeps the ID of a completed item apart from that of the call that the model made.
const codexItemPrefix = "item "

// parseResponseItem tracks the calls that the model makes. Except in older versions, parseItem has their results.
func (p *codexParser) parseResponseItem(payload gjson.Result, recordedAt entry.Time) {
	if p.currentTurn == nil {
		return
	}
	switch payload.Get("type").Str {
	case "function_call", "custom_tool_call":
		call := toolCall{name: payload.Get("name").Str, startedAt: recordedAt}
		arguments := gjson.Parse(payload.Get("arguments").Str)
		call.command = cmp.Or(arguments.Get("cmd").Str, joinWords(arguments.Get("command")))
		edits := measurePatch(payload.Get("input").Str)
		if len(edits) > 0 {
			call.path = edits[0].Path
		}
		if !p.isLegacy {
			p.startCall(payload.Get("call_id").Str, call)
			return
		}
		call.edits = edits
		p.addCall(payload.Get("call_id").Str, call)
	case "function_call_output", "custom_tool_call_output":
		call := p.findCall(payload.Get("call_id").Str)
		if call == nil {
			return
		}
		output := ""
		if p.isLegacy {
			output = findUserText(payload.Get("output"))
			output = cmp.Or(gjson.Get(output, "output").Str, output)
		} else {
			call.command = ""
		}
		isSuccess := len(call.edits) == 0 || strings.Contains(output, "Success.")
		p.finishCall(call, recordedAt, isSuccess, func() string { return output })
	}
}

// joinWords returns a string, or the elements of an array joined by spaces.
func joinWords(words gjson.Result) string {
	var texts []string
	for _, word := range words.Array() {
		texts = append(texts, word.Str)
	}
	return strings.Join(texts, " ")
}

func (p *codexParser) parseItem(payload gjson.Result, recordID string, recordedAt entry.Time) {
	item := payload.Get("item")
	call := toolCall{startedAt: recordedAt}
	getOutput := func() string { return item.Get("aggregated_output").Str }
	switch item.Get("type").Str {
	case "UserMessage":
		p.isLegacy = false
		p.startTurn(recordID, recordedAt, findUserText(item.Get("content")))
		p.setStatus(StatusWorking, recordedAt)
	case "FileChange":
		call.name = codexEditTool
		call.edits = measureCodexChanges(item.Get("changes"))
	case "CommandExecution":
		call.name = codexShellTool
		call.command = joinWords(item.Get("command"))
	case "McpToolCall":
		call.name = "mcp__" + item.Get("server").Str + "__" + item.Get("tool").Str
		getOutput = func() string { return item.Get("result").Raw }
	}
	p.extendTurn(recordID, recordedAt)
	if call.name == "" {
		return
	}
	if milliseconds := payload.Get("started_at_ms").Int(); milliseconds > 0 {
		call.startedAt = entry.NewTime(time.UnixMilli(milliseconds))
	}
	added := p.addCall(codexItemPrefix+cmp.Or(item.Get("id").Str, recordID), call)
	p.finishCall(added, recordedAt, item.Get("status").Str == "completed", getOutput)
}

func measureCodexChanges(changes gjson.Result) []turns.FileChange {
	var edits []turns.FileChange
	forEachMember(changes, func(path string, change gjson.Result) {
		switch change.Get("type").Str {
		case "add":
			edits = append(edits, measureReplacement(path, "", change.Get("content").Str))
		case "delete":
			edits = append(edits, measureReplacement(path, change.Get("content").Str, ""))
		default:
			edits = append(
				edits,
				measureDiff(cmp.Or(change.Get("move_path").Str, path), change.Get("unified_diff").Str),
			)
		}
	})
	return edits
}

package history

import (
	"cmp"
	"fmt"

	"github.com/tidwall/gjson"

	"creatura/ledger/entry"
	"creatura/ledger/turns"
)

// startClaudeCalls adds the tool calls in the content of a response.
func startClaudeCalls(author *agent, content gjson.Result, startedAt entry.Time) {
	forEachMember(content, func(_ string, block gjson.Result) {
		var blockType, callID string
		var input gjson.Result
		call := toolCall{startedAt: startedAt}
		forEachMember(block, func(key string, value gjson.Result) {
			switch key {
			case "type":
				blockType = value.Str
			case "id":
				callID = value.Str
			case "name":
				call.name = value.Str
			case "input":
				input = value
			}
		})
		if blockType != "tool_use" {
			return
		}
		switch call.name {
		case "Bash", "PowerShell":
			call.command = input.Get("command").Str
		case "Read":
			call.path = input.Get("file_path").Str
		case "Write", "Edit", "MultiEdit", "NotebookEdit":
			call.path = cmp.Or(input.Get("file_path").Str, input.Get("notebook_path").Str)
			call.edits = estimateClaudeEdits(call.path, input)
		}
		author.addCall(callID, call)
	})
}

// estimateClaudeEdits measures an edit by its arguments, because a subagent's transcript has no patches.
func estimateClaudeEdits(path string, input gjson.Result) []turns.FileChange {
	replacements := []gjson.Result{input}
	if list := input.Get("edits"); list.IsArray() {
		replacements = list.Array()
	}
	var edits []turns.FileChange
	for _, replacement := range replacements {
		newText := cmp.Or(
			replacement.Get("new_string").Str, replacement.Get("content").Str, replacement.Get("new_source").Str)
		edits = append(edits, measureReplacement(path, replacement.Get("old_string").Str, newText))
	}
	return edits
}

// finishClaudeCalls applies the tool results in the content of a user message, and reports whether it has any.
func finishClaudeCalls(author *agent, record *claudeRecord, finishedAt entry.Time) (hasResults bool) {
	content := record.message.Get("content")
	if !content.IsArray() {
		return false
	}
	blockIndex := -1
	forEachMember(content, func(_ string, block gjson.Result) {
		blockIndex++
		callID := block.Get("tool_use_id")
		hasResults = hasResults || callID.Exists()
		call := author.findCall(callID.Str)
		if call == nil {
			return
		}
		author.currentTurn.EndedAt = max(author.currentTurn.EndedAt, finishedAt)
		if len(call.edits) > 0 {
			if hunks := record.toolResult.Get("structuredPatch").Array(); len(hunks) > 0 {
				call.edits = []turns.FileChange{measureClaudePatch(call.path, hunks)}
			}
		}
		getOutput := func() string {
			return findUserText(record.completeMessage().Get(fmt.Sprintf("content.%d.content", blockIndex)))
		}
		author.finishCall(call, finishedAt, !block.Get("is_error").Bool(), getOutput)
	})
	return hasResults
}

func measureClaudePatch(path string, hunks []gjson.Result) turns.FileChange {
	change := turns.FileChange{Path: path}
	for _, hunk := range hunks {
		forEachMember(hunk.Get("lines"), func(_ string, line gjson.Result) { countDiffLine(&change, line.Str) })
	}
	return change
}

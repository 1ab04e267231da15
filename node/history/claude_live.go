package history

import (
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"creatura/ledger/entry"
)

func newClaudeSubagentLister(_, transcriptPath string) func() []string {
	directory := filepath.Join(strings.TrimSuffix(transcriptPath, ".jsonl"), "subagents")
	return func() []string { return listFiles(directory, "**/*.jsonl") }
}

// observeClaudeSession reads sessions/PID.json, an undocumented file that Claude Code rewrites on each change of state.
func observeClaudeSession(reader *Reader, live LiveSession, observation *Observation) {
	// The transcript is projects/PROJECT/SESSION.jsonl.
	path := filepath.Join(reader.transcriptPath, "..", "..", "..", "sessions", strconv.Itoa(live.Process.PID)+".json")
	content, err := readSmallFile(path)
	if err != nil || !gjson.Valid(content) {
		return
	}
	state := gjson.Parse(content)
	if state.Get("sessionId").Str != reader.Session.Session {
		return // The process has switched to another session.
	}
	// Any other name is derived from the directory.
	if source := state.Get("nameSource").Str; source == "auto" || source == "user" {
		observation.Title = state.Get("name").Str
	}
	if changedAt := state.Get("statusUpdatedAt").Int(); changedAt > 0 {
		observation.Status = parseClaudeStatus(state)
		observation.StatusChangedAt = entry.NewTime(time.UnixMilli(changedAt))
	}
}

func parseClaudeStatus(state gjson.Result) Status {
	switch state.Get("status").Str {
	case "busy":
		return StatusWorking
	case "idle":
		return StatusIdle
	case "waiting":
		// The user opened such a dialog, as with /config, so the agent is not asking for anything.
		if state.Get("waitingFor").Str != "dialog open" {
			return StatusWaiting
		}
	}
	return StatusUnknown
}

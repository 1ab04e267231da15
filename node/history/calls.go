package history

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"creatura/ledger/entry"
	"creatura/ledger/turns"
	"creatura/node/checkout"
)

// toolCall is what a tool call's arguments say about it.
type toolCall struct {
	name      string
	startedAt entry.Time
	// path is the file that the call reads or edits, if there is one.
	path string
	// edits apply if the call succeeds.
	edits []turns.FileChange
	// command is the text that the call runs in a shell.
	command string
	// isSubagent is set if the call runs a subagent whose own transcript does not show when it ends.
	isSubagent bool

	isCounted, isFinished bool
}

// startCall registers call in the current turn, which must exist. If callID is known, it returns the earlier call.
func (a *agent) startCall(callID string, call toolCall) *toolCall {
	if known := a.findCall(callID); known != nil {
		if !known.isFinished && !slices.Contains(a.runningCalls, known) {
			a.runningCalls = append(a.runningCalls, known)
		}
		return known
	}
	if len(call.name) > maxToolNameBytes {
		call.name = overflowToolName
	}
	call.name = strings.Clone(call.name)
	call.path = strings.Clone(call.path)
	call.command = strings.Clone(call.command)
	for i := range call.edits {
		call.edits[i].Path = strings.Clone(call.edits[i].Path)
	}
	if a.currentTurn.callsByID == nil {
		a.currentTurn.callsByID = map[string]*toolCall{}
	}
	if callID != "" {
		a.currentTurn.callsByID[strings.Clone(callID)] = &call
		a.runningCalls = append(a.runningCalls, &call)
	}
	return &call
}

// findCall returns nil unless the current turn has a call with callID.
func (a *agent) findCall(callID string) *toolCall {
	if a.currentTurn == nil {
		return nil
	}
	return a.currentTurn.callsByID[callID]
}

// countCall adds call to the current turn's counts under toolName, unless it has been counted.
func (a *agent) countCall(call *toolCall, toolName string) {
	if call.isCounted || toolName == "" {
		return
	}
	call.isCounted = true
	if a.currentTurn.ToolCallCounts == nil {
		a.currentTurn.ToolCallCounts = map[string]int{}
	}
	AddToolCalls(a.currentTurn.ToolCallCounts, toolName, 1)
}

// addCall is startCall and countCall.
func (a *agent) addCall(callID string, call toolCall) *toolCall {
	started := a.startCall(callID, call)
	a.countCall(started, started.name)
	return started
}

// finishCall records the results of call, which may be nil. It calls getOutput only if the call can have a result that
// is found there.
func (a *agent) finishCall(call *toolCall, finishedAt entry.Time, isSuccess bool, getOutput func() string) {
	if call == nil || call.isFinished {
		return
	}
	call.isFinished = true
	a.runningCalls = slices.DeleteFunc(a.runningCalls, func(running *toolCall) bool { return running == call })
	for _, edit := range call.edits {
		if isSuccess && edit.Path != "" {
			edit.Path = a.relativizePath(edit.Path)
			a.addResult(Result{File: edit})
		}
	}
	// A command can fail after it has made a commit.
	if canCommit(call.command) {
		a.addCommits(call, finishedAt, getOutput())
	}
	if canOpenPullRequest(call) && isSuccess {
		a.addPullRequest(getOutput())
	}
	call.command = ""
	call.edits = nil
}

func (a *agent) addResult(result Result) {
	a.currentTurn.Results = append(a.currentTurn.Results, result)
	a.currentTurn.Branch = cmp.Or(a.branch, a.currentTurn.Branch)
}

// relativizePath returns path relative to the session's worktree if it is inside it, and otherwise absolute.
func (a *agent) relativizePath(path string) string {
	session := a.session
	if session.worktreeRoot == "" {
		worktree, _ := checkout.FindWorktree(session.Directory)
		session.worktreeRoot = cmp.Or(worktree.Directory, session.Directory)
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(cmp.Or(a.directory, session.Directory), path)
	}
	if relativePath, err := filepath.Rel(session.worktreeRoot, path); err == nil && filepath.IsLocal(relativePath) {
		path = relativePath
	}
	return strings.Clone(filepath.ToSlash(filepath.Clean(path)))
}

func countLines(text string) uint64 {
	lineCount := uint64(strings.Count(text, "\n"))
	if text != "" && !strings.HasSuffix(text, "\n") {
		lineCount++
	}
	return lineCount
}

// measureReplacement counts the lines that differ between oldText and newText, after their common first and last ones.
func measureReplacement(path, oldText, newText string) turns.FileChange {
	if oldText == "" || newText == "" {
		return turns.FileChange{Path: path, AddedCount: countLines(newText), RemovedCount: countLines(oldText)}
	}
	oldLines, newLines := strings.Split(oldText, "\n"), strings.Split(newText, "\n")
	for min(len(oldLines), len(newLines)) > 0 && oldLines[0] == newLines[0] {
		oldLines, newLines = oldLines[1:], newLines[1:]
	}
	for min(len(oldLines), len(newLines)) > 0 && oldLines[len(oldLines)-1] == newLines[len(newLines)-1] {
		oldLines, newLines = oldLines[:len(oldLines)-1], newLines[:len(newLines)-1]
	}
	return turns.FileChange{Path: path, AddedCount: uint64(len(newLines)), RemovedCount: uint64(len(oldLines))}
}

// countDiffLine adds one line of a hunk to change.
func countDiffLine(change *turns.FileChange, line string) {
	switch {
	case strings.HasPrefix(line, "+"):
		change.AddedCount++
	case strings.HasPrefix(line, "-"):
		change.RemovedCount++
	}
}

// measureDiff counts the changed lines in the unified diff of one file.
func measureDiff(path, diff string) turns.FileChange {
	change := turns.FileChange{Path: path}
	_, hunks, _ := strings.Cut("\n"+diff, "\n@@")
	for line := range strings.Lines(hunks) {
		countDiffLine(&change, line)
	}
	return change
}

// measurePatch counts the changed lines of each file in a patch in Codex's format, which other tools also use.
func measurePatch(patch string) []turns.FileChange {
	var changes []turns.FileChange
	for line := range strings.Lines(patch) {
		header, isHeader := strings.CutPrefix(line, "*** ")
		if _, path, found := strings.Cut(header, " File: "); isHeader && found {
			changes = append(changes, turns.FileChange{Path: strings.TrimSpace(path)})
		} else if len(changes) > 0 {
			countDiffLine(&changes[len(changes)-1], line)
		}
	}
	return changes
}

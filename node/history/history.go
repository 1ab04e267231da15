// Package history reads the transcripts that host tools keep of their sessions, for an import and for live sessions
// alike. It extracts times, token counts, tool call counts, titles, the first line of each prompt, and the paths,
// commits and pull requests that tool calls produced. It masks no secrets.
//
// To support another host tool, add a file with its format, and list that format in format.go.
package history

import (
	"creatura/ledger/entry"
	"creatura/ledger/turns"
	"creatura/ledger/work"
)

const (
	// maxToolNameCount bounds the distinct names in a map of tool call counts, not including overflowToolName.
	maxToolNameCount = 100
	overflowToolName = "other"
)

// Session is the content of a session's transcripts.
type Session struct {
	work.SessionContext
	// Title is the session's generated or user-chosen name.
	Title string
	// Model is the model of the latest response that was not a subagent's.
	Model      string
	Turns      []*Turn
	RateLimits []turns.RateLimit
	// InvalidLineCount counts the lines that were skipped because they are not JSON objects, or are implausible.
	InvalidLineCount int
	// Path is that of the main transcript. Only an import sets it.
	Path string

	// recordCount counts the records that were parsed.
	recordCount int
	// agents has the main agent under "", and each subagent under a name that its format chooses.
	agents        map[string]*agent
	turnsByID     map[uint64]*Turn
	responsesByID map[string]*response
	checkpoints   []checkpoint
	// hasInheritedTotals is set if the first checkpoint is the usage of the session that this one was forked from.
	hasInheritedTotals bool
	isCommitKnown      map[string]bool
	worktreeRoot       string
}

func newSession(hostTool, sessionID string) *Session {
	return &Session{
		Tool:          hostTool,
		Session:       sessionID,
		agents:        map[string]*agent{},
		turnsByID:     map[uint64]*Turn{},
		responsesByID: map[string]*response{},
		isCommitKnown: map[string]bool{},
	}
}

// Turn is the activity between one prompt and the next.
type Turn struct {
	// ID is the same in each copy of the turn, as in a forked session.
	ID uint64
	// IsPrompted is false for a subagent's turn.
	IsPrompted         bool
	StartedAt, EndedAt entry.Time
	ToolCallCounts     map[string]int
	// Prompt is the start of the prompt's first line.
	Prompt string
	// Branch is the one on which the turn produced its latest result, if the transcript has it.
	Branch string
	// Results only grows as more of the transcript is read.
	Results []Result

	responses []*response
	callsByID map[string]*toolCall
}

// Result is one thing that a tool call produced. Exactly one field is set.
type Result struct {
	File           turns.FileChange
	Commit         turns.Commit
	PullRequestURL string
}

// response is the usage of one model call.
type response struct {
	time   entry.Time
	model  string
	counts turns.Counts
	agent  *agent
	turn   *Turn
	// isUncounted is set if the session's checkpoints do not include the response.
	isUncounted bool
}

// SumTokens returns the tokens of the turn's responses.
func (t *Turn) SumTokens() work.Tokens {
	var total work.Tokens
	for _, response := range t.responses {
		total.Add(response.counts.ToTokens())
	}
	return total
}

// SumTokensBetween returns the tokens of the responses from start to end, both inclusive.
func (s *Session) SumTokensBetween(start, end entry.Time) work.Tokens {
	var total work.Tokens
	for _, turn := range s.Turns {
		if turn.EndedAt < start {
			continue
		}
		for _, response := range turn.responses {
			if response.time >= start && response.time <= end {
				total.Add(response.counts.ToTokens())
			}
		}
	}
	return total
}

// AddToolCalls adds callCount to counts[toolName]. Once counts has maxToolNameCount names, calls of a new tool are
// counted under "other".
func AddToolCalls(counts map[string]int, toolName string, callCount int) {
	if counts[toolName] == 0 && len(counts) >= maxToolNameCount {
		toolName = overflowToolName
	}
	counts[toolName] += callCount
}

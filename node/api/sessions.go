package api

import (
	"time"

	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/work"
	"creatura/node/process"
)

// Operations on sessions.
const (
	// Locate finds the repository that a directory is in.
	Locate Method[LocateRequest, Location] = "locate"
	// FindSession returns the most recently active session of the first listed process that has a session.
	FindSession Method[[]process.ID, work.SessionContext] = "session"
	AwaitWake   Method[WakeRequest, Wake]                 = "wake"
	// ImportHistory periodically sends a Transferred item.
	ImportHistory Method[HistoryRequest, HistoryImported] = "history.import"
)

// LocateRequest names an absolute path, and optionally a repository to compare with the one that it is in.
type LocateRequest struct {
	Directory string `json:"directory"`
	Repo      string `json:"repo,omitempty"`
}

// Location is a directory's repository, branch and worktree. Outside a repository it has only the directory.
type Location struct {
	work.SessionContext
	// MatchesRepo is set if the request's Repo names this repository, or any clone of it.
	MatchesRepo bool `json:"matches_repo,omitempty"`
}

// WakeRequest waits for a reason to wake an idle session.
type WakeRequest struct {
	Session string `json:"session"`
	// PromptedAt is the PromptedAt of the previous response, or zero in the first request.
	PromptedAt entry.Time    `json:"turn,omitempty"`
	Timeout    time.Duration `json:"wait"`
}

// Wake is a reason to wake a session. Only PromptedAt is set if the wait timed out.
type Wake struct {
	// Channel is where the session was mentioned, and Task is a task that was assigned to its cell.
	Channel string  `json:"channel,omitempty"`
	Task    id.Hash `json:"task,omitzero"`
	// IsOver is set if the session has ended, begun another turn, or exhausted its wake budget.
	IsOver     bool       `json:"over,omitempty"`
	PromptedAt entry.Time `json:"turn"`
}

// HistoryRequest imports past sessions from the host tools' transcript directories.
type HistoryRequest struct {
	// Directories maps a tool's name to its transcript directory.
	Directories map[string]string `json:"folders"`
	// PromptGoals makes a session's goal the first line of its first prompt.
	PromptGoals bool `json:"prompt_goals,omitempty"`
	// TitleTools names the tools whose sessions take their title as their goal.
	TitleTools []string `json:"title_tools,omitempty"`
	// OutputTools names the tools whose sessions' paths, commits and pull requests are recorded.
	OutputTools []string `json:"output_tools,omitempty"`
}

// HistoryImported is the result of ImportHistory.
type HistoryImported struct {
	SessionCount int `json:"sessions"`
	TurnCount    int `json:"turns"`
	// KnownSessionCount counts the sessions that hooks or an earlier import had already recorded in full.
	KnownSessionCount int `json:"known"`
	// CompletedSessionCount counts the sessions that had no new turn, but usage, output or a title that was missing.
	CompletedSessionCount int `json:"completed"`
	// EmptySessionCount counts the sessions in which no turn was found: they have none, or an unknown format.
	EmptySessionCount int `json:"empty"`
	// InvalidLineCount counts the lines that were skipped because they are truncated or invalid.
	InvalidLineCount int      `json:"torn"`
	TotalBytes       uint64   `json:"bytes"`
	UnreadablePaths  []string `json:"unreadable,omitempty"`
	// SkippedPaths names the first transcripts that have skipped lines, or no turn.
	SkippedPaths []string `json:"skipped,omitempty"`
}

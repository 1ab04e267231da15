package api

import (
	"time"

	"creatura/ledger/id"
	"creatura/ledger/work"
)

// Operations on claims.
const (
	Who       Method[WhoRequest, Board]      = "who"
	FindClaim Method[Target, Work]           = "find"
	Claim     Method[ClaimRequest, Entry]    = "claim"
	Progress  Method[ProgressRequest, Entry] = "progress"
	HandOff   Method[EndRequest, Entry]      = "handoff"
	Release   Method[EndRequest, Entry]      = "release"
	Heartbeat Method[None, Entry]            = "heartbeat"
	Warn      Method[WarnRequest, Entry]     = "warn"
)

// Size limits on the fields of a request.
const (
	MaxTextBytes  = 32 << 10 // a goal, row, reason, evidence, warning, message or note
	MaxFieldBytes = 4 << 10  // a repository, branch, directory, tool or session
	MaxNameBytes  = 64
	// MaxSessionBytes bounds the id of a session that posts or reads.
	MaxSessionBytes = 200
)

// State is the state of a claim.
type State string

// The states, in display order.
const (
	StateWaiting     State = "waiting"
	StateFailed      State = "failed"
	StateBlocked     State = "blocked"
	StateWorking     State = "working"
	StateIdle        State = "idle"
	StateDead        State = "dead"
	StateUnreachable State = "unreachable"
	StateHandedOff   State = "handed-off"
	StateEnded       State = "ended"
	StateReleased    State = "released"
)

// WhoRequest selects work.
type WhoRequest struct {
	// All adds every claim that has ended. Otherwise only recent deaths and deliberate hand-offs are included.
	All bool `json:"all,omitempty"`
	// Limit, with All, keeps only so many ended claims: those that ended last.
	Limit int `json:"limit,omitempty"`
	// Repo is a repository's URL, its name, or the last parts of its name.
	Repo string `json:"repo,omitempty"`
	// Since adds the claims that have ended since then, and a Summary of that period for each session.
	Since time.Time `json:"since,omitzero"`
	// Inbox adds the inbox to the response.
	Inbox bool `json:"inbox,omitempty"`
	// Reservations adds the active reservations to the response.
	Reservations bool `json:"reservations,omitempty"`
}

// Board is the response of Who: the selected claims, and the conflicts and warnings that concern them.
type Board struct {
	Work            []Work           `json:"work"`
	Reservations    []Reservation    `json:"reservations,omitempty"`
	Overlaps        []Overlap        `json:"overlaps,omitempty"`
	SharedCheckouts []SharedCheckout `json:"shared_checkouts,omitempty"`
	// Inbox has the items of Work and the unread mentions, without what prompts ask.
	Inbox []InboxItem `json:"inbox,omitempty"`
	// Warnings are those of the last 24 hours.
	Warnings []Warning `json:"warnings,omitempty"`
	// Caveats say why the board may be incomplete or surprising.
	Caveats []string `json:"caveats,omitempty"`
	// CellCount counts the fleet's members, and ReachableCount those that are currently reachable.
	CellCount      int `json:"cells"`
	ReachableCount int `json:"reachable"`
}

// Overlap is a file that several live workers have just edited, or that one edited and another has reserved.
type Overlap struct {
	Repo        string        `json:"repo"`
	Path        string        `json:"path"`
	Editors     []string      `json:"editors"`
	Reservation *EditConflict `json:"reservation,omitempty"`
}

// SharedCheckout is a worktree in which several live sessions run, and so change each other's files and branch.
type SharedCheckout struct {
	Machine   string   `json:"machine"`
	Directory string   `json:"directory"`
	Workers   []string `json:"workers"`
}

// Work is one claim.
type Work struct {
	Claim  id.Hash   `json:"claim"`
	Goal   string    `json:"goal"`
	State  State     `json:"state"`
	Cell   id.Cell   `json:"cell"`
	Vessel id.Vessel `json:"vessel"`
	Name   string    `json:"name"`
	work.SessionContext
	// Model is the model that a live session last used, if its host tool reports it.
	Model string `json:"model,omitempty"`
	// Activity is what a live session is doing now, as in "Edit cart.go, 2 subagents".
	Activity      string `json:"activity,omitempty"`
	SubagentCount int    `json:"subagents,omitempty"`
	// Summary is set, if WhoRequest.Since is, in the newest claim of each session.
	Summary *SessionSummary `json:"summary,omitempty"`
	// Reason explains the states blocked, failed and handed-off.
	Reason string `json:"reason,omitempty"`
	// Worker is a short handle for the session.
	Worker      string    `json:"worker,omitempty"`
	StartedAt   time.Time `json:"started,omitzero"`
	UpdatedAt   time.Time `json:"updated"`
	Note        string    `json:"note,omitempty"`
	IsEscalated bool      `json:"escalated,omitempty"`
	Files       []string  `json:"files,omitempty"`
	Task        id.Hash   `json:"task,omitzero"`
	// Overlaps are some of the others who have reserved or just edited one of the Files.
	Overlaps []EditConflict `json:"overlaps,omitempty"`
	// LastSeenAt is set for unreachable work whose cell has been reachable before.
	LastSeenAt time.Time `json:"last_heard,omitzero"`
	// IsForked is set if the cell's log has two entries for one sequence number.
	IsForked bool `json:"forked,omitempty"`
	// Patch is set, where one claim is described, if the claim or its task was handed off with one.
	Patch *PatchStatus `json:"patch,omitempty"`
}

// How long the board shows a warning, a dead session, and a deliberate hand-off that nobody resumes.
const (
	WarningTTL = 24 * time.Hour
	DeathTTL   = 24 * time.Hour
	HandOffTTL = 7 * 24 * time.Hour
)

// PatchStatus describes a claim's newest patch.
type PatchStatus struct {
	File id.Hash   `json:"file"`
	From string    `json:"from"`
	Time time.Time `json:"time"`
	// IsInWorktree is set if this cell made the patch or has applied it.
	IsInWorktree bool `json:"in_worktree,omitempty"`
	// IsBehind is set if the claim was resumed afterwards, so that its last worktree may be ahead of the patch.
	IsBehind bool `json:"behind,omitempty"`
}

// Warning is a fleet-wide announcement from a cell.
type Warning struct {
	Cell id.Cell   `json:"cell"`
	Name string    `json:"name"`
	Time time.Time `json:"time"`
	Text string    `json:"text"`
}

// ClaimRequest opens a claim.
type ClaimRequest struct {
	Goal string `json:"goal"`
	work.SessionContext
	// Replace hands off the session's previous explicit claim, unless that claim is for a task.
	Replace bool `json:"replace,omitempty"`
}

// Target names a claim: by its id or a prefix of it, or else by the local session
// that holds it. If both are empty, it is the cell's only open claim.
type Target struct {
	Claim   string `json:"claim,omitempty"`
	Session string `json:"session,omitempty"`
}

// ProgressRequest reports on a claim.
type ProgressRequest struct {
	Target
	Row         string  `json:"row"`
	Stress      float64 `json:"stress,omitempty"`
	IsBlocked   bool    `json:"blocked,omitempty"`
	IsEscalated bool    `json:"escalated,omitempty"`
}

// EndRequest hands a claim off for a reason, or releases it with evidence.
type EndRequest struct {
	Target
	Text string `json:"text"`
	// Patch, for a hand-off, is the id of a shared file that holds the work so far.
	Patch *id.Hash `json:"patch,omitempty"`
}

// WarnRequest warns the fleet.
type WarnRequest struct {
	Text string `json:"text"`
}

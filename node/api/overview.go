package api

import (
	"time"

	"creatura/ledger/id"
	"creatura/ledger/work"
)

// Operations that query the whole fleet.
const (
	// AwaitChange blocks until the node's state may differ from the version Seen, and returns the current version.
	AwaitChange     Method[ChangeRequest, Change]   = "change"
	Search          Method[SearchRequest, []Hit]    = "search"
	GetClaimHistory Method[Target, ClaimHistory]    = "route"
	GetTimeline     Method[Period, []TimelineClaim] = "timeline"
	GetActivity     Method[Period, []CellActivity]  = "activity"
	Diagnose        Method[None, []Finding]         = "checkup"
)

// ChangeRequest waits for a version other than the last one seen.
type ChangeRequest struct {
	Seen string        `json:"seen"`
	Wait time.Duration `json:"wait"`
}

// Change holds an opaque version, which is only compared for equality, and the ledger's entry count.
type Change struct {
	Version    string `json:"version"`
	EntryCount uint64 `json:"entries"`
}

// SearchRequest finds the texts that contain every word of Text, ignoring case.
type SearchRequest struct {
	Text  string    `json:"text"`
	Repo  string    `json:"repo,omitempty"`
	Cell  string    `json:"cell,omitempty"`
	Kind  string    `json:"kind,omitempty"`
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"`
	Limit int       `json:"limit,omitempty"`
}

// DefaultHitCount is the limit of a SearchRequest that has none.
const DefaultHitCount = 20

// SearchKinds returns the kinds that SearchRequest.Kind accepts.
func SearchKinds() []string {
	return []string{
		"claim", "goal", "progress", "output", "handoff", "release", "warning", "task", "decline", "withdraw",
		"note", "message", "file",
	}
}

// Hit is one search result. Hits are listed newest first.
type Hit struct {
	ID   id.Hash   `json:"id"`
	Kind string    `json:"kind"`
	Time time.Time `json:"time"`
	Cell id.Cell   `json:"cell"`
	Name string    `json:"name"`
	Text string    `json:"text"`
	// Excerpt is one line of Text that starts shortly before the first match.
	Excerpt string  `json:"excerpt"`
	Repo    string  `json:"repo,omitempty"`
	Claim   id.Hash `json:"claim,omitzero"`
	// Session and Goal are set for an output.
	Session string `json:"session,omitempty"`
	Goal    string `json:"goal,omitempty"`
	// Ref is a message's channel, or a note's address.
	Ref string `json:"ref,omitempty"`
}

// ClaimHistory is one claim with its newest entries, in causal order, and its files.
type ClaimHistory struct {
	Work    Work    `json:"work"`
	Entries []Entry `json:"entries"`
	// OmittedCount counts the older entries that are omitted.
	OmittedCount int    `json:"earlier,omitempty"`
	Files        []File `json:"files"`
}

// Period is the time range from Hours ago until now.
type Period struct {
	Hours int `json:"hours"`
}

// TimelineClaim is a claim with the intervals in which it was held, oldest first.
type TimelineClaim struct {
	Work
	Intervals []ClaimInterval `json:"intervals"`
}

// ClaimInterval is the time from the entry with which Cell opened or resumed a claim to its last step as the holder.
type ClaimInterval struct {
	Cell      id.Cell   `json:"cell"`
	StartedAt time.Time `json:"started"`
	EndedAt   time.Time `json:"ended"`
}

// CellActivity counts one cell's entries in one hour.
type CellActivity struct {
	Time         time.Time   `json:"time"`
	Name         string      `json:"name"`
	ClaimCount   int         `json:"claims"`
	TurnCount    uint64      `json:"turns"`
	CallCount    uint64      `json:"calls"`
	MessageCount int         `json:"messages"`
	Tokens       work.Tokens `json:"tokens"`
}

// Severity ranks a Finding.
type Severity string

// The severities.
const (
	SeverityOK      Severity = "ok"
	SeverityWarning Severity = "warning"
	SeverityError   Severity = "fault"
)

// Finding is the outcome of one check.
type Finding struct {
	Check    string   `json:"check"`
	Severity Severity `json:"status"`
	Detail   string   `json:"detail"`
	Fix      string   `json:"fix,omitempty"`
}

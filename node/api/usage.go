package api

import (
	"time"

	"creatura/ledger/turns"
)

// GetUsage sums the turns, tokens and cost of the whole fleet.
const GetUsage Method[UsageRequest, UsageReport] = "usage"

// ListTurns returns the turns of a session, oldest first. It is empty if no transcript of the session was read.
const ListTurns Method[TurnsRequest, []Turn] = "usage.turns"

// TurnsRequest has the full id of a session.
type TurnsRequest struct {
	Session string `json:"session"`
}

// Turn is the usage of a session from one prompt until the next, including that of its subagents.
type Turn struct {
	Time      time.Time `json:"time"`
	Models    []string  `json:"models"`
	CallCount uint64    `json:"calls"`
	UsageTotals
}

// Dimension is what usage is grouped by.
type Dimension string

// The dimensions.
const (
	ByDay     Dimension = "day"
	ByMachine Dimension = "machine"
	ByRepo    Dimension = "repo"
	ByModel   Dimension = "model"
	ByTool    Dimension = "tool"
	BySession Dimension = "session"
)

// ListDimensions returns the values that UsageRequest.By accepts.
func ListDimensions() []string {
	return []string{
		string(ByDay), string(ByMachine), string(ByRepo), string(ByModel), string(ByTool), string(BySession),
	}
}

// UsageRequest selects usage. Its times are rounded down to a multiple of 15 minutes.
type UsageRequest struct {
	By    Dimension `json:"by"`
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"`
	Repo  string    `json:"repo,omitempty"`
	// Zone is the reader's time zone, in order of time. The first offset also applies before its start.
	Zone []ZoneOffset `json:"zone,omitempty"`
}

// ZoneOffset is a time zone's offset from UTC, from StartSeconds in Unix time on.
type ZoneOffset struct {
	StartSeconds  int64 `json:"start"`
	OffsetSeconds int64 `json:"offset"`
}

// DescribeZone returns the offsets of location for all dates that usage can have.
func DescribeZone(location *time.Location) []ZoneOffset {
	end := time.Now().AddDate(1, 0, 0)
	var offsets []ZoneOffset
	for t := time.Date(2023, 1, 1, 0, 0, 0, 0, location); !t.IsZero() && t.Before(end); _, t = t.ZoneBounds() {
		_, offsetSeconds := t.Zone()
		offsets = append(offsets, ZoneOffset{StartSeconds: t.Unix(), OffsetSeconds: int64(offsetSeconds)})
	}
	return offsets
}

// UsageReport is the response of GetUsage. Days are in ascending order, and other rows by descending cost.
type UsageReport struct {
	Rows  []UsageRow  `json:"rows"`
	Total UsageTotals `json:"total"`
	// UnpricedModels have tokens without a known price. An empty name is a model that was not recorded.
	UnpricedModels []string `json:"unpriced_models,omitempty"`
	// PricesPath is the file in which the user can set prices.
	PricesPath string      `json:"prices_path"`
	RateLimits []RateLimit `json:"limits"`
}

// UsageRow is the usage of one group.
type UsageRow struct {
	// Key is a date, a name or a session ID. It is empty if the value was not recorded.
	Key string `json:"key"`
	// Goal is set for a session.
	Goal string `json:"goal,omitempty"`
	UsageTotals
}

// UsageTotals is an amount of work and its estimated cost. InputTokens, CachedTokens and OutputTokens are disjoint.
type UsageTotals struct {
	TurnCount   uint64 `json:"turns"`
	InputTokens uint64 `json:"input_tokens"`
	// CacheWriteTokens is the part of InputTokens that was written to the cache.
	CacheWriteTokens uint64 `json:"cache_write_tokens"`
	CachedTokens     uint64 `json:"cached_tokens"`
	OutputTokens     uint64 `json:"output_tokens"`
	// CostUSD is nil if the price of any part is unknown. KnownCostUSD is the cost of the other parts.
	CostUSD      *float64 `json:"cost_usd"`
	KnownCostUSD float64  `json:"known_cost_usd"`
}

// RateLimit is a usage window of a subscription, as a host tool on one machine last reported it.
type RateLimit struct {
	Machine       string    `json:"machine"`
	Tool          string    `json:"tool"`
	WindowMinutes uint32    `json:"window_minutes"`
	UsedPercent   float64   `json:"used_percent"`
	ResetsAt      time.Time `json:"resets"`
	ObservedAt    time.Time `json:"observed"`
}

// SessionSummary is what one session consumed and produced.
type SessionSummary struct {
	Session string   `json:"session"`
	Models  []string `json:"models"`
	UsageTotals
	Files        []turns.FileChange `json:"files"`
	Commits      []turns.Commit     `json:"commits"`
	PullRequests []string           `json:"pull_requests"`
}

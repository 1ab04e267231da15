// Package turns defines the entries that record what the turns of a session consumed and produced, and folds them into
// views. The entries belong to a session and not to a claim, and identify their content independently of the writer, so
// that a turn counts once however often, and on however many cells, its transcript is read.
package turns

import (
	"time"

	"creatura/ledger/entry"
	"creatura/ledger/work"
)

const (
	// NanoUSDPerUSD converts Counts.CostNanoUSD.
	NanoUSDPerUSD = 1e9
	// Interval is the resolution of usage in time. It divides the offset of every time zone.
	Interval = 15 * time.Minute
	// MaxSampleCount bounds the samples of one entry, and so the size of its fold.
	MaxSampleCount = 32
	// MaxLabelBytes bounds a session ID, and the name of a tool, a repository or a model. A fold truncates longer ones.
	MaxLabelBytes = 255
)

// Session identifies a session, and the repository that it works in.
type Session struct {
	Repo string `cbor:"10,keyasint,omitempty" json:"repo"`
	Tool string `cbor:"13,keyasint,omitempty" json:"tool"`
	ID   string `cbor:"14,keyasint,omitempty" json:"session"`
}

// GetSessionID returns the session of a Usage or an Output, and "" for other content.
func GetSessionID(content entry.Content) string {
	switch content := content.(type) {
	case *Usage:
		return content.ID
	case *Output:
		return content.ID
	default:
		return ""
	}
}

// Usage adds or revises samples of one session.
type Usage struct {
	Samples []Sample `cbor:"1,keyasint" json:"samples"`
	// RateLimits are the windows that the host tool reported last, if it reports any.
	RateLimits []RateLimit `cbor:"2,keyasint,omitempty" json:"limits,omitempty"`
	Session
}

func (*Usage) Kind() entry.Kind { return entry.KindUsage }
func (u *Usage) EraseText()     { u.Repo = "" }

// Sample is the usage of one turn with one model in one Interval.
type Sample struct {
	_ struct{} `cbor:",toarray"`
	// ID is the same in each copy of the turn. A turn's first sample has the ID of the turn.
	ID uint64 `cbor:"1" json:"-"`
	// Revision orders the samples that have one ID. The highest replaces the others.
	Revision uint32     `json:"revision"`
	Time     entry.Time `json:"time"`
	Model    string     `json:"model"`
	Counts   Counts     `json:"counts"`
}

// Counts is an amount of usage. The token classes are disjoint. Its arithmetic wraps around, so a sum does not depend
// on the order of its terms.
type Counts struct {
	_         struct{} `cbor:",toarray"`
	TurnCount uint64   `json:"turns"`
	CallCount uint64   `json:"calls"`
	Input     uint64   `json:"input"`
	// CacheWrite and LongCacheWrite are input that was cached for the default duration, and for an hour.
	CacheWrite     uint64 `json:"cache_write"`
	LongCacheWrite uint64 `json:"long_cache_write"`
	CacheRead      uint64 `json:"cache_read"`
	Output         uint64 `json:"output"`
	// CostNanoUSD is the host tool's own figure, or zero if it has none.
	CostNanoUSD uint64 `json:"cost_nano_usd"`
}

// ListFields returns a pointer to each count.
func (c *Counts) ListFields() [8]*uint64 {
	return [...]*uint64{
		&c.TurnCount, &c.CallCount, &c.Input, &c.CacheWrite, &c.LongCacheWrite, &c.CacheRead, &c.Output, &c.CostNanoUSD,
	}
}

// Add adds other to c.
func (c *Counts) Add(other Counts) {
	terms := other.ListFields()
	for i, field := range c.ListFields() {
		*field += *terms[i]
	}
}

// Negate returns the counts whose addition undoes that of c.
func (c Counts) Negate() Counts {
	for _, field := range c.ListFields() {
		*field = -*field
	}
	return c
}

// SumTokens returns the number of tokens of all classes.
func (c Counts) SumTokens() uint64 {
	return c.Input + c.CacheWrite + c.LongCacheWrite + c.CacheRead + c.Output
}

// ToTokens returns the classes of a progress entry, in which cache writes are input.
func (c Counts) ToTokens() work.Tokens {
	return work.Tokens{Input: c.Input + c.CacheWrite + c.LongCacheWrite, Cached: c.CacheRead, Output: c.Output}
}

// RateLimit is the state of one usage window of a subscription.
type RateLimit struct {
	_             struct{}   `cbor:",toarray"`
	WindowMinutes uint32     `json:"window_minutes"`
	UsedPercent   float64    `json:"used_percent"`
	ResetsAt      entry.Time `json:"resets"`
	ObservedAt    entry.Time `json:"observed"`
}

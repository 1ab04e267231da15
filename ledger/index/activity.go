package index

import (
	"time"

	"creatura/ledger/channels"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/turns"
	"creatura/ledger/work"
)

// ActivityPage holds the activity counts of one page.
type ActivityPage struct {
	_         struct{} `cbor:",toarray"`
	TimeBound TimeBound
	Hours     []HourlyCounts
	ClaimEnds []ClaimEnd
	StepUsage []StepUsage
}

// HourlyCounts aggregates entries of the hour that begins at Start.
type HourlyCounts struct {
	_            struct{} `cbor:",toarray"`
	Start        entry.Time
	ClaimCount   int
	MessageCount int
}

// ClaimEnd is a hand-off or a release.
type ClaimEnd struct {
	_     struct{} `cbor:",toarray"`
	Time  entry.Time
	Claim id.Hash
}

// StepUsage sums the counts in the steps of one holder of a claim, in one turns.Interval. It is all that is known about
// a session that 0.1.0 recorded, or that has no transcript.
type StepUsage struct {
	_      struct{} `cbor:",toarray"`
	Claim  id.Hash
	Epoch  uint32
	Start  entry.Time
	Counts turns.Counts
}

// Add counts opened.
func (p *ActivityPage) Add(opened *entry.Opened) {
	p.TimeBound.Newest = max(p.TimeBound.Newest, opened.Time)
	switch content := opened.Value.(type) {
	case *work.Claim:
		p.editHour(opened.Time).ClaimCount++
	case *work.Progress:
		if content.Row == "" && !content.HasUsage { // Progress with a row is a report, not a turn.
			p.addStepUsage(content.Step, opened.Time, turns.Counts{
				TurnCount: uint64(max(1, content.TurnCount)),
				CallCount: countCalls(content.Tools),
				Input:     content.Tokens.Input,
				CacheRead: content.Tokens.Cached,
				Output:    content.Tokens.Output,
			})
		}
	case *work.HandOff:
		if len(content.Tools) > 0 {
			p.addStepUsage(content.Step, opened.Time, turns.Counts{CallCount: countCalls(content.Tools)})
		}
		p.ClaimEnds = append(p.ClaimEnds, ClaimEnd{Time: opened.Time, Claim: content.Claim})
	case *work.Release:
		p.ClaimEnds = append(p.ClaimEnds, ClaimEnd{Time: opened.Time, Claim: content.Claim})
	case *channels.Message:
		p.editHour(opened.Time).MessageCount++
	}
}

func (p *ActivityPage) editHour(t entry.Time) *HourlyCounts {
	start := entry.NewTime(t.Std().Truncate(time.Hour))
	if len(p.Hours) == 0 || p.Hours[len(p.Hours)-1].Start != start {
		p.Hours = append(p.Hours, HourlyCounts{Start: start})
	}
	return &p.Hours[len(p.Hours)-1]
}

func (p *ActivityPage) addStepUsage(step work.Step, t entry.Time, counts turns.Counts) {
	start := turns.TruncateToInterval(t)
	for i := len(p.StepUsage) - 1; i >= 0 && p.StepUsage[i].Start == start; i-- {
		if usage := &p.StepUsage[i]; usage.Claim == step.Claim && usage.Epoch == step.Epoch {
			usage.Counts.Add(counts)
			return
		}
	}
	p.StepUsage = append(p.StepUsage, StepUsage{Claim: step.Claim, Epoch: step.Epoch, Start: start, Counts: counts})
}

func countCalls(callCountsByTool map[string]int) uint64 {
	var total uint64
	for _, callCount := range callCountsByTool {
		total += uint64(callCount)
	}
	return total
}

package history

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"

	"creatura/ledger/entry"
	"creatura/ledger/turns"
)

// Sample is a part of a session's usage.
type Sample struct {
	turns.Sample
	// IsUnlisted marks the billed tokens that no response accounts for. Reading more can only reduce such a sample, and
	// only increase any other.
	IsUnlisted bool
}

// checkpoint is a host tool's running totals for a session. They include the model calls that its transcript omits,
// such as those for a title or a compaction, and have the tool's own cost figure.
type checkpoint struct {
	countsByModel map[string]turns.Counts
	// previousAt is the time of the last message before the checkpoint, and nextAt that of the first one after it. Each
	// is zero if there is none.
	previousAt, nextAt entry.Time
}

func convertCost(costUSD float64) uint64 {
	const maxCostUSD = 1e9
	return uint64(math.Round(min(max(costUSD, 0), maxCostUSD) * turns.NanoUSDPerUSD))
}

// ListSamples returns the usage of the session. isCopy reports whether the turn with an ID was billed in another
// session.
func (s *Session) ListSamples(isCopy func(turnID uint64) bool) []Sample {
	costByResponse, unlistedSamples := s.applyCheckpoints(isCopy)
	var samples []Sample
	for _, turn := range s.Turns {
		samples = s.appendTurnSamples(samples, turn, costByResponse)
	}
	return append(samples, unlistedSamples...)
}

func (s *Session) appendTurnSamples(
	samples []Sample, turn *Turn, costByResponse map[*response]uint64,
) []Sample {
	first := Sample{ID: turn.ID, Time: turn.StartedAt, Model: s.Model}
	if len(turn.responses) > 0 {
		first.Model = turn.responses[0].model
	}
	if turn.IsPrompted {
		first.Counts.TurnCount = 1
	}
	for _, callCount := range turn.ToolCallCounts {
		first.Counts.CallCount += uint64(callCount)
	}
	firstIndex := len(samples)
	samples = append(samples, first)
	for _, response := range turn.responses {
		interval := turns.TruncateToInterval(response.time)
		index := len(samples) - 1
		for index >= firstIndex &&
			(samples[index].Model != response.model || turns.TruncateToInterval(samples[index].Time) != interval) {
			index--
		}
		if index < firstIndex {
			index = len(samples)
			sampleID := deriveID("sample", formatUint(turn.ID), formatUint(uint64(interval)), response.model)
			samples = append(samples, Sample{ID: sampleID, Time: response.time, Model: response.model})
		}
		samples[index].Counts.Add(response.counts)
		samples[index].Counts.CostNanoUSD += costByResponse[response]
	}
	return samples
}

// formatUint ends in a separator, because the parts of an ID are concatenated.
func formatUint(n uint64) string { return strconv.FormatUint(n, 10) + " " }

// applyCheckpoints returns each response's share of the checkpoints' cost, and samples for the tokens that only the
// checkpoints have.
func (s *Session) applyCheckpoints(isCopy func(turnID uint64) bool) (map[*response]uint64, []Sample) {
	if len(s.checkpoints) == 0 || len(s.Turns) == 0 {
		return nil, nil
	}
	responsesByModel := map[string][]*response{}
	for _, turn := range s.Turns {
		if s.hasInheritedTotals && isCopy(turn.ID) {
			continue
		}
		for _, response := range turn.responses {
			if !response.isUncounted {
				responsesByModel[response.model] = append(responsesByModel[response.model], response)
			}
		}
	}
	models := map[string]bool{}
	for _, totals := range s.checkpoints {
		for model := range totals.countsByModel {
			models[model] = true
		}
	}
	costByResponse := map[*response]uint64{}
	var samples []Sample
	for _, model := range slices.Sorted(maps.Keys(models)) {
		periods := s.splitPeriods(model, responsesByModel[model])
		for index, unlisted := range computeUnlistedTokens(periods) {
			period := periods[index]
			for _, response := range period.responses {
				costByResponse[response] = period.computeCost(response.counts)
			}
			if period.billed.SumTokens() == 0 {
				continue
			}
			unlisted.CostNanoUSD = period.computeCost(unlisted)
			sampleID := deriveID("unlisted", s.Tool, s.Session, formatUint(uint64(index)), model)
			samples = append(samples, Sample{
				ID: sampleID, Time: period.endedAt, Model: model, Counts: unlisted, IsUnlisted: true,
			})
		}
	}
	return costByResponse, samples
}

// billingPeriod is the usage of one model between two checkpoints.
type billingPeriod struct {
	billed    turns.Counts
	responses []*response
	endedAt   entry.Time
}

// splitPeriods returns a period for each checkpoint. Responses after the last checkpoint are in none.
func (s *Session) splitPeriods(model string, responses []*response) []*billingPeriod {
	slices.SortStableFunc(responses, func(a, b *response) int { return cmp.Compare(a.time, b.time) })
	var periods []*billingPeriod
	var previous turns.Counts
	for index, totals := range s.checkpoints {
		current := totals.countsByModel[model]
		period := &billingPeriod{endedAt: cmp.Or(totals.previousAt, totals.nextAt)}
		periods = append(periods, period)
		if current.SumTokens() < previous.SumTokens() {
			previous = turns.Counts{} // The host tool has restarted its totals.
		}
		if index > 0 || !s.hasInheritedTotals {
			period.billed = subtractCounts(current, previous)
		}
		previous = current
		count := 0
		for count < len(responses) && (totals.nextAt == 0 || responses[count].time < totals.nextAt) {
			count++
		}
		period.responses, responses = responses[:count], responses[count:]
	}
	return periods
}

func subtractCounts(minuend, subtrahend turns.Counts) turns.Counts {
	terms := subtrahend.ListFields()
	for i, count := range minuend.ListFields() {
		*count = subtract(*count, *terms[i])
	}
	return minuend
}

// computeUnlistedTokens returns, for each of periods, the billed tokens that no response accounts for. A response can
// be written after the checkpoint that includes it, so the excess of a period's responses is taken from earlier ones.
func computeUnlistedTokens(periods []*billingPeriod) []turns.Counts {
	unlisted := make([]turns.Counts, len(periods))
	var excess turns.Counts
	for index, period := range slices.Backward(periods) {
		var listed turns.Counts
		for _, response := range period.responses {
			listed.Add(response.counts)
		}
		// A checkpoint does not distinguish the durations of cache writes.
		listed.CacheWrite += listed.LongCacheWrite
		listed.LongCacheWrite = 0
		listed.Add(excess)
		unlisted[index] = subtractCounts(period.billed, listed)
		excess = subtractCounts(listed, period.billed)
	}
	return unlisted
}

// computeCost returns the share of the period's cost that counts has.
func (p *billingPeriod) computeCost(counts turns.Counts) uint64 {
	if p.billed.SumTokens() == 0 {
		return 0
	}
	return uint64(math.Round(float64(p.billed.CostNanoUSD) * weighTokens(counts) / weighTokens(p.billed)))
}

// weighTokens uses the usual ratios of prices. They affect only how a cost is divided, and not its sum.
func weighTokens(counts turns.Counts) float64 {
	const cacheWriteWeight, cacheReadWeight, outputWeight = 1.25, 0.1, 5
	return float64(counts.Input) + cacheWriteWeight*float64(counts.CacheWrite+counts.LongCacheWrite) +
		cacheReadWeight*float64(counts.CacheRead) + outputWeight*float64(counts.Output)
}

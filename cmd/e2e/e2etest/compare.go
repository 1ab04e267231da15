package e2etest

import (
	"fmt"
	"slices"
	"time"
)

// minComparisonRoundCount is the fewest rounds from which a comparison is reported.
const minComparisonRoundCount = 5

// Comparison has the durations of one operation in creatura and in a peer. Equal indexes are of the same round.
type Comparison struct{ Own, Peer []time.Duration }

// CompareAlternately alternates timeOwn and timePeer for roundCount rounds, and at least five. Each function runs the
// operation once, and returns the duration that counts.
func CompareAlternately(roundCount int, timeOwn, timePeer func() time.Duration) Comparison {
	var result Comparison
	for range max(roundCount, minComparisonRoundCount) {
		result.Own = append(result.Own, timeOwn())
		result.Peer = append(result.Peer, timePeer())
	}
	return result
}

// FormatSpeedup formats the median and the range of the peer's duration divided by creatura's.
func (c Comparison) FormatSpeedup() string {
	return c.formatRounds("%.2fx", func(own, peer float64) float64 { return peer / own })
}

// FormatSlowdown formats the median and the range of creatura's duration divided by the peer's.
func (c Comparison) FormatSlowdown() string {
	return c.formatRounds("%.2fx", func(own, peer float64) float64 { return own / peer })
}

// FormatOverhead formats the median and the range of creatura's duration minus the peer's.
func (c Comparison) FormatOverhead() string {
	const millisecond = float64(time.Millisecond)
	return c.formatRounds("%.1f ms", func(own, peer float64) float64 { return (own - peer) / millisecond })
}

func (c Comparison) formatRounds(valueFormat string, compareRound func(own, peer float64) float64) string {
	values := make([]float64, len(c.Own))
	for round := range values {
		values[round] = compareRound(float64(c.Own[round]), float64(c.Peer[round]))
	}
	slices.Sort(values)
	lastIndex := len(values) - 1
	median := (values[lastIndex/2] + values[len(values)/2]) / 2
	return fmt.Sprintf(valueFormat+" (%.2f to %.2f in %d rounds)", median, values[0], values[lastIndex], len(values))
}

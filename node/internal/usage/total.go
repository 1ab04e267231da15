package usage

import (
	"math"

	"creatura/ledger/turns"
	"creatura/node/api"
)

// total is a sum of usage with its cost.
type total struct {
	counts      turns.Counts
	costUSD     float64
	hasUnpriced bool
}

// newTotal prices counts, which belong to series.
func newTotal(series *Series, counts turns.Counts, prices *priceTable) total {
	sum := total{counts: counts}
	switch {
	case series.HasCost:
		sum.costUSD = float64(counts.CostNanoUSD) / turns.NanoUSDPerUSD
	case counts.SumTokens() == 0:
		sum.hasUnpriced = series.IsFromSteps && counts.TurnCount > 0
	case prices.findPrice(series.Model) == nil:
		sum.hasUnpriced = true
	default:
		sum.costUSD = prices.findPrice(series.Model).computeCostUSD(counts)
	}
	return sum
}

func (t *total) add(other total) {
	t.counts.Add(other.counts)
	t.costUSD += other.costUSD
	t.hasUnpriced = t.hasUnpriced || other.hasUnpriced
}

func (t *total) describe() api.UsageTotals {
	tokens := t.counts.ToTokens()
	described := api.UsageTotals{
		TurnCount:        t.counts.TurnCount,
		InputTokens:      tokens.Input,
		CacheWriteTokens: t.counts.CacheWrite + t.counts.LongCacheWrite,
		CachedTokens:     tokens.Cached,
		OutputTokens:     tokens.Output,
		// Further digits are rounding errors, which depend on the order of the sum.
		KnownCostUSD: math.Round(t.costUSD*turns.NanoUSDPerUSD) / turns.NanoUSDPerUSD,
	}
	if !t.hasUnpriced {
		described.CostUSD = new(described.KnownCostUSD)
	}
	return described
}

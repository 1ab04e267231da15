package usage

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"charm.land/catwalk/pkg/catwalk"
	"charm.land/catwalk/pkg/embedded"
	"github.com/pelletier/go-toml/v2"

	"creatura/ledger"
	"creatura/ledger/codec"
	"creatura/ledger/entry"
	"creatura/ledger/turns"
)

const (
	tokensPerPriceUnit = 1e6
	// longCacheWriteFactor relates the price of a one-hour cache write, which only Anthropic offers, to that of input.
	longCacheWriteFactor = 2
	maxPriceFileBytes    = 1 << 20
)

// price is in US dollars for a million tokens.
type price struct{ input, cacheWrite, cacheRead, output float64 }

func (p price) computeCostUSD(counts turns.Counts) float64 {
	return (p.input*float64(counts.Input) +
		p.cacheWrite*float64(counts.CacheWrite) +
		longCacheWriteFactor*p.input*float64(counts.LongCacheWrite) +
		p.cacheRead*float64(counts.CacheRead) +
		p.output*float64(counts.Output)) / tokensPerPriceUnit
}

var getModelAffixPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^.*/|^(\w+\.)?anthropic\.|(-v\d+:\d+|\[\w+\])$|[-@]20\d\d-?\d\d-?\d\d`)
})

// normalizeModel removes what tools and clouds add to a model's name: a provider, a date, a version or a context size.
func normalizeModel(model string) string {
	return strings.ReplaceAll(getModelAffixPattern().ReplaceAllString(strings.ToLower(model), ""), ".", "-")
}

// getListPrices returns the prices in Charm's catwalk by normalized name. It has only those of the companies that make
// the models, because a reseller's differ.
var getListPrices = sync.OnceValue(func() map[string]price {
	makers := []catwalk.InferenceProvider{
		"anthropic",
		"openai",
		"gemini",
		"xai",
		"deepseek",
		"zai",
		"moonshot",
		"minimax",
	}
	prices := map[string]price{}
	for _, provider := range embedded.GetAll() {
		for _, model := range provider.Models {
			if slices.Contains(makers, provider.ID) && model.CostPer1MIn > 0 {
				prices[normalizeModel(model.ID)] = convertListPrice(model)
			}
		}
	}
	return prices
})

// convertListPrice allows for rows in which the two cache prices mean something else. A cache write never costs less
// than input, and a cache read never more.
func convertListPrice(model catwalk.Model) price {
	cacheRead := model.CostPer1MOutCached
	if cacheRead == 0 || cacheRead > model.CostPer1MIn {
		cacheRead = min(cmp.Or(model.CostPer1MInCached, model.CostPer1MIn), model.CostPer1MIn)
	}
	return price{
		input:      model.CostPer1MIn,
		cacheWrite: max(model.CostPer1MInCached, model.CostPer1MIn),
		cacheRead:  cacheRead,
		output:     model.CostPer1MOut,
	}
}

// priceTable is the list prices with the user's overrides.
type priceTable struct {
	overrides map[string]price
	// snapshot supplies the host tools' own figures, from which the price of an unlisted model is derived.
	snapshot *ledger.Snapshot
	// cache has nil for a model without a price.
	cache map[string]*price
}

// priceOverride is one table of the user's file.
type priceOverride struct {
	Input      *float64 `toml:"input"`
	Output     *float64 `toml:"output"`
	CacheRead  *float64 `toml:"cache_read"`
	CacheWrite *float64 `toml:"cache_write"`
}

// loadPriceTable reads the overrides at path, which need not exist.
func loadPriceTable(path string) (*priceTable, error) {
	table := &priceTable{overrides: map[string]price{}, cache: map[string]*price{}}
	overrides, err := readOverrides(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, newPriceFileError(path, err)
	}
	for model, override := range overrides {
		if override.Input == nil || override.Output == nil {
			return nil, newPriceFileError(path, fmt.Errorf("model %q needs both input and output", model))
		}
		parsed := price{
			input:      *override.Input,
			cacheWrite: *cmp.Or(override.CacheWrite, override.Input),
			cacheRead:  *cmp.Or(override.CacheRead, override.Input),
			output:     *override.Output,
		}
		const maxPrice = 1e6
		for _, value := range []float64{parsed.input, parsed.cacheWrite, parsed.cacheRead, parsed.output} {
			if isValid := value >= 0 && value <= maxPrice; !isValid {
				return nil, newPriceFileError(path, fmt.Errorf("model %q has the price %v", model, value))
			}
		}
		table.overrides[normalizeModel(model)] = parsed
	}
	return table, nil
}

func readOverrides(path string) (map[string]priceOverride, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxPriceFileBytes {
		return nil, fmt.Errorf("it must be a regular file of at most %d bytes", maxPriceFileBytes)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var overrides map[string]priceOverride
	err = toml.NewDecoder(codec.NewTextReader(file)).DisallowUnknownFields().Decode(&overrides)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		return nil, fmt.Errorf("the key %q is unknown", strings.Join(unknown.Errors[0].Key(), "."))
	}
	if invalid, ok := errors.AsType[*toml.DecodeError](err); ok {
		lineNumber, _ := invalid.Position()
		return nil, fmt.Errorf("line %d is neither a table's name nor a key with a number", lineNumber)
	}
	return overrides, err
}

func newPriceFileError(path string, cause error) error {
	const format = `reading %s: %w. Each model needs a table such as ["gpt-5.5"], with its name in quotes, and the ` +
		"keys input, output and optionally cache_read and cache_write, in US dollars for a million tokens"
	return fmt.Errorf(format, path, cause)
}

// findPrice returns nil if model has no known price.
func (t *priceTable) findPrice(model string) *price {
	cached, isCached := t.cache[model]
	if isCached {
		return cached
	}
	name := normalizeModel(model)
	found, isKnown := t.overrides[name]
	if !isKnown && name != "" {
		found, isKnown = getListPrices()[name]
	}
	if !isKnown && name != "" {
		found, isKnown = t.derivePrice(model)
	}
	if isKnown {
		cached = &found
	}
	t.cache[model] = cached
	return cached
}

// derivePrice returns the price at which the host tools' own recent figures for model add up, given the usual ratios
// between the classes of tokens. A tool knows a new model before catwalk does, but may report a cost only at its exit.
func (t *priceTable) derivePrice(model string) (price, bool) {
	const lookbackPeriod = 90 * 24 * time.Hour
	var billed turns.Counts
	for block := range t.snapshot.Turns().ScanBlocks(entry.NewTime(time.Now().Add(-lookbackPeriod))) {
		if block.Model == model && block.HasCost {
			for _, counts := range block.ScanIntervals() {
				billed.Add(counts)
			}
		}
	}
	ratios := price{input: 1, cacheWrite: 1.25, cacheRead: 0.1, output: 5}
	if billed.CostNanoUSD == 0 || billed.SumTokens() == 0 {
		return price{}, false
	}
	input := float64(billed.CostNanoUSD) / turns.NanoUSDPerUSD / ratios.computeCostUSD(billed)
	return price{input, input * ratios.cacheWrite, input * ratios.cacheRead, input * ratios.output}, true
}

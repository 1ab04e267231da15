package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"creatura/cmd/internal/terminal"
	"creatura/ledger/work"
	"creatura/node/api"
)

const unknownText = "unknown"

// FormatCost returns the cost of usage, or its known part followed by a plus sign.
func FormatCost(usage api.UsageTotals) string {
	const minCostUSD = 0.005
	amount := "$" + humanize.FormatFloat("#,###.##", usage.KnownCostUSD)
	if usage.KnownCostUSD > 0 && usage.KnownCostUSD < minCostUSD {
		amount = "<$0.01"
	}
	switch {
	case usage.CostUSD != nil:
		return amount
	case usage.KnownCostUSD < minCostUSD:
		return unknownText
	default:
		return amount + "+"
	}
}

func formatNumber(n uint64) string { return humanize.Comma(int64(n)) }

// PrintUsage prints a row for each group, the total, what the cost means, and the rate limits.
func PrintUsage(screen *terminal.Screen, by api.Dimension, report api.UsageReport) {
	if len(report.Rows) == 0 {
		screen.PrintLine(
			"No usage matches the repository and the period. `creatura history import` adds past sessions.",
		)
	} else {
		screen.PrintTable(buildUsageTable(by, report))
		screen.PrintLine("")
		screen.PrintStyledLine(
			terminal.Faint,
			"Costs are estimates at list prices; a subscription is billed otherwise.",
		)
		printUnpricedModels(screen, report)
	}
	PrintRateLimits(screen, report.RateLimits)
}

func buildUsageTable(by api.Dimension, report api.UsageReport) *terminal.Table {
	table := &terminal.Table{Columns: []terminal.Column{
		{Title: strings.ToUpper(string(by)), MinWidth: 16},
		{Title: "GOAL", MinWidth: 20},
		{Title: "TURNS", IsRightAligned: true},
		{Title: "INPUT", IsRightAligned: true},
		{Title: "CACHED", IsRightAligned: true, IsOptional: true},
		{Title: "OUTPUT", IsRightAligned: true},
		{Title: "COST", IsRightAligned: true},
	}}
	addRow := func(style terminal.Style, key, goal string, usage api.UsageTotals) {
		var row []terminal.Field
		for _, text := range []string{
			key, goal, formatNumber(usage.TurnCount), formatNumber(usage.InputTokens),
			formatNumber(usage.CachedTokens), formatNumber(usage.OutputTokens), FormatCost(usage),
		} {
			row = append(row, terminal.Field{Text: text, Style: style})
		}
		table.AddRow(row...)
	}
	for _, row := range report.Rows {
		key := cmp.Or(row.Key, "(not recorded)")
		if by == api.BySession {
			key = work.ShortenSession(key)
		}
		addRow(terminal.Plain, key, row.Goal, row.UsageTotals)
	}
	if len(report.Rows) > 1 {
		addRow(terminal.Bold, "total", "", report.Total)
	}
	return table
}

func printUnpricedModels(screen *terminal.Screen, report api.UsageReport) {
	if slices.Contains(report.UnpricedModels, "") {
		screen.PrintLine("Some turns name no model. If their transcripts remain, `creatura history import` on " +
			"their machine completes them.")
	}
	isEmpty := func(model string) bool { return model == "" }
	if models := slices.DeleteFunc(slices.Clone(report.UnpricedModels), isEmpty); len(models) > 0 {
		const format = "No price is known for %.300s. Set it in %s; see `creatura usage --help`."
		screen.PrintLine(format, strings.Join(models, ", "), report.PricesPath)
	}
}

// PrintRateLimits prints a line for each window.
func PrintRateLimits(screen *terminal.Screen, limits []api.RateLimit) {
	for _, limit := range limits {
		screen.PrintLine("%s on %s: %.0f%% of the %s limit was used %s; it resets in %s.",
			limit.Tool, limit.Machine, limit.UsedPercent,
			terminal.FormatDuration(time.Duration(limit.WindowMinutes)*time.Minute),
			terminal.FormatAgo(limit.ObservedAt), terminal.FormatDuration(time.Until(limit.ResetsAt)))
	}
}

// describeSummary returns a line such as "3 turns, $0.42, 2 files +10 -1".
func describeSummary(summary api.SessionSummary) string {
	parts := []string{terminal.FormatCount(summary.TurnCount, "turn", "turns"), FormatCost(summary.UsageTotals)}
	if parts[1] == unknownText {
		parts[1] = "cost unknown"
	}
	if len(summary.Files) > 0 {
		var addedCount, removedCount uint64
		for _, file := range summary.Files {
			addedCount += file.AddedCount
			removedCount += file.RemovedCount
		}
		fileCount := terminal.FormatCount(len(summary.Files), "file", "files")
		parts = append(parts, fmt.Sprintf("%s +%d -%d", fileCount, addedCount, removedCount))
	}
	return strings.Join(parts, ", ")
}

// printResults prints the commits and the pull requests of summary.
func printResults(screen *terminal.Screen, summary api.SessionSummary) {
	for _, commit := range summary.Commits {
		screen.PrintLine("  commit %.10s %s", commit.ID, commit.Subject)
	}
	for _, url := range summary.PullRequests {
		screen.PrintLine("  pull request %s", url)
	}
}

// printDigest prints what each session in claims has produced and cost, if the rows have that.
func printDigest(screen *terminal.Screen, claims []api.Work) {
	total := api.UsageTotals{CostUSD: new(0.0)}
	sessionCount := 0
	for _, row := range claims {
		summary := row.Summary
		if summary == nil || summary.TurnCount+summary.OutputTokens == 0 && len(summary.Files) == 0 {
			continue
		}
		if sessionCount == 0 {
			screen.PrintLine("")
		}
		sessionCount++
		screen.PrintFields(
			terminal.Field{Text: row.Claim.Short() + " ", Style: terminal.Faint},
			terminal.Field{Text: row.Goal, Style: terminal.Bold})
		screen.PrintLine("  %s", describeSummary(*summary))
		printResults(screen, *summary)
		total.KnownCostUSD += summary.KnownCostUSD
		if summary.CostUSD == nil {
			total.CostUSD = nil
		}
	}
	if sessionCount > 0 {
		screen.PrintLine("")
		screen.PrintStyledLine(terminal.Faint, "Estimated cost of %s in this period, at list prices: %s.",
			terminal.FormatCount(sessionCount, "session", "sessions"), FormatCost(total))
	}
}

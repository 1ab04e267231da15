package render

import (
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"creatura/cmd/internal/terminal"
	"creatura/ledger/work"
	"creatura/node/api"
)

// PrintStory prints the subject of story, its claims, what its sessions produced and cost, and its entries.
func PrintStory(screen *terminal.Screen, story api.Story) {
	if task := story.Task; task != nil {
		screen.PrintStyledLine(terminal.Bold, "Task %s (%s)", task.ID.Short(), task.State)
		screen.PrintQuote(task.Goal)
		printDetails(screen, "added "+terminal.FormatAgo(task.AddedAt)+" by "+task.From, task.Repo, task.Note)
		PrintAttempts(screen, *task)
		printRunResult(screen, *task)
	}
	if cell := story.Cell; cell != nil {
		screen.PrintStyledLine(terminal.Bold, "Cell %s", cell.Name)
		printDetails(screen, cell.Cell.String(), "last seen "+terminal.FormatAgo(cell.LastSeenAt))
	}
	for _, claim := range story.Claims {
		printClaim(screen, claim)
	}
	for _, summary := range story.Sessions {
		printSession(screen, summary)
	}
	for _, file := range story.Files {
		screen.PrintLine("Shared file %s (%s) %s", file.ID.Short(), humanize.IBytes(file.SizeBytes), file.Name)
	}
	if story.Kind == "entry" {
		for _, entry := range story.Entries {
			screen.PrintStyledLine(terminal.Bold, "%s %s from %s, %s",
				entry.Kind, entry.ID.Short(), entry.Name, terminal.FormatAgo(entry.Time))
			screen.PrintQuote(entry.Summary)
		}
		return
	}
	printEntries(screen, story)
}

// printDetails prints the texts that are not empty on one indented line.
func printDetails(screen *terminal.Screen, texts ...string) {
	if texts = slices.DeleteFunc(texts, func(text string) bool { return text == "" }); len(texts) > 0 {
		screen.PrintLine("  %s", strings.Join(texts, " · "))
	}
}

func printClaim(screen *terminal.Screen, claim api.Work) {
	screen.WithoutWidthLimit().PrintFields(
		FormatState(claim.State), terminal.Field{Text: " " + claim.Goal, Style: terminal.Bold})
	printDetails(screen, claim.Reason)
	printDetails(screen, claim.Activity)
	printDetails(screen, claim.Name, claim.Repo, claim.Branch, claim.Directory)
	printDetails(screen, "claim "+claim.Claim.Short(), FormatSession(claim).Text,
		"started "+terminal.FormatAgo(claim.StartedAt), "updated "+terminal.FormatAgo(claim.UpdatedAt))
}

func printSession(screen *terminal.Screen, summary api.SessionSummary) {
	screen.PrintLine("")
	screen.PrintStyledLine(
		terminal.Bold,
		"Session %s: %s",
		work.ShortenSession(summary.Session),
		describeSummary(summary),
	)
	printDetails(screen, append([]string{summary.Session}, summary.Models...)...)
	if summary.InputTokens+summary.OutputTokens > 0 {
		screen.PrintLine("  tokens: %s input, %s cached, %s output",
			formatNumber(summary.InputTokens), formatNumber(summary.CachedTokens), formatNumber(summary.OutputTokens))
	}
	printResults(screen, summary)
	for _, file := range summary.Files {
		screen.PrintLine("  %s +%d -%d", file.Path, file.AddedCount, file.RemovedCount)
	}
}

func printEntries(screen *terminal.Screen, story api.Story) {
	if len(story.Entries) == 0 {
		return
	}
	screen.PrintLine("")
	if story.OmittedCount > 0 {
		const format = "%d earlier entries are in `creatura cell ledger --path CLAIM`."
		screen.PrintStyledLine(terminal.Faint, format, story.OmittedCount)
	}
	table := &terminal.Table{Columns: []terminal.Column{
		{Title: "TIME"}, {Title: "MACHINE", MinWidth: 8}, {Title: "KIND"}, {Title: "WHAT", MinWidth: 30},
	}}
	for _, entry := range story.Entries {
		summary := entry.Summary
		if summary == "" && entry.Kind == "progress" {
			summary = "a turn without tool calls"
		}
		table.AddTextRow(entry.Time.Local().Format("Jan _2 15:04"), entry.Name, entry.Kind, summary)
	}
	screen.PrintTable(table)
}

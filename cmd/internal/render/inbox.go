package render

import (
	"fmt"
	"strings"

	"creatura/cmd/internal/terminal"
	"creatura/ledger/id"
	"creatura/ledger/work"
	"creatura/node/api"
)

// FormatItemKind returns kind in the style of its urgency.
func FormatItemKind(kind api.ItemKind) terminal.Field {
	field := terminal.Field{Text: string(kind)}
	switch kind {
	case api.ItemPermission, api.ItemQuestion:
		field.Style = terminal.Alert
	case api.ItemFailed, api.ItemDead:
		field.Style = terminal.Red
	case api.ItemBlocked, api.ItemMention:
		field.Style = terminal.Magenta
	}
	return field
}

// CountItems returns a list such as "1 permission, 2 finished". items must be sorted by kind.
func CountItems(items []api.InboxItem) string {
	return formatRunLengths(items, func(item api.InboxItem) string { return string(item.Kind) })
}

// BuildInboxTable has one line for each item, unless hasDetailLines lets a narrow table move what is asked to another.
func BuildInboxTable(items []api.InboxItem, hasDetailLines bool) *terminal.Table {
	table := &terminal.Table{Columns: []terminal.Column{
		{Title: "ID"},
		{Title: "KIND"},
		{Title: "MACHINE", MinWidth: 7},
		{Title: "GOAL", MinWidth: 16},
		{Title: "AGE"},
		{Title: "SESSION", IsOptional: true},
		{Title: "WHAT", MinWidth: 20, IsDetail: hasDetailLines},
	}}
	for _, item := range items {
		table.AddRow(
			terminal.Field{Text: item.ID.Short(), Style: terminal.Faint},
			FormatItemKind(item.Kind),
			terminal.Field{Text: item.Name},
			terminal.Field{Text: item.Goal},
			terminal.Field{Text: terminal.FormatAge(item.Since), Style: terminal.Faint},
			terminal.Field{Text: formatItemSession(item), Style: terminal.Faint},
			terminal.Field{Text: terminal.EscapeInvisible(item.Summary)},
		)
	}
	return table
}

func formatItemSession(item api.InboxItem) string {
	return strings.TrimSpace(item.Tool + " " + work.ShortenSession(item.Session))
}

// PrintInbox prints items, and why each prompt that cannot be answered cannot.
func PrintInbox(screen *terminal.Screen, items []api.InboxItem) {
	screen.PrintTable(BuildInboxTable(items, true))
	for _, item := range items {
		if item.Limitation != "" {
			screen.PrintStyledLine(terminal.Faint, "%s cannot be answered here: %s.", item.ID.Short(), item.Limitation)
		}
	}
}

// PrintItem prints an item with all that it asks. Nothing is truncated, and invisible characters are escaped.
func PrintItem(screen *terminal.Screen, details api.ItemDetails) {
	origin := strings.TrimPrefix(formatItemSession(details.InboxItem)+" on "+details.Name, " on ")
	screen.PrintStyledLine(terminal.Bold, "%s %s from %s, %s",
		details.Kind, details.ID.Short(), origin, terminal.FormatAgo(details.Since))
	printDetails(screen, details.Goal)
	prompt := details.Prompt
	if prompt == nil {
		prompt = &api.Prompt{Text: details.Summary}
	}
	if prompt.ToolName != "" && len(prompt.Questions) == 0 {
		screen.PrintQuote(terminal.EscapeInvisible("tool: " + prompt.ToolName))
	}
	if details.Task != (id.Hash{}) {
		defer screen.PrintStyledLine(terminal.Faint, "`creatura show %s` has the details.", details.Task.Short())
	}
	if prompt.Text != "" {
		screen.PrintQuote(terminal.EscapeInvisible(prompt.Text))
	}
	for _, question := range prompt.Questions {
		screen.PrintQuote(terminal.EscapeInvisible(question.Text))
		if question.IsMultiple {
			screen.PrintQuote("(choose any number, as in 1,2)")
		}
		for i, option := range question.Options {
			text := strings.TrimSuffix(fmt.Sprintf("  %d. %s: %s", i+1, option.Label, option.Description), ": ")
			screen.PrintQuote(terminal.EscapeInvisible(strings.ReplaceAll(text, "\n", "\n     ")))
		}
	}
}

// DescribeAnswer says that the cell of item has accepted decision.
func DescribeAnswer(item api.InboxItem, decision api.Decision) string {
	verb := "Answered " + strings.Join(decision.Choices, "; ")
	switch decision.Verdict {
	case api.VerdictAllow:
		verb = "Allowed once"
	case api.VerdictDeny:
		verb = "Denied"
	}
	return fmt.Sprintf("%s for %s on %s.", verb, formatItemSession(item), item.Name)
}

// Package render formats the node's responses as text. The CLI, the MCP server, the hooks and the TUI share it.
package render

import (
	"fmt"
	"path"
	"strings"

	"creatura/cmd/internal/terminal"
	"creatura/node/api"
)

// getStateStyle returns the symbol and the style of state.
func getStateStyle(state api.State) (string, terminal.Style) {
	switch state {
	case api.StateWaiting:
		return "▲", terminal.Alert
	case api.StateFailed:
		return "!", terminal.Red
	case api.StateBlocked:
		return "■", terminal.Magenta
	case api.StateWorking:
		return "●", terminal.Green
	case api.StateIdle:
		return "○", terminal.Plain
	case api.StateDead:
		return "✗", terminal.Red
	case api.StateUnreachable:
		return "?", terminal.Faint
	case api.StateEnded:
		return "·", terminal.Faint
	case api.StateReleased:
		return "✓", terminal.Faint
	}
	return "→", terminal.Faint
}

// FormatState returns the symbol and the name of state, in its style.
func FormatState(state api.State) terminal.Field {
	symbol, style := getStateStyle(state)
	return terminal.Field{Text: symbol + " " + string(state), Style: style}
}

// FormatSession returns the tool and the worker handle of work.
func FormatSession(work api.Work) terminal.Field {
	return terminal.Field{Text: strings.TrimSpace(work.Tool + " " + work.Worker), Style: terminal.Faint}
}

// DescribeGoal returns the goal of work and the reason for its state, if there is one.
func DescribeGoal(work api.Work) string {
	if work.Reason != "" {
		return work.Goal + ": " + work.Reason
	}
	return work.Goal
}

// DescribeOnlineCount returns how many of the fleet's machines are reachable.
func DescribeOnlineCount(board api.Board) string {
	return fmt.Sprintf(
		"%d of %s online",
		board.ReachableCount,
		terminal.FormatCount(board.CellCount, "machine", "machines"),
	)
}

// PrintBoard prints the table of claims, a summary, the overlaps and the warnings.
func PrintBoard(screen *terminal.Screen, board api.Board) {
	if len(board.Inbox) > 0 {
		screen.PrintStyledLine(terminal.Alert, "Inbox: %s (`creatura inbox`)", CountItems(board.Inbox))
	}
	if len(board.Work) == 0 {
		screen.PrintLine("No open work; %s.", DescribeOnlineCount(board))
	} else {
		screen.PrintTable(buildWorkTable(board.Work))
		screen.PrintLine("")
		screen.PrintStyledLine(terminal.Faint, "%s; %s.", formatStateCounts(board.Work), DescribeOnlineCount(board))
	}
	printDigest(screen, board.Work)
	printHandOffs(screen, board.Work)
	printUnreachableMachines(screen, board.Work)
	PrintOverlaps(screen, board)
	for _, warning := range board.Warnings {
		age := terminal.FormatAgo(warning.Time)
		screen.PrintStyledLine(terminal.Alert, "Warning from %s, %s: %.300s", warning.Name, age, warning.Text)
	}
}

func buildWorkTable(claims []api.Work) *terminal.Table {
	table := &terminal.Table{Columns: []terminal.Column{
		{Title: "STATE"},
		{Title: "MACHINE", MinWidth: 7},
		{Title: "REPO", MinWidth: 8},
		{Title: "BRANCH", MinWidth: 8, IsOptional: true},
		{Title: "GOAL", MinWidth: 24},
		{Title: "AGE"},
		{Title: "CLAIM"},
		{Title: "SESSION", MinWidth: 13, IsOptional: true},
		{Title: "MODEL", IsDetail: true},
		{Title: "ACTIVITY", IsDetail: true},
	}}
	shortRepoNames := abbreviateRepos(claims)
	for _, work := range claims {
		state := FormatState(work.State)
		style := terminal.Plain
		if state.Style == terminal.Faint {
			style = terminal.Faint
		}
		activity := work.Activity
		if work.Reason != "" && work.State != api.StateHandedOff { // printHandOffs has that reason.
			activity = string(work.State) + ": " + work.Reason
		}
		table.AddRow(
			state,
			terminal.Field{Text: work.Name, Style: style},
			terminal.Field{Text: shortRepoNames[work.Repo], Style: style},
			terminal.Field{Text: work.Branch, Style: style},
			terminal.Field{Text: work.Goal, Style: style},
			terminal.Field{Text: terminal.FormatAge(work.UpdatedAt), Style: style},
			terminal.Field{Text: work.Claim.Short(), Style: terminal.Faint},
			FormatSession(work),
			terminal.Field{Text: work.Model, Style: terminal.Faint},
			terminal.Field{Text: activity, Style: style},
		)
	}
	return table
}

// formatStateCounts returns a list such as "1 waiting, 3 idle". claims must be sorted by state.
func formatStateCounts(claims []api.Work) string {
	return formatRunLengths(claims, func(work api.Work) string { return string(work.State) })
}

// formatRunLengths counts the consecutive elements that have the same label.
func formatRunLengths[T any](elements []T, getLabel func(T) string) string {
	var counts []string
	count := 0
	for i, element := range elements {
		count++
		if i+1 == len(elements) || getLabel(elements[i+1]) != getLabel(element) {
			counts = append(counts, fmt.Sprint(count, " ", getLabel(element)))
			count = 0
		}
	}
	return strings.Join(counts, ", ")
}

// printHandOffs prints what someone needs to resume each claim, which a narrow table would truncate.
func printHandOffs(screen *terminal.Screen, claims []api.Work) {
	for _, work := range claims {
		if work.State == api.StateHandedOff && work.Reason != "" {
			screen.PrintLine("Claim %s was handed off: %.300s", work.Claim.Short(), work.Reason)
		}
	}
}

func printUnreachableMachines(screen *terminal.Screen, claims []api.Work) {
	isPrinted := map[string]bool{}
	for _, work := range claims {
		if work.State == api.StateUnreachable && !work.LastSeenAt.IsZero() && !isPrinted[work.Name] {
			isPrinted[work.Name] = true
			age := terminal.FormatAgo(work.LastSeenAt)
			screen.PrintStyledLine(terminal.Faint, "%s was last seen %s.", work.Name, age)
		}
	}
}

// abbreviateRepos maps each repository in claims to its last path element or, if that is ambiguous, to itself.
func abbreviateRepos(claims []api.Work) map[string]string {
	shortNames := map[string]string{"": ""}
	repoCounts := map[string]int{}
	for _, work := range claims {
		if _, isKnown := shortNames[work.Repo]; !isKnown {
			shortName := path.Base(work.Repo)
			shortNames[work.Repo] = shortName
			repoCounts[shortName]++
		}
	}
	for repo, shortName := range shortNames {
		if repoCounts[shortName] > 1 {
			shortNames[repo] = repo
		}
	}
	return shortNames
}

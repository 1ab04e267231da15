package render

import (
	"fmt"
	"strings"

	"creatura/cmd/internal/terminal"
	"creatura/node/api"
)

const (
	maxOverlapLineCount = 10
	maxNameCount        = 3
)

// PrintOverlaps prints a line for each file and each worktree that workers contend for.
func PrintOverlaps(screen *terminal.Screen, board api.Board) {
	for _, overlap := range board.Overlaps[:min(len(board.Overlaps), maxOverlapLineCount)] {
		verb := "have"
		if len(overlap.Editors) == 1 {
			verb = "has"
		}
		line := fmt.Sprintf("Overlap: %s %s edited %s", joinNames(overlap.Editors), verb, overlap.Path)
		if overlap.Reservation != nil {
			line += ", and " + overlap.Reservation.FormatExplanation()
		}
		screen.PrintStyledLine(terminal.Alert, "%s.", line)
	}
	if omittedCount := len(board.Overlaps) - maxOverlapLineCount; omittedCount > 0 {
		omitted := terminal.FormatCount(omittedCount, "more file", "more files")
		screen.PrintStyledLine(terminal.Alert, "Workers overlap in %s.", omitted)
	}
	for _, shared := range board.SharedCheckouts[:min(len(board.SharedCheckouts), maxOverlapLineCount)] {
		const format = "Shared checkout: %s run in %s on %s; `git worktree add` gives each its own."
		screen.PrintStyledLine(terminal.Alert, format, joinNames(shared.Workers), shared.Directory, shared.Machine)
	}
}

// PrintCoveredEdits prints the other workers' recent edits that a new reservation covers.
func PrintCoveredEdits(screen *terminal.Screen, reserved api.Reserved) {
	for _, edit := range reserved.RecentEdits {
		screen.PrintStyledLine(terminal.Alert, "Note: %s.", edit.FormatExplanation())
	}
	if omittedCount := reserved.RecentEditCount - len(reserved.RecentEdits); omittedCount > 0 {
		omitted := terminal.FormatCount(omittedCount, "more recent edit", "more recent edits")
		screen.PrintStyledLine(terminal.Alert, "It covers %s.", omitted)
	}
}

func joinNames(names []string) string {
	if len(names) > maxNameCount {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNameCount], ", "), len(names)-maxNameCount)
	}
	lastIndex := len(names) - 1
	if lastIndex < 1 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:lastIndex], ", ") + " and " + names[lastIndex]
}

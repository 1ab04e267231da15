package render

import (
	"strings"
	"time"

	"creatura/cmd/internal/terminal"
	"creatura/node/api"
)

// ProvisionalNotice accompanies a reservation or a taken task that not every cell has confirmed.
const ProvisionalNotice = "This is provisional: an unreachable cell may have taken the same. " +
	"If it was first, you will be notified."

// ShortenRepoName returns the last path element of repo.
func ShortenRepoName(repo string) string { return repo[strings.LastIndex(repo, "/")+1:] }

// PrintReservations prints a table with one row for each reservation.
func PrintReservations(screen *terminal.Screen, reservations []api.Reservation) {
	if len(reservations) == 0 {
		screen.PrintLine("Nothing is reserved.")
		return
	}
	table := &terminal.Table{Columns: []terminal.Column{
		{Title: "REPO", MinWidth: 12},
		{Title: "PATHS", MinWidth: 24},
		{Title: "HOLDER", MinWidth: 12},
		{Title: "LEFT"},
		{Title: "GOAL", MinWidth: 16, IsOptional: true},
	}}
	for _, reservation := range reservations {
		table.AddTextRow(
			ShortenRepoName(reservation.Repo),
			reservation.Glob,
			reservation.Holder.Name,
			terminal.FormatDuration(time.Until(reservation.ExpiresAt)),
			reservation.Holder.Goal,
		)
	}
	screen.PrintTable(table)
}

// PrintTasks prints a table with one row for each task.
func PrintTasks(screen *terminal.Screen, tasks []api.Task) {
	if len(tasks) == 0 {
		screen.PrintLine("No tasks.")
		return
	}
	table := &terminal.Table{Columns: []terminal.Column{
		{Title: "ID"},
		{Title: "STATE"},
		{Title: "GOAL", MinWidth: 20},
		{Title: "FOR", MinWidth: 8},
		{Title: "HOLDER", MinWidth: 12},
		{Title: "NOTE", MinWidth: 12, IsOptional: true},
		{Title: "REPO", MinWidth: 8, IsOptional: true},
		{Title: "AGE", IsOptional: true},
	}}
	for _, task := range tasks {
		table.AddTextRow(
			task.ID.Short(),
			string(task.State),
			task.Goal,
			task.Assignee,
			task.Holder,
			task.Note,
			ShortenRepoName(task.Repo),
			terminal.FormatAge(task.AddedAt),
		)
	}
	screen.PrintTable(table)
}

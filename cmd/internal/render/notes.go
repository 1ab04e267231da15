package render

import (
	"fmt"

	"creatura/cmd/internal/terminal"
	"creatura/node/api"
)

// PrintNotes prints a table with the start of each note.
func PrintNotes(screen *terminal.Screen, notes []api.Note) {
	if len(notes) == 0 {
		screen.PrintLine("No notes.")
		return
	}
	table := &terminal.Table{Columns: []terminal.Column{
		{Title: "REF"},
		{Title: "BY", MinWidth: 8},
		{Title: "AGE"},
		{Title: "TEXT", MinWidth: 20},
	}}
	for _, note := range notes {
		if note.IsChannel {
			table.AddTextRow(note.Ref, "", "", "(a channel)")
		} else {
			table.AddTextRow(note.Ref, note.Name, terminal.FormatAge(note.Time), fmt.Sprintf("%.200s", note.Text))
		}
	}
	screen.PrintTable(table)
}

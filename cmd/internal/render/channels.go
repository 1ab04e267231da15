package render

import (
	"fmt"
	"strconv"

	"creatura/cmd/internal/terminal"
	"creatura/node/api"
)

// PrintChannels prints a table with one row for each channel.
func PrintChannels(screen *terminal.Screen, channels []api.Channel) {
	table := &terminal.Table{Columns: []terminal.Column{
		{Title: "CHANNEL"},
		{Title: "UNREAD"},
		{Title: "LAST"},
		{Title: "NOTE", MinWidth: 30},
	}}
	for _, channel := range channels {
		unreadStyle := terminal.Faint
		if channel.UnreadCount > 0 {
			unreadStyle = terminal.Bold
		}
		table.AddRow(
			terminal.Field{Text: channel.Ref},
			terminal.Field{Text: strconv.Itoa(channel.UnreadCount), Style: unreadStyle},
			terminal.Field{Text: "#" + strconv.Itoa(int(channel.HighWater)), Style: terminal.Faint},
			terminal.Field{Text: DescribeChannel(channel)},
		)
	}
	screen.PrintTable(table)
}

// DescribeChannel returns a note if channel is deleted, closed or linked to an external service, and otherwise "".
func DescribeChannel(channel api.Channel) string {
	link := channel.Link
	switch {
	case channel.IsDeleted:
		return "deleted"
	case channel.ClosedBy != "":
		return "closed: it overlaps " + channel.ClosedBy
	case link == nil:
		return ""
	}
	note := fmt.Sprintf("leaves the fleet for %s %s, by way of %s", link.Provider, link.Destination, link.Carrier)
	if link.Problem != "" {
		note = fmt.Sprintf("%d waiting (%s); %s", link.PendingCount, link.Problem, note)
	}
	return note
}

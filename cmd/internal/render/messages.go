package render

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"creatura/cmd/internal/terminal"
	"creatura/ledger/id"
	"creatura/node/api"
)

// FormatTime formats t in the local time zone. It omits today's date.
func FormatTime(t time.Time) string {
	t = t.Local()
	if t.Format(time.DateOnly) == time.Now().Format(time.DateOnly) {
		return t.Format("15:04")
	}
	return t.Format("2006-01-02 15:04")
}

// PrintMessage prints a header line, the text of message as a quotation, and any attached file.
func PrintMessage(screen *terminal.Screen, message api.Message) {
	details := []string{FormatTime(message.Time), "id " + message.ID.Short()}
	if message.ReplyTo != (id.Hash{}) {
		details = append(details, "reply to "+message.ReplyTo.Short())
	}
	if message.IsUnread {
		details = append(details, "new")
	}
	screen.PrintFields(
		terminal.Field{Text: fmt.Sprintf("#%d ", message.Number), Style: terminal.Faint},
		terminal.Field{Text: message.Title(), Style: terminal.Bold},
		terminal.Field{Text: " · " + strings.Join(details, " · "), Style: terminal.Faint},
	)
	screen.PrintQuote(message.Text)

	file := message.File
	if file == nil {
		return
	}
	if file.Name == "" {
		screen.PrintStyledLine(terminal.Faint, "  file %s, which this cell cannot open", file.ID.Short())
		return
	}
	size := humanize.IBytes(file.SizeBytes)
	screen.PrintStyledLine(terminal.Faint, "  file %s (%s): %.200q", file.ID.Short(), size, file.Name)
}

// DescribeDelivery returns where a post has been replicated to.
func DescribeDelivery(delivery api.Delivery) string {
	switch delivery {
	case api.ReachedPeer:
		return "another computer has it"
	case api.ReachedHub:
		return "a hub has it"
	}
	return "it is stored only here so far, and is sent when a peer or hub is reachable"
}

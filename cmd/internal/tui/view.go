package tui

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"creatura/cmd/internal/render"
	"creatura/cmd/internal/terminal"
)

const (
	margin       = "  "
	cursorMarker = "› "
	// frameHeight counts the lines outside the body: tab bar, header, status line and footer.
	frameHeight = 4
)

func (m *model) bodyHeight() int { return max(m.height-frameHeight, 1) }

// maxScrollOffset is negative if the lines do not fill the body.
func (m *model) maxScrollOffset() int { return len(m.lines) - m.bodyHeight() }

func (m *model) listVisibleLines() []line {
	return m.lines[m.scrollOffset:min(m.scrollOffset+m.bodyHeight(), len(m.lines))]
}

// updateLayout renders the lines again, and keeps the cursor or the reading position visible.
func (m *model) updateLayout() {
	previousCursor := m.findCursor()
	isFirstRender := len(m.lines) == 0
	var anchor messageLineID
	if !isFirstRender {
		anchor = m.lines[min(max(m.scrollOffset, 0), len(m.lines)-1)].id
	}
	m.header, m.lines = m.renderContent()
	if m.findCursor() < 0 {
		m.selectNearestLine(previousCursor)
	}

	cursor := m.findCursor()
	firstUnread := m.findFirstUnreadLine()
	switch {
	case cursor >= 0:
		// One more line stays visible above the cursor, because it may be a group's title.
		m.scrollOffset = max(min(m.scrollOffset, cursor-1), cursor-m.bodyHeight()+1)
	case isFirstRender && firstUnread >= 0:
		m.scrollOffset = firstUnread
		m.isFollowing = firstUnread >= m.maxScrollOffset()
	case m.isFollowing:
		m.scrollOffset = m.maxScrollOffset()
	case anchor != (messageLineID{}):
		m.scrollOffset = slices.IndexFunc(m.lines, func(candidate line) bool {
			return candidate.id.message == anchor.message && candidate.id.index == anchor.index
		})
	}
	m.scrollOffset = max(min(m.scrollOffset, m.maxScrollOffset()), 0)
}

// selectNearestLine selects the first selectable line at or after index or, if there is none, the last one.
func (m *model) selectNearestLine(index int) {
	for i, candidate := range m.lines {
		if candidate.key == "" {
			continue
		}
		m.selectedKey = candidate.key
		if i >= index {
			return
		}
	}
}

// findFirstUnreadLine returns the index of the first line of the first unread message, or -1.
func (m *model) findFirstUnreadLine() int {
	for _, message := range m.snapshot.page.Messages {
		if message.IsUnread {
			return slices.IndexFunc(m.lines, func(candidate line) bool { return candidate.id.message == message.ID })
		}
	}
	return -1
}

func (m *model) View() tea.View {
	header := m.header
	body := m.listVisibleLines()
	if m.isHelpVisible {
		header, body = m.renderHelp()
	}
	rows := []string{margin + m.renderTabBar(), margin + header}
	for i := range m.bodyHeight() {
		switch {
		case i >= len(body):
			rows = append(rows, "")
		case m.isSelected(body[i]):
			rows = append(rows, cursorMarker+body[i].text)
		default:
			rows = append(rows, margin+body[i].text)
		}
	}
	rows = append(rows, margin+m.renderStatusLine(), margin+m.renderFooter())
	for i, row := range rows {
		rows[i] = ansi.Truncate(row, m.width, "")
	}
	view := tea.NewView(strings.Join(rows, "\n"))
	view.AltScreen = true
	return view
}

func (m *model) renderHelp() (string, []line) {
	var body []line
	for text := range strings.Lines(helpText) {
		body = append(body, line{text: m.formatText(terminal.Plain, "%s", text)})
	}
	return m.formatText(terminal.Bold, "Keys"), body
}

func (m *model) renderTabBar() string {
	if m.snapshot.sequence == 0 {
		return m.formatText(terminal.Bold, "creatura")
	}
	unreadCount := 0
	for _, channel := range m.snapshot.channels {
		unreadCount += channel.UnreadCount
	}
	titles := [tabCount]string{
		sessionsTab: fmt.Sprintf("Sessions %d", len(m.snapshot.board.Work)),
		tasksTab:    fmt.Sprintf("Tasks %d", len(m.snapshot.tasks)),
		channelsTab: fmt.Sprintf("Channels %d new", unreadCount),
	}
	var fields []terminal.Field
	for i, title := range titles {
		if tab(i) == m.location.tab {
			fields = append(fields, terminal.Field{Text: "[" + title + "] ", Style: terminal.Bold})
		} else {
			fields = append(fields, terminal.Field{Text: " " + title + "  "})
		}
	}
	onlineCount := terminal.Field{Text: "  " + render.DescribeOnlineCount(m.snapshot.board), Style: terminal.Faint}
	return m.formatFields(append(fields, onlineCount)...)
}

// renderStatusLine returns the status message with the highest priority, or "".
func (m *model) renderStatusLine() string {
	board := m.snapshot.board
	switch {
	case m.loadError != "":
		return m.formatText(terminal.Red, "%s", m.loadError)
	case m.actionResult != "":
		return m.formatText(terminal.Plain, "%s", m.actionResult)
	case m.filter != "" && m.focus != filterField:
		return m.formatText(terminal.Plain, "Filter: %s", m.filter)
	case len(board.Caveats) > 0:
		return m.formatText(terminal.Alert, "%s", board.Caveats[0])
	case len(board.Warnings) > 0:
		warning := board.Warnings[len(board.Warnings)-1]
		age := terminal.FormatAgo(warning.Time)
		return m.formatText(terminal.Alert, "Warning from %s, %s: %s", warning.Name, age, warning.Text)
	case m.scrollOffset < m.maxScrollOffset():
		return m.formatText(terminal.Faint, "↓ %d more", m.maxScrollOffset()-m.scrollOffset)
	}
	return ""
}

// renderFooter returns the focused input field or, if there is none, the key bindings.
func (m *model) renderFooter() string {
	bindings := "enter open · / filter · tab next"
	switch {
	case m.focus == filterField:
		return m.renderInput("Filter: ", m.filter)
	case m.focus == draftField:
		return m.renderInput("Post: ", m.drafts[m.location.item])
	case m.focus != noField:
		return m.renderAnswerInput()
	case m.location.isInboxItem():
		bindings = m.listInboxBindings()
	case m.location.isChannel():
		bindings = "p post · / filter · esc back"
	case m.location.item != "":
		bindings = "/ filter · esc back"
	case m.location.tab == sessionsTab:
		bindings += " · g group"
	}
	return m.formatText(terminal.Faint, "%s · ? help · q quit", bindings)
}

// renderInput truncates the start of text, so that the caret stays visible.
func (m *model) renderInput(label, text string) string {
	const reservedWidth = len(margin) + 3 // The ellipsis, the caret and one spare column.
	text = terminal.SanitizeText(text)
	if excessWidth := ansi.StringWidth(label+text) + reservedWidth - m.width; excessWidth > 0 {
		text = ansi.TruncateLeft(text, excessWidth, "…")
	}
	return m.formatText(terminal.Plain, "%s%s▏", label, text)
}

package tui

import (
	"slices"
	"strings"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"

	"creatura/node/api"
)

// inputField identifies the text field that has the keyboard focus.
type inputField int

const (
	noField inputField = iota
	filterField
	draftField
	// The remaining fields belong to the answer form.
	denialField
	choiceField
	passphraseField
	confirmationField
)

// maxPreloadedUnreadCount bounds the unread messages that opening a channel loads.
const maxPreloadedUnreadCount = 1000

const helpText = `1 2 3, tab   sessions, tasks, channels
↑ ↓, k j     move
pgup pgdown  move by a page; home and end go to the first and last line
enter        open an inbox item, a claim's history or a channel
a d c        allow, deny, or choose an option for the open inbox item
x            dismiss an inbox item
esc          clear the filter, or go back
g            group sessions by machine or by repository
/            filter
p            write to the open channel; enter posts, esc keeps the draft
?            this help
q            quit`

func (m *model) handleKey(key tea.KeyPressMsg) tea.Cmd {
	keyName := key.String()
	m.actionResult = ""
	switch {
	case keyName == "ctrl+c", keyName == "q" && m.focus == noField:
		return tea.Quit
	case m.focus != noField:
		return m.handleInputKey(key)
	case m.isHelpVisible || keyName == "?":
		m.isHelpVisible = !m.isHelpVisible
		return nil
	}
	return m.handleCommandKey(keyName)
}

func (m *model) handleCommandKey(keyName string) tea.Cmd {
	switch keyName {
	case "1", "2", "3":
		return m.navigateTo(location{tab: tab(keyName[0] - '1')})
	case "tab":
		return m.navigateTo(location{tab: (m.location.tab + 1) % tabCount})
	case "shift+tab":
		return m.navigateTo(location{tab: (m.location.tab + tabCount - 1) % tabCount})
	case "enter", "right":
		return m.openSelectedItem()
	case "esc", "left":
		if m.filter == "" {
			return m.navigateTo(location{tab: m.location.tab})
		}
		m.filter = ""
	case "a", "c", "d", "x":
		return m.handleInboxKey(keyName)
	case "g":
		m.isGroupedByRepo = !m.isGroupedByRepo
	case "/":
		m.focus = filterField
	case "p":
		if m.location.isChannel() {
			m.focus = draftField
		}
	default:
		delta := m.getLineDelta(keyName)
		if m.findCursor() < 0 {
			return m.scrollBy(delta)
		}
		m.moveCursor(delta)
	}
	return nil
}

// getLineDelta returns the number of lines by which a key moves down, or 0 for any other key.
func (m *model) getLineDelta(keyName string) int {
	pageHeight := m.bodyHeight() - 1
	switch keyName {
	case "up", "k":
		return -1
	case "down", "j":
		return 1
	case "pgup":
		return -pageHeight
	case "pgdown", "space":
		return pageHeight
	case "home":
		return -len(m.lines)
	case "end":
		return len(m.lines)
	}
	return 0
}

func (m *model) navigateTo(destination location) tea.Cmd {
	m.location = destination
	m.filter = ""
	m.scrollOffset = 0
	m.isFollowing = destination.item != "" && !destination.isInboxItem()
	clear(m.displayedLines)
	return m.loadSnapshot("")
}

func (m *model) openSelectedItem() tea.Cmd {
	cursor := m.findCursor()
	if cursor < 0 || m.lines[cursor].item == "" {
		return nil
	}
	item := m.lines[cursor].item
	return m.navigateTo(location{tab: m.location.tab, item: item, messageLimit: m.getInitialMessageLimit(item)})
}

// getInitialMessageLimit returns a limit that includes the first unread message of the channel, if that is recent.
func (m *model) getInitialMessageLimit(ref string) int {
	for _, channel := range m.snapshot.channels {
		if channel.Ref == ref && channel.UnreadCount < maxPreloadedUnreadCount {
			return channel.UnreadCount + api.DefaultPageSize
		}
	}
	return api.DefaultPageSize
}

// findCursor returns the index of the selected line, or -1.
func (m *model) findCursor() int {
	return slices.IndexFunc(m.lines, m.isSelected)
}

func (m *model) isSelected(bodyLine line) bool {
	return bodyLine.key != "" && bodyLine.key == m.selectedKey
}

// moveCursor skips lines that are not selectable, and reverses direction at either end. A line must be selected.
func (m *model) moveCursor(delta int) {
	index := min(max(m.findCursor()+delta, 0), len(m.lines)-1)
	step := min(max(delta, -1), 1)
	for m.lines[index].key == "" {
		if index+step < 0 || index+step == len(m.lines) {
			step = -step
		}
		index += step
	}
	m.selectedKey = m.lines[index].key
}

// scrollBy scrolls a view that has no cursor. Scrolling past the top of a channel loads earlier messages.
func (m *model) scrollBy(delta int) tea.Cmd {
	m.scrollOffset += delta
	m.isFollowing = m.scrollOffset >= m.maxScrollOffset()
	if m.scrollOffset < 0 && m.snapshot.page.HasMore && m.snapshot.location == m.location {
		m.location.messageLimit = min(2*m.location.messageLimit, api.MaxPageSize)
		return m.loadSnapshot("")
	}
	return nil
}

func (m *model) handleInputKey(key tea.KeyPressMsg) tea.Cmd {
	switch key.String() {
	case "esc":
		if m.focus == filterField {
			m.filter = ""
		}
		m.focus = noField
		m.answer.text = ""
	case "enter":
		if field := m.focus; field >= denialField {
			m.focus = noField
			return m.submitAnswerField(field)
		}
		hasDraft := m.focus == draftField && strings.TrimSpace(m.drafts[m.location.item]) != ""
		m.focus = noField
		if hasDraft {
			return m.postDraft()
		}
	case "backspace":
		m.editInput(deleteLastRune)
	case "ctrl+w":
		m.editInput(deleteLastWord)
	case "ctrl+u":
		m.editInput(func(string) string { return "" })
	default:
		m.editInput(func(text string) string { return text + key.Text })
	}
	return nil
}

func deleteLastRune(text string) string {
	_, runeBytes := utf8.DecodeLastRuneInString(text)
	return text[:len(text)-runeBytes]
}

func deleteLastWord(text string) string {
	return text[:strings.LastIndex(strings.TrimRight(text, " "), " ")+1]
}

// editInput applies edit to the text of the focused field, if there is one.
func (m *model) editInput(edit func(string) string) {
	switch m.focus {
	case filterField:
		m.filter = edit(m.filter)
	case denialField, choiceField, passphraseField:
		m.answer.text = edit(m.answer.text)
	case draftField:
		draft := edit(m.drafts[m.location.item])
		// A terminal pastes line breaks as carriage returns.
		m.drafts[m.location.item] = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(draft)
	}
}

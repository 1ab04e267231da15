package tui

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"creatura/cmd/internal/render"
	"creatura/cmd/internal/terminal"
	"creatura/ledger/id"
	"creatura/ledger/index"
	"creatura/node/api"
)

// waitingGroup is the name of the group of sessions that wait for the user. It sorts first.
const waitingGroup = ""

// line is one rendered line of the scrollable body.
type line struct {
	text string
	// key identifies a selectable line across reloads. It is empty for any other line.
	key string
	// item is the location.item that the line opens, if any.
	item string
	// id is set for a line of a message.
	id messageLineID
}

// messageLineID identifies one line of a message that is wrapped at one width.
type messageLineID struct {
	message      id.Hash
	index, width int
}

// captureLines returns the lines that printTo prints to a screen as wide as the body.
func (m *model) captureLines(printTo func(*terminal.Screen)) []line {
	var output strings.Builder
	screen := m.screen.WithWriter(&output)
	screen.Width = max(m.width-len(margin), 1)
	printTo(screen)
	var lines []line
	for text := range strings.Lines(output.String()) {
		lines = append(lines, line{text: strings.TrimSuffix(text, "\n")})
	}
	return lines
}

func (m *model) formatFields(fields ...terminal.Field) string {
	return m.captureLines(func(screen *terminal.Screen) { screen.PrintFields(fields...) })[0].text
}

func (m *model) formatText(style terminal.Style, format string, args ...any) string {
	return m.formatFields(terminal.Field{Text: fmt.Sprintf(format, args...), Style: style})
}

// filterItems returns the items whose searchable fields contain every word of filter.
func filterItems[T any](filter string, items []T, listFields func(T) []string) []T {
	query := index.ParseQuery(filter)
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool {
		return len(query) > 0 && !query.Matches(strings.Join(listFields(item), " "))
	})
}

// renderPlaceholder returns the body of an empty list.
func (m *model) renderPlaceholder(text string) []line {
	if m.filter != "" {
		text = "Nothing matches the filter."
	}
	return []line{{text: m.formatText(terminal.Faint, "%s", text)}}
}

// renderContent returns the fixed header and the scrollable body for the current location.
func (m *model) renderContent() (header string, body []line) {
	isItemLoading := m.location.item != "" && m.snapshot.location.item != m.location.item
	switch {
	case m.snapshot.sequence == 0 || isItemLoading:
		return "", nil
	case m.location.isInboxItem():
		return m.renderInboxItem()
	case m.location.isChannel():
		return m.renderMessages()
	case m.location.item != "":
		return m.renderClaimHistory()
	case m.location.tab == tasksTab:
		return m.renderTasks()
	case m.location.tab == channelsTab:
		return m.renderChannels()
	}
	return m.renderSessions()
}

func (m *model) renderSessions() (string, []line) {
	groupNames, groups := m.groupSessions()
	if len(groups) == 0 {
		return "", append(
			m.renderInbox(),
			m.renderPlaceholder("No open work. A session appears here at its first prompt.")...)
	}
	// All groups share one table, so that their columns align.
	table := &terminal.Table{Columns: []terminal.Column{
		{Title: "STATE"},
		{Title: "WHERE", MinWidth: 20},
		{Title: "GOAL", MinWidth: 32},
		{Title: "AGE"},
		{Title: "SESSION", IsOptional: true},
		{Title: "ACTIVITY", MinWidth: 16, IsOptional: true},
		{Title: "MODEL", MinWidth: 16, IsOptional: true},
	}}
	for _, groupName := range groupNames {
		for _, work := range groups[groupName] {
			table.AddRow(
				render.FormatState(work.State),
				terminal.Field{Text: m.describeCheckout(work, groupName)},
				terminal.Field{Text: render.DescribeGoal(work)},
				terminal.Field{Text: terminal.FormatAge(work.UpdatedAt), Style: terminal.Faint},
				render.FormatSession(work),
				terminal.Field{Text: work.Activity},
				terminal.Field{Text: work.Model, Style: terminal.Faint},
			)
		}
	}
	rows := m.captureLines(func(screen *terminal.Screen) { screen.PrintTable(table) })
	header, body := rows[0].text, m.renderInbox()
	if len(body) > 0 {
		header, body = body[0].text, append(body[1:], line{}, rows[0])
	}
	rowIndex := 1
	for _, groupName := range groupNames {
		title := m.formatText(terminal.Bold, "%s (%d)", cmp.Or(groupName, "Waiting for you"), len(groups[groupName]))
		body = append(body, line{text: title})
		for _, work := range groups[groupName] {
			key := work.Claim.String() + work.Session
			body = append(body, line{text: rows[rowIndex].text, key: key, item: m.selectSessionItem(work)})
			rowIndex++
		}
	}
	return header, body
}

// groupSessions returns the group names in display order, and the sessions of each group that match the filter.
func (m *model) groupSessions() ([]string, map[string][]api.Work) {
	sessions := filterItems(m.filter, m.snapshot.board.Work, func(work api.Work) []string {
		return []string{string(work.State), work.Name, work.Repo, work.Branch, work.Goal, work.Tool, work.Worker}
	})
	groups := map[string][]api.Work{}
	for _, work := range sessions {
		groupName := work.Name
		if work.State == api.StateWaiting {
			groupName = waitingGroup
		} else if m.isGroupedByRepo {
			groupName = cmp.Or(work.Repo, "no repository")
		}
		groups[groupName] = append(groups[groupName], work)
	}
	groupNames := slices.SortedFunc(maps.Keys(groups), func(a, b string) int {
		return cmp.Or(cmp.Compare(rankGroup(groups[a]), rankGroup(groups[b])), cmp.Compare(a, b))
	})
	return groupNames, groups
}

// rankGroup sorts a group that has no live session last. The board lists live sessions first.
func rankGroup(sessions []api.Work) int {
	if state := sessions[0].State; state == api.StateDead || state == api.StateUnreachable {
		return 1
	}
	return 0
}

// describeCheckout returns two of the machine, repository and branch of work, omitting what its group's title shows.
func (m *model) describeCheckout(work api.Work, groupName string) string {
	repo := render.ShortenRepoName(work.Repo)
	switch {
	case groupName == waitingGroup:
		return strings.TrimSpace(work.Name + " " + repo)
	case m.isGroupedByRepo:
		return strings.TrimSpace(work.Name + " " + work.Branch)
	}
	return strings.TrimSpace(repo + " " + work.Branch)
}

// formatClaimID returns "" for the zero ID.
func formatClaimID(claim id.Hash) string {
	if claim == (id.Hash{}) {
		return ""
	}
	return claim.String()
}

func (m *model) renderTasks() (string, []line) {
	tasks := filterItems(m.filter, m.snapshot.tasks, func(task api.Task) []string {
		return []string{string(task.State), task.Goal, task.Holder, task.Assignee, task.Repo}
	})
	if len(tasks) == 0 {
		return "", m.renderPlaceholder("No open tasks. Add one with `creatura task add --goal TEXT`.")
	}
	lines := m.captureLines(func(screen *terminal.Screen) { render.PrintTasks(screen, tasks) })
	body := lines[1:]
	for i, task := range tasks {
		body[i].key = task.ID.String()
		body[i].item = formatClaimID(task.Claim)
	}
	return lines[0].text, body
}

func (m *model) renderChannels() (string, []line) {
	channels := filterItems(m.filter, m.snapshot.channels, func(channel api.Channel) []string {
		return []string{channel.Ref}
	})
	if len(channels) == 0 {
		return "", m.renderPlaceholder("No channels.")
	}
	lines := m.captureLines(func(screen *terminal.Screen) { render.PrintChannels(screen, channels) })
	body := lines[1:]
	for i, channel := range channels {
		body[i].key = channel.Ref
		body[i].item = channel.Ref
	}
	return lines[0].text, body
}

func (m *model) renderClaimHistory() (string, []line) {
	history := m.snapshot.history
	work := history.Work
	goal := terminal.Field{Text: " " + work.Goal, Style: terminal.Bold}
	header := m.formatFields(render.FormatState(work.State), goal)

	var body []line
	addLine := func(style terminal.Style, format string, args ...any) {
		body = append(body, line{text: m.formatText(style, format, args...)})
	}
	claimID := work.Claim.Short()
	details := strings.Join([]string{claimID, work.Name, work.Repo, work.Branch, work.Tool, work.Worker}, " ")
	addLine(terminal.Faint, "%s", strings.Join(strings.Fields(details), " · "))
	if history.OmittedCount > 0 {
		addLine(terminal.Faint, "%d earlier entries: creatura cell ledger --path %s", history.OmittedCount, claimID)
	}
	body = append(body, m.renderEntries(history.Entries)...)
	for _, file := range history.Files {
		addLine(terminal.Plain, "file %s (%s) %s", file.ID.Short(), humanize.IBytes(file.SizeBytes), file.Name)
	}
	for _, path := range work.Files {
		addLine(terminal.Faint, "edited %s", path)
	}
	return header, body
}

func (m *model) renderEntries(entries []api.Entry) []line {
	entries = filterItems(m.filter, entries, func(entry api.Entry) []string {
		return []string{entry.Name, entry.Kind, entry.Summary}
	})
	table := &terminal.Table{Columns: []terminal.Column{
		{Title: "TIME"},
		{Title: "MACHINE", MinWidth: 8},
		{Title: "KIND"},
		{Title: "WHAT", MinWidth: 30},
	}}
	for _, entry := range entries {
		table.AddTextRow(render.FormatTime(entry.Time), entry.Name, entry.Kind, entry.Summary)
	}
	return m.captureLines(func(screen *terminal.Screen) { screen.PrintTable(table) })
}

func (m *model) renderMessages() (string, []line) {
	page := m.snapshot.page
	messages := filterItems(m.filter, page.Messages, func(message api.Message) []string {
		return []string{message.Title(), message.Text}
	})
	var body []line
	for _, message := range messages {
		lines := m.captureLines(func(screen *terminal.Screen) { render.PrintMessage(screen, message) })
		for i := range lines {
			lines[i].id = messageLineID{message: message.ID, index: i, width: m.width}
		}
		body = append(body, lines...)
	}
	if len(body) == 0 {
		body = m.renderPlaceholder("No messages. Press p to write one.")
	}
	details := strings.Join(append([]string{render.DescribeChannel(page.Channel)}, page.Caveats...), " ")
	if page.Channel.UnreadCount > 0 {
		details = fmt.Sprintf("%d unread %s", page.Channel.UnreadCount, details)
	}
	return m.formatText(terminal.Bold, "%s  %s", m.location.item, details), body
}

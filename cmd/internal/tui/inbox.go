package tui

import (
	"context"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"creatura/cmd/internal/hints"
	"creatura/cmd/internal/render"
	"creatura/cmd/internal/terminal"
	"creatura/ledger/id"
	"creatura/node/api"
	"creatura/node/client"
	"creatura/node/controlkey"
)

// inboxPrefix starts the location.item of an inbox item, and is followed by its ID.
const inboxPrefix = "inbox:"

// answerForm is an answer that is being entered.
type answerForm struct {
	// shown is what was on the screen at the first key, and is what gets signed.
	shown    api.ItemDetails
	decision api.Decision
	text     string
}

// renderInbox returns the lines that precede the sessions.
func (m *model) renderInbox() []line {
	items := filterItems(m.filter, m.snapshot.inbox, func(item api.InboxItem) []string {
		return []string{string(item.Kind), item.Name, item.Goal, item.Summary, item.Tool}
	})
	if len(items) == 0 {
		return nil
	}
	lines := m.captureLines(func(screen *terminal.Screen) { screen.PrintTable(render.BuildInboxTable(items, false)) })
	lines[0].text = m.formatText(terminal.Bold, "Inbox (%d)", len(items))
	for i, item := range items {
		lines[i+1].key = inboxPrefix + item.ID.String()
		lines[i+1].item = lines[i+1].key
	}
	return lines
}

// selectSessionItem returns what the row of work opens: its prompt if it has one, and otherwise its history.
func (m *model) selectSessionItem(work api.Work) string {
	for _, item := range m.snapshot.inbox {
		if item.Claim == work.Claim && item.IsPrompt() {
			return inboxPrefix + item.ID.String()
		}
	}
	return formatClaimID(work.Claim)
}

func (m *model) renderInboxItem() (string, []line) {
	details := m.snapshot.details
	if details == nil {
		return m.formatText(terminal.Bold, "This item has been answered or dismissed."), nil
	}
	lines := m.captureLines(func(screen *terminal.Screen) { render.PrintItem(screen, *details) })
	body := lines[1:]
	if details.Limitation != "" {
		body = append(
			body,
			line{text: m.formatText(terminal.Alert, "It cannot be answered here: %s.", details.Limitation)},
		)
	}
	for i := range body {
		body[i].id = messageLineID{message: details.ID, index: i, width: m.width}
	}
	return lines[0].text, body
}

func (m *model) listInboxBindings() string {
	details := m.snapshot.details
	switch {
	case details == nil:
		return "esc back"
	case !details.IsAnswerable:
		return "x dismiss · esc back"
	case len(details.Prompt.Questions) > 0:
		return "c choose · d decline · x dismiss · esc back"
	}
	return "a allow once · d deny · x dismiss · esc back"
}

// markDisplayedPrompt records which lines of the open item have been visible.
func (m *model) markDisplayedPrompt() {
	if m.location.isInboxItem() && !m.isHelpVisible {
		for _, visibleLine := range m.listVisibleLines() {
			m.displayedLines[visibleLine.id] = true
		}
	}
}

func (m *model) handleInboxKey(keyName string) tea.Cmd {
	if keyName == "x" {
		return m.dismissItem()
	}
	details := m.snapshot.details
	if !m.location.isInboxItem() || m.snapshot.location != m.location || details == nil || !details.IsAnswerable {
		return nil
	}
	m.answer = answerForm{shown: *details}
	isQuestion := len(details.Prompt.Questions) > 0
	switch {
	case m.isAgentShell:
		m.actionResult = "This is an agent's shell, and only a person may answer; use another terminal."
	case keyName == "d":
		m.focus = denialField
	case slices.ContainsFunc(m.lines, func(bodyLine line) bool { return !m.displayedLines[bodyLine.id] }):
		m.actionResult = "Some lines have not been on the screen. Scroll through all of it first."
	case keyName == "c" && isQuestion:
		m.focus = choiceField
	case keyName == "a" && !isQuestion:
		m.answer.decision.Verdict = api.VerdictAllow
		m.focus = m.selectApprovalField()
	}
	return nil
}

// selectApprovalField makes every approval take Enter, so that a stray key approves nothing.
func (m *model) selectApprovalField() inputField {
	if m.controlKey.Matches(*m.answer.shown.ControlKey) {
		return confirmationField
	}
	return passphraseField
}

// renderAnswerInput returns the footer for a field of the answer form.
func (m *model) renderAnswerInput() string {
	form := &m.answer
	switch m.focus {
	case denialField:
		return m.renderInput("Deny, with the message: ", form.text)
	case choiceField:
		const format = "Question %d of %d; an option's number, or text: "
		return m.renderInput(
			fmt.Sprintf(format, len(form.decision.Choices)+1, len(form.shown.Prompt.Questions)),
			form.text,
		)
	case passphraseField:
		label := "Passphrase, to " + controlkey.DescribeDecision(form.decision) + ": "
		return m.renderInput(label, strings.Repeat("*", len([]rune(form.text))))
	default:
		return m.formatText(terminal.Alert, "Enter allows this once; esc cancels.")
	}
}

// submitAnswerField advances the answer form after Enter in field.
func (m *model) submitAnswerField(field inputField) tea.Cmd {
	form := &m.answer
	text := strings.TrimSpace(form.text)
	form.text = ""
	switch field {
	case passphraseField:
		return m.sendAnswer(text)
	case denialField:
		form.decision = api.Decision{Verdict: api.VerdictDeny, Message: text}
	case choiceField:
		if text != "" {
			form.decision.Choices = append(form.decision.Choices, text)
		}
		if len(form.decision.Choices) < len(form.shown.Prompt.Questions) {
			m.focus = choiceField
			return nil
		}
		form.decision = controlkey.NewChoiceDecision(*form.shown.Prompt, form.decision.Choices)
	}
	if m.selectApprovalField() == passphraseField {
		m.focus = passphraseField
		return nil
	}
	return m.sendAnswer("")
}

// inboxResult is the outcome of an answer or a dismissal.
type inboxResult struct {
	text string
	// isDone is set if the item has left the inbox.
	isDone bool
	// controlKey is set if the passphrase was right.
	controlKey *controlkey.Unlocked
}

// sendAnswer uses passphrase unless the key is already unlocked.
func (m *model) sendAnswer(passphrase string) tea.Cmd {
	form, key := m.answer, m.controlKey
	m.actionResult = "Sending…"
	return m.newCommand(func(ctx context.Context, nodeClient *client.Client) tea.Msg {
		var err error
		if !key.Matches(*form.shown.ControlKey) {
			if key, err = controlkey.Unlock(*form.shown.ControlKey, passphrase); err != nil {
				return inboxResult{text: "Not sent: " + err.Error()}
			}
		}
		signed, err := key.Sign(controlkey.NewAnswer(form.shown, form.decision))
		if err == nil {
			_, err = client.Call(ctx, nodeClient, api.SendAnswer, signed)
		}
		if err != nil {
			return inboxResult{text: hints.FormatForCLI(err), controlKey: key}
		}
		return inboxResult{
			text:       render.DescribeAnswer(form.shown.InboxItem, form.decision),
			isDone:     true,
			controlKey: key,
		}
	})
}

// dismissItem dismisses the open item or, in the list, the selected one.
func (m *model) dismissItem() tea.Cmd {
	item := m.location.item
	if item == "" && m.findCursor() >= 0 {
		item = m.selectedKey
	}
	itemID, isInboxItem := strings.CutPrefix(item, inboxPrefix)
	if !isInboxItem {
		return nil
	}
	return m.newCommand(func(ctx context.Context, nodeClient *client.Client) tea.Msg {
		if _, err := client.Call(
			ctx,
			nodeClient,
			api.DismissItems,
			api.DismissRequest{IDs: []string{itemID}},
		); err != nil {
			return inboxResult{text: hints.FormatForCLI(err)}
		}
		return inboxResult{text: "Dismissed.", isDone: true}
	})
}

// announceNewItems rings the bell and sends a terminal notice (OSC 9) for the items that are new since the first load.
func (m *model) announceNewItems() tea.Cmd {
	isFirstLoad := m.announcedKeys == nil
	if isFirstLoad {
		m.announcedKeys = map[id.Hash]bool{}
	}
	var newItems []api.InboxItem
	for _, item := range m.snapshot.inbox {
		if !m.announcedKeys[item.Key] {
			m.announcedKeys[item.Key] = true
			newItems = append(newItems, item)
		}
	}
	if isFirstLoad || len(newItems) == 0 {
		return nil
	}
	return tea.Raw("\a" + ansi.Notify("creatura: "+render.CountItems(newItems)))
}

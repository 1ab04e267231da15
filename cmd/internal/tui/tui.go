// Package tui implements `creatura watch`, a live full-screen view of the inbox, sessions, tasks and channels.
//
// It is a Bubble Tea program. load.go queries the node, keys.go handles input, content.go turns a snapshot into
// lines, and view.go scrolls and draws them. inbox.go shows and answers inbox items.
package tui

import (
	"cmp"
	"context"
	"errors"
	"strings"

	tea "charm.land/bubbletea/v2"

	"creatura/cmd/internal/terminal"
	"creatura/ledger/id"
	"creatura/node/api"
	"creatura/node/client"
	"creatura/node/controlkey"
)

type tab int

const (
	sessionsTab tab = iota
	tasksTab
	channelsTab
	tabCount
)

// location selects the content of the screen: the list of a tab, or the details of one of its items.
type location struct {
	tab tab
	// item is a claim ID, a channel ref, or an inbox item with inboxPrefix. It is empty for the list.
	item string
	// messageLimit is the number of latest messages to load for a channel.
	messageLimit int
}

func (l location) isChannel() bool { return l.tab == channelsTab && l.item != "" }

func (l location) isInboxItem() bool {
	return l.tab == sessionsTab && strings.HasPrefix(l.item, inboxPrefix)
}

// nodeCall is a blocking request to the node.
type nodeCall func(context.Context, *client.Client) tea.Msg

type model struct {
	// newCommand returns a command that runs a call outside the event loop.
	newCommand    func(nodeCall) tea.Cmd
	screen        *terminal.Screen
	width, height int
	isAgentShell  bool

	location        location
	isGroupedByRepo bool
	isHelpVisible   bool
	focus           inputField
	filter          string
	// drafts has the unsent message of each channel, by ref.
	drafts map[string]string
	answer answerForm
	// controlKey stays unlocked from the first answer until the program exits.
	controlKey *controlkey.Unlocked
	// announcedKeys has the inbox items that need no bell.
	announcedKeys map[id.Hash]bool
	// actionResult describes the outcome of the user's last action.
	actionResult string

	// loadCount is the sequence number of the latest load.
	loadCount int
	snapshot  snapshot
	// loadError describes why snapshot is stale. It is empty after a successful load.
	loadError string

	header string
	lines  []line
	// selectedKey is the key of the line under the cursor. Unlike an index, it survives a reordering.
	selectedKey  string
	scrollOffset int
	// isFollowing keeps the last line of a claim's history or of a channel visible.
	isFollowing bool
	// displayedLines are the message lines that have been visible at the current location.
	displayedLines map[messageLineID]bool
}

// Run shows the view until the user quits. If the node stops, the view stays open and reconnects. In an agent's shell
// it answers no prompt.
func Run(ctx context.Context, nodeClient *client.Client, screen *terminal.Screen, isAgentShell bool) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	initialModel := &model{
		newCommand: func(call nodeCall) tea.Cmd {
			return func() tea.Msg { return call(ctx, nodeClient) }
		},
		screen:         screen,
		isAgentShell:   isAgentShell,
		drafts:         map[string]string{},
		displayedLines: map[messageLineID]bool{},
	}
	_, err := tea.NewProgram(initialModel, tea.WithContext(ctx)).Run()
	if errors.Is(err, tea.ErrInterrupted) {
		return nil
	}
	return err
}

func (m *model) Init() tea.Cmd { return m.waitForChange(snapshot{}) }

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var command tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
	case tea.KeyPressMsg:
		command = m.handleKey(msg)
	case tea.PasteMsg:
		m.editInput(func(text string) string { return text + msg.Content })
	case api.Change:
		return m, m.loadSnapshot(msg.Version)
	case snapshot:
		command = m.handleSnapshot(msg)
	case inboxResult:
		m.actionResult = msg.text
		m.controlKey = cmp.Or(msg.controlKey, m.controlKey)
		if msg.isDone && m.location.isInboxItem() && m.focus == noField {
			command = m.navigateTo(location{})
		}
	case postResult:
		m.handlePostResult(msg)
	default:
		return m, nil
	}
	m.updateLayout()
	m.markDisplayedPrompt()
	return m, tea.Batch(command, m.markDisplayedMessages())
}

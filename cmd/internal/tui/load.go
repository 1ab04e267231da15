package tui

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"creatura/cmd/internal/hints"
	"creatura/cmd/internal/render"
	"creatura/ledger/id"
	"creatura/node/api"
	"creatura/node/client"
)

const (
	// refreshInterval keeps the displayed ages current while nothing changes.
	refreshInterval = 5 * time.Second
	reconnectDelay  = 250 * time.Millisecond
	maxReloadDelay  = time.Second
	// unreachableVersion is the version of a node that does not respond.
	unreachableVersion = "none"
)

// snapshot is the result of one load: the node's responses for one location.
type snapshot struct {
	location location
	// sequence orders concurrent loads. It is 0 before the first one.
	sequence int
	// version is that of the change which triggered the load, or empty if the user triggered it.
	version      string
	loadDuration time.Duration
	err          error

	board api.Board
	inbox []api.InboxItem
	// details is nil if the open inbox item is gone.
	details  *api.ItemDetails
	tasks    []api.Task
	channels []api.Channel
	history  api.ClaimHistory
	page     api.Page
}

// waitForChange returns a command that blocks until the node's state is newer than previous,
// or refreshInterval elapses.
func (m *model) waitForChange(previous snapshot) tea.Cmd {
	return m.newCommand(func(ctx context.Context, nodeClient *client.Client) tea.Msg {
		// The delay limits the share of a busy node's time that reloads take.
		time.Sleep(min(2*previous.loadDuration, maxReloadDelay))
		request := api.ChangeRequest{Seen: previous.version, Wait: refreshInterval}
		change, err := client.Call(ctx, nodeClient, api.AwaitChange, request)
		if err != nil {
			time.Sleep(reconnectDelay)
			change.Version = unreachableVersion
		}
		return change
	})
}

func (m *model) loadSnapshot(version string) tea.Cmd {
	m.loadCount++
	result := snapshot{location: m.location, sequence: m.loadCount, version: version}
	return m.newCommand(func(ctx context.Context, nodeClient *client.Client) tea.Msg {
		startedAt := time.Now()
		result.err = result.queryNode(ctx, nodeClient)
		result.loadDuration = time.Since(startedAt)
		return result
	})
}

func (s *snapshot) queryNode(ctx context.Context, nodeClient *client.Client) error {
	var err error
	s.board, err = client.Call(ctx, nodeClient, api.Who, api.WhoRequest{})
	if err != nil {
		return err
	}
	s.inbox, err = client.Call(ctx, nodeClient, api.ListInbox, api.InboxRequest{})
	if err != nil {
		return err
	}
	s.tasks, err = client.Call(ctx, nodeClient, api.ListTasks, api.TasksRequest{})
	if err != nil {
		return err
	}
	s.channels, err = client.Call(ctx, nodeClient, api.ListChannels, api.ChannelsRequest{})
	if err != nil {
		return err
	}
	switch {
	case s.location.isInboxItem():
		request := api.ItemRequest{ID: strings.TrimPrefix(s.location.item, inboxPrefix)}
		details, err := client.Call(ctx, nodeClient, api.GetInboxItem, request)
		if api.HasCode(err, api.NotFound) {
			return nil
		}
		s.details = &details
		return err
	case s.location.isChannel():
		request := api.ReadRequest{Ref: s.location.item, Limit: s.location.messageLimit}
		s.page, err = client.Call(ctx, nodeClient, api.Read, request)
	case s.location.item != "":
		s.history, err = client.Call(ctx, nodeClient, api.GetClaimHistory, api.Target{Claim: s.location.item})
	}
	return err
}

func (m *model) handleSnapshot(loaded snapshot) tea.Cmd {
	var announcement tea.Cmd
	switch {
	case loaded.location != m.location || loaded.sequence < m.snapshot.sequence:
		// A later load supersedes this one.
	case errors.Is(loaded.err, client.ErrNotRunning) || errors.Is(loaded.err, client.ErrInterrupted):
		m.loadError = "The node is stopped, so this is out of date. Any creatura command starts it."
	case loaded.err != nil:
		m.loadError = hints.FormatForCLI(loaded.err)
	default:
		m.snapshot = loaded
		m.loadError = ""
		announcement = m.announceNewItems()
	}
	if loaded.version == "" {
		return announcement // The previous waitForChange is still pending.
	}
	return tea.Batch(announcement, m.waitForChange(loaded))
}

type postResult struct {
	request  api.PostRequest
	response api.Posted
	err      error
}

func (m *model) postDraft() tea.Cmd {
	request := api.PostRequest{Ref: m.location.item, Text: m.drafts[m.location.item]}
	delete(m.drafts, request.Ref)
	m.isFollowing = true
	return m.newCommand(func(ctx context.Context, nodeClient *client.Client) tea.Msg {
		response, err := client.Call(ctx, nodeClient, api.Post, request)
		return postResult{request: request, response: response, err: err}
	})
}

func (m *model) handlePostResult(result postResult) {
	if result.err != nil {
		m.drafts[result.request.Ref] = result.request.Text + m.drafts[result.request.Ref]
		m.actionResult = "Kept as a draft: " + hints.FormatForCLI(result.err)
		return
	}
	m.actionResult = "Posted; " + render.DescribeDelivery(result.response.Delivery) + "."
}

// markDisplayedMessages marks unread messages as read, in order, up to the first with a line that was never visible.
func (m *model) markDisplayedMessages() tea.Cmd {
	unmarked := m.snapshot.page.Shown
	if unmarked == nil || m.snapshot.location != m.location || m.filter != "" || m.isHelpVisible || m.loadError != "" {
		return nil
	}
	for _, visibleLine := range m.listVisibleLines() {
		m.displayedLines[visibleLine.id] = true
	}
	isDisplayed := m.findDisplayedMessages()
	slices.Sort(unmarked.Numbers)
	displayedCount := slices.IndexFunc(unmarked.Numbers, func(number uint32) bool { return !isDisplayed[number] })
	if displayedCount < 0 {
		displayedCount = len(unmarked.Numbers)
	}
	if displayedCount == 0 {
		return nil
	}
	request := *unmarked
	request.Numbers = unmarked.Numbers[:displayedCount]
	unmarked.Numbers = unmarked.Numbers[displayedCount:]
	return m.newCommand(func(ctx context.Context, nodeClient *client.Client) tea.Msg {
		// After a failure, the next snapshot lists the messages as unread again.
		_, _ = client.Call(ctx, nodeClient, api.MarkShown, request)
		return nil
	})
}

// findDisplayedMessages reports, by message number, whether every line of a message has been visible.
func (m *model) findDisplayedMessages() map[uint32]bool {
	hasHiddenLine := map[id.Hash]bool{}
	for _, bodyLine := range m.lines {
		if !m.displayedLines[bodyLine.id] {
			hasHiddenLine[bodyLine.id.message] = true
		}
	}
	isDisplayed := map[uint32]bool{}
	for _, message := range m.snapshot.page.Messages {
		isDisplayed[message.Number] = !hasHiddenLine[message.ID]
	}
	return isDisplayed
}

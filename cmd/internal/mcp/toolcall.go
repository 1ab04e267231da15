package mcp

import (
	"context"
	"time"

	"creatura/cmd/internal/terminal"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/client/workflow"
)

const (
	// pageRowCount prevents a listing from filling an agent's context.
	pageRowCount = 20
	// maxUnitCount prevents a duration argument from overflowing time.Duration.
	maxUnitCount = 1 << 20
)

// toolCall is the state of one call of a tool. It implements workflow.UI for a caller that cannot be prompted.
type toolCall struct {
	runner    *workflow.Runner
	directory string
	actor     api.Actor
	// isReporter is set if the cell can share no file.
	isReporter bool
	// out collects the text of the result.
	out *terminal.Screen
	// shown, if not nil, is marked as read after the result has been written.
	shown *api.Shown
}

func newToolCall(server *Server, out *terminal.Screen) *toolCall {
	call := &toolCall{directory: server.Directory, out: out}
	call.runner = &workflow.Runner{Home: server.Home, Client: server.Client, UI: call}
	return call
}

func (c *toolCall) Confirm(_ string, defaultAnswer bool) bool { return defaultAnswer }
func (c *toolCall) PrintNotice(format string, args ...any)    { c.out.PrintLine(format, args...) }
func (c *toolCall) PrintWarning(text string)                  { c.out.PrintLine("%s", text) }

// NewProgressBar returns a bar that draws nothing, because out is not a terminal.
func (c *toolCall) NewProgressBar() workflow.ProgressBar { return c.out.NewProgressBar() }

// CancelOnInterrupt installs no signal handler, because the server's context already has one.
func (c *toolCall) CancelOnInterrupt(ctx context.Context) (context.Context, context.CancelFunc) {
	return ctx, func() {}
}

// locateSession returns the calling session with its repository, branch and directory.
func (c *toolCall) locateSession(ctx context.Context) (work.SessionContext, error) {
	location, err := c.runner.Client.LocateDirectory(ctx, c.directory, "")
	if err != nil {
		return work.SessionContext{}, err
	}
	location.Tool = c.actor.Tool
	location.Session = c.actor.Session
	return location.SessionContext, nil
}

func (c *toolCall) printLines(lines []string) {
	for _, line := range lines {
		c.out.PrintLine("%s", line)
	}
}

// printPage passes one page of items to printItems, and prints the number of the next page. Pages start at 1.
func (c *toolCall) printPage[T any](items []T, pageNumber int, printItems func([]T)) {
	pageNumber = max(pageNumber, 1)
	skippedPageCount := min(pageNumber-1, len(items)) // The bound prevents an overflow below.
	start := min(skippedPageCount*pageRowCount, len(items))
	end := min(start+pageRowCount, len(items))
	printItems(items[start:end])
	if end < len(items) {
		c.out.PrintLine("%d more: page %d.", len(items)-end, pageNumber+1)
	}
}

func convertToDuration(unitCount int, unit time.Duration) time.Duration {
	return time.Duration(min(unitCount, maxUnitCount)) * unit
}

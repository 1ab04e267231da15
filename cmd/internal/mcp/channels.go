package mcp

import (
	"context"
	"slices"
	"strings"
	"time"

	"creatura/cmd/internal/render"
	"creatura/node/api"
)

const (
	// maxPageBytes is below the size at which any host tool truncates a result.
	maxPageBytes = 8 << 10
	// maxWaitTimeout is below the timeout that any host tool applies to a call.
	maxWaitTimeout = 50 * time.Second
	// recentMessageCount is how many messages read returns if none is unread.
	recentMessageCount = 5
)

type readArgs struct {
	Channel string `json:"channel,omitempty" jsonschema:"such as team"`
	Newest  bool   `json:"newest,omitempty"`
	Before  string `json:"before,omitempty" jsonschema:"message id"`
	Thread  string `json:"thread,omitempty" jsonschema:"message id"`
	Page    int    `json:"page,omitempty"`
}

func runRead(ctx context.Context, call *toolCall, args readArgs) error {
	if args.Channel == "" {
		return listChannels(ctx, call, args.Page)
	}
	request := api.ReadRequest{
		Actor:        call.actor,
		Ref:          args.Channel,
		Limit:        pageRowCount,
		MaxTextBytes: maxPageBytes,
		Before:       args.Before,
		Thread:       args.Thread,
		Unread:       !args.Newest && args.Before == "" && args.Thread == "",
	}
	page, err := call.runner.Call(ctx, api.Read, request)
	if err != nil {
		return err
	}
	if request.Unread && len(page.Messages) == 0 {
		call.out.PrintLine("Nothing is unread.")
		request.Unread = false
		request.Limit = recentMessageCount
		page, err = call.runner.Call(ctx, api.Read, request)
		if err != nil {
			return err
		}
	}
	call.printMessages(page)
	return nil
}

// listChannels prints the channels that have unread messages first.
func listChannels(ctx context.Context, call *toolCall, pageNumber int) error {
	channels, err := call.runner.Call(ctx, api.ListChannels, api.ChannelsRequest{Actor: call.actor})
	if err != nil {
		return err
	}
	slices.SortStableFunc(channels, func(a, b api.Channel) int { return min(b.UnreadCount, 1) - min(a.UnreadCount, 1) })
	call.printPage(channels, pageNumber, func(page []api.Channel) { render.PrintChannels(call.out, page) })
	return nil
}

// printMessages prints page, and schedules it to be marked as read.
func (c *toolCall) printMessages(page api.Page) {
	c.shown = page.Shown
	c.out.PrintLine("%s:", page.Channel.Ref)
	unreadCount := page.Channel.UnreadCount
	for _, message := range page.Messages {
		render.PrintMessage(c.out, message)
		if message.IsUnread {
			unreadCount--
		}
	}
	switch {
	case len(page.Messages) == 0:
		c.out.PrintLine("No messages.")
	case unreadCount > 0:
		c.out.PrintLine("%d more unread: read again, or set newest to skip ahead.", unreadCount)
	case page.HasMore:
		c.out.PrintLine("Earlier: before %s.", page.Messages[0].ID.Short())
	}
	c.printLines(page.Caveats)
}

type postArgs struct {
	Channel string `json:"channel"`
	Text    string `json:"text"`
	ReplyTo string `json:"reply_to,omitempty"`
	File    string `json:"file,omitempty" jsonschema:"id from share"`
}

func runPost(ctx context.Context, call *toolCall, args postArgs) error {
	posted, err := call.runner.Call(ctx, api.Post, api.PostRequest{
		Actor:   call.actor,
		Ref:     args.Channel,
		Text:    args.Text,
		ReplyTo: args.ReplyTo,
		File:    args.File,
	})
	if err != nil {
		return err
	}
	call.out.PrintLine("Posted %s as %s; %s.", posted.ID.Short(), posted.Name, render.DescribeDelivery(posted.Delivery))
	call.printLines(posted.Caveats)
	return nil
}

type waitArgs struct {
	Channel string `json:"channel,omitempty"`
	Seconds int    `json:"seconds,omitempty" jsonschema:"up to 50"`
}

func runWait(ctx context.Context, call *toolCall, args waitArgs) error {
	timeout := maxWaitTimeout
	if args.Seconds != 0 {
		timeout = min(convertToDuration(args.Seconds, time.Second), maxWaitTimeout)
	}
	deadline := time.Now().Add(timeout)
	request := api.WaitRequest{
		Actor:        call.actor,
		Refs:         strings.Fields(args.Channel),
		Limit:        pageRowCount,
		MaxTextBytes: maxPageBytes,
	}
	for {
		request.Timeout = time.Until(deadline)
		page, err := call.runner.Call(ctx, api.Wait, request)
		if err != nil {
			return err
		}
		if len(page.Messages) > 0 {
			call.printMessages(page)
			return nil
		}
		if page.IsStopping || !time.Now().Before(deadline) {
			call.out.PrintLine("Nothing new.")
			return nil
		}
	}
}

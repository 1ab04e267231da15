package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"creatura/cmd/internal/render"
	"creatura/cmd/internal/terminal"
	"creatura/gossip/syncutil"
	"creatura/node/api"
	"creatura/node/client"
)

// nodeRestartDelay lets the command that stopped the node use the home before a poll starts another node.
const nodeRestartDelay = time.Second

type channelReadOptions struct {
	actor        actorFlag
	shouldFollow bool
	request      api.ReadRequest
}

func newChannelReadCommand(env *environment) *cobra.Command {
	opts := new(channelReadOptions)
	cmd := &cobra.Command{
		Use:   "read REF",
		Short: "Show a channel's newest messages",
		Long: channelRefHelp + "\n" +
			"The messages are marked as read, unless a filter is set or an earlier message is still unread.",
		Example: formatExamples("creatura channel read team --unread"),
		Args:    bindArgs(&opts.request.Ref),
		RunE:    env.bindOptions(runChannelRead, opts),
	}
	opts.actor.addTo(cmd)
	flags := cmd.Flags()
	flags.BoolVarP(&opts.request.Unread, "unread", "u", false, "show the unread messages, oldest first")
	flags.BoolVarP(&opts.shouldFollow, "follow", "f", false, "keep showing messages as they arrive")
	flags.IntVarP(&opts.request.Limit, "limit", "n", api.DefaultPageSize, "show at most `n` messages")
	flags.StringVar(&opts.request.Before, "before", "", "show the messages before the one with this `id`")
	flags.StringVar(&opts.request.Thread, "thread", "", "show only the thread of the message with this `id`")
	flags.BoolVar(&opts.request.Mentions, "mentions", false, "show only the messages that mention you")
	flags.Uint32Var(&opts.request.Incarnation, "incarnation", 0,
		"show the `n`th channel that was created at REF, even if it is deleted")
	cmd.MarkFlagsMutuallyExclusive("follow", "before")
	cmd.MarkFlagsMutuallyExclusive("follow", "incarnation")
	return cmd
}

func runChannelRead(ctx context.Context, env *environment, opts *channelReadOptions) error {
	request := opts.request
	request.Actor = opts.actor.resolve(ctx, env)
	page, err := env.runner.Call(ctx, api.Read, request)
	if err != nil {
		return err
	}
	channel, err := printAndMarkRead(ctx, env, page, opts.shouldFollow)
	env.printWarnings(page.Caveats)
	if err != nil {
		return err
	}
	if opts.shouldFollow {
		request.After = &page.Next
		return followChannel(ctx, env, request)
	}
	if !env.isJSON {
		printPagingHints(env.errOut, request, page, channel)
	}
	return nil
}

// followChannel prints the messages after request.After as they arrive. It returns only on an error.
func followChannel(ctx context.Context, env *environment, request api.ReadRequest) error {
	request.Timeout = api.MaxWait
	for {
		page, err := pollMessages(ctx, env, api.Read, request)
		if err != nil {
			return err
		}
		if len(page.Messages) == 0 {
			continue
		}
		request.After = &page.Next
		_, err = printAndMarkRead(ctx, env, page, true)
		if err != nil && !errors.Is(err, client.ErrInterrupted) {
			return err
		}
	}
}

// pollMessages makes one long-polling call. If the node stops during it, as in an upgrade, the page is empty.
func pollMessages[Req any](
	ctx context.Context, env *environment, method api.Method[Req, api.Page], request Req,
) (api.Page, error) {
	page, err := env.runner.Call(ctx, method, request)
	isStopping := err == nil && page.IsStopping && len(page.Messages) == 0
	if isStopping || errors.Is(err, client.ErrInterrupted) {
		syncutil.Sleep(ctx, nodeRestartDelay)
		return api.Page{}, nil
	}
	return page, err
}

// printAndMarkRead marks the page as read only after all of it has been written, and returns the updated channel.
func printAndMarkRead(ctx context.Context, env *environment, page api.Page, isStreaming bool) (api.Channel, error) {
	if err := printMessages(env.streams, page.Messages, isStreaming); err != nil {
		return api.Channel{}, fmt.Errorf("the messages could not be printed, and stay unread: %w", err)
	}
	if page.Shown == nil {
		return page.Channel, nil
	}
	return env.runner.Call(ctx, api.MarkShown, *page.Shown)
}

// printMessages prints text or JSON. The JSON is one value per line if isStreaming is set, and otherwise an array.
func printMessages(s *streams, messages []api.Message, isStreaming bool) error {
	w := bufio.NewWriter(s.stdout) // It retains the first write error, which Screen does not report.
	encoder := newJSONEncoder(w)
	switch {
	case !s.isJSON:
		screen := s.out.WithWriter(w)
		for _, message := range messages {
			render.PrintMessage(screen, message)
		}
	case isStreaming:
		for _, message := range messages {
			if err := encoder.Encode(message); err != nil {
				return err
			}
		}
	default:
		if err := encoder.Encode(messages); err != nil {
			return err
		}
	}
	return w.Flush()
}

// printPagingHints explains how to see the remaining messages. channel is the state after page was marked as read.
func printPagingHints(out *terminal.Screen, request api.ReadRequest, page api.Page, channel api.Channel) {
	switch {
	case len(page.Messages) == 0 && request.Unread:
		out.PrintLine("Nothing is unread in %s.", channel.Ref)
	case len(page.Messages) == 0:
		out.PrintLine("No messages.")
	case page.HasMore && (request.Thread != "" || request.Mentions):
		out.PrintStyledLine(terminal.Faint, "There are more; raise --limit.")
	case page.HasMore && !request.Unread:
		out.PrintStyledLine(terminal.Faint, "For earlier messages, add --before %s.", page.Messages[0].ID.Short())
	}
	if channel.UnreadCount > 0 {
		out.PrintStyledLine(terminal.Faint, "%d still unread; --unread shows them, oldest first.", channel.UnreadCount)
	}
}

type channelWaitOptions struct {
	actor actorFlag
	// timeout is zero for no limit.
	timeout time.Duration
	request api.WaitRequest
}

func newChannelWaitCommand(env *environment) *cobra.Command {
	opts := new(channelWaitOptions)
	cmd := &cobra.Command{
		Use:   "wait [REF...]",
		Short: "Wait for unread messages, and show them",
		Long: "Without a REF, it waits on the channels that you watch (see `creatura register`). In a channel that\n" +
			"you watch with --mention-only, only a mention ends the wait.",
		Example: formatExamples("creatura channel wait team --timeout 10m"),
		Args:    bindArgList(&opts.request.Refs, 0),
		RunE:    env.bindOptions(runChannelWait, opts),
	}
	opts.actor.addTo(cmd)
	cmd.Flags().
		Var(optionalDurationValue{durationValue{&opts.timeout}}, "timeout", "exit 1 after this `duration` (default: no limit)")
	cmd.Flags().IntVarP(&opts.request.Limit, "limit", "n", api.DefaultPageSize, "show at most `n` messages")
	return cmd
}

func runChannelWait(ctx context.Context, env *environment, opts *channelWaitOptions) error {
	request := opts.request
	request.Actor = opts.actor.resolve(ctx, env)
	request.Timeout = api.MaxWait
	hasTimeout := opts.timeout != 0
	deadline := time.Now().Add(opts.timeout)
	for {
		if hasTimeout {
			request.Timeout = time.Until(deadline)
		}
		page, err := pollMessages(ctx, env, api.Wait, request)
		if err != nil {
			return err
		}
		if len(page.Messages) > 0 {
			if !env.isJSON {
				env.out.PrintStyledLine(terminal.Faint, "In %s:", page.Channel.Ref)
			}
			_, err := printAndMarkRead(ctx, env, page, false)
			return err
		}
		if hasTimeout && !time.Now().Before(deadline) {
			const format = "nothing new arrived within %v; wait again, or pass a longer --timeout"
			return api.Errorf(api.TimedOut, format, opts.timeout)
		}
	}
}

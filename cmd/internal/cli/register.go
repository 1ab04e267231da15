package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"creatura/cmd/internal/render"
	"creatura/cmd/internal/terminal"
	"creatura/node/api"
)

func newRegisterCommand(env *environment) *cobra.Command {
	cmd := newParentCommand("register", "Choose which channels notify which people and workers",
		newRegisterAddCommand(env), newRegisterListCommand(env), newRegisterRemoveCommand(env))
	cmd.Long = "The register is a table of subscriptions. Each row subscribes one attendee, a cell or a worker, to\n" +
		"one channel. The rows determine what `creatura attention` and `creatura channel wait` report, and\n" +
		"never grant or remove access. By default, everyone is subscribed to the team channel of their Apps."
	return cmd
}

type registerRowOptions struct{ request api.RowRequest }

func (opts *registerRowOptions) addFlags(cmd *cobra.Command) {
	addRequiredFlag(cmd, &opts.request.Attendee, "attendee",
		"a cell's `name` (covers its creatura and all its workers), a worker's handle, or session:ID")
	cmd.Flags().StringVar(&opts.request.App, "app", "", "the `name` of the App that stores the row (default: fleet)")
}

func newRegisterAddCommand(env *environment) *cobra.Command {
	opts := new(registerRowOptions)
	cmd := &cobra.Command{
		Use:   "add REF",
		Short: "Subscribe an attendee to a channel, or replace its row",
		Long: "If several rows for a channel apply to a worker, the most specific one is used: a row that names the\n" +
			"worker overrides one that names its cell, and a row added with --app overrides one added without.",
		Example: formatExamples(
			"# Notify laptop and its workers only when they are mentioned:",
			"creatura register add releases --attendee laptop --mention-only",
			"# Except one worker, which is notified of every message:",
			"creatura register add releases --attendee session:4f1c9a",
		),
		Args: bindArgs(&opts.request.Ref),
		RunE: env.bindOptions(runRegisterAdd, opts),
	}
	opts.addFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar((*string)(&opts.request.Role), "role", "BOTH",
		"the attendee's `role`: WATCH (is notified), POST (posts, and is not notified) or BOTH")
	flags.BoolVar(
		&opts.request.IsMentionOnly,
		"mention-only",
		false,
		"notify only of messages that mention the attendee",
	)
	flags.StringVar(&opts.request.Note, "note", "", "a `comment` on the row")
	return cmd
}

func runRegisterAdd(ctx context.Context, env *environment, opts *registerRowOptions) error {
	return env.callAndPrint(ctx, api.AddRow, opts.request, func(row api.Row) {
		printRowChange(env.out, "Set", row)
		if row.Reason != "" {
			const format = "The row is not fully in effect: %s. `creatura register list --help` explains the reasons."
			env.PrintWarning(fmt.Sprintf(format, row.Reason))
		}
	})
}

func newRegisterRemoveCommand(env *environment) *cobra.Command {
	opts := new(registerRowOptions)
	cmd := &cobra.Command{
		Use:   "remove REF",
		Short: "Remove an attendee's row for a channel",
		Long:  "The attendee keeps its access to the channel.",
		Args:  bindArgs(&opts.request.Ref),
		RunE:  env.bindOptions(runRegisterRemove, opts),
	}
	opts.addFlags(cmd)
	return cmd
}

func runRegisterRemove(ctx context.Context, env *environment, opts *registerRowOptions) error {
	return env.callAndPrint(ctx, api.RemoveRow, opts.request, func(row api.Row) {
		printRowChange(env.out, "Removed", row)
	})
}

func printRowChange(out *terminal.Screen, verb string, row api.Row) {
	const format = "%s the row for %s in %s. Every member of %s can see this change."
	out.PrintLine(format, verb, row.Attendee, row.Channel, row.App)
}

type registerListOptions struct {
	actor   actorFlag
	request api.RowsRequest
}

func newRegisterListCommand(env *environment) *cobra.Command {
	opts := new(registerListOptions)
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the rows, with a reason for each that is not fully in effect",
		Long: `The reasons:
  HOST_MEMORY_NOT_READABLE  the attendee is not a member of the channel's memory
  DRIVER_NOT_PARTICIPANT    the attendee is a member, but this cell is not
  CHANNEL_DELETED           the channel was deleted
  HOST_MEMORY_NOT_WRITABLE  the attendee or this cell has read-only access
  UNKNOWN_ACTOR             without --attendee, permission to post is not evaluated
  IMPERSONATION             --view-as never permits posting`,
		RunE: env.bindOptions(runRegisterList, opts),
	}
	opts.actor.addTo(cmd)
	flags := cmd.Flags()
	flags.StringVar(&opts.request.Attendee, "attendee", "", "list and evaluate the rows that apply to this `name`")
	flags.StringVar(&opts.request.ViewAs, "view-as", "", "list the rows that apply to this `name`, read-only")
	return cmd
}

func runRegisterList(ctx context.Context, env *environment, opts *registerListOptions) error {
	opts.request.Actor = opts.actor.resolve(ctx, env)
	return env.callAndPrint(ctx, api.ListRows, opts.request, func(rows []api.Row) {
		if len(rows) == 0 {
			env.out.PrintLine("No rows. By default, everyone is subscribed to the team channel of their Apps.")
			return
		}
		env.out.PrintTable(buildRegisterTable(rows))
	})
}

func buildRegisterTable(rows []api.Row) *terminal.Table {
	table := &terminal.Table{Columns: []terminal.Column{
		{Title: "CHANNEL"},
		{Title: "ATTENDEE", MinWidth: 8},
		{Title: "ROLE"},
		{Title: "REASON"},
		{Title: "APP", IsOptional: true},
		{Title: "NOTE", MinWidth: 10},
	}}
	for _, row := range rows {
		role := string(row.Role)
		if row.IsMentionOnly {
			role += ", mentions"
		}
		if row.IsOverridden {
			role += " (overridden)"
		}
		table.AddTextRow(row.Channel, row.Attendee, role, string(row.Reason), row.App, row.Note)
	}
	return table
}

type attentionOptions struct{ actor actorFlag }

func newAttentionCommand(env *environment) *cobra.Command {
	opts := new(attentionOptions)
	cmd := &cobra.Command{
		Use:     "attention",
		Short:   "Print the channels that have unread messages, for an agent's prompt",
		Long:    "It never prints the text of a message, and prints nothing if there is nothing to report.",
		Example: formatExamples(`codex exec "$(creatura attention) Fix the build"`),
		RunE:    env.bindOptions(runAttention, opts),
	}
	opts.actor.addTo(cmd)
	return cmd
}

func runAttention(ctx context.Context, env *environment, opts *attentionOptions) error {
	actor := opts.actor.resolve(ctx, env)
	summary, err := env.runner.Call(ctx, api.GetAttention, api.AttentionRequest{Actor: actor})
	if err != nil {
		return err
	}
	if env.isJSON {
		env.printWarnings(summary.Notifications) // The JSON value has only the channels.
	}
	err = env.printResult(summary.Channels, func() {
		fmt.Fprint(env.stdout, render.FormatAttention(summary, actor.Session))
	})
	if err != nil || len(summary.Notifications) == 0 {
		return err
	}
	request := api.AckNotificationsRequest{Actor: actor, Notifications: summary.Notifications}
	_, err = env.runner.Call(ctx, api.AckNotifications, request)
	return err
}

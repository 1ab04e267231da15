package cli

import (
	"context"
	"os"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"creatura/cmd/internal/terminal"
	"creatura/node/api"
)

func newNotifyCommand(env *environment) *cobra.Command {
	request := new(api.DestinationRequest)
	cmd := newParentCommand("notify", "Send notices of inbox items to the desktop, a phone or a chat",
		newNotifyAddCommand(env),
		&cobra.Command{Use: "list", Short: "List this computer's destinations", RunE: env.bind(runNotifyList)},
		&cobra.Command{
			Use:   "remove [ID]",
			Short: "Remove a destination, named by its id, its service or its URL",
			Args:  bindOptionalArg(&request.Name),
			RunE:  env.bindOptions(runNotifyRemove, request),
		},
		&cobra.Command{
			Use:   "test [ID]",
			Short: "Send a test notice to one destination, or to all",
			Args:  bindOptionalArg(&request.Name),
			RunE:  env.bindOptions(runNotifyTest, request),
		})
	cmd.Long = "This computer's node sends them for the whole fleet, so add a phone on one computer that stays on."
	return cmd
}

type notifyAddOptions struct {
	request api.AddDestinationRequest
	kinds   []string
}

func newNotifyAddCommand(env *environment) *cobra.Command {
	opts := new(notifyAddOptions)
	cmd := &cobra.Command{
		Use:   "add URL",
		Short: "Add a destination, or change its settings",
		Long: "URL is `desktop`; a shoutrrr URL (https://shoutrrr.nickfedor.com) for ntfy, Pushover, Gotify, Telegram,\n" +
			"Slack or Discord; generic+https://HOST/PATH for a webhook; or - to read one from stdin. It stays on this\n" +
			"computer. An outside service gets only the machine, the tool and the kind of an item.",
		Example: formatExamples("creatura notify add desktop", "creatura notify add ntfy://ntfy.sh/TOPIC --delay 30s"),
		Args:    bindArgs(&opts.request.URL),
		RunE:    env.bindOptions(runNotifyAdd, opts),
	}
	flags := cmd.Flags()
	opts.request.Delay = api.DefaultNoticeDelay
	flags.Var(optionalDurationValue{durationValue{&opts.request.Delay}}, "delay",
		"how long an item must wait before its notice")
	flags.BoolVar(&opts.request.HasDetails, "details", false, "also send the goal, and the start of what is asked")
	flags.StringSliceVar(&opts.kinds, "kind", nil, "send only these `kinds` of items, such as permission,question")
	return cmd
}

func runNotifyAdd(ctx context.Context, env *environment, opts *notifyAddOptions) error {
	// With --details, a destination receives what agents on every computer ask.
	if err := requirePerson(ctx, env); err != nil {
		return err
	}
	request := opts.request
	var err error
	if request.URL, err = env.resolveTextArg(request.URL); err != nil {
		return err
	}
	for _, kind := range opts.kinds {
		request.Kinds = append(request.Kinds, api.ItemKind(kind))
	}
	return env.callAndPrint(ctx, api.AddDestination, request, func(added api.Destination) {
		const format = "Destination %s (%s) gets a notice when an item has waited %s. `creatura notify test` tries it."
		env.out.PrintLine(format, added.ID, added.Service, added.Delay)
	})
}

func runNotifyList(ctx context.Context, env *environment) error {
	return env.callAndPrint(ctx, api.ListDestinations, api.None{}, func(destinations []api.Destination) {
		if len(destinations) == 0 {
			env.out.PrintLine("No destinations; `creatura notify add` adds one.")
			return
		}
		table := &terminal.Table{Columns: []terminal.Column{
			{Title: "ID"}, {Title: "SERVICE"}, {Title: "DELAY"}, {Title: "DETAILS"}, {Title: "KINDS"},
			{Title: "PROBLEM", IsDetail: true},
		}}
		for _, destination := range destinations {
			details := "no"
			if destination.HasDetails {
				details = "yes"
			}
			var kinds []string
			for _, kind := range destination.Kinds {
				kinds = append(kinds, string(kind))
			}
			table.AddTextRow(
				destination.ID,
				destination.Service,
				destination.Delay,
				details,
				strings.Join(kinds, ","),
				destination.Problem,
			)
		}
		env.out.PrintTable(table)
	})
}

func runNotifyRemove(ctx context.Context, env *environment, request *api.DestinationRequest) error {
	return env.callAndPrint(ctx, api.RemoveDestination, *request, func(removed api.Destination) {
		env.out.PrintLine("Removed destination %s (%s).", removed.ID, removed.Service)
	})
}

func runNotifyTest(ctx context.Context, env *environment, request *api.DestinationRequest) error {
	destinations, err := env.runner.Call(ctx, api.TestDestinations, *request)
	if err != nil {
		return err
	}
	var problems []string
	for _, destination := range destinations {
		if destination.Problem != "" {
			problems = append(problems, destination.ID+" ("+destination.Service+"): "+destination.Problem)
		}
	}
	if len(problems) > 0 {
		const format = "%d of %d test notices failed; check the URL and the service: %s"
		return api.Errorf(api.Failed, format, len(problems), len(destinations), strings.Join(problems, "; "))
	}
	return env.printResult(destinations, func() {
		env.out.PrintLine("Sent %s.", terminal.FormatCount(len(destinations), "test notice", "test notices"))
	})
}

// promptForDesktopNotices asks only on a computer that has a desktop and no destination.
func promptForDesktopNotices(ctx context.Context, env *environment) error {
	hasDesktop := os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != "" ||
		runtime.GOOS != "linux" && os.Getenv("SSH_CONNECTION") == ""
	if !hasDesktop {
		return nil
	}
	destinations, err := env.runner.Call(ctx, api.ListDestinations, api.None{})
	if err != nil || len(destinations) > 0 {
		return err
	}
	if !env.Confirm("Show a desktop notice when an agent needs you?", false) {
		env.PrintNotice("To get desktop notices later, run `creatura notify add desktop`.")
		return nil
	}
	request := api.AddDestinationRequest{URL: api.DesktopURL, Delay: api.DefaultNoticeDelay}
	_, err = env.runner.Call(ctx, api.AddDestination, request)
	return err
}

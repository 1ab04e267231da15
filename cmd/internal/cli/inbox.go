package cli

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"creatura/cmd/internal/render"
	"creatura/cmd/internal/terminal"
	"creatura/gossip/syncutil"
	"creatura/ledger/id"
	"creatura/node/api"
	"creatura/node/client"
)

const followRetryDelay = 500 * time.Millisecond

type inboxOptions struct{ shouldFollow, isOneLine bool }

func newInboxCommand(env *environment) *cobra.Command {
	opts := new(inboxOptions)
	cmd := &cobra.Command{
		Use:   "inbox",
		Short: "Show all that needs you, on every computer",
		Long: `The kinds, most urgent first:
  permission  an agent is waiting at a permission prompt
  question    an agent has asked a question
  failed      an error of the model's API ended a turn
  blocked     a claim's holder cannot continue
  dead        an agent's process exited without ending its session
  mention     an unread message mentions you
  finished    a turn has ended, and its session has had no prompt since`,
		Example: formatExamples(`tmux set -g status-right "#(creatura inbox --line)"`),
		RunE:    env.bindOptions(runInbox, opts),
	}
	cmd.Flags().BoolVarP(&opts.shouldFollow, "follow", "f", false,
		"keep printing new items; with --json, one object on each line")
	cmd.Flags().BoolVar(&opts.isOneLine, "line", false,
		"print the counts for a status line, or nothing if the inbox is empty; it does not start the node")
	cmd.MarkFlagsMutuallyExclusive("follow", "line")
	cmd.AddCommand(newInboxShowCommand(env), newDismissCommand(env))
	return cmd
}

func runInbox(ctx context.Context, env *environment, opts *inboxOptions) error {
	switch {
	case opts.isOneLine:
		return printInboxLine(ctx, env)
	case opts.shouldFollow:
		return followInbox(ctx, env)
	}
	unreachableNames, err := listUnreachableMachines(ctx, env)
	if err != nil {
		return err
	}
	return env.callAndPrint(ctx, api.ListInbox, api.InboxRequest{}, func(items []api.InboxItem) {
		switch {
		case len(items) > 0:
			render.PrintInbox(env.out, items)
			nextCommand := "jump"
			if slices.ContainsFunc(items, func(item api.InboxItem) bool { return item.IsAnswerable }) {
				nextCommand = "answer"
			}
			const format = "Next: `creatura inbox show ID`, `creatura %s ID` or `creatura inbox dismiss ID`."
			env.errOut.PrintStyledLine(terminal.Faint, format, nextCommand)
		case len(unreachableNames) == 0:
			env.out.PrintLine("Nothing needs you.")
		}
		for _, name := range unreachableNames {
			env.out.PrintStyledLine(
				terminal.Alert,
				"%s is unreachable, so its sessions may need you without being listed.",
				name,
			)
		}
	})
}

// listUnreachableMachines returns only those that have open work.
func listUnreachableMachines(ctx context.Context, env *environment) (names []string, err error) {
	if env.isJSON {
		return nil, nil // The JSON output has no field for them.
	}
	board, err := env.runner.Call(ctx, api.Who, api.WhoRequest{})
	for _, work := range board.Work {
		if work.State == api.StateUnreachable && !slices.Contains(names, work.Name) {
			names = append(names, work.Name)
		}
	}
	return names, err
}

func printInboxLine(ctx context.Context, env *environment) error {
	passiveClient := env.newPassiveClient()
	defer passiveClient.Close()
	items, err := client.Call(ctx, passiveClient, api.ListInbox, api.InboxRequest{OmitPrompts: true})
	line := render.CountItems(items)
	if errors.Is(err, client.ErrNotRunning) {
		line, err = "creatura is stopped", nil // An empty line would mean that nothing is waiting.
	}
	if err != nil {
		return err
	}
	return env.printResult(line, func() {
		if line != "" {
			env.out.PrintLine("%s", line)
		}
	})
}

// followInbox outlasts a restart of the node, and does not undo `node stop`.
func followInbox(ctx context.Context, env *environment) error {
	ctx, stop := env.CancelOnInterrupt(ctx)
	defer stop()
	passiveClient, err := env.startNodeOnce(ctx)
	if err != nil {
		return err
	}
	defer passiveClient.Close()
	var isPrinted map[id.Hash]bool
	var change api.Change
	for ctx.Err() == nil {
		var items []api.InboxItem
		change, err = client.Call(
			ctx,
			passiveClient,
			api.AwaitChange,
			api.ChangeRequest{Seen: change.Version, Wait: api.MaxWait},
		)
		if err == nil {
			items, err = client.Call(ctx, passiveClient, api.ListInbox, api.InboxRequest{})
		}
		if err != nil {
			syncutil.Sleep(ctx, followRetryDelay)
			continue
		}
		newItems := slices.DeleteFunc(slices.Clone(items), func(item api.InboxItem) bool { return isPrinted[item.ID] })
		isPrinted = map[id.Hash]bool{}
		for _, item := range items {
			isPrinted[item.ID] = true
		}
		for _, item := range newItems {
			if err := env.printResult(item, func() { printItemLine(env.out, item) }); err != nil {
				return err
			}
		}
	}
	return nil
}

func printItemLine(screen *terminal.Screen, item api.InboxItem) {
	screen.PrintFields(
		terminal.Field{
			Text:  item.Since.Local().Format(time.TimeOnly) + "  " + item.ID.Short() + "  ",
			Style: terminal.Faint,
		},
		render.FormatItemKind(item.Kind),
		terminal.Field{Text: "  " + item.Name + "  " + item.Goal + "  " + terminal.EscapeInvisible(item.Summary)},
	)
}

func newInboxShowCommand(env *environment) *cobra.Command {
	request := new(api.ItemRequest)
	return &cobra.Command{
		Use:   "show ID",
		Short: "Show an item, with all that it asks",
		Args:  bindArgs(&request.ID),
		RunE:  env.bindOptions(runInboxShow, request),
	}
}

func runInboxShow(ctx context.Context, env *environment, request *api.ItemRequest) error {
	details, err := env.runner.Call(ctx, api.GetInboxItem, *request)
	if err != nil {
		return err
	}
	details.ControlKey = nil // Its ciphertext does not belong in logs.
	return env.printResult(details, func() {
		render.PrintItem(env.out, details)
		if details.Limitation != "" {
			env.out.PrintLine("It cannot be answered here: %s.", details.Limitation)
		}
	})
}

func newDismissCommand(env *environment) *cobra.Command {
	request := new(api.DismissRequest)
	cmd := &cobra.Command{
		Use:   "dismiss [ID...]",
		Short: "Remove items from the inbox of every computer",
		Long:  "A dismissed prompt stays open in its terminal.",
		Args:  bindArgList(&request.IDs, 0),
		RunE:  env.bindOptions(runDismiss, request),
	}
	cmd.Flags().BoolVar(&request.All, "all", false, "dismiss every item except permissions and questions")
	return cmd
}

func runDismiss(ctx context.Context, env *environment, request *api.DismissRequest) error {
	if len(request.IDs) == 0 && !request.All {
		return api.Errorf(api.Usage, "name an item that `creatura inbox` lists, or pass --all")
	}
	return env.callAndPrint(ctx, api.DismissItems, *request, func(items []api.InboxItem) {
		env.out.PrintLine("Dismissed %s.", terminal.FormatCount(len(items), "item", "items"))
	})
}

package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"creatura/cmd/internal/render"
	"creatura/cmd/internal/terminal"
	"creatura/cmd/internal/tui"
	"creatura/node/api"
)

type whoOptions struct {
	repoFilter   repoFilterFlag
	includeEnded bool
	limit        int
	since        time.Time
}

func newWhoCommand(env *environment) *cobra.Command {
	opts := new(whoOptions)
	cmd := &cobra.Command{
		Use:   "who",
		Short: "Show who is working on what",
		Long: `The states of a claim, in display order:
  waiting      the agent needs input from its user, such as a permission
  failed       an error of the model's API ended the agent's turn
  blocked      the holder has reported that it cannot continue
  working      the agent is in a turn
  idle         the agent's turn has ended
  dead         the agent's process exited without ending the session; shown for a day
  unreachable  the computer is offline, so the current state is unknown
  handed-off   the holder left the claim for anyone to resume; shown for a week
  ended        the session ended, or moved on to another claim (with --all or --since)
  released     the work is complete (with --all or --since)`,
		RunE: env.bindOptions(runWho, opts),
	}
	opts.repoFilter.addTo(cmd)
	cmd.Flags().BoolVarP(&opts.includeEnded, "all", "a", false, "include every claim that has ended")
	cmd.Flags().IntVarP(&opts.limit, "limit", "n", 0, "like --all, but with only the `n` claims that ended last")
	cmd.Flags().Var(timeValue{&opts.since}, "since",
		"add the claims that ended since this time, such as 12h, and what each session has produced and cost since")
	return cmd
}

func runWho(ctx context.Context, env *environment, opts *whoOptions) error {
	repo, err := opts.repoFilter.resolve(ctx, env)
	if err != nil {
		return err
	}
	request := api.WhoRequest{
		All: opts.includeEnded || opts.limit != 0, Limit: opts.limit, Repo: repo, Since: opts.since, Inbox: !env.isJSON,
	}
	board, err := env.runner.Call(ctx, api.Who, request)
	if err != nil {
		return err
	}
	if err := env.printResult(board.Work, func() { render.PrintBoard(env.out, board) }); err != nil {
		return err
	}
	if repo != "" && len(board.Work) == 0 && !env.isJSON {
		env.PrintNotice("Only the repository %s was searched.", repo)
	}
	env.printWarnings(board.Caveats)
	return nil
}

func newWatchCommand(env *environment) *cobra.Command {
	return &cobra.Command{
		Use:   "watch",
		Short: "Show the inbox, sessions, tasks and channels live in this terminal",
		Long:  "Press ? to list the keys, and q to quit.",
		RunE:  env.bind(runWatch),
	}
}

func runWatch(ctx context.Context, env *environment) error {
	if !env.isInteractive() || !terminal.IsTerminal(env.stdout) || env.isJSON {
		return api.Errorf(api.Usage, "watch needs a terminal; in a script, use `creatura who --json`")
	}
	passiveClient, err := env.startNodeOnce(ctx)
	if err != nil {
		return err
	}
	defer passiveClient.Close()
	return tui.Run(ctx, passiveClient, env.out, isAgentShell(ctx, env))
}

package cli

import (
	"context"

	"github.com/spf13/cobra"

	"creatura/cmd/internal/render"
	"creatura/node/api"
)

type showOptions struct{ request api.ShowRequest }

func newShowCommand(env *environment) *cobra.Command {
	opts := new(showOptions)
	return &cobra.Command{
		Use:   "show ID",
		Short: "Show the history, output and cost of a session, claim or task",
		Long: "ID is any id that creatura prints, or a unique prefix of it: that of a session, claim, task, entry,\n" +
			"inbox item or cell, a worker's handle, or a git commit that a session made.",
		Args: bindArgs(&opts.request.ID),
		RunE: env.bindOptions(runShow, opts),
	}
}

func runShow(ctx context.Context, env *environment, opts *showOptions) error {
	err := env.callAndPrint(ctx, api.Show, opts.request, func(story api.Story) { render.PrintStory(env.out, story) })
	if api.HasCode(err, api.NotFound) && runInboxShow(ctx, env, &api.ItemRequest{ID: opts.request.ID}) == nil {
		return nil
	}
	return err
}

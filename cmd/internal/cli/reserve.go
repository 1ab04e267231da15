package cli

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"creatura/cmd/internal/render"
	"creatura/cmd/internal/terminal"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/checkout"
)

type reserveOptions struct {
	actor actorFlag
	globs []string
	repo  string
	ttl   time.Duration
}

func (opts *reserveOptions) addFlags(cmd *cobra.Command) {
	opts.actor.addTo(cmd)
	cmd.Flags().StringVar(&opts.repo, "repo", "",
		"match globs from the root of the repository with this `URL` (default: from the current directory)")
}

func (opts *reserveOptions) buildRequest(ctx context.Context, env *environment) (api.ReserveRequest, error) {
	request := api.ReserveRequest{Actor: opts.actor.resolve(ctx, env), TTL: opts.ttl}
	if opts.repo == "" {
		workingDirectory, _ := os.Getwd() // Absolute globs work without one.
		for _, glob := range opts.globs {
			request.Paths = append(request.Paths, checkout.NewAbsoluteGlob(workingDirectory, glob))
		}
		return request, nil
	}
	repo, err := resolveRepo(ctx, env, opts.repo)
	if err != nil {
		return api.ReserveRequest{}, err
	}
	for _, glob := range opts.globs {
		request.Paths = append(request.Paths, work.Path{Repo: repo, Path: path.Clean(filepath.ToSlash(glob))})
	}
	return request, nil
}

func newReserveCommand(env *environment) *cobra.Command {
	opts := new(reserveOptions)
	cmd := &cobra.Command{
		Use:   "reserve GLOB...",
		Short: "Reserve paths, to ask other workers not to edit them",
		Long: "A reservation applies in every clone and worktree of the repository, until it expires or the\n" +
			"worker's claim or session ends. To renew it, reserve again. A conflict exits 3.\n" +
			"A glob can contain *, ?, **, [classes] and {alternatives}; quote it. A directory includes its contents.",
		Example: formatExamples(`creatura reserve src/auth "**/*.sql" --ttl 2h`),
		Args:    bindArgList(&opts.globs, 1),
		RunE:    env.bindOptions(runReserve, opts),
	}
	opts.addFlags(cmd)
	opts.ttl = api.DefaultTTL
	cmd.Flags().Var(durationValue{&opts.ttl}, "ttl", "how long the reservation lasts")
	return cmd
}

func runReserve(ctx context.Context, env *environment, opts *reserveOptions) error {
	request, err := opts.buildRequest(ctx, env)
	if err != nil {
		return err
	}
	return env.callAndPrint(ctx, api.Reserve, request, func(result api.Reserved) {
		for _, reservation := range result.Reservations {
			expiry := render.FormatTime(reservation.ExpiresAt)
			env.out.PrintLine("Reserved %s in %s until %s.", reservation.Glob, reservation.Repo, expiry)
		}
		render.PrintCoveredEdits(env.out, result)
		if result.IsProvisional {
			env.out.PrintStyledLine(terminal.Alert, render.ProvisionalNotice)
		}
	})
}

func newUnreserveCommand(env *environment) *cobra.Command {
	opts := new(reserveOptions)
	cmd := &cobra.Command{
		Use:   "unreserve [GLOB...]",
		Short: "Free some or all of your reservations",
		Long:  "Without a GLOB, it frees all of them.",
		Args:  bindArgList(&opts.globs, 0),
		RunE:  env.bindOptions(runUnreserve, opts),
	}
	opts.addFlags(cmd)
	return cmd
}

func runUnreserve(ctx context.Context, env *environment, opts *reserveOptions) error {
	request, err := opts.buildRequest(ctx, env)
	if err != nil {
		return err
	}
	return env.callAndPrint(ctx, api.Unreserve, request, func(freed []api.Reservation) {
		env.out.PrintLine("Freed %s.", terminal.FormatCount(len(freed), "reservation", "reservations"))
	})
}

type reservationsOptions struct{ repoFilter repoFilterFlag }

func newReservationsCommand(env *environment) *cobra.Command {
	opts := new(reservationsOptions)
	cmd := &cobra.Command{
		Use:   "reservations",
		Short: "List the reserved paths",
		RunE:  env.bindOptions(runReservations, opts),
	}
	opts.repoFilter.addTo(cmd)
	return cmd
}

func runReservations(ctx context.Context, env *environment, opts *reservationsOptions) error {
	repo, err := opts.repoFilter.resolve(ctx, env)
	if err != nil {
		return err
	}
	request := api.WhoRequest{Repo: repo}
	return env.callAndPrint(ctx, api.ListReservations, request, func(reservations []api.Reservation) {
		render.PrintReservations(env.out, reservations)
	})
}

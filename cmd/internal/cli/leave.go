package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"creatura/cmd/internal/terminal"
	"creatura/node/api"
)

type leaveOptions struct{ guestMemory string }

func newLeaveCommand(env *environment) *cobra.Command {
	opts := new(leaveOptions)
	cmd := &cobra.Command{
		Use:   "leave",
		Short: "Deliver this cell's entries, and take it out of the fleet",
		Long: "Its history stays in the fleet, and readable here. It needs a member or a hub online, for which an\n" +
			"ephemeral cell waits up to 30 s. To come back, join with an invite.",
		RunE: env.bindOptions(runLeave, opts),
	}
	cmd.Flags().StringVar(&opts.guestMemory, "guest", "", "leave instead the fleet that shares this `memory` with you")
	return cmd
}

func runLeave(ctx context.Context, env *environment, opts *leaveOptions) error {
	if !env.Confirm("Leave the fleet? Coming back takes a new invite.", true) {
		return errors.New("nothing was changed")
	}
	leave := env.runner.Leave
	if opts.guestMemory != "" {
		leave = func(ctx context.Context) (api.Departure, error) {
			return env.runner.LeaveAsGuest(ctx, opts.guestMemory)
		}
	}
	departure, err := leave(ctx)
	if err != nil {
		return err
	}
	return env.printResult(departure, func() { printDeparture(env.out, departure) })
}

func printDeparture(out *terminal.Screen, departure api.Departure) {
	if departure.InformedCount == 0 {
		out.PrintLine("%s is no longer in the fleet.", departure.Name)
		switch {
		case departure.ReportedRevocation != "":
			out.PrintLine("%s", departure.ReportedRevocation)
		case departure.IsRevoked:
			out.PrintLine("It was revoked; what it wrote after that is only on this computer.")
		case departure.IsRetired:
			out.PrintLine("It was retired; what it had not delivered by then is only on this computer.")
		}
		return
	}
	recipients := terminal.FormatCount(departure.InformedCount, "peer or hub", "peers and hubs")
	out.PrintLine("%s has left the fleet, and delivered its entries to %s.", departure.Name, recipients)
}

// promptForLeave lets a person who uninstalls take the cell out of a fleet that has other cells. The flag --yes does
// not answer it, because leaving cannot be undone.
func promptForLeave(ctx context.Context, env *environment, isRequested bool) error {
	if len(env.home.ListGuestHomes()) > 0 {
		env.PrintNotice(
			"This computer stays a guest in other fleets until you run `creatura cell leave --guest MEMORY`.",
		)
	}
	if !env.home.HasCell() {
		return nil
	}
	cells, err := env.runner.Call(ctx, api.ListCells, api.CellsRequest{})
	isSelfActive := func(cell api.Cell) bool { return cell.IsActive() && cell.IsSelf && cell.ReportedRevocation == "" }
	if err == nil && !slices.ContainsFunc(cells, api.Cell.IsOtherMember) {
		return nil
	}
	if !isRequested {
		if err != nil || !slices.ContainsFunc(cells, isSelfActive) {
			return nil //nolint:nilerr // A node that does not start must not prevent the removal.
		}
		if env.assumeYes ||
			!env.Confirm("Also leave the fleet, so that the other computers stop waiting for this one?", false) {
			env.PrintNotice("This cell stays in the fleet until you run `creatura cell leave`.")
			return nil
		}
	}
	departure, err := env.runner.Leave(ctx)
	if err == nil {
		printDeparture(env.errOut, departure)
	}
	return err
}

package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"creatura/node/api"
)

func newOwnerRotateCommand(env *environment) *cobra.Command {
	request := new(api.RotateRequest)
	cmd := &cobra.Command{
		Use:   "rotate",
		Short: "Replace a leaked or lost owner key with a new one on this computer",
		Long: "It works on any member, without the old key. The fleet, its history and its memories stay. Each other\n" +
			"computer changes to the new key when you run `creatura owner accept` there.",
		RunE: env.bindOptions(runOwnerRotate, request),
	}
	cmd.Flags().StringSliceVar(&request.ReinstatedCells, "reinstate", nil,
		"undo the revocation of these `cells`, if someone else made it with the old key")
	return cmd
}

func runOwnerRotate(ctx context.Context, env *environment, request *api.RotateRequest) error {
	if err := requirePerson(ctx, env); err != nil {
		return err
	}
	key, err := env.runner.RotateOwner(ctx, *request)
	if err != nil {
		return err
	}
	return env.printResult(key, func() {
		env.out.PrintLine(
			"This computer has the new owner key. It trusts %s. Next:",
			strings.Join(key.TrustedCells, ", "),
		)
		env.out.PrintLine(
			"- Revoke any of those that is stolen or not yours: creatura cell revoke --cell CELL --reason TEXT",
		)
		env.out.PrintLine(
			"- In each hub's trust file, put the output of `creatura cell owner-key`, and restart the hub.",
		)
		env.out.PrintLine("- On each other computer, guests' too, run: creatura owner accept %s", key.Fingerprint)
		env.out.PrintLine("- Run `creatura owner backup`, and replace the invites that CI jobs use.")
		env.out.PrintLine("- For each memory of a revoked steward: creatura memory steward MEMORY --to CELL")
	})
}

func newOwnerAcceptCommand(env *environment) *cobra.Command {
	fingerprintParts := new([]string)
	return &cobra.Command{
		Use:   "accept FINGERPRINT",
		Short: "Trust the owner key that `creatura owner rotate` made on another computer",
		Long: "Take the fingerprint from that computer's own screen, never from a message: whoever has the key controls\n" +
			"the fleet. That computer, or another or a hub that has the new key, must be online.",
		Args: bindArgList(fingerprintParts, 1),
		RunE: env.bindOptions(runOwnerAccept, fingerprintParts),
	}
}

func runOwnerAccept(ctx context.Context, env *environment, fingerprintParts *[]string) error {
	if err := requirePerson(ctx, env); err != nil && !api.HasCode(err, api.NoCell) { // The home may be only a guest's.
		return err
	}
	key, err := env.runner.AcceptOwner(ctx, strings.Join(*fingerprintParts, ""))
	if err != nil {
		return err
	}
	return env.printResult(key, func() {
		env.out.PrintLine("This cell trusts the owner key %s, and no earlier one.", key.Fingerprint)
	})
}

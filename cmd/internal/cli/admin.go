package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"creatura/cmd/internal/terminal"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/node/api"
)

type revokeOptions struct{ request api.RevokeRequest }

func newRevokeCommand(env *environment) *cobra.Command {
	opts := new(revokeOptions)
	cmd := &cobra.Command{
		Use:   "revoke",
		Short: "Remove a cell from the fleet permanently",
		Long: "The fleet ignores the cell's later entries, closes its connections, and changes to keys that the\n" +
			"cell does not receive. The cell keeps the data that it already has.",
		Example: formatExamples(`creatura cell revoke --cell laptop --reason "stolen"`),
		RunE:    env.bindOptions(runRevoke, opts),
	}
	addRequiredFlag(cmd, &opts.request.Cell, "cell", "the `cell`, by name or id")
	addRequiredFlag(cmd, &opts.request.Reason, "reason", "the reason, as `text` that only the fleet can read")
	lastSeq := cmd.Flags().Uint64("up-to", 0,
		"the sequence `number` of the last entry to trust (default: the last that this cell has)")
	cmd.PreRun = func(cmd *cobra.Command, _ []string) {
		if cmd.Flags().Changed("up-to") {
			opts.request.UpTo = lastSeq
		}
	}
	return cmd
}

func runRevoke(ctx context.Context, env *environment, opts *revokeOptions) error {
	if !env.Confirm(fmt.Sprintf("Revoke %s? This cannot be undone.", opts.request.Cell), true) {
		return errors.New("nothing was revoked")
	}
	return env.callAndPrint(ctx, api.Revoke, opts.request, func(revocation api.Revocation) {
		const format = "Revoked %s (%s). Its entries are valid up to number %d."
		env.out.PrintLine(format, revocation.Name, revocation.Cell.Cell.Short(), revocation.UpTo)
		recipients := terminal.FormatCount(revocation.InformedCount, "peer or hub", "peers and hubs")
		env.out.PrintLine("Sent the revocation to %s; the rest receive it at their next sync.", recipients)
	})
}

type redactOptions struct{ request api.RedactRequest }

func newRedactCommand(env *environment) *cobra.Command {
	opts := new(redactOptions)
	return &cobra.Command{
		Use:   "redact ID",
		Short: "Erase one entry's body from every cell and hub",
		Long:  "The entry remains, marked as redacted. If it contained a secret, rotate that secret too.",
		Args:  bindArgs(&opts.request.ID),
		RunE:  env.bindOptions(runRedact, opts),
	}
}

func runRedact(ctx context.Context, env *environment, opts *redactOptions) error {
	if !env.Confirm(fmt.Sprintf("Erase entry %s everywhere? This cannot be undone.", opts.request.ID), true) {
		return errors.New("nothing was redacted")
	}
	return env.callAndPrint(ctx, api.Redact, opts.request, newEntryPrinter(env, "Redacted entry"))
}

type ownerKeyOptions struct{ outputPath string }

type ownerKeyResult struct {
	Owner id.Fleet `json:"owner"`
	Key   string   `json:"key"`
}

func newOwnerKeyCommand(env *environment) *cobra.Command {
	opts := new(ownerKeyOptions)
	cmd := &cobra.Command{
		Use:   "owner-key",
		Short: "Write the owner's public key, for a hub's trust file",
		RunE:  env.bindOptions(runOwnerKey, opts),
	}
	cmd.Flags().StringVar(&opts.outputPath, "out", stdioPath, "the `file` to write, or - for stdout")
	return cmd
}

func runOwnerKey(_ context.Context, env *environment, opts *ownerKeyOptions) error {
	cell, err := env.home.LoadCell()
	if err != nil {
		return err
	}
	owner := cell.JoinResponse.GetOwnerKeys()
	result := ownerKeyResult{Owner: owner.Fleet(), Key: identity.FormatOwner(owner)}
	if opts.outputPath == stdioPath && !env.isJSON {
		return env.writeText(stdioPath, result.Key+"\n")
	}
	if opts.outputPath != stdioPath {
		if err := env.writeText(opts.outputPath, result.Key+"\n"); err != nil {
			return err
		}
	}
	return env.printResult(result, func() { env.out.PrintLine("Wrote the owner's public key to %s.", opts.outputPath) })
}

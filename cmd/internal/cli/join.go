package cli

import (
	"cmp"
	"context"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"creatura/ledger/codec"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/node/api"
	"creatura/node/home"
)

// The labels of the armored files.
const (
	requestLabel     = "JOIN REQUEST"
	endorsementLabel = "ENDORSEMENT"
)

const previousFleetHelp = "If the home already has a cell, that is moved to previous/ in the home, with all its data."

type joinOptions struct {
	// tokenParts has several elements if a mail or chat program wrapped the token.
	tokenParts []string
	name       string
}

func newJoinCommand(env *environment) *cobra.Command {
	opts := new(joinOptions)
	cmd := &cobra.Command{
		Use:   "join [TOKEN]",
		Short: "Join a fleet with the token of an invite",
		Long: "If TOKEN is -, it is read from stdin, and if it is omitted, from $" + home.InviteVariable + ".\n" +
			previousFleetHelp + "\nA guest's invite leaves that cell as it is.",
		Args: bindArgList(&opts.tokenParts, 0),
		RunE: env.bindOptions(runJoin, opts),
	}
	addCellNameFlag(cmd, &opts.name)
	return cmd
}

func runJoin(ctx context.Context, env *environment, opts *joinOptions) error {
	token, err := env.resolveTextArg(cmp.Or(strings.Join(opts.tokenParts, ""), os.Getenv(home.InviteVariable)))
	if err != nil {
		return err
	}
	if token == "" {
		return api.Errorf(
			api.Usage,
			"give the token that `creatura invite` printed, or set %s to it",
			home.InviteVariable,
		)
	}
	endorsement, err := env.runner.Join(ctx, token, opts.name)
	if err != nil {
		return err
	}
	return printJoinResult(env, endorsement)
}

func printJoinResult(env *environment, endorsement api.Endorsement) error {
	return env.printResult(endorsement, func() {
		if endorsement.Role == identity.RoleGuest {
			printGuestJoin(env, endorsement)
			return
		}
		format := "Joined as %s (%s), with the fingerprint %s."
		if endorsement.Role == identity.RoleReporter {
			format = "Joined as the reporter %s (%s), with the fingerprint %s."
		}
		env.out.PrintLine(format, endorsement.Name, endorsement.Cell.Cell.Short(), endorsement.Fingerprint)
		env.out.PrintLine("Run `creatura up` to set up this computer's host tools.")
	})
}

func printGuestJoin(env *environment, endorsement api.Endorsement) {
	env.out.PrintLine("Joined as the guest %s. That fleet sees only what you write in its memories.", endorsement.Name)
	for _, shared := range endorsement.Memories {
		access := "read"
		if shared.IsWritable {
			access = "read and write"
		}
		const format = "You can %s %s: see `creatura channel list` and `creatura memory ls %s`."
		env.out.PrintLine(format, access, shared.Name, shared.Name)
	}
}

type requestOptions struct{ name, creatura, outputPath string }

type requestResult struct {
	Cell     id.Cell     `json:"cell"`
	Creatura id.Creatura `json:"creatura"`
	Name     string      `json:"name"`
}

func newRequestCommand(env *environment) *cobra.Command {
	opts := new(requestOptions)
	cmd := &cobra.Command{
		Use:   "request",
		Short: "Write a request to join a fleet, for joining without a network",
		Long:  "Copy the file to the owner's computer and run `creatura cell endorse` there. It contains no secret.",
		Example: formatExamples(
			"creatura cell request --out request.txt                            # on the new computer",
			"creatura cell endorse --request request.txt --out endorsement.txt  # on the owner's",
			"creatura cell accept --endorsement endorsement.txt                 # on the new computer",
		),
		RunE: env.bindOptions(runRequest, opts),
	}
	addCellNameFlag(cmd, &opts.name)
	addOutputFlag(cmd, &opts.outputPath)
	cmd.Flags().StringVar(&opts.creatura, "creatura", "", "add the new cell to the existing creatura with this `id`")
	return cmd
}

func runRequest(ctx context.Context, env *environment, opts *requestOptions) error {
	var creatura *id.Creatura
	if opts.creatura != "" {
		creatura = new(id.Creatura)
		if err := creatura.UnmarshalText([]byte(strings.TrimSpace(opts.creatura))); err != nil {
			const format = "%.80q is not a complete creatura id; `creatura cell list` on a member shows them"
			return api.Errorf(api.Usage, format, opts.creatura)
		}
	}
	cell, signedRequest, err := env.runner.CreateJoinRequest(ctx, opts.name, creatura)
	if err != nil {
		return err
	}
	if err := env.writeText(opts.outputPath, codec.Armor(requestLabel, signedRequest)); err != nil {
		return err
	}
	result := requestResult{Cell: cell.Keys.Cell(), Creatura: cell.Request.Creatura, Name: cell.Request.Name}
	return env.printResult(result, func() {
		const format = "Wrote a request to join as %s (%s). On the owner's computer, run:"
		env.out.PrintLine(format, result.Name, result.Cell.Short())
		env.out.PrintLine("  creatura cell endorse --request %s --out endorsement.txt", opts.outputPath)
	})
}

type endorseOptions struct{ requestPath, outputPath string }

func newEndorseCommand(env *environment) *cobra.Command {
	opts := new(endorseOptions)
	cmd := &cobra.Command{
		Use:   "endorse",
		Short: "Approve a request to join, as the owner",
		Long:  "Copy the output back and run `creatura cell accept` there. Only the requesting cell can decrypt it.",
		RunE:  env.bindOptions(runEndorse, opts),
	}
	addRequiredFlag(cmd, &opts.requestPath, "request", "the request `file`, or - for stdin")
	addOutputFlag(cmd, &opts.outputPath)
	return cmd
}

func runEndorse(ctx context.Context, env *environment, opts *endorseOptions) error {
	signedRequest, err := env.readArmored(opts.requestPath, requestLabel, "creatura cell request")
	if err != nil {
		return err
	}
	var endorsement api.Endorsement
	// The output is opened before the call, because an endorsement cannot be undone.
	err = env.writeOutput(opts.outputPath, func(w io.Writer) error {
		request := &api.EndorseRequest{Request: signedRequest}
		response, err := env.runner.CallWithConfirmation(ctx, api.Endorse, request, &request.ReuseCreatura, "Allow it")
		if err != nil {
			return err
		}
		endorsement = api.Endorsement{Cell: response.Cell, Fingerprint: response.Fingerprint}
		_, err = io.WriteString(w, codec.Armor(endorsementLabel, response.JoinResponse))
		return err
	})
	if err != nil {
		return err
	}
	return env.printResult(endorsement, func() {
		env.out.PrintLine("Endorsed %s (%s). On that computer, run:", endorsement.Name, endorsement.Cell.Cell.Short())
		env.out.PrintLine("  creatura cell accept --endorsement %s", opts.outputPath)
		env.out.PrintLine("It must show this fingerprint. If not, a file was replaced in transit; revoke the cell.")
		env.out.PrintLine("  %s", endorsement.Fingerprint)
	})
}

type acceptOptions struct{ endorsementPath string }

func newAcceptCommand(env *environment) *cobra.Command {
	opts := new(acceptOptions)
	cmd := &cobra.Command{
		Use:   "accept",
		Short: "Join the fleet that endorsed this computer's request",
		Long:  previousFleetHelp,
		RunE:  env.bindOptions(runAccept, opts),
	}
	addRequiredFlag(cmd, &opts.endorsementPath, "endorsement", "the endorsement `file`, or - for stdin")
	return cmd
}

func runAccept(ctx context.Context, env *environment, opts *acceptOptions) error {
	sealedResponse, err := env.readArmored(opts.endorsementPath, endorsementLabel, "creatura cell endorse")
	if err != nil {
		return err
	}
	endorsement, err := env.runner.AcceptEndorsement(ctx, sealedResponse)
	if err != nil {
		return err
	}
	return printJoinResult(env, endorsement)
}

package cli

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"creatura/artifacts/outbound"
	"creatura/cmd/internal/terminal"
	"creatura/node/api"
	"creatura/node/client/workflow"
)

// maxListLength bounds each printed list of sent or omitted paths.
const maxListLength = 50

type shareOptions struct {
	path          string
	includedPaths []string
	request       api.ShareRequest
}

func newShareCommand(env *environment) *cobra.Command {
	opts := new(shareOptions)
	cmd := &cobra.Command{
		Use:   "share PATH",
		Short: "Share a file, a directory or stdin",
		Long: "Only the recipients can read its content and name. In an agent's shell, it is attached to the\n" +
			"agent's claim.",
		Example: formatExamples("creatura share report.pdf --to laptop", "make | creatura share - --name make.log"),
		Args:    bindArgs(&opts.path),
		RunE:    env.bindOptions(runShare, opts),
	}
	addRecipientsFlag(cmd, &opts.request.Recipients)
	addIncludeFlag(cmd, &opts.includedPaths)
	flags := cmd.Flags()
	flags.StringVar(&opts.request.Claim, "claim", "", "attach it to the claim with this `id`")
	flags.StringVar(&opts.request.Name, "name", "", "the file `name` that recipients see (default: that of PATH)")
	flags.StringVar(&opts.request.Type, "type", "", "the media `type` (default: detected from the name or content)")
	return cmd
}

func runShare(ctx context.Context, env *environment, opts *shareOptions) error {
	opts.request.Session = findShellSession(ctx, env).Session
	result, err := sharePath(ctx, env, *opts)
	if err != nil {
		return err
	}
	return env.printResult(result, func() {
		recipients := strings.Join(result.Recipients, ", ")
		env.out.PrintLine("Shared %s (%s) with %s.", result.Name, humanize.IBytes(result.SizeBytes), recipients)
		env.out.PrintLine("Fetch it with: creatura fetch %s", result.ID.Short())
	})
}

// sharePath shares a file, a directory or stdin, and prints the paths that were omitted.
func sharePath(ctx context.Context, env *environment, opts shareOptions) (workflow.ShareResult, error) {
	// Where /dev/stdin is a link, it resolves to the file that stdin is redirected from.
	source := workflow.ShareSource{Path: "/dev/stdin", Reader: env.stdin, IncludedPaths: opts.includedPaths}
	defaultName := "stdin"
	if opts.path != stdioPath {
		file, err := env.openInput(opts.path)
		if err != nil {
			return workflow.ShareResult{}, err
		}
		defer file.Close()
		absolutePath, err := filepath.Abs(opts.path)
		if err != nil {
			return workflow.ShareResult{}, err
		}
		source.Path = opts.path
		source.Reader = file
		defaultName = filepath.Base(absolutePath)
	}
	opts.request.Name = cmp.Or(opts.request.Name, defaultName)
	result, err := env.runner.Share(ctx, source, opts.request)
	if err != nil {
		return workflow.ShareResult{}, err
	}
	printOmissions(env.errOut, result.Omissions)
	return result, nil
}

func addRecipientsFlag(cmd *cobra.Command, recipients *[]string) {
	cmd.Flags().StringSliceVar(recipients, "to", nil, "the comma-separated `cells` that may read it (default: all)")
	// An empty variable in a script must not widen the recipients to every cell.
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("to") && len(*recipients) == 0 {
			return api.Errorf(api.Usage, "--to is empty; name a cell, or omit --to to share with every cell")
		}
		return nil
	}
}

func addIncludeFlag(cmd *cobra.Command, includedPaths *[]string) {
	cmd.Flags().StringArrayVar(includedPaths, "include", nil,
		"send the file at this `path` even if it looks like a credential (repeatable)")
}

// printOmissions groups omissions by their reason.
func printOmissions(out *terminal.Screen, omissions []outbound.Omission) {
	groups := []struct {
		reason      outbound.Reason
		explanation string
		canInclude  bool
	}{
		{outbound.ReasonHome, "creatura's homes and private keys never leave this computer", false},
		{outbound.ReasonUnsupported, "only regular files and links within the directory are sent", false},
		{outbound.ReasonCredential, "they hold or look like credentials", true},
		{outbound.ReasonState, "they are a tool's own state, such as transcripts", true},
		{outbound.ReasonHidden, "git is set to ignore their changes", true},
	}
	pathsByReason := map[outbound.Reason][]string{}
	for _, omission := range omissions {
		pathsByReason[omission.Reason] = append(pathsByReason[omission.Reason], omission.Path)
	}
	canIncludeAny := false
	for _, group := range groups {
		paths := pathsByReason[group.reason]
		if len(paths) == 0 {
			continue
		}
		out.PrintLine("Left out, because %s:", group.explanation)
		printTruncatedList(out, paths)
		canIncludeAny = canIncludeAny || group.canInclude
	}
	if canIncludeAny {
		out.PrintLine("To send such a file anyway, name it with --include.")
	}
}

// printTruncatedList prints the first maxListLength of lines, indented, and counts the rest.
func printTruncatedList(out *terminal.Screen, lines []string) {
	for _, line := range lines[:min(len(lines), maxListLength)] {
		out.PrintLine("  %s", line)
	}
	if len(lines) > maxListLength {
		out.PrintLine("  and %d more; --json lists all", len(lines)-maxListLength)
	}
}

package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"creatura/artifacts/patch"
	"creatura/cmd/internal/terminal"
	"creatura/node/api"
	"creatura/node/client/workflow"
)

// maxHistoryRowCount limits the history that resume prints to the first entry and the newest ones.
const maxHistoryRowCount = 20

func newHandOffCommand(env *environment) *cobra.Command {
	opts := new(workflow.HandOffOptions)
	cmd := &cobra.Command{
		Use:     "handoff",
		Short:   "Hand off an unfinished claim, so that anyone can resume it",
		Long:    targetHelp,
		Example: formatExamples(`creatura handoff --reason "The migration remains to be tested" --patch`),
		RunE:    env.bindOptions(runHandOff, opts),
	}
	addTargetFlags(cmd, &opts.Target)
	addIncludeFlag(cmd, &opts.IncludedPaths)
	addRequiredFlag(cmd, &opts.Reason, "reason", "`text` that states the reason and the remaining work")
	cmd.Flags().BoolVar(&opts.HasPatch, "patch", false, "attach the unpushed commits and uncommitted changes")
	return cmd
}

func runHandOff(ctx context.Context, env *environment, opts *workflow.HandOffOptions) error {
	if len(opts.IncludedPaths) > 0 && !opts.HasPatch {
		return api.Errorf(api.Usage, "--include requires --patch; add that, or remove --include")
	}
	opts.Target = resolveTarget(ctx, env, opts.Target)
	result, err := env.runner.HandOff(ctx, *opts)
	printOmissions(env.errOut, result.Omissions)
	if err != nil {
		return err
	}
	return env.printResult(result, func() {
		env.out.PrintLine("Recorded hand-off %s", result.ID.Short())
		if result.Patch != nil {
			printPatchContents(env.out, result.Patch)
			const format = "In a clone on any computer, resume it with: creatura resume %s"
			env.out.PrintLine(format, result.Claim.Short())
		}
	})
}

func printPatchContents(out *terminal.Screen, contents *patch.Contents) {
	if len(contents.Commits) == 0 && len(contents.Changes) == 0 {
		out.PrintLine("The patch contains no commits and no changes.")
		return
	}
	const lineFormat = "%-9s %s"
	var commitLines, fileLines, changeLines []string
	for _, commit := range contents.Commits {
		summary := fmt.Sprintf("%.10s %s", commit.ID, commit.Subject)
		commitLines = append(commitLines, fmt.Sprintf(lineFormat, "commit", summary))
	}
	for _, path := range contents.CommittedFiles {
		fileLines = append(fileLines, fmt.Sprintf(lineFormat, "committed", path))
	}
	for _, change := range contents.Changes {
		changeLines = append(changeLines, fmt.Sprintf(lineFormat, change.Status, change.Path))
	}
	out.PrintLine("The patch contains:")
	printTruncatedList(out, commitLines)
	printTruncatedList(out, fileLines)
	printTruncatedList(out, changeLines)
}

func newResumeCommand(env *environment) *cobra.Command {
	opts := new(workflow.ResumeOptions)
	cmd := &cobra.Command{
		Use:   "resume CLAIM",
		Short: "Resume a claim: apply its patch and show its history",
		Long: "Run it in a clone of the claim's repository. It switches to the patch's branch, and fails without\n" +
			"changing anything if the patch would overwrite local work. `creatura who --all` lists claim ids.",
		Args: bindArgs(&opts.Claim),
		RunE: env.bindOptions(runResume, opts),
	}
	cmd.Flags().StringVar(&opts.Actor.Session, "session", "", "the `id` of the session that resumes the claim")
	cmd.Flags().BoolVar(&opts.SkipPatch, "no-patch", false, "leave the worktree unchanged")
	return cmd
}

func runResume(ctx context.Context, env *environment, opts *workflow.ResumeOptions) error {
	if opts.Actor.Session == "" {
		opts.Actor = findShellSession(ctx, env)
	}
	result, err := env.runner.Resume(ctx, *opts)
	// The patch stays applied even if a later step failed.
	appliedPatch := result.AppliedPatch
	if appliedPatch != nil && appliedPatch.IsBehind {
		const format = "The patch was made on %s %s. Any later work on the claim is not in it."
		env.PrintWarning(fmt.Sprintf(format, appliedPatch.From, terminal.FormatAgo(appliedPatch.Time)))
	}
	if err != nil {
		return err
	}
	return env.printResult(result.Resumed, func() {
		printClaimHistory(env.out, result.Resumed)
		env.out.PrintLine("")
		env.out.PrintLine("Resumed claim %s: %s", result.Work.Claim.Short(), result.Work.Goal)
		if appliedPatch != nil {
			env.out.PrintLine("Applied its patch in %s, on %s.", result.Work.Directory, result.Work.Branch)
		}
	})
}

func printClaimHistory(out *terminal.Screen, resumed api.Resumed) {
	history := resumed.History
	if len(history) <= maxHistoryRowCount {
		out.PrintTable(buildEntryTable(history))
		return
	}
	newestEntries := history[len(history)-maxHistoryRowCount+1:]
	out.PrintTable(buildEntryTable(slices.Concat(history[:1], newestEntries)))
	const format = "The full history has %s: creatura cell ledger --path %s"
	out.PrintLine(format, formatEntryCount(len(history)), resumed.Work.Claim.Short())
}

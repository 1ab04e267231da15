package cli

import (
	"cmp"
	"context"
	"math"

	"github.com/spf13/cobra"

	"creatura/node/api"
)

const targetHelp = "Without --claim or --session, it applies to the calling agent's claim, or else to this cell's\n" +
	"only open claim or, of several, the only one without a session."

func addTargetFlags(cmd *cobra.Command, target *api.Target) {
	cmd.Flags().StringVar(&target.Claim, "claim", "", "the claim's `id`, or a unique prefix of it")
	cmd.Flags().StringVar(&target.Session, "session", "", "the `id` of the session that holds the claim")
}

// resolveTarget defaults the session to the calling agent's.
func resolveTarget(ctx context.Context, env *environment, target api.Target) api.Target {
	if target.Session == "" {
		target.Session = findShellSession(ctx, env).Session
	}
	return target
}

// newEntryPrinter returns a function that prints label and the id of an entry.
func newEntryPrinter(env *environment, label string) func(api.Entry) {
	return func(entry api.Entry) { env.out.PrintLine("%s %s", label, entry.ID.Short()) }
}

type claimOptions struct{ request api.ClaimRequest }

func newClaimCommand(env *environment) *cobra.Command {
	opts := new(claimOptions)
	cmd := &cobra.Command{
		Use:   "claim",
		Short: "Record that you have started work on a goal",
		Long: "The repository and branch default to those of the current directory. In an agent's shell, the\n" +
			"session defaults to the agent's.",
		Example: formatExamples(`creatura claim --goal "Fix the checkout page"`),
		RunE:    env.bindOptions(runClaim, opts),
	}
	addRequiredFlag(cmd, &opts.request.Goal, "goal", "the goal, in one line of `text`")
	flags := cmd.Flags()
	flags.StringVar(&opts.request.Repo, "repo", "", "the repository's `name` or URL")
	flags.StringVar(&opts.request.Branch, "branch", "", "the branch's `name`")
	flags.StringVar(&opts.request.Directory, "folder", "", "the working `directory`")
	flags.StringVar(&opts.request.Tool, "tool", "", "the host tool's `name`")
	flags.StringVar(&opts.request.Session, "session", "", "the `id` of the session that does the work")
	return cmd
}

func runClaim(ctx context.Context, env *environment, opts *claimOptions) error {
	request := opts.request
	location, err := env.client.LocateDirectory(ctx, request.Directory, request.Repo)
	if err != nil {
		return err
	}
	// The directory's branch does not apply to a claim on another repository.
	if request.Repo == "" || location.MatchesRepo {
		request.Repo = cmp.Or(request.Repo, location.Repo)
		request.Branch = cmp.Or(request.Branch, location.Branch)
		request.Directory = cmp.Or(request.Directory, location.Directory)
	}
	if request.Session == "" {
		actor := findShellSession(ctx, env)
		request.Tool = cmp.Or(request.Tool, actor.Tool)
		request.Session = actor.Session
	}
	return env.callAndPrint(ctx, api.Claim, request, newEntryPrinter(env, "Opened claim"))
}

type progressOptions struct{ request api.ProgressRequest }

func newProgressCommand(env *environment) *cobra.Command {
	opts := new(progressOptions)
	cmd := &cobra.Command{
		Use:     "progress",
		Short:   "Report progress on a claim",
		Long:    targetHelp,
		Example: formatExamples(`creatura progress --row "The tests need a database" --blocked`),
		RunE:    env.bindOptions(runProgress, opts),
	}
	addTargetFlags(cmd, &opts.request.Target)
	addRequiredFlag(cmd, &opts.request.Row, "row", "the report, in one line of `text`")
	flags := cmd.Flags()
	flags.Float64Var(&opts.request.Stress, "stress", 0, "how difficult the work is, as a `number` from 0 to 1")
	flags.BoolVar(&opts.request.IsBlocked, "blocked", false, "mark the work as blocked")
	flags.BoolVar(&opts.request.IsEscalated, "escalated", false, "record that a person has been asked for help")
	return cmd
}

func runProgress(ctx context.Context, env *environment, opts *progressOptions) error {
	request := opts.request
	// The node checks the range, but JSON cannot encode these values.
	if math.IsNaN(request.Stress) || math.IsInf(request.Stress, 0) {
		return api.Errorf(api.Usage, "invalid --stress %v: must be a number from 0 to 1", request.Stress)
	}
	request.Target = resolveTarget(ctx, env, request.Target)
	return env.callAndPrint(ctx, api.Progress, request, newEntryPrinter(env, "Recorded progress"))
}

type releaseOptions struct{ request api.EndRequest }

func newReleaseCommand(env *environment) *cobra.Command {
	opts := new(releaseOptions)
	cmd := &cobra.Command{
		Use:     "release",
		Short:   "End a claim whose work is complete",
		Long:    targetHelp,
		Example: formatExamples(`creatura release --evidence "The tests pass; merged as 3f2a9c1"`),
		RunE:    env.bindOptions(runRelease, opts),
	}
	addTargetFlags(cmd, &opts.request.Target)
	addRequiredFlag(cmd, &opts.request.Text, "evidence", "`text` that shows that the work is complete")
	return cmd
}

func runRelease(ctx context.Context, env *environment, opts *releaseOptions) error {
	opts.request.Target = resolveTarget(ctx, env, opts.request.Target)
	return env.callAndPrint(ctx, api.Release, opts.request, newEntryPrinter(env, "Recorded release"))
}

type warnOptions struct{ request api.WarnRequest }

func newWarnCommand(env *environment) *cobra.Command {
	opts := new(warnOptions)
	cmd := &cobra.Command{
		Use:     "warn",
		Short:   "Send a warning to the whole fleet",
		Long:    "`creatura who` shows the warning for a day.",
		Example: formatExamples(`creatura warn --text "main is frozen until the release"`),
		RunE:    env.bindOptions(runWarn, opts),
	}
	addRequiredFlag(cmd, &opts.request.Text, "text", "the warning's `text`")
	return cmd
}

func runWarn(ctx context.Context, env *environment, opts *warnOptions) error {
	return env.callAndPrint(ctx, api.Warn, opts.request, newEntryPrinter(env, "Recorded warning"))
}

func newHeartbeatCommand(env *environment) *cobra.Command {
	return &cobra.Command{Use: "heartbeat", Short: "Record that this cell is running", RunE: env.bind(runHeartbeat)}
}

func runHeartbeat(ctx context.Context, env *environment) error {
	return env.callAndPrint(ctx, api.Heartbeat, api.None{}, newEntryPrinter(env, "Recorded heartbeat"))
}

package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"creatura/artifacts/patch"
	"creatura/cmd/internal/render"
	"creatura/cmd/internal/supervisor"
	"creatura/cmd/internal/terminal"
	"creatura/ledger/id"
	"creatura/node/api"
	"creatura/node/client/workflow"
	"creatura/node/controlkey"
)

type runOptions struct {
	request        api.RunRequest
	hasPatch       bool
	shouldWait     bool
	passphraseFile passphraseFlag
	// position is set by completeRequest.
	position patch.Position
}

func newRunCommand(env *environment) *cobra.Command {
	opts := &runOptions{request: api.RunRequest{TTL: api.DefaultRunTTL}}
	cmd := &cobra.Command{
		Use:   "run PROMPT",
		Short: "Start an agent on any computer, and get its work back as a patch",
		Long: "Run it in a clone. The agent works in a new worktree at your commit, on a computer that has run\n" +
			"`creatura control enable --run DIR`. With a hub, this one can sleep meanwhile. PROMPT may be - for stdin;\n" +
			"put -- before one that starts with a dash. It is stored in the ledger, with credentials masked.",
		Example: formatExamples(
			`creatura run --on server "Fix the flaky login test"`,
			`creatura run --patch --wait --tool codex "Review my changes, and fix what you find"`),
		Args: bindArgs(&opts.request.Prompt),
		RunE: env.bindOptions(runRun, opts),
	}
	flags := cmd.Flags()
	flags.StringVar(&opts.request.Target, "on", "", "the `cell` to run on (default: one of those that accept the run)")
	flags.StringVar(&opts.request.Tool, "tool", "", "the host `tool` (default: the first that the cell has enabled)")
	flags.BoolVar(&opts.hasPatch, "patch", false, "send your unpushed commits and uncommitted changes too")
	flags.BoolVar(&opts.shouldWait, "wait", false, "follow the run, and exit 1 unless it ends as done")
	flags.StringSliceVar(
		&opts.request.Dependencies,
		"after",
		nil,
		"the comma-separated `ids` of tasks to complete first",
	)
	flags.Var(durationValue{&opts.request.TTL}, "ttl", "how long the run may wait for its start")
	opts.passphraseFile.addTo(cmd)
	return cmd
}

func runRun(ctx context.Context, env *environment, opts *runOptions) error {
	if err := requirePerson(ctx, env); err != nil {
		return err
	}
	directory, err := opts.completeRequest(ctx, env)
	if err != nil {
		return err
	}
	draft, err := env.runner.Call(ctx, api.PrepareRun, opts.request)
	if err != nil {
		return err
	}
	if err := opts.checkCommitIsAvailable(env, draft); err != nil {
		return err
	}
	render.PrintRunDraft(env.errOut, draft)
	var shownTree string
	if opts.hasPatch {
		if shownTree, err = printBasePatch(ctx, env, directory); err != nil {
			return err
		}
	}
	passphrase, err := opts.passphraseFile.read(env, "Passphrase, to run this: ")
	if err != nil {
		return err
	}
	key, err := controlkey.Unlock(draft.ControlKey, passphrase)
	if err != nil {
		return err
	}
	if opts.hasPatch {
		if err := attachBasePatch(ctx, env, directory, shownTree, &draft); err != nil {
			return err
		}
	}
	signed, err := key.SignRun(draft)
	if err != nil {
		return err
	}
	task, err := env.runner.Call(ctx, api.AddRun, signed)
	if err != nil {
		return err
	}
	if opts.shouldWait {
		env.PrintNotice(
			"Added run %s. Ctrl-C stops waiting, and `creatura task cancel %[1]s` stops the run.",
			task.ID.Short(),
		)
		return followTask(ctx, env, task.ID.String())
	}
	return env.printResult(task, func() {
		env.out.PrintLine(
			"Added run %s. Its result comes to the inbox; `creatura task wait %[1]s` follows it.",
			task.ID.Short(),
		)
	})
}

// completeRequest adds the prompt, the repository and the commit, and returns the worktree.
func (opts *runOptions) completeRequest(ctx context.Context, env *environment) (directory string, err error) {
	if opts.request.Prompt == "-" &&
		(opts.passphraseFile.path == "-" || opts.passphraseFile.path == "" && !env.isInteractive()) {
		return "", api.Errorf(
			api.Usage,
			"stdin has the prompt, so the passphrase must come from --passphrase-file FILE",
		)
	}
	if opts.request.Prompt, err = env.resolveTextArg(opts.request.Prompt); err != nil {
		return "", err
	}
	location, err := env.client.LocateDirectory(ctx, ".", "")
	if err != nil {
		return "", err
	}
	if location.Repo == "" {
		return "", api.Errorf(api.Usage, "the current directory is in no git repository; run this in a clone")
	}
	position, err := patch.Worktree(location.Directory).ReadPosition(ctx)
	if err == nil && position.Commit == "" {
		err = api.Errorf(api.Usage, "the current branch has no commit to start from; commit first")
	}
	opts.request.Repo, opts.request.Commit = location.Repo, position.Commit
	opts.position = position
	return location.Directory, err
}

// checkCommitIsAvailable fails now for what would fail on the target after this computer has gone to sleep.
func (opts *runOptions) checkCommitIsAvailable(env *environment, draft api.RunDraft) error {
	if opts.hasPatch {
		return nil
	}
	targets := draft.Command.Targets
	if opts.position.IsUnpushed && (len(targets) > 1 || targets[0].Cell != draft.Command.From) {
		const format = "commit %.12s is on no remote, so %s cannot get it; push it, or pass --patch"
		return api.Errorf(api.Usage, format, opts.position.Commit, strings.Join(draft.TargetNames, " or "))
	}
	if opts.position.HasChanges {
		env.errOut.PrintStyledLine(
			terminal.Alert,
			"The run will not have your uncommitted changes; --patch sends them.",
		)
	}
	return nil
}

// printBasePatch lists the unpushed work in directory, and returns its tree. It keeps no snapshot, because Ctrl-C at
// the passphrase would leave its temporary files.
func printBasePatch(ctx context.Context, env *environment, directory string) (tree string, err error) {
	ctx, stop := env.CancelOnInterrupt(ctx)
	defer stop()
	snapshot, err := env.runner.SnapshotWorktree(ctx, directory, nil)
	if err != nil {
		return "", workflow.ClassifyPatchError(err)
	}
	defer snapshot.Close()
	printPatchContents(env.errOut, &snapshot.Contents)
	for _, omission := range snapshot.Omissions {
		env.PrintWarning("The patch omits " + omission.Path + ", which may be private.")
	}
	return snapshot.Tree, nil
}

// attachBasePatch shares the unpushed work in directory, if that is still as it was shown.
func attachBasePatch(ctx context.Context, env *environment, directory, shownTree string, draft *api.RunDraft) error {
	ctx, stop := env.CancelOnInterrupt(ctx)
	defer stop()
	snapshot, err := env.runner.SnapshotWorktree(ctx, directory, nil)
	if err != nil {
		return workflow.ClassifyPatchError(err)
	}
	defer snapshot.Close()
	if snapshot.Metadata.Head != draft.Command.Commit || snapshot.Tree != shownTree {
		return api.Errorf(
			api.Conflict,
			"the worktree has changed since it was shown, so nothing was sent; run this again",
		)
	}
	draft.Command.BasePatch, err = env.runner.UploadPatch(ctx, snapshot, api.Target{})
	return err
}

type superviseOptions struct{ taskID string }

// newSuperviseCommand is what the node starts for each run.
func newSuperviseCommand(env *environment) *cobra.Command {
	opts := new(superviseOptions)
	return &cobra.Command{
		Use: "supervise TASK", Short: "Serve one run", Hidden: true,
		Args: bindArgs(&opts.taskID), RunE: env.bindOptions(runSupervise, opts),
	}
}

func runSupervise(ctx context.Context, env *environment, opts *superviseOptions) error {
	var taskID id.Hash
	if err := taskID.UnmarshalText([]byte(opts.taskID)); err != nil {
		return api.Errorf(api.Usage, "%v", err)
	}
	ctx, stop := env.CancelOnInterrupt(ctx)
	defer stop()
	return supervisor.Run(ctx, env.runner, taskID)
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"creatura/cmd/internal/terminal"
	"creatura/node/api"
	"creatura/node/client"
	"creatura/node/controlkey"
)

// passphraseFlag is the --passphrase-file flag.
type passphraseFlag struct{ path string }

func (f *passphraseFlag) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.path, "passphrase-file", "",
		"read the passphrase from this `file`, or - for stdin; an agent that can read the file can approve its own calls")
}

// read shows prompt only if the flag is not set.
func (f *passphraseFlag) read(env *environment, prompt string) (string, error) {
	if f.path != "" {
		text, err := env.readText(f.path)
		return strings.TrimSpace(text), err
	}
	if !env.isInteractive() {
		return "", api.Errorf(
			api.Usage,
			"this needs the control key's passphrase; use a terminal, or --passphrase-file",
		)
	}
	fmt.Fprint(env.stderr, terminal.SanitizeText(prompt))
	defer fmt.Fprintln(env.stderr)
	text, err := terminal.ReadPassword(env.stdin)
	return strings.TrimSpace(text), err
}

// requirePerson keeps an agent from asking for the passphrase, or from creating a key of its own.
func requirePerson(ctx context.Context, env *environment) error {
	if err := env.home.RequireCell(); err != nil {
		return err
	}
	if isAgentShell(ctx, env) {
		return api.Errorf(
			api.Failed,
			"this is an agent's shell, and only a person may run this command; use another terminal",
		)
	}
	return nil
}

func newControlCommand(env *environment) *cobra.Command {
	cmd := newParentCommand("control", "Choose what this computer accepts from your other computers",
		newControlEnableCommand(env),
		&cobra.Command{
			Use:   "disable",
			Short: "Accept nothing, and forget the pinned key",
			Long:  "A run that has started continues; `creatura task cancel` stops it.",
			RunE:  env.bind(runControlDisable),
		},
		&cobra.Command{
			Use:   "status",
			Short: "Show what this computer accepts, and from which key",
			RunE:  env.bind(runControlStatus),
		})
	cmd.Long = "An answer or a run must be signed with your control key, which only your passphrase unlocks."
	return cmd
}

type controlOptions struct {
	canAnswer, shouldCreateKey bool
	passphraseFile             passphraseFlag
	runs                       runPolicyFlags
}

func newControlEnableCommand(env *environment) *cobra.Command {
	opts := new(controlOptions)
	cmd := &cobra.Command{
		Use:   "enable",
		Short: "Pin your control key on this computer, and accept what it signs",
		Long: "The first use in a fleet creates the key, and prints its passphrase once unless you supply one.\n" +
			"Each later use asks for that passphrase. A computer that only sends answers and runs needs no set-up.\n" +
			"Settings that you omit stay as they are.",
		Example: formatExamples(
			"creatura control enable --answer",
			"creatura control enable --answer --run ~/shop --max-cost 5",
		),
		RunE: env.bindOptions(runControlEnable, opts),
	}
	cmd.Flags().BoolVar(&opts.canAnswer, "answer", false, "accept answers to the prompts of this computer's agents")
	cmd.Flags().
		BoolVar(&opts.shouldCreateKey, "new-key", false, "create another key, after a passphrase was lost or leaked")
	opts.runs.addTo(cmd.Flags())
	opts.passphraseFile.addTo(cmd)
	return cmd
}

func runControlEnable(ctx context.Context, env *environment, opts *controlOptions) error {
	if err := requirePerson(ctx, env); err != nil {
		return err
	}
	policy, err := controlkey.LoadPolicy(env.home.ControlPolicyPath())
	if err != nil {
		return fmt.Errorf("%w; `creatura control disable` deletes it", err)
	}
	if err := opts.runs.applyTo(ctx, env, &policy.Runs); err != nil {
		return err
	}
	candidates := []api.ControlKey{policy.Key}
	switch isPinned := policy.Key.PublicKey != nil; {
	case isPinned && opts.shouldCreateKey:
		return api.Errorf(api.Conflict, "this computer has pinned a key; run `creatura control disable` first")
	case opts.shouldCreateKey:
		candidates = nil
	case !isPinned:
		if candidates, err = env.runner.Call(ctx, api.ListControlKeys, api.None{}); err != nil {
			return err
		}
	}
	generatedPassphrase := ""
	if len(candidates) > 0 {
		policy.Key, err = proveKey(env, opts, candidates)
	} else {
		policy.Key, generatedPassphrase, err = createKey(ctx, env, opts)
	}
	if err != nil {
		return err
	}
	policy.CanAnswer = policy.CanAnswer || opts.canAnswer
	if err := policy.Save(env.home.ControlPolicyPath()); err != nil {
		return err
	}
	// The passphrase is printed first, so that no failure loses it.
	if err := printControlStatus(env, policy, generatedPassphrase); err != nil {
		return err
	}
	warnOfMissingHooks(ctx, env, policy.Runs)
	_, err = env.runner.Call(ctx, api.PublishRunOffer, api.None{})
	return err
}

// proveKey returns the one of candidates that the person's passphrase unlocks.
func proveKey(env *environment, opts *controlOptions, candidates []api.ControlKey) (api.ControlKey, error) {
	passphrase, err := opts.passphraseFile.read(env, "Passphrase of your control key: ")
	if err != nil {
		return api.ControlKey{}, err
	}
	for _, key := range candidates {
		if _, err := controlkey.Unlock(key, passphrase); err == nil {
			return key, nil
		}
	}
	const format = "%w. If it is lost, run `creatura control disable` and `creatura control enable --answer --new-key`"
	return api.ControlKey{}, fmt.Errorf(format, controlkey.ErrWrongPassphrase)
}

func createKey(
	ctx context.Context, env *environment, opts *controlOptions,
) (key api.ControlKey, generatedPassphrase string, err error) {
	passphrase := controlkey.GeneratePassphrase()
	if opts.passphraseFile.path == "" {
		generatedPassphrase = passphrase
	} else if passphrase, err = opts.passphraseFile.read(env, ""); err != nil {
		return api.ControlKey{}, "", err
	}
	if key, err = controlkey.Create(passphrase); err == nil {
		_, err = env.runner.Call(ctx, api.AddControlKey, key)
	}
	return key, generatedPassphrase, err
}

func runControlDisable(ctx context.Context, env *environment) error {
	if err := os.Remove(env.home.ControlPolicyPath()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	passiveClient := env.newPassiveClient()
	defer passiveClient.Close()
	_, _ = client.Call(ctx, passiveClient, api.PublishRunOffer, api.None{}) // A node also does this when it starts.
	tasks, _ := client.Call(ctx, passiveClient, api.ListTasks, api.TasksRequest{})
	self, _ := env.home.DescribeCell()
	for _, task := range tasks {
		if task.State == api.TaskRunning && task.Cell == self.Cell {
			env.PrintWarning(fmt.Sprintf("Run %s continues; `creatura task cancel %[1]s` stops it.", task.ID.Short()))
		}
	}
	return printControlStatus(env, controlkey.Policy{}, "")
}

func runControlStatus(_ context.Context, env *environment) error {
	policy, err := controlkey.LoadPolicy(env.home.ControlPolicyPath())
	if err != nil {
		return fmt.Errorf("%w; `creatura control disable` deletes it", err)
	}
	return printControlStatus(env, policy, "")
}

type controlStatus struct {
	CanAnswer      bool       `json:"answer"`
	Runs           *runStatus `json:"run,omitempty"`
	KeyFingerprint string     `json:"key,omitempty"`
	Passphrase     string     `json:"passphrase,omitempty"`
}

func printControlStatus(env *environment, policy controlkey.Policy, generatedPassphrase string) error {
	status := controlStatus{
		CanAnswer:  policy.CanAnswer,
		Runs:       newRunStatus(policy.Runs),
		Passphrase: generatedPassphrase,
	}
	if policy.Key.PublicKey != nil {
		status.KeyFingerprint = controlkey.FormatFingerprint(policy.Key)
	}
	return env.printResult(status, func() {
		if generatedPassphrase != "" {
			env.out.PrintStyledLine(terminal.Bold, "Passphrase: %s", generatedPassphrase)
			env.out.PrintLine("It is shown only now. Keep it in a password manager, where no agent can read it.")
		}
		if status.KeyFingerprint != "" {
			env.out.PrintLine("The control key %s is pinned.", status.KeyFingerprint)
		}
		if status.CanAnswer {
			env.out.PrintLine("This computer accepts answers to its agents' prompts.")
		} else {
			env.out.PrintLine("This computer accepts no answers; `creatura control enable --answer` changes that.")
		}
		printRunPolicy(env.out, policy.Runs)
	})
}

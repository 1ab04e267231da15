package cli

import (
	"context"

	"github.com/spf13/cobra"

	"creatura/cmd/internal/render"
	"creatura/node/api"
	"creatura/node/controlkey"
)

type answerOptions struct {
	id                  string
	isAllowed, isDenied bool
	message             string
	choices             []string
	passphraseFile      passphraseFlag
}

func newAnswerCommand(env *environment) *cobra.Command {
	opts := new(answerOptions)
	cmd := &cobra.Command{
		Use:   "answer ID",
		Short: "Answer an agent's permission prompt or question, on any computer",
		Long: "It prints all that is asked, and then asks for the passphrase of your control key. The agent's computer\n" +
			"must have run `creatura control enable --answer`. Its dialog stays usable, and the first answer wins.",
		Example: formatExamples(
			"creatura answer 3fa2 --allow",
			`creatura answer 3fa2 --deny --message "Use the staging database"`,
			"creatura answer 9c41 --choice 2"),
		Args: bindArgs(&opts.id),
		RunE: env.bindOptions(runAnswer, opts),
	}
	flags := cmd.Flags()
	flags.BoolVar(&opts.isAllowed, "allow", false, "allow the call once")
	flags.BoolVar(&opts.isDenied, "deny", false, "deny the call, or decline the question")
	flags.StringVar(&opts.message, "message", "", "the `text` that the model gets with --deny")
	flags.StringArrayVar(&opts.choices, "choice", nil,
		"an option's number or label, or any other `text`; repeat it for each question")
	opts.passphraseFile.addTo(cmd)
	cmd.MarkFlagsOneRequired("allow", "deny", "choice")
	cmd.MarkFlagsMutuallyExclusive("allow", "deny", "choice")
	return cmd
}

func (opts *answerOptions) buildDecision(prompt api.Prompt) (api.Decision, error) {
	decision := controlkey.NewChoiceDecision(prompt, opts.choices)
	switch {
	case opts.isDenied:
		decision = api.Decision{Verdict: api.VerdictDeny, Message: opts.message}
	case opts.message != "":
		return api.Decision{}, api.Errorf(api.Usage, "--message needs --deny")
	case opts.isAllowed:
		decision = api.Decision{Verdict: api.VerdictAllow}
	}
	return decision, controlkey.ValidateDecision(prompt, decision)
}

func runAnswer(ctx context.Context, env *environment, opts *answerOptions) error {
	if err := requirePerson(ctx, env); err != nil {
		return err
	}
	details, err := env.runner.Call(ctx, api.GetInboxItem, api.ItemRequest{ID: opts.id})
	if err != nil {
		return err
	}
	if !details.IsPrompt() {
		const format = "%s is a %s item, and only a permission or a question takes an answer; `creatura jump %[1]s` " +
			"leads to its session, and `creatura inbox dismiss %[1]s` removes it"
		return api.Errorf(api.Usage, format, details.ID.Short(), details.Kind)
	}
	if !details.IsAnswerable {
		const format = "%s; `creatura jump %s` shows where it runs"
		return api.Errorf(api.Failed, format, details.Limitation, details.ID.Short())
	}
	render.PrintItem(env.errOut, details)
	decision, err := opts.buildDecision(*details.Prompt)
	if err != nil {
		return err
	}
	passphrase, err := opts.passphraseFile.read(env, "Passphrase, to "+controlkey.DescribeDecision(decision)+": ")
	if err != nil {
		return err
	}
	key, err := controlkey.Unlock(*details.ControlKey, passphrase)
	if err != nil {
		return err
	}
	signed, err := key.Sign(controlkey.NewAnswer(details, decision))
	if err != nil {
		return err
	}
	if _, err := env.runner.Call(ctx, api.SendAnswer, signed); err != nil {
		return err
	}
	return env.printResult(
		decision,
		func() { env.out.PrintLine("%s", render.DescribeAnswer(details.InboxItem, decision)) },
	)
}

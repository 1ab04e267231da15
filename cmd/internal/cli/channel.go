package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"creatura/cmd/internal/render"
	"creatura/node/api"
)

const channelRefHelp = "REF is MEMORY/ADDRESS. A single word is in the memory fleet: team means fleet/chats:team."

func newChannelCommand(env *environment) *cobra.Command {
	return newParentCommand("channel", "Exchange messages with people and agents on any computer",
		newChannelPostCommand(env), newChannelReadCommand(env), newChannelWaitCommand(env),
		newChannelListCommand(env), newChannelReadersCommand(env),
		newChannelCreateCommand(env), newChannelDeleteCommand(env),
		newChannelLinkCommand(env), newChannelUnlinkCommand(env))
}

// refOptions are the options of a command that acts on one channel or note.
type refOptions struct {
	ref   string
	actor actorFlag
}

func newChannelCreateCommand(env *environment) *cobra.Command {
	opts := new(refOptions)
	cmd := &cobra.Command{
		Use:     "create REF",
		Short:   "Create a channel, which every member of its memory can read",
		Long:    channelRefHelp,
		Example: formatExamples("creatura channel create releases", "creatura channel create plans/chats:api"),
		Args:    bindArgs(&opts.ref),
		RunE:    env.bindOptions(runChannelCreate, opts),
	}
	opts.actor.addTo(cmd)
	return cmd
}

func runChannelCreate(ctx context.Context, env *environment, opts *refOptions) error {
	request := api.ChannelRequest{Actor: opts.actor.resolve(ctx, env), Ref: opts.ref}
	return env.callAndPrint(ctx, api.CreateChannel, request, func(channel api.Channel) {
		env.out.PrintLine("Created %s.", channel.Ref)
	})
}

func newChannelDeleteCommand(env *environment) *cobra.Command {
	opts := new(refOptions)
	cmd := &cobra.Command{
		Use:   "delete REF",
		Short: "Delete a channel",
		Long:  "Its messages remain in the ledger, and `creatura channel read --incarnation` shows them.",
		Args:  bindArgs(&opts.ref),
		RunE:  env.bindOptions(runChannelDelete, opts),
	}
	opts.actor.addTo(cmd)
	return cmd
}

func runChannelDelete(ctx context.Context, env *environment, opts *refOptions) error {
	request := api.ChannelRequest{Actor: opts.actor.resolve(ctx, env), Ref: opts.ref}
	return env.callAndPrint(ctx, api.DeleteChannel, request, func(channel api.Channel) {
		const format = "Deleted %s. To read its messages: creatura channel read %[1]s --incarnation %d"
		env.out.PrintLine(format, channel.Ref, channel.Incarnation)
	})
}

type channelListOptions struct {
	actor          actorFlag
	includeDeleted bool
}

func newChannelListCommand(env *environment) *cobra.Command {
	opts := new(channelListOptions)
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the channels that this cell can read",
		RunE:  env.bindOptions(runChannelList, opts),
	}
	opts.actor.addTo(cmd)
	cmd.Flags().BoolVarP(&opts.includeDeleted, "all", "a", false, "include deleted channels")
	return cmd
}

func runChannelList(ctx context.Context, env *environment, opts *channelListOptions) error {
	request := api.ChannelsRequest{Actor: opts.actor.resolve(ctx, env), All: opts.includeDeleted}
	return env.callAndPrint(ctx, api.ListChannels, request, func(channels []api.Channel) {
		render.PrintChannels(env.out, channels)
	})
}

type channelPostOptions struct {
	actor         actorFlag
	textArg       string
	filePath      string
	includedPaths []string
	request       api.PostRequest
}

func newChannelPostCommand(env *environment) *cobra.Command {
	opts := new(channelPostOptions)
	cmd := &cobra.Command{
		Use:   "post REF TEXT",
		Short: "Post a message in a channel",
		Long: channelRefHelp + "\nIf TEXT is -, it is read from stdin. In TEXT, @NAME mentions the user of a cell,\n" +
			"@HANDLE mentions a worker by the handle that `creatura who` shows, and @all mentions everyone.",
		Example: formatExamples(`creatura channel post team "@laptop main is frozen" --file plan.md`),
		Args:    bindArgs(&opts.request.Ref, &opts.textArg),
		RunE:    env.bindOptions(runChannelPost, opts),
	}
	opts.actor.addTo(cmd)
	addIncludeFlag(cmd, &opts.includedPaths)
	flags := cmd.Flags()
	flags.StringVar(&opts.request.ReplyTo, "reply-to", "", "reply to the message with this `id`")
	flags.StringVar(&opts.filePath, "file", "",
		"share the file or directory at this `path` with the channel's readers, and attach it")
	flags.StringVar(&opts.request.File, "attach", "", "attach the already shared file with this `id`")
	cmd.MarkFlagsMutuallyExclusive("file", "attach")
	return cmd
}

func runChannelPost(ctx context.Context, env *environment, opts *channelPostOptions) error {
	if opts.filePath == "" && len(opts.includedPaths) > 0 {
		return api.Errorf(api.Usage, "--include requires --file; add that, or remove --include")
	}
	text, err := env.resolveTextArg(opts.textArg)
	if err != nil {
		return err
	}
	request := opts.request
	request.Text = text
	request.Actor = opts.actor.resolve(ctx, env)
	if opts.filePath != "" {
		shared, err := sharePath(ctx, env, shareOptions{
			path:          opts.filePath,
			includedPaths: opts.includedPaths,
			request:       api.ShareRequest{Channel: request.Ref},
		})
		if err != nil {
			return err
		}
		request.File = shared.ID.String()
	}
	return env.callAndPrint(ctx, api.Post, request, func(posted api.Posted) {
		delivery := render.DescribeDelivery(posted.Delivery)
		env.out.PrintLine("Posted %s in %s; %s.", posted.ID.Short(), posted.Channel, delivery)
		env.printWarnings(posted.Caveats)
	})
}

type channelReadersOptions struct{ request api.ReadersRequest }

func newChannelReadersCommand(env *environment) *cobra.Command {
	opts := new(channelReadersOptions)
	return &cobra.Command{
		Use:   "readers ID",
		Short: "Show who has read a message",
		Long:  "A reader on an offline computer appears after that computer has synced.",
		Args:  bindArgs(&opts.request.ID),
		RunE:  env.bindOptions(runChannelReaders, opts),
	}
}

func runChannelReaders(ctx context.Context, env *environment, opts *channelReadersOptions) error {
	return env.callAndPrint(ctx, api.ListReaders, opts.request, func(readers []api.Reader) {
		if len(readers) == 0 {
			env.out.PrintLine("Nobody is known to have read it yet.")
		}
		for _, reader := range readers {
			env.out.PrintLine("%s, by %s", reader.Title(), render.FormatTime(reader.ReadAt))
		}
	})
}

type channelLinkOptions struct {
	tokenPath string
	request   api.LinkRequest
}

func newChannelLinkCommand(env *environment) *cobra.Command {
	opts := new(channelLinkOptions)
	cmd := &cobra.Command{
		Use:   "link REF",
		Short: "Copy a channel's new messages to a Slack channel",
		Long: "Slack can read the text of the copied messages. This computer sends them, and only it stores the\n" +
			"token. Provide a bot token with the scope chat:write, in --token-file or SLACK_BOT_TOKEN.",
		Example: formatExamples("creatura channel link team --slack C0123456789 --token-file token.txt"),
		Args:    bindArgs(&opts.request.Ref),
		RunE:    env.bindOptions(runChannelLink, opts),
	}
	addRequiredFlag(cmd, &opts.request.Destination, "slack", "the Slack channel's `id`")
	cmd.Flags().StringVar(&opts.tokenPath, "token-file", "", "the `file` that contains the token, or - for stdin")
	cmd.Flags().StringVar(&opts.request.BaseURL, "api", "", "use this base `URL` for Slack's API")
	return cmd
}

func runChannelLink(ctx context.Context, env *environment, opts *channelLinkOptions) error {
	request := opts.request
	request.Token = os.Getenv("SLACK_BOT_TOKEN")
	if opts.tokenPath != "" {
		token, err := env.readText(opts.tokenPath)
		if err != nil {
			return err
		}
		request.Token = token
	}
	const format = "Once %s is linked, the text of every new message in it leaves the fleet: " +
		"Slack and all readers of %s can read it."
	env.PrintWarning(fmt.Sprintf(format, request.Ref, request.Destination))
	if !env.Confirm("Link it?", true) {
		return errors.New("the channel was not linked")
	}
	return env.callAndPrint(ctx, api.LinkChannel, request, func(channel api.Channel) {
		env.out.PrintLine("Linked %s to %s on Slack.", channel.Ref, request.Destination)
	})
}

type channelUnlinkOptions struct{ request api.ChannelRequest }

func newChannelUnlinkCommand(env *environment) *cobra.Command {
	opts := new(channelUnlinkOptions)
	return &cobra.Command{
		Use:   "unlink REF",
		Short: "Stop copying a channel to Slack",
		Long:  "Any writer of the channel can unlink it. The computer that sent the messages deletes its token.",
		Args:  bindArgs(&opts.request.Ref),
		RunE:  env.bindOptions(runChannelUnlink, opts),
	}
}

func runChannelUnlink(ctx context.Context, env *environment, opts *channelUnlinkOptions) error {
	return env.callAndPrint(ctx, api.UnlinkChannel, opts.request, func(channel api.Channel) {
		env.out.PrintLine("Unlinked %s.", channel.Ref)
	})
}

package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

const rootHelp = `Start with "creatura up". The help uses these terms:

  fleet      all the computers of one owner, which share one ledger
  cell       one member of the fleet: a home directory with its keys, on one computer
  creatura   the identity behind a cell; it stays the same if you move a cell to a new computer
  node       the background process that keeps a cell online
  hub        an optional always-on server that relays and stores encrypted data
  host tool  a coding agent's program, such as Claude Code
  worker     one session of a host tool
  claim      the record that a person or a worker is working on a goal
  ledger     the replicated, encrypted log of entries, such as claims and messages
  memory     a namespace of notes and channels that only chosen cells can read; "fleet" is for all
  App        a memory for a group of cells, with a team channel that they all follow`

func newRootCommand(env *environment, args []string) *cobra.Command {
	cobra.EnableCommandSorting = false
	root := newParentCommand("creatura", "See who is working on what, across coding agents and computers")
	root.Long = rootHelp
	root.Version = env.version
	root.SilenceErrors = true
	root.SilenceUsage = true

	flags := root.PersistentFlags()
	flags.StringVar(&env.homeFlag, "home", "", "the cell's home `directory` (default: $CREATURA_HOME or ~/.creatura)")
	flags.BoolVar(&env.isJSON, "json", false, "print the result as one JSON value")
	flags.BoolVarP(&env.assumeYes, "yes", "y", false, "answer yes to every confirmation prompt")

	addTopLevelCommands(root, env, args)
	applyDefaults(root)
	installUsageFunc(root)
	return root
}

// topLevelCommand is a row of the root help.
type topLevelCommand struct {
	group, name string
	create      func(*environment) *cobra.Command
}

var topLevelCommands = []topLevelCommand{
	{"Get started", "up", newUpCommand},
	{"Get started", "invite", newInviteCommand},
	{"Get started", "join", newJoinCommand},
	{"View work", "who", newWhoCommand},
	{"View work", "show", newShowCommand},
	{"View work", "usage", newUsageCommand},
	{"View work", "watch", newWatchCommand},
	{"View work", "web", newWebCommand},
	{"View work", "search", newSearchCommand},
	{"Respond to agents", "inbox", newInboxCommand},
	{"Respond to agents", "answer", newAnswerCommand},
	{"Respond to agents", "jump", newJumpCommand},
	{"Respond to agents", "notify", newNotifyCommand},
	{"Respond to agents", "control", newControlCommand},
	{"Record work", "claim", newClaimCommand},
	{"Record work", "progress", newProgressCommand},
	{"Record work", "handoff", newHandOffCommand},
	{"Record work", "resume", newResumeCommand},
	{"Record work", "release", newReleaseCommand},
	{"Record work", "warn", newWarnCommand},
	{"Coordinate", "run", newRunCommand},
	{"Coordinate", "task", newTaskCommand},
	{"Coordinate", "reserve", newReserveCommand},
	{"Coordinate", "unreserve", newUnreserveCommand},
	{"Coordinate", "reservations", newReservationsCommand},
	{"Messages, notes and files", "channel", newChannelCommand},
	{"Messages, notes and files", "attention", newAttentionCommand},
	{"Messages, notes and files", "register", newRegisterCommand},
	{"Messages, notes and files", "memory", newMemoryCommand},
	{"Messages, notes and files", "app", newAppCommand},
	{"Messages, notes and files", "share", newShareCommand},
	{"Messages, notes and files", "fetch", newFetchCommand},
	{"Host tools", "setup", newSetupCommand},
	{"Host tools", "history", newHistoryCommand},
	{"Host tools", "mcp", newMCPCommand},
	{"Host tools", "hook", newHookCommand},
	{"Manage the fleet", "cell", newCellCommand},
	{"Manage the fleet", "node", newNodeCommand},
	{"Manage the fleet", "peer", newPeerCommand},
	{"Manage the fleet", "hub", newHubCommand},
	{"Manage the fleet", "owner", newOwnerCommand},
	{"Manage this computer", "doctor", newDoctorCommand},
	{"Manage this computer", "service", newServiceCommand},
	{"Manage this computer", "uninstall", newUninstallCommand},
	{"Manage this computer", "version", newVersionCommand},
}

// addTopLevelCommands adds only the command that args starts with, if there is one, because constructing them all
// would be a measurable part of each run.
func addTopLevelCommands(root *cobra.Command, env *environment, args []string) {
	for _, command := range topLevelCommands {
		if len(args) > 0 && args[0] == command.name {
			root.AddCommand(command.create(env))
			return
		}
	}
	for _, command := range topLevelCommands {
		addGroup(root, command.group, command.create(env))
	}
}

func newCellCommand(env *environment) *cobra.Command {
	cmd := newParentCommand("cell", "Manage this cell: its identity, membership, claims, files and ledger")
	addGroup(
		cmd,
		"Identity",
		newInitCommand(env),
		newWhoAmICommand(env),
		newRenameCommand(env),
		newCellListCommand(env),
		newLeaveCommand(env),
	)
	addGroup(cmd, "Add a computer",
		newInviteCommand(env), newJoinCommand(env),
		newRequestCommand(env), newEndorseCommand(env), newAcceptCommand(env))
	addGroup(cmd, "Administer the fleet", newRevokeCommand(env), newRedactCommand(env), newOwnerKeyCommand(env))
	addGroup(cmd, "Record work",
		newClaimCommand(env), newProgressCommand(env), newHandOffCommand(env), newResumeCommand(env),
		newReleaseCommand(env), newWarnCommand(env), newHeartbeatCommand(env), newCellHookCommand())
	addGroup(cmd, "Files",
		newShareCommand(env), newFilesCommand(env), newFetchCommand(env), newGrantCommand(env), newCleanCommand(env))
	addGroup(cmd, "Ledger",
		newLedgerCommand(env), newDigestCommand(env), newVerifyCommand(env), newSyncCommand(env),
		newExportCommand(env), newImportCommand(env), newRecoverCommand(env))
	return cmd
}

// newParentCommand returns a command that prints its help, and rejects an unknown subcommand as a usage error.
func newParentCommand(name, summary string, subcommands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use:                        name,
		Short:                      summary,
		Args:                       cobra.ArbitraryArgs,
		SuggestionsMinimumDistance: 2,
		RunE:                       runParent,
	}
	cmd.AddCommand(subcommands...)
	return cmd
}

func runParent(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return cmd.Help()
	}
	if suggestions := cmd.SuggestionsFor(args[0]); len(suggestions) > 0 {
		return fmt.Errorf("unknown command %q (did you mean %s?)", args[0], strings.Join(suggestions, " or "))
	}
	return fmt.Errorf("unknown command %q", args[0])
}

// addGroup adds commands to parent under one heading of its help.
func addGroup(parent *cobra.Command, title string, commands ...*cobra.Command) {
	if !parent.ContainsGroup(title) {
		parent.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	}
	for _, cmd := range commands {
		cmd.GroupID = title
		parent.AddCommand(cmd)
	}
}

// applyDefaults starts the long help of cmd and its descendants with their summary, and makes those that declare no
// arguments reject any.
func applyDefaults(cmd *cobra.Command) {
	cmd.Long = strings.TrimSpace(cmd.Short + ".\n\n" + cmd.Long)
	if cmd.Args == nil {
		cmd.Args = bindArgs()
	}
	for _, subcommand := range cmd.Commands() {
		applyDefaults(subcommand)
	}
}

// formatExamples indents command lines for cobra's Example field.
func formatExamples(commandLines ...string) string {
	return "  " + strings.Join(commandLines, "\n  ")
}

func newVersionCommand(env *environment) *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		RunE:  newRunE(func(context.Context) error { return runVersion(env) }),
	}
}

func runVersion(env *environment) error {
	return env.printResult(map[string]string{"version": env.version}, func() {
		env.out.PrintLine("creatura %s", env.version)
	})
}

package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"creatura/cmd/internal/terminal"
	"creatura/ledger/memory"
	"creatura/node/api"
)

func newMemoryCommand(env *environment) *cobra.Command {
	cmd := newParentCommand("memory", "Manage memories, which control access, and the notes in them")
	cmd.Long = "A memory contains notes and channels that only its members can read. Its steward is the cell that\n" +
		"manages the members. Every cell is a member of the memory named fleet."
	addGroup(cmd, "Memories",
		newMemoryCreateCommand(env), newMemoryListCommand(env, "", "List the memories that this cell can read"),
		newMemoryShareCommand(env), newMemoryUnshareCommand(env), newMemoryStewardCommand(env))
	addGroup(cmd, "Notes",
		newNotePutCommand(env), newNoteGetCommand(env), newNoteHistoryCommand(env),
		newNoteListCommand(env), newNoteMoveCommand(env), newNoteRemoveCommand(env))
	return cmd
}

func newAppCommand(env *environment) *cobra.Command {
	return newParentCommand("app", "Manage Apps: groups of cells, each with a memory and a team channel",
		newAppCreateCommand(env), newMemoryListCommand(env, memory.ClassApp, "List the Apps that this cell is in"),
		newMemoryShareCommand(env), newMemoryUnshareCommand(env))
}

type memoryCreateOptions struct{ request api.CreateMemoryRequest }

func newAppCreateCommand(env *environment) *cobra.Command {
	opts := &memoryCreateOptions{request: api.CreateMemoryRequest{Class: memory.ClassApp}}
	return &cobra.Command{
		Use:   "create NAME",
		Short: "Create an App, with a memory and a team channel",
		Args:  bindArgs(&opts.request.Name),
		RunE:  env.bindOptions(runMemoryCreate, opts),
	}
}

func newMemoryCreateCommand(env *environment) *cobra.Command {
	opts := new(memoryCreateOptions)
	cmd := &cobra.Command{
		Use:   "create NAME",
		Short: "Create a memory, with this cell as its steward",
		Long: "A group memory is readable by the cells that you share it with. A private memory is readable by the\n" +
			"cells of this creatura. The class app is the same as `creatura app create`.",
		Example: formatExamples("creatura memory create plans --class group"),
		Args:    bindArgs(&opts.request.Name),
		RunE:    env.bindOptions(runMemoryCreate, opts),
	}
	addRequiredFlag(cmd, (*string)(&opts.request.Class), "class", "the memory's `class`: group, private or app")
	return cmd
}

func runMemoryCreate(ctx context.Context, env *environment, opts *memoryCreateOptions) error {
	return env.callAndPrint(ctx, api.CreateMemory, opts.request, func(created api.Memory) {
		env.out.PrintLine("Created %s (%s), with the id %s.", created.Name, created.Class, created.ID.Short())
		if created.Class != memory.ClassPrivate {
			env.out.PrintLine("Add a cell with: creatura memory share %s --with CELL --write", created.Name)
		}
	})
}

type memoryListOptions struct {
	// class is empty to list every class.
	class   memory.Class
	request api.MemoriesRequest
}

func newMemoryListCommand(env *environment, class memory.Class, summary string) *cobra.Command {
	opts := &memoryListOptions{class: class}
	cmd := &cobra.Command{Use: "list", Short: summary, RunE: env.bindOptions(runMemoryList, opts)}
	cmd.Flags().BoolVarP(&opts.request.All, "all", "a", false, "include those that this cell cannot read, by id")
	return cmd
}

func runMemoryList(ctx context.Context, env *environment, opts *memoryListOptions) error {
	memories, err := env.runner.Call(ctx, api.ListMemories, opts.request)
	if err != nil {
		return err
	}
	if opts.class != "" {
		memories = slices.DeleteFunc(memories, func(listed api.Memory) bool { return listed.Class != opts.class })
	}
	return env.printResult(memories, func() { env.out.PrintTable(buildMemoryTable(memories)) })
}

func buildMemoryTable(memories []api.Memory) *terminal.Table {
	table := &terminal.Table{Columns: []terminal.Column{
		{Title: "NAME", MinWidth: 12},
		{Title: "CLASS"},
		{Title: "ID"},
		{Title: "STEWARD", MinWidth: 8},
		{Title: "MEMBERS", MinWidth: 20},
	}}
	for _, listed := range memories {
		name := cmp.Or(listed.Name, unreadableName)
		if listed.IsReadable {
			name = cmp.Or(listed.Name, "(name unknown)")
		}
		table.AddTextRow(name, string(listed.Class), listed.ID.Short(), listed.Steward, formatMembers(listed.Members))
	}
	return table
}

func formatMembers(members []api.Member) string {
	names := make([]string, len(members))
	for i, member := range members {
		names[i] = member.Name
		if !member.CanWrite {
			names[i] += " (read-only)"
		}
	}
	return strings.Join(names, ", ")
}

func newMembershipPrinter(env *environment) func(api.Memory) {
	return func(updated api.Memory) {
		name := cmp.Or(updated.Name, updated.ID.Short())
		members := formatMembers(updated.Members)
		env.out.PrintLine("The steward of %s is %s. Members: %s.", name, updated.Steward, members)
	}
}

type memoryMembersOptions struct{ request api.MembersRequest }

func (opts *memoryMembersOptions) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&opts.request.Cells, "with", nil, "the comma-separated `cells` (required)")
	_ = cmd.MarkFlagRequired("with")
}

func newMemoryShareCommand(env *environment) *cobra.Command {
	opts := new(memoryMembersOptions)
	cmd := &cobra.Command{
		Use:   "share NAME",
		Short: "Add members, who can also read the history",
		Long:  "Only the steward can add members. Without --write, a cell is read-only, even if it could write before.",
		Args:  bindArgs(&opts.request.Memory),
		RunE:  env.bindOptions(runMemoryShare, opts),
	}
	opts.addFlags(cmd)
	cmd.Flags().BoolVar(&opts.request.CanWrite, "write", false, "also allow them to write notes and post messages")
	return cmd
}

func runMemoryShare(ctx context.Context, env *environment, opts *memoryMembersOptions) error {
	return env.callAndPrint(ctx, api.ShareMemory, opts.request, newMembershipPrinter(env))
}

func newMemoryUnshareCommand(env *environment) *cobra.Command {
	opts := new(memoryMembersOptions)
	cmd := &cobra.Command{
		Use:   "unshare NAME",
		Short: "Remove members",
		Long: "Only the steward can remove members. Their earlier entries remain, and later ones are rejected.\n" +
			"They cannot decrypt what a cell writes after it has synced the removal.",
		Args: bindArgs(&opts.request.Memory),
		RunE: env.bindOptions(runMemoryUnshare, opts),
	}
	opts.addFlags(cmd)
	return cmd
}

func runMemoryUnshare(ctx context.Context, env *environment, opts *memoryMembersOptions) error {
	return env.callAndPrint(ctx, api.UnshareMemory, opts.request, newMembershipPrinter(env))
}

type memoryStewardOptions struct{ request api.StewardRequest }

func newMemoryStewardCommand(env *environment) *cobra.Command {
	opts := new(memoryStewardOptions)
	cmd := &cobra.Command{
		Use:   "steward NAME",
		Short: "Change a memory's steward, for example after its computer is lost",
		Long: "Only the owner can change it. The new steward becomes a writer. If this cell is not a member, pass\n" +
			"the id from `creatura memory list --all` as NAME.",
		Args: bindArgs(&opts.request.Memory),
		RunE: env.bindOptions(runMemorySteward, opts),
	}
	addRequiredFlag(cmd, &opts.request.Cell, "to", "the `cell` that becomes the steward")
	return cmd
}

func runMemorySteward(ctx context.Context, env *environment, opts *memoryStewardOptions) error {
	return env.callAndPrint(ctx, api.SetSteward, opts.request, newMembershipPrinter(env))
}

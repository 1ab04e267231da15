package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"creatura/cmd/internal/render"
	"creatura/cmd/internal/terminal"
	"creatura/ledger/memory"
	"creatura/node/api"
)

type notePutOptions struct {
	refOptions
	textArg string
}

func newNotePutCommand(env *environment) *cobra.Command {
	opts := new(notePutOptions)
	cmd := &cobra.Command{
		Use:     "put REF TEXT",
		Short:   "Write a note",
		Long:    "REF is MEMORY/ADDRESS, with colons between the levels. If TEXT is -, it is read from stdin.",
		Example: formatExamples(`creatura memory put fleet/api:auth "Use tokens, not cookies"`),
		Args:    bindArgs(&opts.ref, &opts.textArg),
		RunE:    env.bindOptions(runNotePut, opts),
	}
	opts.actor.addTo(cmd)
	return cmd
}

func runNotePut(ctx context.Context, env *environment, opts *notePutOptions) error {
	text, err := env.resolveTextArg(opts.textArg)
	if err != nil {
		return err
	}
	request := api.NoteRequest{Actor: opts.actor.resolve(ctx, env), Ref: opts.ref, Text: text}
	return env.callAndPrint(ctx, api.PutNote, request, func(note api.Note) { env.out.PrintLine("Wrote %s.", note.Ref) })
}

type noteReadOptions struct{ ref string }

func newNoteGetCommand(env *environment) *cobra.Command {
	opts := new(noteReadOptions)
	return &cobra.Command{
		Use:     "get REF",
		Short:   "Print a note",
		Example: formatExamples("creatura memory get fleet/api:auth"),
		Args:    bindArgs(&opts.ref),
		RunE:    env.bindOptions(runNoteGet, opts),
	}
}

func runNoteGet(ctx context.Context, env *environment, opts *noteReadOptions) error {
	return env.callAndPrint(ctx, api.GetNote, api.NoteRequest{Ref: opts.ref}, func(note api.Note) {
		fmt.Fprintln(terminal.NewSanitizingWriter(env.stdout), note.Text)
		if note.IsGuest {
			env.PrintWarning("This note is by " + note.Title() + ".")
		}
	})
}

func newNoteHistoryCommand(env *environment) *cobra.Command {
	opts := new(noteReadOptions)
	return &cobra.Command{
		Use:   "history REF",
		Short: "Show every version of a note, the current one last",
		Long:  "This includes a version that a concurrent write replaced.",
		Args:  bindArgs(&opts.ref),
		RunE:  env.bindOptions(runNoteHistory, opts),
	}
}

func runNoteHistory(ctx context.Context, env *environment, opts *noteReadOptions) error {
	return env.callAndPrint(ctx, api.ListNoteVersions, api.NoteRequest{Ref: opts.ref}, func(versions []api.Note) {
		for _, version := range versions {
			timestamp := render.FormatTime(version.Time)
			env.out.PrintStyledLine(terminal.Bold, "%s · %s · id %s", version.Title(), timestamp, version.ID.Short())
			if version.IsRemoved {
				env.out.PrintStyledLine(terminal.Faint, "  removed")
			} else {
				env.out.PrintQuote(version.Text)
			}
		}
	})
}

func newNoteListCommand(env *environment) *cobra.Command {
	opts := new(noteReadOptions)
	return &cobra.Command{
		Use:     "ls [REF]",
		Short:   "List the notes and channels at and under an address",
		Long:    "REF can also be the name of a memory. The default is fleet.",
		Example: formatExamples("creatura memory ls fleet/api"),
		Args:    bindOptionalArg(&opts.ref),
		RunE:    env.bindOptions(runNoteList, opts),
	}
}

func runNoteList(ctx context.Context, env *environment, opts *noteReadOptions) error {
	request := api.NoteRequest{Ref: cmp.Or(opts.ref, memory.FleetName)}
	return env.callAndPrint(ctx, api.ListNotes, request, func(notes []api.Note) { render.PrintNotes(env.out, notes) })
}

type noteMoveOptions struct {
	refOptions
	destinationRef string
}

func newNoteMoveCommand(env *environment) *cobra.Command {
	opts := new(noteMoveOptions)
	cmd := &cobra.Command{
		Use:     "mv REF REF",
		Short:   "Move a note and all notes under it",
		Long:    "It never overwrites a note. Earlier versions remain in the history of the old address.",
		Example: formatExamples("creatura memory mv fleet/api fleet/v2:api"),
		Args:    bindArgs(&opts.ref, &opts.destinationRef),
		RunE:    env.bindOptions(runNoteMove, opts),
	}
	opts.actor.addTo(cmd)
	return cmd
}

func runNoteMove(ctx context.Context, env *environment, opts *noteMoveOptions) error {
	request := api.NoteRequest{Actor: opts.actor.resolve(ctx, env), Ref: opts.ref, To: opts.destinationRef}
	return env.callAndPrint(ctx, api.MoveNotes, request, func(notes []api.Note) {
		env.out.PrintLine("Moved %s to %s.", terminal.FormatCount(len(notes), "note", "notes"), opts.destinationRef)
	})
}

func newNoteRemoveCommand(env *environment) *cobra.Command {
	opts := new(refOptions)
	cmd := &cobra.Command{
		Use:   "rm REF",
		Short: "Remove a note and all notes under it",
		Long:  "`creatura memory history` still shows their text.",
		Args:  bindArgs(&opts.ref),
		RunE:  env.bindOptions(runNoteRemove, opts),
	}
	opts.actor.addTo(cmd)
	return cmd
}

func runNoteRemove(ctx context.Context, env *environment, opts *refOptions) error {
	request := api.NoteRequest{Actor: opts.actor.resolve(ctx, env), Ref: opts.ref}
	return env.callAndPrint(ctx, api.RemoveNotes, request, func(notes []api.Note) {
		env.out.PrintLine("Removed %s.", terminal.FormatCount(len(notes), "note", "notes"))
	})
}

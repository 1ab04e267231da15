package mcp

import (
	"cmp"
	"context"
	"strings"

	"creatura/cmd/internal/render"
	"creatura/ledger/memory"
	"creatura/node/api"
)

type notesArgs struct {
	Ref  string `json:"ref,omitempty" jsonschema:"MEMORY/ADDRESS, such as fleet/api:auth"`
	Text string `json:"text,omitempty"`
	Page int    `json:"page,omitempty"`
}

func runNotes(ctx context.Context, call *toolCall, args notesArgs) error {
	request := api.NoteRequest{Actor: call.actor, Ref: cmp.Or(args.Ref, memory.FleetName), Text: args.Text}
	if args.Text == "" {
		return readNotes(ctx, call, request, args.Page)
	}
	note, err := call.runner.Call(ctx, api.PutNote, request)
	if err != nil {
		return err
	}
	call.out.PrintLine("Wrote %s.", note.Ref)
	return nil
}

// readNotes prints the note at the request's ref in full, if there is one, and lists the notes under it.
func readNotes(ctx context.Context, call *toolCall, request api.NoteRequest, pageNumber int) error {
	notes, err := call.runner.Call(ctx, api.ListNotes, request)
	if err != nil {
		return err
	}
	_, address, _ := strings.Cut(request.Ref, "/")
	hasExactMatch := len(notes) > 0 && string(notes[0].Address) == address && !notes[0].IsChannel
	if hasExactMatch {
		call.out.PrintLine("%s, by %s:", notes[0].Ref, notes[0].Title())
		call.out.PrintQuote(notes[0].Text)
		notes = notes[1:]
		if len(notes) == 0 {
			return nil
		}
	}
	call.printPage(notes, pageNumber, func(page []api.Note) { render.PrintNotes(call.out, page) })
	return nil
}

package mcp

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"creatura/cmd/internal/terminal"
	"creatura/node/api"
)

type shareArgs struct {
	Path    string `json:"path"`
	Channel string `json:"channel,omitempty" jsonschema:"share only with its readers"`
}

func runShare(ctx context.Context, call *toolCall, args shareArgs) error {
	request := api.ShareRequest{Channel: args.Channel, Session: call.actor.Session}
	shared, err := call.runner.ShareFromProject(ctx, call.directory, args.Path, request)
	if err != nil {
		return err
	}
	call.out.PrintLine("Shared as %s with %s.", shared.ID.Short(), strings.Join(shared.Recipients, ", "))
	return nil
}

type fetchArgs struct {
	ID   string `json:"id,omitempty"`
	Path string `json:"path,omitempty"`
	Page int    `json:"page,omitempty"`
}

func runFetch(ctx context.Context, call *toolCall, args fetchArgs) error {
	if args.ID == "" {
		return listFiles(ctx, call, args.Page)
	}
	file, err := call.runner.Call(ctx, api.FindFile, api.FileRequest{ID: args.ID})
	if err != nil {
		return err
	}
	name, err := call.runner.FetchIntoProject(ctx, file, call.directory, args.Path)
	if err != nil {
		return err
	}
	call.out.PrintLine("Saved %.200q (%d bytes), from %s.", name, file.SizeBytes, file.From)
	return nil
}

// listFiles prints the readable files, newest first.
func listFiles(ctx context.Context, call *toolCall, pageNumber int) error {
	files, err := call.runner.Call(ctx, api.ListFiles, api.FilesRequest{})
	if err != nil {
		return err
	}
	var lines []string
	for _, file := range slices.Backward(files) {
		if !file.IsReadable {
			continue
		}
		age := terminal.FormatAgo(file.Time)
		line := fmt.Sprintf(
			"%s %.200q %d bytes, from %s %s",
			file.ID.Short(),
			file.Name,
			file.SizeBytes,
			file.From,
			age,
		)
		lines = append(lines, line)
	}
	call.printPage(lines, pageNumber, call.printLines)
	call.out.PrintLine("%s.", terminal.FormatCount(len(lines), "file", "files"))
	return nil
}

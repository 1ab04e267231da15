package cli

import (
	"context"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"creatura/cmd/internal/terminal"
	"creatura/node/api"
)

type filesOptions struct{ request api.FilesRequest }

func newFilesCommand(env *environment) *cobra.Command {
	opts := new(filesOptions)
	cmd := &cobra.Command{
		Use:   "files",
		Short: "List the shared files, oldest first",
		RunE:  env.bindOptions(runFiles, opts),
	}
	cmd.Flags().StringVar(&opts.request.Claim, "claim", "", "list only the files of the claim with this `id`")
	return cmd
}

func runFiles(ctx context.Context, env *environment, opts *filesOptions) error {
	return env.callAndPrint(ctx, api.ListFiles, opts.request, func(files []api.File) {
		if len(files) == 0 {
			env.out.PrintLine("No file has been shared.")
			return
		}
		env.out.PrintTable(buildFileTable(files))
	})
}

func buildFileTable(files []api.File) *terminal.Table {
	table := &terminal.Table{Columns: []terminal.Column{
		{Title: "ID"},
		{Title: "NAME", MinWidth: 20},
		{Title: "SIZE"},
		{Title: "FROM", MinWidth: 8},
		{Title: "AGE"},
		{Title: "COPY"},
		{Title: "CLAIM", IsOptional: true},
	}}
	for _, file := range files {
		var copyStatus, claimID string
		if file.IsLocal {
			copyStatus = "local"
		}
		if file.Claim != nil {
			claimID = file.Claim.Short()
		}
		table.AddRow(
			terminal.Field{Text: file.ID.Short()},
			formatFileName(file),
			terminal.Field{Text: humanize.IBytes(file.SizeBytes)},
			terminal.Field{Text: file.From},
			terminal.Field{Text: terminal.FormatAge(file.Time)},
			terminal.Field{Text: copyStatus},
			terminal.Field{Text: claimID, Style: terminal.Faint},
		)
	}
	return table
}

func formatFileName(file api.File) terminal.Field {
	switch {
	case !file.IsReadable:
		return terminal.Field{Text: unreadableName, Style: terminal.Faint}
	case file.IsDirectory:
		return terminal.Field{Text: file.Name + "/"}
	}
	return terminal.Field{Text: file.Name}
}

// unreadableName is printed for a file or a memory whose name this cell cannot decrypt.
const unreadableName = "(no access)"

type grantOptions struct{ request api.GrantRequest }

func newGrantCommand(env *environment) *cobra.Command {
	opts := new(grantOptions)
	cmd := &cobra.Command{
		Use:   "grant ID",
		Short: "Add recipients to a shared file",
		Long:  "Any recipient can add others. The content is not encrypted or uploaded again.",
		Args:  bindArgs(&opts.request.ID),
		RunE:  env.bindOptions(runGrant, opts),
	}
	addRecipientsFlag(cmd, &opts.request.Recipients)
	return cmd
}

func runGrant(ctx context.Context, env *environment, opts *grantOptions) error {
	return env.callAndPrint(ctx, api.Grant, opts.request, func(file api.File) {
		env.out.PrintLine("%s is shared with %s.", file.Name, strings.Join(file.Recipients, ", "))
	})
}

type cleanOptions struct{ request api.CleanRequest }

func newCleanCommand(env *environment) *cobra.Command {
	opts := new(cleanOptions)
	return &cobra.Command{
		Use:   "clean [ID]",
		Short: "Remove this computer's copies of shared files",
		Long: "A copy is removed only if another computer confirms that it has one. With an ID, you can confirm\n" +
			"the removal of the last copy.",
		Args: bindOptionalArg(&opts.request.ID),
		RunE: env.bindOptions(runClean, opts),
	}
}

func runClean(ctx context.Context, env *environment, opts *cleanOptions) error {
	result, err := env.runner.CallWithConfirmation(ctx, api.Clean, &opts.request, &opts.request.EvenIfOnly, "Remove it")
	if err != nil {
		return err
	}
	return env.printResult(result, func() {
		copyCount := terminal.FormatCount(result.RemovedCount, "copy", "copies")
		env.out.PrintLine("Removed %s, freeing %s.", copyCount, humanize.IBytes(result.FreedBytes))
		if result.KeptBytes > 0 {
			env.out.PrintLine("Kept %s that no other online computer has.", humanize.IBytes(result.KeptBytes))
		}
	})
}

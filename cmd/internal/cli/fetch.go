package cli

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"creatura/cmd/internal/terminal"
	"creatura/node/api"
)

type fetchOptions struct{ fileID, outputPath string }

type fetchResult struct {
	api.File
	Path string `json:"path"`
}

func newFetchCommand(env *environment) *cobra.Command {
	opts := new(fetchOptions)
	cmd := &cobra.Command{
		Use:   "fetch ID",
		Short: "Download a shared file or directory",
		Long: "The output is created only after the content has been verified. An interrupted transfer continues\n" +
			"where it stopped. `creatura cell files` lists the ids.",
		Args: bindArgs(&opts.fileID),
		RunE: env.bindOptions(runFetch, opts),
	}
	cmd.Flags().StringVar(&opts.outputPath, "out", "",
		"the output `path`, an existing directory, or - for stdout (default: the current directory)")
	return cmd
}

func runFetch(ctx context.Context, env *environment, opts *fetchOptions) error {
	file, err := env.runner.Call(ctx, api.FindFile, api.FileRequest{ID: opts.fileID})
	if err != nil {
		return err
	}
	path, err := resolveDestination(file.Name, opts.outputPath)
	if err != nil {
		return err
	}
	if isStream(path) {
		err = downloadToStream(ctx, env, file, path)
	} else {
		err = env.runner.Fetch(ctx, file, path)
	}
	if err != nil {
		return err
	}
	file.IsLocal = true
	displayName := path
	if path == stdioPath {
		displayName = file.Name
	}
	return env.printResult(fetchResult{File: file, Path: path}, func() {
		env.out.PrintLine("Fetched %s (%s) from %s.", displayName, humanize.IBytes(file.SizeBytes), file.From)
	})
}

// resolveDestination returns outputPath, or sharedName within it if outputPath is empty or a directory.
func resolveDestination(sharedName, outputPath string) (string, error) {
	info, err := os.Stat(outputPath)
	isDirectory := outputPath == "" || (err == nil && info.IsDir())
	if !isDirectory {
		return filepath.Clean(outputPath), nil
	}
	// Another cell chose the name, so it is untrusted.
	if !isPlainFileName(sharedName) {
		const format = "the shared name %.200q is not a plain file name; pass a new path to --out"
		return "", api.Errorf(api.Usage, format, sharedName)
	}
	return filepath.Join(outputPath, sharedName), nil
}

func isPlainFileName(name string) bool {
	isSingleComponent := filepath.IsLocal(name) && name != "." && !strings.ContainsAny(name, `/\`)
	return isSingleComponent && terminal.SanitizeText(name) == name
}

// isStream reports whether path is stdout, a device or a named pipe.
func isStream(path string) bool {
	if path == stdioPath {
		return true
	}
	info, err := os.Stat(path)
	return err == nil && info.Mode()&(fs.ModeDevice|fs.ModeNamedPipe) != 0
}

func downloadToStream(ctx context.Context, env *environment, file api.File, path string) error {
	return env.writeOutput(path, func(w io.Writer) error {
		ctx, stop := env.CancelOnInterrupt(ctx)
		defer stop()
		return env.runner.Download(ctx, file, terminal.NewSanitizingWriter(w))
	})
}

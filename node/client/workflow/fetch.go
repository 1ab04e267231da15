package workflow

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"creatura/artifacts/archive"
	"creatura/ledger/disk"
	"creatura/node/api"
	"creatura/node/client"
)

// Download writes the content of file to w, once all of it is verified. A directory is written as a tar archive.
func (r *Runner) Download(ctx context.Context, file api.File, w io.Writer) error {
	return r.download(ctx, file, w, nil)
}

// downloadStaged writes the content of file to the empty file output as it arrives. The caller must discard output
// after an error.
func (r *Runner) downloadStaged(ctx context.Context, file api.File, output *os.File) error {
	writer := disk.NewWriteBehindWriter(output)
	return r.download(ctx, file, writer, writer.Reset)
}

// download requests a staged fetch if reset, which must discard what w has received, is not nil.
func (r *Runner) download(ctx context.Context, file api.File, w io.Writer, reset func() error) error {
	bar := r.UI.NewProgressBar()
	defer bar.Clear()
	progress := &progressWriter{bar: bar, label: "Decrypting", totalBytes: file.SizeBytes}
	request := api.FileRequest{ID: file.ID.String(), IsStaged: reset != nil}
	streams := client.Streams{
		Download: io.MultiWriter(w, progress),
		Progress: func(fetched api.Transferred) { bar.Draw("Fetching", fetched.DoneBytes, fetched.TotalBytes) },
	}
	if request.IsStaged {
		// The data itself shows the progress of the transfer.
		progress.label = "Fetching"
		streams.Progress = nil
		streams.ResetDownload = func() error {
			progress.doneBytes = 0
			return reset()
		}
	}
	_, err := client.Transfer(ctx, r.Client, api.Fetch, request, streams)
	return err
}

// Fetch saves a shared file or directory at path, atomically. It asks before it replaces a file, and never replaces a
// directory.
func (r *Runner) Fetch(ctx context.Context, file api.File, path string) error {
	_, err := os.Lstat(path)
	isReplacement := err == nil
	if isReplacement && !r.confirmReplacement(file, path) {
		return newExistsError(path)
	}
	ctx, stop := r.UI.CancelOnInterrupt(ctx)
	defer stop()
	if file.IsDirectory {
		err = r.saveDirectory(ctx, file, path)
	} else {
		err = r.saveFile(ctx, file, path, isReplacement)
	}
	if disk.IsFull(err) {
		return errors.New("the disk is full, and nothing was written; free some space or give --out another path")
	}
	return err
}

func (r *Runner) confirmReplacement(file api.File, path string) bool {
	info, err := os.Stat(path)
	if file.IsDirectory || (err == nil && info.IsDir()) {
		return false
	}
	return r.UI.Confirm(path+" exists. Replace it?", false)
}

func newExistsError(path string) error {
	const format = "%s exists and was left as it is; give --out another path, or for a file pass --yes"
	return api.Errorf(api.Conflict, format, path)
}

// getFileMode returns the permissions of a fetched file.
func getFileMode(file api.File) fs.FileMode {
	if file.IsExecutable {
		return 0o700
	}
	return 0o600
}

// saveFile replaces a symbolic link at path instead of following it, because the sender may have chosen the name.
func (r *Runner) saveFile(ctx context.Context, file api.File, path string, isReplacement bool) error {
	output, err := disk.CreateAtomic(path)
	if err != nil {
		return err
	}
	defer output.Abort()
	if err := r.downloadStaged(ctx, file, output.File); err != nil {
		return err
	}
	commit := output.CommitNew
	if isReplacement {
		commit = output.Commit
	}
	err = commit(getFileMode(file))
	if errors.Is(err, fs.ErrExist) {
		return newExistsError(path)
	}
	return err
}

// saveDirectory downloads and verifies the whole archive before it unpacks any of it. The name of the staging directory
// is deterministic, so that the next fetch removes what a killed one left.
func (r *Runner) saveDirectory(ctx context.Context, file api.File, path string) error {
	tarFile, err := disk.CreateAtomic(path)
	if err != nil {
		return err
	}
	defer tarFile.Abort()
	if err := r.downloadStaged(ctx, file, tarFile.File); err != nil {
		return err
	}

	stagingName := fmt.Sprintf(".%s.%s.unfinished", filepath.Base(path), file.ID.Short())
	stagingDirectory := filepath.Join(filepath.Dir(path), stagingName)
	if err := os.RemoveAll(stagingDirectory); err != nil {
		return err
	}
	if err := os.Mkdir(stagingDirectory, 0o700); err != nil {
		return err
	}
	defer os.RemoveAll(stagingDirectory)

	// Unpack takes no context, so cancellation closes its input.
	stopWatching := context.AfterFunc(ctx, func() { _ = tarFile.Close() })
	defer stopWatching()
	content := bufio.NewReader(io.NewSectionReader(tarFile, 0, int64(file.SizeBytes)))
	if err := archive.Unpack(content, file.SizeBytes, stagingDirectory); err != nil {
		return fmt.Errorf("nothing was written: %w", err)
	}
	return os.Rename(stagingDirectory, path)
}

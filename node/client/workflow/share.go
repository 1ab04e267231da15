package workflow

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"mime"
	"net/http"
	"os"
	"path/filepath"

	"creatura/artifacts"
	"creatura/artifacts/archive"
	"creatura/artifacts/outbound"
	"creatura/node/api"
	"creatura/node/client"
	"creatura/node/scrub"
)

// sniffBytes is the length of the prefix that http.DetectContentType reads.
const sniffBytes = 512

// ShareSource is the content to share.
type ShareSource struct {
	// Path is where Reader was opened. It is checked against the locations that are never shared.
	Path string
	// Reader is an open file or directory if it is an *os.File, and otherwise a stream.
	Reader io.Reader
	// IncludedPaths are the files in a directory that are sent even if they look like credentials.
	IncludedPaths []string
}

// ShareResult is a shared file, with the paths that were omitted if it is a directory.
type ShareResult struct {
	api.Shared
	Omissions []outbound.Omission `json:"left_out"`
}

// Share uploads source, a directory as an archive. It rejects creatura's own keys and homes.
func (r *Runner) Share(ctx context.Context, source ShareSource, request api.ShareRequest) (ShareResult, error) {
	result, err := r.shareSource(ctx, source, request)
	return result, classifyShareError(err)
}

func (r *Runner) shareSource(ctx context.Context, source ShareSource, request api.ShareRequest) (ShareResult, error) {
	content := outbound.NewReader(source.Path, source.Reader)
	var sizeBytes uint64
	if file, isFile := source.Reader.(*os.File); isFile {
		var err error
		content, err = r.newOutboundChecker().NewCheckedReader(source.Path, file)
		if err != nil {
			return ShareResult{}, err
		}
		info, err := file.Stat()
		if err != nil {
			return ShareResult{}, err
		}
		if info.IsDir() {
			return r.shareDirectory(ctx, source, request)
		}
		if info.Mode().IsRegular() {
			request.IsExecutable = isExecutable(info)
			sizeBytes = uint64(info.Size())
		}
	}
	if len(source.IncludedPaths) > 0 {
		const format = "--include applies to a directory, and %s is not one; remove it"
		return ShareResult{}, api.Errorf(api.Usage, format, source.Path)
	}
	shared, err := r.upload(ctx, request, content, sizeBytes)
	return ShareResult{Shared: shared, Omissions: []outbound.Omission{}}, err
}

func (r *Runner) shareDirectory(
	ctx context.Context, source ShareSource, request api.ShareRequest,
) (ShareResult, error) {
	checker := r.newOutboundChecker()
	if checker.ContainsOwnHome(source.Path) {
		const format = "%s contains this cell's home, and with it its private keys; share a directory within it"
		return ShareResult{}, api.Errorf(api.Usage, format, source.Path)
	}
	tree, err := checker.NewTree(source.Path, source.IncludedPaths)
	if err != nil {
		return ShareResult{}, err
	}
	request.IsDirectory = true
	request.Type = archive.MediaType
	content := newPipeReader(func(w io.Writer) error { return archive.Pack(source.Path, w, tree) })
	defer content.Close()
	shared, err := r.upload(ctx, request, content, 0)
	if err != nil {
		return ShareResult{}, err
	}
	return ShareResult{Shared: shared, Omissions: tree.Omissions()}, nil
}

// upload sends content to the node, and detects its media type unless request has one. sizeBytes is for the progress
// bar, and is zero if the size is unknown.
func (r *Runner) upload(
	ctx context.Context, request api.ShareRequest, content io.Reader, sizeBytes uint64,
) (api.Shared, error) {
	if request.Type == "" {
		prefix, err := io.ReadAll(io.LimitReader(content, sniffBytes))
		if err != nil {
			return api.Shared{}, err
		}
		request.Type = cmp.Or(mime.TypeByExtension(filepath.Ext(request.Name)), http.DetectContentType(prefix))
		content = io.MultiReader(bytes.NewReader(prefix), content)
	}
	sendingLabel := "Sending to the hub"
	if request.Patch != nil {
		sendingLabel = "Sending" // Without a hub, a patch is replicated to a cell.
	}
	bar := r.UI.NewProgressBar()
	shared, err := client.Transfer(ctx, r.Client, api.Share, request, client.Streams{
		Upload:   io.TeeReader(content, &progressWriter{bar: bar, label: "Encrypting", totalBytes: sizeBytes}),
		Progress: func(progress api.Transferred) { bar.Draw(sendingLabel, progress.DoneBytes, progress.TotalBytes) },
	})
	bar.Clear()
	for _, caveat := range shared.Caveats {
		r.UI.PrintWarning(caveat)
	}
	return shared, err
}

func (r *Runner) newOutboundChecker() *outbound.Checker {
	return outbound.New(string(r.Home), scrub.HasSecret)
}

func isExecutable(info fs.FileInfo) bool { return info.Mode()&0o100 != 0 }

// newPipeReader runs write in a goroutine, and returns a reader of its output and its error.
func newPipeReader(write func(io.Writer) error) io.ReadCloser {
	pipeReader, pipeWriter := io.Pipe()
	go func() {
		buffer := bufio.NewWriterSize(pipeWriter, artifacts.ChunkBytes)
		if err := write(buffer); err != nil {
			pipeWriter.CloseWithError(err)
			return
		}
		pipeWriter.CloseWithError(buffer.Flush())
	}()
	return pipeReader
}

// classifyShareError adds a code and a next step to an error of package outbound.
func classifyShareError(err error) error {
	switch {
	case isHomeError(err):
		return api.Errorf(api.Usage, "%v; leave it out, and use `creatura owner backup` to back up keys", err)
	case errors.Is(err, outbound.ErrInvalidInclude):
		return api.Errorf(api.Usage, "%v", err)
	}
	return err
}

func isHomeError(err error) bool {
	_, ok := errors.AsType[*outbound.HomeError](err)
	return ok
}

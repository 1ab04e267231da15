package server

import (
	"bufio"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"creatura/artifacts"
	"creatura/node/api"
)

// progressInterval is the minimum time between two progress items of a transfer.
const progressInterval = 50 * time.Millisecond

// Call is one request in progress.
type Call struct {
	api.Request
	reader *bufio.Reader
	writer *bufio.Writer
	// onDisconnect cancels the call's context.
	onDisconnect func()
	warnings     []string
}

// NewCall returns a call that has no connection. Its upload frames are read from r, and its download and item frames
// are written to w.
func NewCall(request api.Request, r *bufio.Reader, w *bufio.Writer) *Call {
	return &Call{Request: request, reader: r, writer: w, onDisconnect: func() {}}
}

type callKey struct{}

// GetCall returns the call that ctx belongs to, or an empty one in a background operation.
func GetCall(ctx context.Context) *Call {
	if call, ok := ctx.Value(callKey{}).(*Call); ok {
		return call
	}
	return new(Call)
}

// AddWarning queues text to be sent before a successful response. Duplicates are dropped.
func (c *Call) AddWarning(text string) {
	if !slices.Contains(c.warnings, text) {
		c.warnings = append(c.warnings, text)
	}
}

// watchDisconnect cancels the call if the client closes the connection. It owns c.reader until the returned channel
// is closed, which also happens when the client's next request arrives.
func (c *Call) watchDisconnect() <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		if _, err := c.reader.Peek(1); err != nil {
			c.onDisconnect()
		}
	}()
	return done
}

// OpenUpload returns the data that follows the request. Only a handler registered with HandleUpload may call it.
func (c *Call) OpenUpload() io.Reader {
	return &uploadReader{Reader: &api.DataReader{R: c.reader}, onEOF: sync.OnceValue(c.watchDisconnect)}
}

// uploadReader starts watching for a disconnect once the upload has been read.
type uploadReader struct {
	io.Reader
	onEOF func() <-chan struct{}
}

func (u *uploadReader) Read(p []byte) (int, error) {
	n, err := u.Reader.Read(p)
	if errors.Is(err, io.EOF) {
		u.onEOF()
	}
	return n, err
}

// OpenDownload returns a writer of the data that precedes the response.
func (c *Call) OpenDownload() api.DataWriter { return api.DataWriter{W: c.writer} }

// NewProgressFunc returns a function that sends transfer progress to the client, and fails after a disconnect.
func (c *Call) NewProgressFunc() artifacts.ProgressFunc {
	var sentAt time.Time
	return func(doneBytes, totalBytes uint64) error {
		if time.Since(sentAt) < progressInterval {
			return nil
		}
		sentAt = time.Now()
		return sendFrame(c.writer, api.TagItem, api.Transferred{DoneBytes: doneBytes, TotalBytes: totalBytes})
	}
}

func sendFrame(w *bufio.Writer, tag byte, value any) error {
	if err := api.WriteJSONFrame(w, tag, value); err != nil {
		return err
	}
	return w.Flush()
}

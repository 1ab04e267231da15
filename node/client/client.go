// Package client calls a node's local API, and starts the node if necessary.
//
//	c := client.New(h, nil)
//	defer c.Close()
//	board, err := client.Call(ctx, c, api.Who, api.WhoRequest{})
//
// Operations that take several calls, or that work on the caller's files, are in package workflow.
package client

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"

	"creatura/node/api"
	"creatura/node/home"
)

// ErrNotRunning means that no node is listening, and that the client has no Program to start one from.
var ErrNotRunning = errors.New("the node is not running; start it with `creatura node start`")

// ErrInterrupted means that the connection closed during a call.
var ErrInterrupted = errors.New("the node did not respond, so the command may or may not have taken effect")

// Client calls the node of one home. It is safe for concurrent use, and reuses connections between calls.
type Client struct {
	home    home.Home
	program *Program

	mu           sync.Mutex
	idleConns    []*conn
	guestClients []*Client
}

// New returns a client for the node of h. If program is not nil, the client starts a node when none is running, and
// replaces a node that is older than program.
func New(h home.Home, program *Program) *Client {
	return &Client{home: h, program: program}
}

// Close closes the idle connections. The node keeps running, and the client remains usable.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, connection := range c.idleConns {
		_ = connection.Close()
	}
	c.idleConns = nil
	for _, guest := range c.guestClients {
		guest.Close()
	}
}

// Call runs an operation and returns its response.
func Call[Req, Res any](ctx context.Context, c *Client, method api.Method[Req, Res], request Req) (Res, error) {
	return Transfer(ctx, c, method, request, Streams{})
}

// Streams holds the inputs and outputs of an operation other than its request and response. Each may be nil.
type Streams struct {
	Upload   io.Reader
	Download io.Writer
	// ResetDownload discards what Download has received. Only a staged fetch needs it.
	ResetDownload func() error
	Progress      func(api.Transferred)
}

// Transfer runs an operation that has an upload, a download or progress reports.
func Transfer[Req, Res any](
	ctx context.Context, c *Client, method api.Method[Req, Res], request Req, streams Streams,
) (Res, error) {
	var response Res
	err := c.invokeRouted(ctx, operation{
		method:   string(method),
		params:   request,
		upload:   streams.Upload,
		response: &response,
		onFrame:  streams.handleFrame,
	})
	return response, err
}

func (s Streams) handleFrame(tag byte, payload []byte) error {
	switch {
	case tag == api.TagData && s.Download != nil:
		_, err := s.Download.Write(payload)
		return err
	case tag == api.TagReset && s.ResetDownload != nil:
		return s.ResetDownload()
	case tag == api.TagItem && s.Progress != nil:
		var progress api.Transferred
		if json.Unmarshal(payload, &progress) == nil {
			s.Progress(progress)
		}
	}
	return nil
}

// List runs an operation that yields items, and calls onItem for each. An error from onItem cancels the operation.
func List[Req, Item any](
	ctx context.Context, c *Client, method api.Listing[Req, Item], request Req, onItem func(Item) error,
) error {
	decodeItem := func(_ byte, payload []byte) error {
		var item Item
		if err := json.Unmarshal(payload, &item); err != nil {
			return err
		}
		return onItem(item)
	}
	return c.invoke(ctx, operation{
		method:   string(method),
		params:   request,
		response: new(api.None),
		onFrame:  decodeItem,
	})
}

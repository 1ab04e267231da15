package client

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"syscall"
	"time"

	"creatura/ledger/codec"
	"creatura/node/api"
	"creatura/node/internal/socket"
)

const (
	// greetingTimeout is how long a node may take to send its greeting, which needs no access to its store.
	greetingTimeout = 5 * time.Second
	// requestOverheadBytes is the part of a request frame that is reserved for fields other than the parameters.
	requestOverheadBytes = 1024
	uploadBufferBytes    = 256 << 10
)

// conn is a connection on which the node has sent its greeting.
type conn struct {
	socket.Conn
	reader   *bufio.Reader
	greeting api.Greeting
}

// dial connects to the running node, or fails with ErrNotRunning. A node responds to the first call on every
// connection that it has sent a greeting on, even during shutdown.
func (c *Client) dial(ctx context.Context) (*conn, error) {
	if err := c.home.RequireCell(); err != nil {
		return nil, err
	}
	socketPath, err := c.home.SocketPath()
	if err != nil {
		return nil, err
	}
	stream, err := socket.Dial(ctx, socketPath)
	if err != nil {
		return nil, classifyDialError(socketPath, err)
	}
	connection := &conn{Conn: stream, reader: bufio.NewReader(stream)}
	if err := connection.readGreeting(ctx); err != nil {
		_ = stream.Close()
		return nil, err
	}
	return connection, nil
}

func classifyDialError(socketPath string, err error) error {
	switch {
	case errors.Is(err, socket.ErrBusy):
		return errUnresponsive
	case isAccessDenied(err):
		return newAccessError(socketPath)
	}
	return ErrNotRunning
}

func isAccessDenied(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)
}

func newAccessError(path string) error {
	return fmt.Errorf("access to %s is denied: it is read-only, another user owns it, or a sandbox blocks it; "+
		"correct its permissions or, from a sandbox, "+
		"use creatura's MCP tools, which `creatura setup` registers", path)
}

func (c *conn) readGreeting(ctx context.Context) error {
	deadline := time.Now().Add(greetingTimeout)
	if callerDeadline, ok := ctx.Deadline(); ok && callerDeadline.Before(deadline) {
		deadline = callerDeadline
	}
	_ = c.SetReadDeadline(deadline)
	_, payload, err := codec.ReadFrame(c.reader, api.MaxRequestBytes)
	if netErr, ok := errors.AsType[net.Error](err); ok && netErr.Timeout() {
		return errUnresponsive
	}
	if err != nil {
		return ErrNotRunning
	}
	_ = c.SetReadDeadline(time.Time{})
	return json.Unmarshal(payload, &c.greeting)
}

func newRequest(method string, params any) (api.Request, error) {
	encodedParams, err := json.Marshal(params)
	if err != nil {
		return api.Request{}, err
	}
	if len(encodedParams) > api.MaxRequestBytes-requestOverheadBytes {
		return api.Request{}, api.Errorf(api.Usage, "the request is over the limit of %d MiB", api.MaxRequestBytes>>20)
	}
	return api.Request{Method: method, Params: encodedParams}, nil
}

func (c *conn) sendRequest(request api.Request) error {
	w := bufio.NewWriter(c)
	if err := api.WriteJSONFrame(w, api.TagRequest, request); err != nil {
		return err
	}
	return w.Flush()
}

// sendAndClose requests method on a best-effort basis, without waiting for the response.
func (c *conn) sendAndClose(method api.Method[api.None, api.None]) {
	_ = c.sendRequest(api.Request{Method: string(method), Params: json.RawMessage("{}")})
	_ = c.Close()
}

// sendUpload copies r to the node as data frames, and calls onReadError if r fails. It ignores a write error, because
// the node's response then contains the cause.
func (c *conn) sendUpload(r io.Reader, onReadError func(error)) {
	w := api.DataWriter{W: c}
	buffer := make([]byte, uploadBufferBytes)
	for {
		n, readErr := r.Read(buffer)
		if _, err := w.Write(buffer[:n]); err != nil {
			return
		}
		if errors.Is(readErr, io.EOF) {
			_ = codec.WriteFrame(c, api.TagData, nil)
			return
		}
		if readErr != nil {
			onReadError(readErr)
			return
		}
	}
}

// takeIdleConn returns nil if there is no idle connection.
func (c *Client) takeIdleConn() *conn {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.idleConns) == 0 {
		return nil
	}
	lastIndex := len(c.idleConns) - 1
	connection := c.idleConns[lastIndex]
	c.idleConns = c.idleConns[:lastIndex]
	return connection
}

func (c *Client) putIdleConn(connection *conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.idleConns = append(c.idleConns, connection)
}

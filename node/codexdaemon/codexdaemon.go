// Package codexdaemon is a client of the daemon in which Codex runs its interactive sessions. The daemon speaks
// JSON-RPC over a WebSocket on a Unix socket. Codex marks that interface as experimental.
package codexdaemon

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"path/filepath"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

// maxMessageBytes allows for the whole history of a long thread.
const maxMessageBytes = 128 << 20

// message is a request, a response or a notification.
type message struct {
	ID     json.RawMessage `json:"id,omitempty"`
	Method string          `json:"method,omitempty"`
	Params json.RawMessage `json:"params,omitempty"`
	Result json.RawMessage `json:"result,omitempty"`
	Error  *struct {
		Message string `json:"message"`
	} `json:"error,omitempty"`
}

// Conn is a connection to the daemon. It is not safe for concurrent use.
type Conn struct{ socket *websocket.Conn }

// Dial connects to the daemon of codexHome, and initializes the connection.
func Dial(ctx context.Context, codexHome string) (*Conn, error) {
	// The path is a symbolic link, and can exceed the length limit of a socket address.
	path, err := filepath.EvalSymlinks(filepath.Join(codexHome, "app-server-control", "app-server-control.sock"))
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", path)
	}}
	defer transport.CloseIdleConnections()
	//nolint:bodyclose // The library closes the response's body.
	socket, _, err := websocket.Dial(ctx, "ws://localhost/", &websocket.DialOptions{
		HTTPClient: &http.Client{Transport: transport},
	})
	if err != nil {
		return nil, err
	}
	socket.SetReadLimit(maxMessageBytes)
	conn := &Conn{socket: socket}
	client := map[string]any{"clientInfo": map[string]string{"name": "creatura", "version": "1"}}
	if err = conn.call(ctx, "initialize", client, new(struct{})); err == nil {
		err = wsjson.Write(ctx, socket, message{Method: "initialized"})
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// Close closes the connection without waiting for the daemon.
func (c *Conn) Close() { _ = c.socket.CloseNow() }

func (c *Conn) send(ctx context.Context, method string, params any) error {
	encodedParams, err := json.Marshal(params)
	if err != nil {
		return err
	}
	return wsjson.Write(
		ctx,
		c.socket,
		message{ID: json.RawMessage(`"creatura"`), Method: method, Params: encodedParams},
	)
}

// call sends a request, and discards other messages until its response arrives.
func (c *Conn) call(ctx context.Context, method string, params, result any) error {
	if err := c.send(ctx, method, params); err != nil {
		return err
	}
	for {
		var response message
		if err := wsjson.Read(ctx, c.socket, &response); err != nil {
			return err
		}
		switch {
		case response.Method != "":
		case response.Error != nil:
			return fmt.Errorf("the Codex daemon rejected %s: %s", method, response.Error.Message)
		default:
			return json.Unmarshal(response.Result, result)
		}
	}
}

// ThreadStatus is the state of a session or a subagent.
type ThreadStatus struct {
	Type string `json:"type"`
	// ActiveFlags has "waitingOnApproval" or "waitingOnUserInput" while a dialog is open.
	ActiveFlags []string `json:"activeFlags"`
}

// IsActive reports whether the daemon is running a turn of the thread.
func (s ThreadStatus) IsActive() bool { return s.Type == "active" }

// IsWaiting reports whether the turn needs input from its user.
func (s ThreadStatus) IsWaiting() bool { return len(s.ActiveFlags) > 0 }

// ReadThreadStatus uses a connection of its own, because a lasting one would keep threads loaded after their end.
func ReadThreadStatus(ctx context.Context, codexHome, threadID string) (ThreadStatus, error) {
	conn, err := Dial(ctx, codexHome)
	if err != nil {
		return ThreadStatus{}, err
	}
	defer conn.Close()
	var result struct {
		Thread struct {
			Status ThreadStatus `json:"status"`
		} `json:"thread"`
	}
	err = conn.call(ctx, "thread/read", map[string]string{"threadId": threadID}, &result)
	return result.Thread.Status, err
}

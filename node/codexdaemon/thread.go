package codexdaemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/coder/websocket/wsjson"
	"github.com/tidwall/gjson"
)

// The requests that stand for a dialog which creatura can answer.
const (
	CommandMethod    = "item/commandExecution/requestApproval"
	FileChangeMethod = "item/fileChange/requestApproval"
	UserInputMethod  = "item/tool/requestUserInput"
)

const (
	// firstRequestTimeout allows for the other hooks, which Codex runs before it opens a dialog.
	firstRequestTimeout = 30 * time.Second
	callTimeout         = 5 * time.Second
	maxRequestCount     = 64
)

// Request is an open dialog.
type Request struct {
	// Context is canceled when any client has answered, or the connection is lost.
	Context context.Context //nolint:containedctx // It is the lifetime of the dialog.
	Method  string
	Params  gjson.Result

	id json.RawMessage
}

// Thread is a subscription to a running session or subagent. It keeps the thread loaded, so it must be brief.
type Thread struct {
	conn                *Conn
	id, codexHome       string
	requests            chan *Request
	cancelByRequestID   map[string]context.CancelFunc
	cancelSubscriptions context.CancelFunc
}

// JoinThread subscribes to the thread with threadID, if the daemon is running its turn.
func JoinThread(ctx context.Context, codexHome, threadID string) (*Thread, error) {
	// Resuming a thread that another process runs would load a second copy of it.
	status, err := ReadThreadStatus(ctx, codexHome, threadID)
	if err != nil || !status.IsActive() {
		return nil, errors.Join(errors.New("the daemon is not running the thread"), err)
	}
	conn, err := Dial(ctx, codexHome)
	if err != nil {
		return nil, err
	}
	if err := conn.send(ctx, "thread/resume", map[string]any{"threadId": threadID, "excludeTurns": true}); err != nil {
		conn.Close()
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	thread := &Thread{
		conn: conn, id: threadID, codexHome: codexHome, requests: make(chan *Request, maxRequestCount),
		cancelByRequestID: map[string]context.CancelFunc{}, cancelSubscriptions: cancel,
	}
	go thread.readMessages(ctx)
	return thread, nil
}

// Close ends the subscription.
func (t *Thread) Close() { t.conn.Close() }

// readMessages returns when the connection is closed or the turn has ended.
func (t *Thread) readMessages(ctx context.Context) {
	defer close(t.requests)
	defer t.cancelSubscriptions()
	for {
		var received message
		if wsjson.Read(ctx, t.conn.socket, &received) != nil {
			return
		}
		params := gjson.ParseBytes(received.Params)
		if params.Get("threadId").Str != t.id {
			continue
		}
		switch received.Method {
		case "turn/completed":
			return
		case "serverRequest/resolved":
			if cancel := t.cancelByRequestID[params.Get("requestId").Raw]; cancel != nil {
				cancel()
			}
		case CommandMethod, FileChangeMethod, UserInputMethod:
			t.addRequest(ctx, received, params)
		}
	}
}

// addRequest ignores a repeated request: one that is sent while the subscription starts can also be replayed.
func (t *Thread) addRequest(ctx context.Context, received message, params gjson.Result) {
	if t.cancelByRequestID[string(received.ID)] != nil || len(t.requests) == maxRequestCount {
		return
	}
	ctx, t.cancelByRequestID[string(received.ID)] = context.WithCancel(ctx)
	t.requests <- &Request{Context: ctx, Method: received.Method, Params: params, id: received.ID}
}

// ScanRequests waits for the first dialog, and then yields dialogs for as long as another is already open.
func (t *Thread) ScanRequests() iter.Seq[*Request] {
	return func(yield func(*Request) bool) {
		select {
		case request, isOpen := <-t.requests:
			for isOpen && yield(request) && len(t.requests) > 0 {
				request, isOpen = <-t.requests
			}
		case <-time.After(firstRequestTimeout):
		}
	}
}

// Respond answers request, and waits until the daemon has resolved it.
func (t *Thread) Respond(request *Request, result any) error {
	encoded, err := json.Marshal(result)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(request.Context, callTimeout)
	defer cancel()
	err = wsjson.Write(context.WithoutCancel(ctx), t.conn.socket, message{ID: request.id, Result: encoded})
	<-ctx.Done()
	return err
}

// Steer adds text to the turn of request, as a message from its user.
func (t *Thread) Steer(request *Request, text string) error {
	return t.call(request, "turn/steer", map[string]any{
		"threadId":       t.id,
		"expectedTurnId": request.Params.Get("turnId").Str,
		"input":          []map[string]string{{"type": "text", "text": text}},
	}, new(struct{}))
}

// ListFileChanges returns the path, kind and diff of each change that a FileChangeMethod request asks for.
func (t *Thread) ListFileChanges(request *Request) ([]gjson.Result, error) {
	// The paginated calls omit an item that is in progress.
	var resumed json.RawMessage
	if err := t.call(request, "thread/resume", map[string]any{"threadId": t.id}, &resumed); err != nil {
		return nil, err
	}
	itemID := request.Params.Get("itemId").Str
	for _, item := range gjson.GetBytes(resumed, "thread.turns.@reverse.0.items").Array() {
		if item.Get("id").Str == itemID && item.Get("changes.0").Exists() {
			return item.Get("changes").Array(), nil
		}
	}
	return nil, fmt.Errorf("the current turn has no file change %q", itemID)
}

// call uses another connection, because readMessages owns the subscription's.
func (t *Thread) call(request *Request, method string, params, result any) error {
	ctx, cancel := context.WithTimeout(request.Context, callTimeout)
	defer cancel()
	conn, err := Dial(ctx, t.codexHome)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.call(ctx, method, params, result)
}

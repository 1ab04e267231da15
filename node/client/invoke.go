package client

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	fastjson "github.com/segmentio/encoding/json" // Decodes a large response in half the time of encoding/json/v2.

	"creatura/ledger/codec"
	"creatura/node/api"
)

const (
	maxAttemptCount = 4
	// cancelTimeout is how long a canceled write waits for its outcome.
	cancelTimeout = 2 * time.Second
	// retryDelay lets a stopping node close its socket.
	retryDelay = 50 * time.Millisecond
)

// operation is one call, with its type parameters erased.
type operation struct {
	method string
	params any
	upload io.Reader
	// response is the pointer that the response is decoded into.
	response any
	// onFrame receives the item and data frames that precede the response.
	onFrame func(tag byte, payload []byte) error
}

// invoke runs op. If the node stops during a retryable write, invoke repeats the request on the next node.
func (c *Client) invoke(ctx context.Context, op operation) error {
	request, err := newRequest(op.method, op.params)
	if err != nil {
		return err
	}
	if api.IsRetryable(op.method) {
		return c.invokeWithRetry(ctx, request, op)
	}
	connection, err := c.sendRequest(ctx, request)
	if err != nil {
		return err
	}
	return c.receiveResponse(ctx, connection, op)
}

func (c *Client) invokeWithRetry(ctx context.Context, request api.Request, op operation) error {
	request.IdempotencyKey = rand.Text()
	var interruptionErr error
	for range maxAttemptCount {
		connection, err := c.sendRequest(ctx, request)
		if err != nil {
			return errors.Join(interruptionErr, err)
		}
		err = c.receiveWriteOutcome(ctx, connection, op)
		if !errors.Is(err, ErrInterrupted) || ctx.Err() != nil || !connection.greeting.SupportsRetry {
			return err
		}
		interruptionErr = err
		request.IsRetry = true
		time.Sleep(retryDelay)
	}
	return interruptionErr
}

// sendRequest uses an idle connection if that is still open, and otherwise a new one.
func (c *Client) sendRequest(ctx context.Context, request api.Request) (*conn, error) {
	if connection := c.takeIdleConn(); connection != nil {
		if err := connection.sendRequest(request); err == nil {
			return connection, nil
		}
		_ = connection.Close()
	}
	connection, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	if err := connection.sendRequest(request); err != nil {
		_ = connection.Close()
		return nil, err
	}
	return connection, nil
}

// receiveWriteOutcome is receiveResponse for a write. If ctx is canceled, it half-closes the connection, which cancels
// the operation, and waits up to cancelTimeout for the node to report whether the write took effect.
func (c *Client) receiveWriteOutcome(ctx context.Context, connection *conn, op operation) error {
	outcomeCtx, cancelOutcome := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cancelOutcome(nil)
	stopWatching := context.AfterFunc(ctx, func() {
		time.AfterFunc(cancelTimeout, func() { cancelOutcome(ErrInterrupted) })
		_ = connection.CloseWrite()
	})
	err := c.receiveResponse(outcomeCtx, connection, op)
	isCanceled := !stopWatching()
	if isCanceled && api.HasCode(err, api.Canceled) {
		return &canceledError{response: err, cause: ctx.Err()}
	}
	return err
}

// canceledError is the node's response to a canceled write. It also matches the error of the caller's context.
type canceledError struct{ response, cause error }

func (e *canceledError) Error() string   { return e.response.Error() }
func (e *canceledError) Unwrap() []error { return []error{e.response, e.cause} }

// receiveResponse reads frames up to the response. It returns connection to the pool after a successful call without
// an upload, and closes it in every other case.
func (c *Client) receiveResponse(ctx context.Context, connection *conn, op operation) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stopMonitor := c.monitorLiveness(ctx, cancel)
	defer stopMonitor()
	preventClose := context.AfterFunc(ctx, func() { _ = connection.Close() })
	if op.upload != nil {
		go connection.sendUpload(op.upload, cancel)
	}
	var buffer []byte
	for {
		tag, payload, err := codec.ReadFrameInto(buffer, connection.reader, api.MaxResponseBytes)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil {
			return fmt.Errorf("%w; see %s", ErrInterrupted, c.home.LogPath())
		}
		buffer = payload
		switch tag {
		case api.TagResponse:
			if op.upload == nil && preventClose() {
				c.putIdleConn(connection)
			}
			return fastjson.Unmarshal(payload, op.response)
		case api.TagError:
			return decodeError(payload)
		case api.TagWarning:
			reportWarning(ctx, payload)
		default:
			if err := op.onFrame(tag, payload); err != nil {
				return err
			}
		}
	}
}

func decodeError(payload []byte) error {
	nodeErr := new(api.Error)
	if err := json.Unmarshal(payload, nodeErr); err != nil {
		return err
	}
	if nodeErr.IsInterrupted {
		return fmt.Errorf("%w: %w", ErrInterrupted, nodeErr)
	}
	return nodeErr
}

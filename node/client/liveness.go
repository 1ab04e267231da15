package client

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// A running call checks that the node is responsive after livenessDelay, and then every livenessInterval.
const (
	livenessDelay    = time.Second
	livenessInterval = 15 * time.Second
)

var errUnresponsive = errors.New("the node does not respond; end it with `creatura node stop`, and try again")

// monitorLiveness calls onFailure if the node stops sending greetings before ctx is canceled. Without it, a call to a
// suspended node on an open connection would block forever. A call that ends within livenessDelay costs one timer.
func (c *Client) monitorLiveness(ctx context.Context, onFailure func(error)) (stop func() bool) {
	timer := time.AfterFunc(livenessDelay, func() { c.livenessLoop(ctx, onFailure) })
	return timer.Stop
}

func (c *Client) livenessLoop(ctx context.Context, onFailure func(error)) {
	for {
		connection, err := c.dial(context.WithoutCancel(ctx)) // The call's deadline must not shorten the check.
		if errors.Is(err, errUnresponsive) {
			onFailure(fmt.Errorf("the command may or may not have taken effect: %w", err))
			return
		}
		if err == nil {
			_ = connection.Close()
		}
		select {
		case <-time.After(livenessInterval):
		case <-ctx.Done():
			return
		}
	}
}

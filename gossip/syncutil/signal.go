// Package syncutil provides cancelable waits for a duration or an event.
package syncutil

import (
	"context"
	"time"
)

// Signal wakes one goroutine. A notification stays pending until it is received, and pending notifications coalesce.
type Signal chan struct{}

// NewSignal returns a Signal with no pending notification.
func NewSignal() Signal { return make(Signal, 1) }

// Notify makes a notification pending. It never blocks.
func (s Signal) Notify() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Wait blocks until a notification arrives or timeout elapses. It returns false if ctx is done.
func (s Signal) Wait(ctx context.Context, timeout time.Duration) bool {
	timer := time.NewTimer(timeout)
	defer timer.Stop()
	select {
	case <-s:
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// Sleep blocks for duration. It returns false if ctx is done.
func Sleep(ctx context.Context, duration time.Duration) bool { return Signal(nil).Wait(ctx, duration) }

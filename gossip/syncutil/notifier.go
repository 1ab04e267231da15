package syncutil

import (
	"context"
	"sync"
	"time"
)

// Notifier wakes every goroutine that waits for a condition on some shared state. The zero value is ready to use.
type Notifier struct {
	mu sync.Mutex
	// changed is nil if nobody has waited since the last Notify.
	changed chan struct{}
}

// Notify makes all waiters evaluate their conditions again. Call it after the state has changed. It never blocks.
func (n *Notifier) Notify() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.changed != nil {
		close(n.changed)
		n.changed = nil
	}
}

// WaitUntil evaluates condition now and after each Notify. It returns true once condition does, and false if timeout
// elapses or ctx is done first.
func (n *Notifier) WaitUntil(ctx context.Context, timeout time.Duration, condition func() bool) bool {
	timer := time.NewTimer(timeout)
	defer timer.Stop()
	for {
		// Subscribing first ensures that a change during the evaluation is not lost.
		changed := n.subscribe()
		if condition() {
			return true
		}
		select {
		case <-changed:
		case <-timer.C:
			return false
		case <-ctx.Done():
			return false
		}
	}
}

// subscribe returns a channel that the next Notify closes.
func (n *Notifier) subscribe() <-chan struct{} {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.changed == nil {
		n.changed = make(chan struct{})
	}
	return n.changed
}

package mcp

import (
	"bytes"
	"crypto/rand"
	"io"
	"sync"

	"creatura/node/api"
)

// readTracker wraps the server's output, and marks messages as read only after the response that contains them has
// been written. The SDK does not report that to a handler, so each such response carries a token that Write detects.
type readTracker struct {
	output   io.Writer
	markRead func(api.Shown)

	mu             sync.Mutex
	pendingByToken map[string]api.Shown
}

func newReadTracker(output io.Writer, markRead func(api.Shown)) *readTracker {
	return &readTracker{output: output, markRead: markRead, pendingByToken: map[string]api.Shown{}}
}

// addPending returns the token that the response for shown must contain.
func (t *readTracker) addPending(shown api.Shown) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	token := rand.Text()
	t.pendingByToken[token] = shown
	return token
}

// Write relies on the SDK to pass one complete message in each call.
func (t *readTracker) Write(message []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	n, err := t.output.Write(message)
	if err != nil {
		return n, err
	}
	for token, shown := range t.pendingByToken {
		if bytes.Contains(message, []byte(token)) {
			delete(t.pendingByToken, token)
			t.markRead(shown)
		}
	}
	return n, nil
}

// waitForMarks blocks while a Write is in progress, so that a call which follows a response observes its read marker.
func (t *readTracker) waitForMarks() {
	t.mu.Lock()
	defer t.mu.Unlock()
}

func (t *readTracker) Close() error {
	t.waitForMarks()
	return nil
}

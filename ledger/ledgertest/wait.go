package ledgertest

import "time"

// DefaultTimeout is long enough for any operation on a busy machine. No test asserts a latency with it.
const DefaultTimeout = 30 * time.Second

const (
	minPollInterval = 5 * time.Millisecond
	maxPollInterval = 200 * time.Millisecond
)

// WaitUntil polls condition until it is true, and ends the test after DefaultTimeout.
func WaitUntil(t T, description string, condition func() bool) {
	t.Helper()
	WaitUntilWithin(t, DefaultTimeout, description, condition)
}

// WaitUntilWithin is WaitUntil with an explicit timeout, for a condition that another timer would make true later.
func WaitUntilWithin(t T, timeout time.Duration, description string, condition func() bool) {
	t.Helper()
	deadline := time.Now().Add(timeout)
	pollInterval := minPollInterval
	for !condition() {
		if time.Now().After(deadline) {
			t.Fatalf("timed out after %v waiting until %s", timeout, description)
		}
		time.Sleep(pollInterval)
		pollInterval = min(2*pollInterval, maxPollInterval)
	}
}

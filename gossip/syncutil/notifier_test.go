package syncutil

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestNotifyWakesEveryWaiter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const waiterCount = 3
		var notifier Notifier
		var isReady atomic.Bool
		results := make(chan bool, waiterCount)
		for range waiterCount {
			go func() { results <- notifier.WaitUntil(t.Context(), time.Hour, isReady.Load) }()
		}
		synctest.Wait()
		isReady.Store(true)
		notifier.Notify()
		for range waiterCount {
			if !<-results {
				t.Error("WaitUntil timed out after Notify")
			}
		}
	})
}

func TestWaitUntilObservesChangeDuringEvaluation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var notifier Notifier
		isReady := false
		condition := func() bool {
			wasReady := isReady
			isReady = true
			notifier.Notify()
			return wasReady
		}
		if !notifier.WaitUntil(t.Context(), time.Hour, condition) {
			t.Error("WaitUntil lost the notification")
		}
	})
}

func TestWaitUntilReturnsAtTimeoutOrCancellation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var notifier Notifier
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		startedAt := time.Now()
		for _, timeout := range []time.Duration{time.Second, time.Hour} {
			expected := min(timeout, time.Minute)
			isSatisfied := notifier.WaitUntil(ctx, timeout, func() bool { return false })
			actual := time.Since(startedAt)
			if isSatisfied || actual != expected {
				t.Errorf("WaitUntil(%v) = %t after %v, expected false after %v", timeout, isSatisfied, actual, expected)
			}
		}
	})
}

//go:build hosts

package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"creatura/cmd/e2e/e2etest"
)

// timeToolCall runs a session of calls from newCall, and returns the median time from a response of the model to the
// next request.
func (h *hostTool) timeToolCall(newCall func(*hostTool) toolCall) time.Duration {
	const callCount = 25
	var script []toolCall
	for range callCount {
		script = append(script, newCall(h))
	}
	h.runTurn(script...)
	durations := h.listCallDurations()
	if len(durations) != callCount {
		h.vessel.T.Fatalf("the session made %d tool calls, expected %d", len(durations), callCount)
	}
	slices.Sort(durations)
	return durations[callCount/2]
}

// BenchmarkHostToolCall compares what an agent waits for one tool call with and without creatura's hooks.
func BenchmarkHostToolCall(b *testing.B) {
	const roundCount = 5
	fileCount := 0
	for _, kind := range []struct {
		name    string
		newCall func(*hostTool) toolCall
	}{
		{"shell", func(host *hostTool) toolCall { return host.newShellCall("true") }},
		{"edit", func(host *hostTool) toolCall {
			fileCount++
			return host.newWriteCall(fmt.Sprint("file-", fileCount))
		}},
	} {
		for _, name := range []string{"claude", "codex"} {
			b.Run(name+"/"+kind.name, func(b *testing.B) {
				desk, bare := e2etest.New(b, binaryPath, "desk").Init(), e2etest.New(b, binaryPath, "bare")
				hooked := newHostTool(b, desk, name, initRepository(desk))
				unhooked := newHostTool(b, bare, name, initRepository(bare))
				desk.Run("setup", name)
				result := e2etest.CompareAlternately(roundCount,
					func() time.Duration { return hooked.timeToolCall(kind.newCall) },
					func() time.Duration { return unhooked.timeToolCall(kind.newCall) })
				baseline := slices.Sorted(slices.Values(result.Peer))[roundCount/2]
				b.Logf("without creatura %v; with it %s, plus %s, target 2 ms",
					baseline, result.FormatSlowdown(), result.FormatOverhead())
			})
		}
	}
}

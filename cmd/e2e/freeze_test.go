//go:build unix

package e2e

import (
	"syscall"
	"testing"
	"time"
)

const (
	// failoverTimeout bounds a command that waits 1.5 s for a frozen peer while another peer responds.
	failoverTimeout = 6 * time.Second
	// outageTimeout bounds a command that waits 4 or 5 s because no peer responds.
	outageTimeout = 10 * time.Second
	// noResponse is part of every report of an unresponsive peer.
	noResponse = "no response"
)

// freezeProcess stops a process until resume is called or the test ends. The kernel keeps its connections open.
func freezeProcess(t *testing.T, pid int) (resume func()) {
	requireNoError(t, syscall.Kill(pid, syscall.SIGSTOP))
	resume = func() { _ = syscall.Kill(pid, syscall.SIGCONT) }
	t.Cleanup(resume)
	return resume
}

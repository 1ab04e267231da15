//go:build unix

package process

import (
	"os/exec"
	"syscall"
	"testing"
)

// startUnresponsiveProcess returns a process that already ignores SIGTERM. It exits with 0 after closeStdin.
func startUnresponsiveProcess(t *testing.T) (cmd *exec.Cmd, closeStdin func() error) {
	cmd = exec.CommandContext(t.Context(), "sh", "-c", "trap '' TERM; echo; exec cat")
	stdin, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	if _, err := stdout.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	return cmd, stdin.Close
}

func TestTerminateKillsOnlyTheIdentifiedProcess(t *testing.T) {
	for _, isPIDReused := range []bool{false, true} {
		cmd, closeStdin := startUnresponsiveProcess(t)
		target := Identify(cmd.Process.Pid)
		if isPIDReused {
			target.StartTime--
		}
		if err := target.Terminate(t.Context(), 0); err != nil {
			t.Fatal(err)
		}
		_ = closeStdin()
		_ = cmd.Wait()
		isKilled := cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL
		if isKilled == isPIDReused {
			t.Errorf("with isPIDReused=%v the process ended with %v", isPIDReused, cmd.ProcessState)
		}
	}
}

package e2etest

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"creatura/ledger/ledgertest"
)

// commandTimeout is how long RunCommand waits before it kills the process.
const commandTimeout = 10 * ledgertest.DefaultTimeout

// Result is the output and exit code of a command. ExitCode is -1 if it was killed or did not start.
type Result struct {
	Stdout, Stderr string
	ExitCode       int
}

// NewProgramCommand returns a command that runs program in the vessel's environment.
func (v *Vessel) NewProgramCommand(program string, args ...string) *exec.Cmd {
	if v.Namespace != "" {
		args = append([]string{"netns", "exec", v.Namespace, program}, args...)
		program = "ip"
	}
	cmd := exec.CommandContext(context.Background(), program, args...)
	cmd.Dir = v.Dir
	cmd.Env = slices.Clone(v.Env)
	return cmd
}

// NewCommand returns a command that runs creatura.
func (v *Vessel) NewCommand(args ...string) *exec.Cmd { return v.NewProgramCommand(v.Binary, args...) }

// RunCommand runs cmd until it exits.
func (v *Vessel) RunCommand(cmd *exec.Cmd) Result {
	var stdout, stderr bytes.Buffer
	cmd.Stdout = io.MultiWriter(&stdout, &v.Output)
	cmd.Stderr = io.MultiWriter(&stderr, &v.Output)
	if err := cmd.Start(); err != nil {
		return Result{Stderr: err.Error(), ExitCode: -1}
	}
	killTimer := time.AfterFunc(commandTimeout, func() { _ = cmd.Process.Kill() })
	defer killTimer.Stop()
	_ = cmd.Wait()
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), ExitCode: cmd.ProcessState.ExitCode()}
}

// RequireSuccess fails the test unless result has exit code 0, and returns its stdout.
func (v *Vessel) RequireSuccess(result Result) string {
	v.T.Helper()
	if result.ExitCode != 0 {
		v.T.Fatalf("%s: command exited with code %d: %s%s", v.Name, result.ExitCode, result.Stdout, result.Stderr)
	}
	return result.Stdout
}

// RunProgram runs program, which must succeed, and returns its stdout.
func (v *Vessel) RunProgram(program string, args ...string) string {
	v.T.Helper()
	return v.RequireSuccess(v.RunCommand(v.NewProgramCommand(program, args...)))
}

// TryRun runs creatura, which may fail.
func (v *Vessel) TryRun(args ...string) Result { return v.RunCommand(v.NewCommand(args...)) }

// Run runs creatura, which must succeed, and returns its stdout.
func (v *Vessel) Run(args ...string) string {
	v.T.Helper()
	return v.RequireSuccess(v.TryRun(args...))
}

// TryRunWithInput is TryRun with input on stdin.
func (v *Vessel) TryRunWithInput(input string, args ...string) Result {
	cmd := v.NewCommand(args...)
	cmd.Stdin = strings.NewReader(input)
	return v.RunCommand(cmd)
}

// RunWithInput is Run with input on stdin.
func (v *Vessel) RunWithInput(input string, args ...string) string {
	v.T.Helper()
	return v.RequireSuccess(v.TryRunWithInput(input, args...))
}

// TryRunIn is TryRun with directory as the working directory.
func (v *Vessel) TryRunIn(directory string, args ...string) Result {
	cmd := v.NewCommand(args...)
	cmd.Dir = directory
	return v.RunCommand(cmd)
}

// RunIn is Run with directory as the working directory.
func (v *Vessel) RunIn(directory string, args ...string) string {
	v.T.Helper()
	return v.RequireSuccess(v.TryRunIn(directory, args...))
}

// AssertFails runs creatura, which must exit with expectedCode and print expectedCause on stderr.
func (v *Vessel) AssertFails(expectedCode int, expectedCause string, args ...string) {
	v.T.Helper()
	result := v.TryRun(args...)
	if result.ExitCode != expectedCode || !strings.Contains(result.Stderr, expectedCause) {
		v.T.Fatalf("%s: %.200q exited with code %d and stderr %q, expected code %d and %q",
			v.Name, args, result.ExitCode, result.Stderr, expectedCode, expectedCause)
	}
}

// RunJSON runs creatura with --json and decodes its stdout.
func RunJSON[T any](v *Vessel, args ...string) T {
	v.T.Helper()
	output := v.Run(append(args, "--json")...)
	var value T
	ledgertest.RequireNoError(v.T, json.Unmarshal([]byte(output), &value))
	return value
}

// KillProcess kills the process that cmd started, if it is still running, and reaps it.
func KillProcess(cmd *exec.Cmd) {
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
}

// lockedBuffer is a bytes.Buffer that is safe for concurrent use.
type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

// Reset discards the content.
func (b *lockedBuffer) Reset() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.buffer.Reset()
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

package hosts

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"time"

	"creatura/ledger/disk"
)

const (
	// probePrefix starts the input with which doctor runs a hook. That input names no session, so a version that does
	// not know it ignores it.
	probePrefix   = `{"creatura_probe":`
	maxProbeBytes = 1 << 10
)

// ProbeResponse is what a hook prints for a probe.
type ProbeResponse struct {
	Token string `json:"token"`
	// Home is the home that the hook uses.
	Home string `json:"home"`
	// Error is why the hook could not write to the spool or call the node.
	Error string `json:"error,omitempty"`
}

// ReadProbe returns the token of the probe in input. It consumes nothing if input has a tool's event.
func ReadProbe(input *bufio.Reader) (token string, isProbe bool) {
	if prefix, _ := input.Peek(len(probePrefix)); string(prefix) != probePrefix {
		return "", false
	}
	var probe struct {
		Token string `json:"creatura_probe"`
	}
	_ = json.NewDecoder(io.LimitReader(input, maxProbeBytes)).Decode(&probe) // The caller rejects an empty token.
	return probe.Token, true
}

// hookProcess is the argument vector with which a tool starts a hook, including any shell.
type hookProcess struct {
	job  hookJob
	argv []string
}

// ProbeHooks runs each distinct hook command as the tool would, and checks that it reaches the node of homePath. It
// runs only the commands in the tool's user settings that setup would write for plan. It returns their number or, for
// the first that fails, the problem and the fix. A command fails if ctx expires first.
func (h Host) ProbeHooks(ctx context.Context, plan Plan, homePath string) (commandCount int, problem, fix string) {
	file := h.listFiles()[0]
	current, err := loadSnapshot(file.path)
	if err != nil {
		return 0, err.Error(), "Make the file readable."
	}
	processes := file.listProcesses(current.text, plan)
	failures := make([]*probeFailure, len(processes))
	var probes sync.WaitGroup
	for index, process := range processes {
		probes.Go(func() { failures[index] = process.runProbe(ctx, homePath) })
	}
	probes.Wait()
	for index, failure := range failures {
		if failure != nil {
			return 0, fmt.Sprintf("%s's hook `%s` %s", h.Title, processes[index].job, failure.cause), failure.fix
		}
	}
	return len(processes), "", ""
}

// probeFailure has a cause that continues a sentence about the hook.
type probeFailure struct{ cause, fix string }

// runProbe returns nil if the hook prints a valid response and nothing else.
func (p hookProcess) runProbe(ctx context.Context, homePath string) *probeFailure {
	token := rand.Text()
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(ctx, p.argv[0], p.argv[1:]...)
	command.Dir = homePath // A shell must find no program or start-up file of a project.
	command.Stdin = strings.NewReader(probePrefix + quoteJSON(token) + "}")
	command.Stdout = &stdout
	command.Stderr = &stderr
	command.WaitDelay = time.Second
	if err := command.Start(); err != nil {
		return &probeFailure{"cannot start: " + err.Error(), "Install " + p.argv[0] + ", or correct PATH."}
	}
	err := command.Wait()

	shellFix := "Check that " + p.argv[0] + " can run creatura, and that its start-up files neither fail nor print."
	var response ProbeResponse
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return &probeFailure{"timed out", shellFix}
	case err != nil:
		return &probeFailure{fmt.Sprintf("failed with %v%s", err, describeStderr(&stderr)), shellFix}
	case stdout.Len() == 0:
		return &probeFailure{"did not respond" + describeStderr(&stderr), shellFix}
	case json.Unmarshal(stdout.Bytes(), &response) != nil || response.Token != token:
		return &probeFailure{fmt.Sprintf("printed other text than its response: %.100q", stdout.String()), shellFix}
	case response.Home != "" && !disk.IsSameFile(response.Home, homePath):
		cause := fmt.Sprintf("uses the home %s instead of %s", response.Home, homePath)
		return &probeFailure{cause, "Unset CREATURA_HOME in the environment and in the shell's start-up files."}
	case response.Error != "":
		return &probeFailure{"failed: " + response.Error, "Correct that, and run `creatura doctor` again."}
	}
	return nil
}

func describeStderr(stderr *bytes.Buffer) string {
	if text := strings.TrimSpace(stderr.String()); text != "" {
		return fmt.Sprintf(": %.200q", text)
	}
	return ""
}

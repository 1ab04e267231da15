package supervisor

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"creatura/cmd/internal/hosts"
	"creatura/gossip/syncutil"
	"creatura/ledger/entry"
	"creatura/node/api"
	"creatura/node/client"
	"creatura/node/home"
	"creatura/node/process"
	"creatura/node/spool"
)

const (
	// terminationTimeout is how long a process has between SIGTERM and SIGKILL.
	terminationTimeout = 3 * time.Second
	// maxEventBytes bounds one line of a tool's output. A longer one is skipped.
	maxEventBytes  = 16 << 20
	maxStderrBytes = 4 << 10

	// The interval between checks of the cost doubles up to a maximum, because each may append an entry.
	firstCostInterval = time.Second
	maxCostInterval   = 15 * time.Second
	// hookTimeout is how long a tool may run before a hook has reported its session.
	hookTimeout = time.Minute
)

// runTool returns when the tool and all its processes have ended. It calls stop when the cost reaches its limit.
func (s *supervisor) runTool(ctx context.Context, stop context.CancelCauseFunc) (hosts.RunResult, error) {
	var result hosts.RunResult
	host, _ := hosts.FindHost(s.order.Tool)
	if host.Headless == nil {
		return result, fmt.Errorf("%.40q cannot run without a terminal", s.order.Tool)
	}
	cmd := exec.CommandContext(ctx, host.Name, host.Headless.BuildArgs(s.limits.MaxCostUSD)...)
	cmd.Dir = s.order.Worktree
	cmd.Env = append(cmd.Environ(), s.getMarker(), "PWD="+s.order.Worktree)
	cmd.Stdin = strings.NewReader(hosts.EscapePrompt(s.order.Prompt))
	stdoutReader, stdoutWriter := io.Pipe()
	var stderr tailBuffer
	cmd.Stdout, cmd.Stderr = stdoutWriter, &stderr
	cmd.WaitDelay = time.Second // A process in the background can keep the output open.
	cmd.Cancel = func() error {
		s.terminateTree(context.WithoutCancel(ctx), process.Identify(cmd.Process.Pid))
		return nil
	}
	if err := cmd.Start(); err != nil {
		return result, fmt.Errorf("starting %s: %w", host.Title, err)
	}
	if !host.Headless.HasCostLimit {
		go s.watchCost(ctx, stop, host)
	}
	var exitErr error
	go func() {
		exitErr = cmd.Wait()
		_ = stdoutWriter.Close()
	}()
	readEvents(stdoutReader, func(event gjson.Result) { host.Headless.ReadEvent(&result, event) })
	if errors.Is(exitErr, exec.ErrWaitDelay) {
		exitErr = nil
	}
	denials, _ := os.ReadFile(s.runner.Home.RunDenialsPath(s.taskID)) // It exists only after a denial.
	for tool := range strings.FieldsSeq(string(denials)) {
		result.AddRefusal(tool)
	}
	return result, explainFailure(host, &result, exitErr, stderr.getLastLine())
}

func readEvents(output io.Reader, onEvent func(gjson.Result)) {
	lines := bufio.NewReaderSize(output, maxEventBytes)
	for {
		line, err := lines.ReadSlice('\n')
		if gjson.ValidBytes(line) {
			onEvent(gjson.ParseBytes(line))
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return
		}
	}
}

// explainFailure returns nil only if the tool completed its turn without a refused call.
func explainFailure(host hosts.Host, result *hosts.RunResult, exitErr error, lastErrorLine string) error {
	var reasons []string
	refusedTools := result.ListRefusedTools()
	switch {
	case exitErr != nil || !result.IsComplete && result.Failure != "":
		cause := cmp.Or(result.Failure, lastErrorLine, fmt.Sprint(exitErr))
		reasons = append(reasons, fmt.Sprintf("%s failed: %.1000s", host.Title, cause))
	case !result.IsComplete && len(refusedTools) == 0:
		reasons = append(reasons, host.Title+" exited before the end of its turn")
	}
	if len(refusedTools) > 0 {
		reasons = append(
			reasons,
			fmt.Sprintf("%s was refused calls of %.500s", host.Title, strings.Join(refusedTools, ", ")),
		)
	}
	if len(reasons) == 0 {
		return nil
	}
	return errors.New(strings.Join(reasons, "; "))
}

// watchCost stops a tool that has no limit of its own. Only its hooks lead to its transcript, and so to its cost.
func (s *supervisor) watchCost(ctx context.Context, stop context.CancelCauseFunc, host hosts.Host) {
	startedAt := time.Now()
	for interval := firstCostInterval; syncutil.Sleep(ctx, interval); interval = min(2*interval, maxCostInterval) {
		usage, err := client.Call(ctx, s.runner.Client, api.GetRunUsage, api.RunReference{Task: s.taskID})
		switch {
		case err != nil:
		case usage.KnownCostUSD >= s.limits.MaxCostUSD:
			stop(fmt.Errorf("it reached the cost limit of $%v", s.limits.MaxCostUSD))
		case usage.Session == "" && time.Since(startedAt) > hookTimeout:
			const format = "%s runs none of creatura's hooks, so its cost could not be limited; run `creatura doctor` there"
			stop(fmt.Errorf(format, host.Title))
		}
	}
}

func (s *supervisor) getMarker() string { return home.RunVariable + "=" + s.taskID.String() }

// terminateTree spares the node, which the tool's MCP server may have started.
func (s *supervisor) terminateTree(ctx context.Context, root process.ID) {
	tree := process.Tree{Root: root, Marker: s.getMarker(), Excluded: client.FindNodeProcess(s.runner.Home)}
	tree.Terminate(ctx, terminationTimeout)
}

// endSession spools the event that a terminated tool did not send, so that its session is not shown as dead.
func (s *supervisor) endSession(session string) error {
	if session == "" {
		return nil
	}
	event := &spool.Event{
		Kind:    spool.Ended,
		Time:    entry.NewTime(time.Now()),
		Reason:  "the session ended",
		Session: session,
	}
	return spool.Spool(s.runner.Home.SpoolDirectory()).Put(event)
}

// tailBuffer keeps the last maxStderrBytes that were written to it.
type tailBuffer struct{ content []byte }

func (b *tailBuffer) Write(chunk []byte) (int, error) {
	b.content = append(b.content, chunk...)
	b.content = b.content[max(0, len(b.content)-maxStderrBytes):]
	return len(chunk), nil
}

func (b *tailBuffer) getLastLine() string {
	text := strings.TrimSpace(string(b.content))
	return strings.TrimSpace(text[strings.LastIndexByte(text, '\n')+1:])
}

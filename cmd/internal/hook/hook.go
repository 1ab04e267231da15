// Package hook implements the commands that host tools run as hooks. A hook reads one event from stdin. Whatever
// fails, it prints nothing and exits 0, because host tools treat other exit codes as a reason to block the agent.
package hook

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"creatura/cmd/internal/hosts"
	"creatura/ledger/codec"
	"creatura/node/home"
	"creatura/node/spool"
)

const (
	// readTimeout bounds each read from stdin. Under load, a host tool can take seconds to write the event.
	readTimeout = 4 * time.Second
	// runTimeout bounds the whole hook.
	runTimeout      = 9 * time.Second
	readBufferBytes = 64 << 10
	exitOK          = 0
)

// The values of the --goal flag, which selects the goal of a session's claim.
const (
	GoalFromDirectory = "folder"
	GoalFromTitle     = "title"
	GoalFromPrompt    = "prompt"
)

// Handler processes the event of one hook, and returns the exit code.
type Handler func(context.Context, *invocation) int

// FindHandler returns the handler that the command line args selects. It returns nil if args is not a hook command, or
// requests help.
func FindHandler(args []string) Handler {
	if slices.Contains(args, "--help") || slices.Contains(args, "-h") {
		return nil
	}
	var words []string
	previousArg := ""
	for _, arg := range args {
		if !strings.HasPrefix(arg, "-") && previousArg != "--home" {
			words = append(words, arg)
		}
		previousArg = arg
	}
	switch strings.Join(words[:min(2, len(words))], " ") {
	case "cell hook":
		return recordEvent
	case "hook attention":
		return reportAttention
	case "hook guard":
		return guardEdit
	case "hook ask":
		return relayDialog
	case "hook approve":
		return relayRunPrompt
	case "hook wake":
		return waitForWake
	}
	return nil
}

// Run reads an event from stdin, passes it to h, and returns the exit code. After a timeout it returns while h is still
// running, so the caller must exit.
func (h Handler) Run(args []string, version string, stdin io.Reader, stdout, stderr io.Writer) int {
	inv := &invocation{
		options:   parseOptions(args),
		version:   version,
		stdout:    stdout,
		stderr:    stderr,
		startedAt: time.Now(),
		runTimer:  time.NewTimer(runTimeout),
	}
	input := &timedReader{reader: io.LimitReader(stdin, hosts.MaxEventBytes), timer: time.NewTimer(readTimeout)}
	bufferedInput := bufio.NewReaderSize(input, readBufferBytes)
	exitCodes := make(chan int, 1)
	go func() {
		defer close(exitCodes)
		defer func() { _ = recover() }() // A panic would exit 2, which blocks the agent.
		if token, isProbe := hosts.ReadProbe(bufferedInput); isProbe {
			inv.answerProbe(context.Background(), token)
		} else if err := inv.load(bufferedInput); err == nil {
			exitCodes <- h(context.Background(), inv)
		}
	}()
	select {
	case exitCode := <-exitCodes:
		return exitCode
	case <-input.timer.C:
	case <-inv.runTimer.C:
	}
	return exitOK
}

// invocation is one run of a hook.
type invocation struct {
	options        options
	version        string
	stdout, stderr io.Writer
	startedAt      time.Time
	// runTimer ends the process after runTimeout. A handler that is meant to keep running stops it.
	runTimer *time.Timer

	// These are set by load.
	host hosts.Host
	// event is filled only for the hook that relays a dialog.
	event eventBuffer
	call  *hosts.Call
	home  home.Home
}

var errNothingToHandle = errors.New("the event is irrelevant, the home has no cell, or creatura is uninstalled")

// load parses the event and finds the home. It reads the event first, so that the host tool's write succeeds even if
// there is no home.
func (inv *invocation) load(input io.Reader) error {
	host, found := hosts.FindHost(inv.options.tool)
	if !found {
		return fmt.Errorf("unknown host tool %q", inv.options.tool)
	}
	inv.host = host
	// PowerShell, in which some host tools run hooks, can prefix piped text with a byte order mark.
	input = codec.NewTextReader(input)
	if inv.options.needsWholeEvent {
		input = io.TeeReader(input, &inv.event)
	}
	call, err := host.ParseCall(input)
	if err != nil {
		return err
	}
	if call == nil {
		return errNothingToHandle
	}
	if call.Directory == "" {
		call.Directory, _ = os.Getwd()
	}
	inv.call = call
	inv.home, err = home.Find(inv.options.home)
	if err != nil {
		return err
	}
	if !inv.home.HasCell() || spool.Spool(inv.home.SpoolDirectory()).AreHooksBlocked() {
		return errNothingToHandle
	}
	return nil
}

// timedReader runs its timer only while a read is blocked.
type timedReader struct {
	reader io.Reader
	timer  *time.Timer
}

func (r *timedReader) Read(buffer []byte) (int, error) {
	r.timer.Reset(readTimeout)
	defer r.timer.Stop()
	return r.reader.Read(buffer)
}

type options struct {
	home, tool, goal              string
	needsWholeEvent, isBackground bool
}

// DescribeFlags adds the flags that hooks accept to flags, for use in help text.
func DescribeFlags(flags *pflag.FlagSet) {
	new(options).addFlags(flags)
}

func (o *options) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.tool, "tool", hosts.DefaultTool, "the `name` of the host tool that sends the event")
	flags.StringVar(&o.goal, "goal", GoalFromDirectory,
		"the `source` of the claim's goal: title, prompt (its first line) or folder (directory and branch)")
	flags.BoolVar(&o.isBackground, hosts.BackgroundFlag, false,
		"the host tool does not wait for this hook, so the hooks of its later events do")
}

// parseOptions ignores invalid flags, so that the event is still recorded.
func parseOptions(args []string) options {
	var opts options
	flags := pflag.NewFlagSet("hook", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.SetOutput(io.Discard)
	flags.StringVar(&opts.home, "home", "", "")
	opts.addFlags(flags)
	_ = flags.Parse(args)
	opts.needsWholeEvent = slices.Contains(flags.Args(), "ask") || slices.Contains(flags.Args(), "approve")
	return opts
}

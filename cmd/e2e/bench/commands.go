package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

// command is a creatura invocation to time, including the start and exit of its process.
type command struct {
	name, input string
	args        []string
	// expectedOutput, if set, must occur in stdout, so that a fast failure is not measured as a fast success.
	expectedOutput string
	afterRun       func()
}

// splitArgs splits line at spaces and appends extraArgs, which may contain spaces.
func splitArgs(line string, extraArgs ...string) []string {
	return append(strings.Fields(line), extraArgs...)
}

func formatHookEvent(vessel *e2etest.Vessel, name string) string {
	const format = `{"session_id":"bench","cwd":%q,"hook_event_name":%q,"prompt":"Fix the checkout",` +
		`"tool_name":"Edit","tool_input":{"file_path":"src/cart/total.go"},"tool_response":%q}`
	return fmt.Sprintf(format, vessel.Dir, name, strings.Repeat("a line of a file\n", 120))
}

// buildEmptyProgram builds the baseline for the cost of a Go process, and returns its path.
func (b *bench) buildEmptyProgram() string {
	directory, err := os.MkdirTemp("", "empty")
	b.requireNoError(err)
	b.Cleanup(func() { _ = os.RemoveAll(directory) })
	const source = "package main\n\nfunc main() {}\n"
	b.requireNoError(os.WriteFile(filepath.Join(directory, "empty.go"), []byte(source), 0o600))
	build := exec.CommandContext(context.Background(), "go", "build", "-o", "empty", "empty.go")
	build.Dir = directory
	b.requireNoError(build.Run())
	return filepath.Join(directory, "empty")
}

// job is an operation to time. afterRun, if set, follows each run and is not timed.
type job struct {
	name          string
	run, afterRun func()
}

func (b *bench) newCommandJobs(vessel *e2etest.Vessel, commands ...command) (jobs []job) {
	node := vessel.NewClient()
	for _, cmd := range commands {
		var output string
		run := func() { output = vessel.RunWithInput(cmd.input, cmd.args...) }
		afterRun := func() {
			if !strings.Contains(output, cmd.expectedOutput) {
				b.Fatalf("%s printed %q, expected %q", cmd.name, output, cmd.expectedOutput)
			}
			callNode(b, node, api.Drain, api.None{})
			if cmd.afterRun != nil {
				cmd.afterRun()
			}
			vessel.Output.Reset()
		}
		jobs = append(jobs, job{cmd.name, run, afterRun})
	}
	return jobs
}

// runInterleaved runs each job once per round, so that drift in the system's speed affects all jobs equally.
func (b *bench) runInterleaved(roundCount int, jobs []job) []samples {
	latencies := make([]samples, len(jobs))
	for range roundCount {
		for i, timedJob := range jobs {
			latencies[i].measure(timedJob.run)
			if timedJob.afterRun != nil {
				timedJob.afterRun()
			}
		}
	}
	return latencies
}

// timeCommands reports the latency of jobs relative to an empty Go program and to `creatura version`.
func (b *bench) timeCommands(vessel *e2etest.Vessel, jobs []job) {
	program := b.buildEmptyProgram()
	emptyJob := job{name: "an empty Go program", run: func() { vessel.RunProgram(program) }}
	versionJobs := b.newCommandJobs(vessel, command{name: "version", args: splitArgs("version")})
	jobs = slices.Concat([]job{emptyJob}, versionJobs, jobs)
	latencies := b.runInterleaved(b.roundCount, jobs)
	for i, timedJob := range jobs {
		slowdown := e2etest.Comparison{Own: latencies[i], Peer: latencies[0]}.FormatSlowdown()
		ratios := fmt.Sprintf("%.2fx version, empty %s", latencies[i].divideBy(latencies[1]), slowdown)
		printResult(timedJob.name, latencies[i].String(), ratios)
	}
}

func measureCommands(b *bench) {
	desk, _ := b.newFilledVessel(1000)
	b.timeCommands(desk, b.newCoreJobs(desk))
}

func (b *bench) newCoreJobs(vessel *e2etest.Vessel) []job {
	vessel.RunProgram("git", "init", "-q", "-b", "main", ".")
	vessel.Run("task", "add", "--goal", "Write the tests")
	node := vessel.NewClient()
	releaseClaim := func(session string) {
		callNode(b, node, api.Release, api.EndRequest{Session: session, Text: "done"})
	}
	promptEvent := formatHookEvent(vessel, "UserPromptSubmit")
	return b.newCommandJobs(vessel,
		command{name: "cell hook, a prompt", input: promptEvent, args: splitArgs("cell hook")},
		command{
			name:  "cell hook, a prompt, with --goal prompt",
			input: promptEvent,
			args:  splitArgs("cell hook --goal prompt"),
		},
		command{
			name:  "cell hook, a tool call",
			input: formatHookEvent(vessel, "PostToolUse"),
			args:  splitArgs("cell hook"),
		},
		command{name: "cell hook, a turn's end", input: formatHookEvent(vessel, "Stop"), args: splitArgs("cell hook")},
		command{name: "hook attention", input: promptEvent, args: splitArgs("hook attention")},
		command{name: "hook guard", input: formatHookEvent(vessel, "PreToolUse"), args: splitArgs("hook guard")},
		command{name: "who", args: splitArgs("who"), expectedOutput: "bench"},
		command{name: "cell ledger --limit 20", args: splitArgs("cell ledger --limit 20")},
		command{
			name:     "cell claim",
			args:     splitArgs("cell claim --session stated --goal", "Fix the checkout"),
			afterRun: func() { releaseClaim("stated") },
		},
		command{name: "task take", args: splitArgs("task take --session taker"), afterRun: func() {
			releaseClaim("taker")
			callNode(b, node, api.AddTask, api.AddTaskRequest{Goal: "Write the tests"})
		}})
}

package e2e

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"creatura/cmd/e2e/e2etest"
)

// agent simulates a session of a host tool. It has a real process, so that the node can detect its exit.
type agent struct {
	vessel             *e2etest.Vessel
	session, directory string
	process            *exec.Cmd
	// hookFlags are appended to `cell hook`.
	hookFlags []string
}

func startAgent(vessel *e2etest.Vessel, session, directory string) *agent {
	worker := &agent{
		vessel:    vessel,
		session:   session,
		directory: directory,
		process:   vessel.NewProgramCommand("sleep", "7200"),
	}
	requireNoError(vessel.T, worker.process.Start())
	vessel.T.Cleanup(worker.kill)
	return worker
}

func (a *agent) kill() { e2etest.KillProcess(a.process) }

// newHookCommand returns a creatura command that the agent's process appears to run, with payload on stdin.
func (a *agent) newHookCommand(payload string, args ...string) *exec.Cmd {
	cmd := a.vessel.NewCommand(args...)
	cmd.Env = append(cmd.Env, fmt.Sprint("CLAUDE_PID=", a.process.Process.Pid))
	cmd.Stdin = strings.NewReader(payload)
	return cmd
}

// sendEvent runs `cell hook` for event. fields alternates the names and values of additional JSON members.
func (a *agent) sendEvent(event string, fields ...string) {
	payload := map[string]string{"session_id": a.session, "cwd": a.directory, "hook_event_name": event}
	for field := range slices.Chunk(fields, 2) {
		payload[field[0]] = field[1]
	}
	encoded, err := json.Marshal(payload)
	requireNoError(a.vessel.T, err)
	a.vessel.RunCommand(a.newHookCommand(string(encoded), append([]string{"cell", "hook"}, a.hookFlags...)...))
}

func (a *agent) sendPrompt() { a.sendEvent("UserPromptSubmit", "prompt", "Add a greeting") }

// runToolHook runs commandLine with a Claude Code event for a call of tool on file, and returns its stdout.
func (a *agent) runToolHook(commandLine, event, tool, file string) string {
	const format = `{"session_id":%q,"cwd":%q,"hook_event_name":%q,"tool_name":%q,"tool_input":{"file_path":%q}}`
	payload := fmt.Sprintf(format, a.session, a.directory, event, tool, file)
	return a.vessel.RequireSuccess(a.vessel.RunCommand(a.newHookCommand(payload, strings.Fields(commandLine)...)))
}

// tryEdit returns the guard's output for an edit of file, which is empty if the edit is allowed.
func (a *agent) tryEdit(file string) string {
	return a.runToolHook("hook guard", "PreToolUse", "Edit", file)
}

// reportEdit reports that the agent has edited file.
func (a *agent) reportEdit(file string) { a.runToolHook("cell hook", "PostToolUse", "Edit", file) }

// startWakeHook ends the agent's turn and starts `hook wake`. The channel receives its result when it exits.
func (a *agent) startWakeHook() <-chan e2etest.Result {
	a.sendEvent("Stop")
	payload := fmt.Sprintf(`{"session_id":%q,"hook_event_name":"Stop"}`, a.session)
	cmd := a.newHookCommand(payload, "hook", "wake")
	result := make(chan e2etest.Result, 1)
	go func() { result <- a.vessel.RunCommand(cmd) }()
	return result
}

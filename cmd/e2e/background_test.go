package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

// startParentAgent returns a prompted agent whose process is the test, so that its hooks are its children.
func startParentAgent(vessel *e2etest.Vessel) *agent {
	self := &exec.Cmd{Process: &os.Process{Pid: os.Getpid()}}
	worker := &agent{vessel: vessel, session: "session", directory: vessel.Dir, process: self}
	worker.sendPrompt()
	return worker
}

// startLateToolCall starts a background hook in a slow shell. The channel is closed when it has exited.
func (a *agent) startLateToolCall() <-chan struct{} {
	const format = `{"session_id":%q,"hook_event_name":"PostToolUse","tool_name":"Read"}`
	shell := a.vessel.NewProgramCommand("sh", "-c", `sleep 0.2; "$0" cell hook --background`, binaryPath)
	shell.Env = append(shell.Env, fmt.Sprint("CLAUDE_PID=", a.process.Process.Pid))
	shell.Stdin = strings.NewReader(fmt.Sprintf(format, a.session))
	requireNoError(a.vessel.T, shell.Start())
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = shell.Wait()
	}()
	return done
}

func TestTurnEndFollowsBackgroundToolCall(t *testing.T) {
	desk := newVessel(t, "desk").Init()
	worker := startParentAgent(desk)
	claimID := desk.ListWork()[0].Claim.Short()
	done := worker.startLateToolCall()
	worker.sendEvent("Stop")
	<-done
	assertEqual(t, "the state", desk.ListWork()[0].State, api.StateIdle)
	assertSummaries(t, listEntries(desk, "--path", claimID)[1:], "progress Read×1")
}

func TestDialogFollowsBackgroundToolCall(t *testing.T) {
	desk, laptop := newCellPair(t)
	enableAnswers(desk, laptop)
	worker := startParentAgent(desk)
	const format = `{"session_id":%q,"hook_event_name":"PermissionRequest","tool_name":"Bash","tool_input":{"command":%q}}`
	payload := fmt.Sprintf(format, worker.session, privateCommand)
	worker.sendEvent("PermissionRequest") // The late call is the one that this dialog allowed.
	done := worker.startLateToolCall()
	// The host tool starts both hooks of a dialog at once.
	askResult := worker.startAskHook(payload)
	desk.RunCommand(worker.newHookCommand(payload, "cell", "hook"))
	<-done
	assertEqual(t, "the state", desk.ListWork()[0].State, api.StateWaiting)
	laptop.RequireSuccess(tryAnswer(laptop, waitForItem(laptop, api.ItemPermission, privateCommand), "--allow"))
	assertEqual(t, "the hook allows the call", strings.Contains((<-askResult).Stdout, `"allow"`), true)
}

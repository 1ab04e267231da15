//go:build hosts

package e2e

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"creatura/cmd/e2e/e2etest"
	"creatura/ledger/ledgertest"
	"creatura/node/api"
)

const (
	escapeKey   = "\x1b"
	firstPrompt = "Add a greeting to the shop's front page"
	// blockingCommand needs a permission, and then runs until it is interrupted.
	blockingCommand = "touch started; timeout 60 tail -f /dev/null"
)

// interactiveSession is a host tool in a pseudo-terminal on one cell, as another cell sees it.
type interactiveSession struct {
	*hostTool
	t        *testing.T
	terminal *e2etest.Terminal
	viewer   *e2etest.Vessel
}

// startInteractiveSession returns after the first turn.
func startInteractiveSession(t *testing.T, name string, setupFlags ...string) *interactiveSession {
	session := newInteractiveSession(t, name, setupFlags...)
	session.launch()
	return session
}

func newInteractiveSession(t *testing.T, name string, setupFlags ...string) *interactiveSession {
	desk, laptop := newCellPair(t)
	return newInteractiveSessionOn(t, desk, laptop, name, setupFlags...)
}

// newInteractiveSessionOn runs the tool on desk, and views it from laptop.
func newInteractiveSessionOn(
	t *testing.T, desk, laptop *e2etest.Vessel, name string, setupFlags ...string,
) *interactiveSession {
	host := newHostTool(t, desk, name, initRepository(desk))
	if name == "claude" {
		writeFile(desk, claudeSettingsPath, `{"permissions": {"defaultMode": "default", "allow": ["mcp__creatura"]}}`)
	}
	host.env = append(host.env, `OPENCODE_PERMISSION={"bash":"ask"}`)
	host.generatesTitles = true
	desk.Run(append([]string{"setup", name}, setupFlags...)...)
	if name == "codex" {
		const table = "[mcp_servers.creatura]\n"
		config := readFile(t, desk.Path(codexConfigPath))
		writeFile(
			desk,
			codexConfigPath,
			strings.Replace(config, table, table+"default_tools_approval_mode = 'approve'\n", 1),
		)
	}
	session := &interactiveSession{hostTool: host, t: t, viewer: laptop}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("screen:\n%s", session.terminal.Text())
		}
	})
	return session
}

// launch starts the tool with firstPrompt, and waits for the end of that turn.
func (s *interactiveSession) launch(flags ...string) {
	s.setScript()
	args := append(append(flags, s.interactiveArgs...), firstPrompt)
	s.terminal = e2etest.NewTerminal(s.t, s.newCommand(args...), 120, 40)
	keysByDialog := map[string]string{"set auto mode": escapeKey, "Hooks need review": "\x1b[B\r"}
	ledgertest.WaitUntilWithin(s.t, 2*ledgertest.DefaultTimeout, "the first turn has ended", func() bool {
		for dialog, keys := range keysByDialog {
			if strings.Contains(s.terminal.Text(), dialog) {
				s.press(keys)
				delete(keysByDialog, dialog)
			}
		}
		return s.hasReceived(firstPrompt) && s.getRow().State == api.StateIdle
	})
}

// press waits first, because the tools ignore input for a moment after a dialog opens, and treat a burst as a paste.
func (s *interactiveSession) press(keys string) {
	time.Sleep(time.Second)
	s.terminal.Type(keys)
}

func (s *interactiveSession) submit(prompt string, script ...toolCall) {
	s.setScript(script...)
	s.press(prompt)
	s.press("\r")
}

func (s *interactiveSession) interrupt() {
	for _, key := range s.interruptKeys {
		time.Sleep(200 * time.Millisecond)
		s.terminal.Type(key)
	}
}

// newAskingCall returns a call of blockingCommand.
func (s *interactiveSession) newAskingCall() toolCall {
	call := s.newShellCall(blockingCommand)
	if s.name == "codex" {
		maps.Copy(call.input.(arguments), arguments{
			"sandbox_permissions": "require_escalated", "justification": "It writes", "yield_time_ms": 30000,
		})
	}
	return call
}

func (s *interactiveSession) waitForPermissionDialog() {
	s.t.Helper()
	s.terminal.WaitForText(map[string]string{
		"claude":   "Do you want to proceed?",
		"codex":    "Yes, proceed",
		"copilot":  "Do you want to run this command?",
		"gemini":   "Allow once",
		"opencode": "Allow once",
	}[s.name])
}

// getRow returns the most urgent row of `who --all`.
func (s *interactiveSession) getRow() api.Work {
	rows := s.viewer.ListWork("--all")
	if len(rows) == 0 {
		return api.Work{}
	}
	return rows[0]
}

func (s *interactiveSession) waitForState(situation string, expected api.State) {
	s.t.Helper()
	startedAt := time.Now()
	waitUntil(s.t, fmt.Sprintf("the state is %s %s", expected, situation), func() bool {
		return s.getRow().State == expected
	})
	s.t.Logf("%s %s after %v", expected, situation, time.Since(startedAt).Round(time.Millisecond))
}

// assertStaysIn outlasts the node's next corrections.
func (s *interactiveSession) assertStaysIn(situation string, expected api.State) {
	s.t.Helper()
	time.Sleep(2 * time.Second)
	assertEqual(s.t, "the state "+situation, s.getRow().State, expected)
}

func (s *interactiveSession) newBackgroundSubagentCall() toolCall {
	input := maps.Clone(s.subagentCall.input.(arguments))
	if s.name == "claude" {
		input["run_in_background"] = true
	}
	return toolCall{s.subagentCall.name, input}
}

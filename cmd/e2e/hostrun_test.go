//go:build hosts

package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

// newRunHost sets up a tool with its default permissions on target, and opts in to its runs in ~/shop.
func newRunHost(t *testing.T, target *e2etest.Vessel, name string, enableFlags ...string) *hostTool {
	host := newHostTool(t, target, name, target.Path("shop"))
	switch name {
	case "claude":
		writeFile(target, claudeSettingsPath, `{"permissions": {"defaultMode": "default"}}`)
	case "codex":
		config := readFile(t, target.Path(codexConfigPath))
		writeFile(target, codexConfigPath, strings.Replace(config, `sandbox_mode = "danger-full-access"`, "", 1))
	}
	target.Run("setup", name)
	target.Run("node", "stop")
	target.Env = slices.Concat(
		target.Env,
		host.env,
		[]string{"GEMINI_MODEL=gemini-2.5-flash", `OPENCODE_PERMISSION={"bash":"ask"}`},
	)
	if name == "codex" {
		host.trustCodexHooks(t)
	}
	target.Run(
		append(
			[]string{"control", "enable", "--run", "shop", "--tool", name, "--passphrase-file", passphraseFileName},
			enableFlags...)...)
	return host
}

// trustCodexHooks writes what Codex does when its user has reviewed the hooks.
func (h *hostTool) trustCodexHooks(t *testing.T) {
	server := h.newCommand("app-server")
	requests, err := server.StdinPipe()
	requireNoError(t, err)
	responses, err := server.StdoutPipe()
	requireNoError(t, err)
	requireNoError(t, server.Start())
	defer server.Wait()
	defer requests.Close()
	fmt.Fprintf(requests, `{"id":1,"method":"initialize","params":{"clientInfo":{"name":"test","version":"1"}}}
{"method":"initialized"}
{"id":2,"method":"hooks/list","params":{"cwds":[%q]}}
`, h.directory)
	var response struct {
		ID     int
		Result struct {
			Data []struct {
				Hooks []struct{ Key, CurrentHash string }
			}
		}
	}
	for decoder := json.NewDecoder(bufio.NewReader(responses)); response.ID != 2; {
		requireNoError(t, decoder.Decode(&response))
	}
	config := readFile(t, h.vessel.Path(codexConfigPath))
	for _, hook := range response.Result.Data[0].Hooks {
		config += fmt.Sprintf("\n[hooks.state.%q]\ntrusted_hash = %q\n", hook.Key, hook.CurrentHash)
	}
	writeFile(h.vessel, codexConfigPath, config)
}

// startScriptedRun starts a run whose model makes the calls of buildScript, once the worktree's path is known.
func (h *hostTool) startScriptedRun(sender *e2etest.Vessel, buildScript func() []toolCall) string {
	gate := e2etest.RunJSON[api.Task](sender, "task", "add", "--goal", "Wait").ID.Short()
	taskID := startRun(sender, "--help $(zebra)", "--after", gate)
	h.directory = h.vessel.Path(".creatura-runs", taskID)
	h.setScript(buildScript()...)
	runScript(sender, "$C task take "+gate+"; $C release --evidence Ready")
	return taskID
}

// newPromptingCall returns a shell call that no tool permits by default.
func (h *hostTool) newPromptingCall(command string) toolCall {
	call := h.newShellCall(command)
	if h.name == "codex" {
		call.input.(arguments)["sandbox_permissions"] = "require_escalated"
		call.input.(arguments)["justification"] = "Needed"
	}
	return call
}

func TestHostEveryToolServesRunsThroughHub(t *testing.T) {
	for _, name := range []string{"claude", "codex", "gemini", "opencode", "copilot"} {
		t.Run(name, func(t *testing.T) {
			server, laptop, _ := newRelayedPair(t)
			cloneShop(server, laptop)
			host := newRunHost(t, server, name)
			server.Run("node", "stop")
			taskID := host.startScriptedRun(laptop, func() []toolCall {
				return []toolCall{
					host.newWriteCall("hello.txt"),
					host.newMCPCall("release", arguments{"text": "Greeted"}),
				}
			})
			laptop.Run("cell", "sync")
			laptop.Run("node", "stop")
			server.Run("task", "wait", taskID)
			waitUntil(t, "the hub has the result", func() bool { return isSyncedWithHubs(server) })
			waitForCleanUp(server)
			server.Run("node", "stop")
			assertEqual(t, "the model received the prompt", host.hasReceived("--help $(zebra)"), true)

			task := waitForTask(laptop, taskID, api.TaskDone, "")
			if task.Run.Answer != "Done." || task.Run.CostUSD == nil || *task.Run.CostUSD <= 0 || task.Session == "" {
				t.Errorf("the result is %+v, %+v", task, task.Run)
			}
			assertEqual(t, "the file", runScript(laptop, "$C task apply "+taskID+" >&2; git status -s; cat hello.txt"),
				"?? hello.txt\nhello\n")

			server.StartNode()
			taskID = host.startScriptedRun(
				laptop,
				func() []toolCall { return []toolCall{host.newPromptingCall("touch refused")} },
			)
			assertEqual(
				t,
				"the patch",
				waitForTask(laptop, taskID, api.TaskFailed, "refused calls of").Run.Patch.String()[:8],
				"00000000",
			)
			host.setFailureStatus(http.StatusBadRequest)
			waitForTask(laptop, startRun(laptop, "Fail"), api.TaskFailed, "balance is too low")
			waitForInbox(laptop, "2 failed")
			waitForCleanUp(server)
		})
	}
}

func TestHostRunPromptsGoToTheInbox(t *testing.T) {
	for _, name := range []string{"claude", "codex"} {
		t.Run(name, func(t *testing.T) {
			server, laptop := newCellPair(t)
			cloneShop(server, laptop)
			host := newRunHost(t, server, name, "--answer")
			host.setScript(host.newPromptingCall("touch allowed"), host.newPromptingCall("touch denied"))
			taskID := startRun(laptop, "Touch two files")
			laptop.RequireSuccess(
				tryAnswer(laptop, waitForItem(laptop, api.ItemPermission, "touch allowed"), "--allow"),
			)
			laptop.RequireSuccess(
				tryAnswer(
					laptop,
					waitForItem(laptop, api.ItemPermission, "touch denied"),
					"--deny",
					"--message",
					"Not that",
				),
			)
			waitForTask(laptop, taskID, api.TaskFailed, "refused calls of")
			assertEqual(t, "the model received the message", host.hasReceived("Not that"), true)
			assertEqual(
				t,
				"the files",
				runScript(laptop, "$C task apply "+taskID+" >&2; git status -s"),
				"?? allowed\n",
			)

			host.setScript(host.newPromptingCall("touch never"))
			taskID = startRun(laptop, "Touch a file")
			waitForItem(laptop, api.ItemPermission, "touch never")
			laptop.Run("task", "cancel", taskID)
			waitForTask(laptop, taskID, api.TaskCancelled, "")
			waitForInbox(laptop, "")
			waitForCleanUp(server)
		})
	}
}

func TestHostRunStopsAtTheCostLimit(t *testing.T) {
	for name, cause := range map[string]string{"claude": "budget", "codex": "cost limit"} {
		t.Run(name, func(t *testing.T) {
			server, laptop := newCellPair(t)
			cloneShop(server, laptop)
			host := newRunHost(t, server, name, "--max-cost", "0.001")
			host.setScript(slices.Repeat([]toolCall{host.newShellCall("sleep 1")}, 60)...)
			waitForTask(laptop, startRun(laptop, "Sleep"), api.TaskFailed, cause)
			waitForCleanUp(server)
		})
	}
}

func TestHostCodexFinishesClaudeCodesHandOff(t *testing.T) {
	desk, laptop := newCellPair(t)
	cloneShop(desk, laptop)
	claude, codex := newHostTool(
		t,
		desk,
		"claude",
		desk.Path("shop"),
	), newHostTool(
		t,
		laptop,
		"codex",
		laptop.Path("shop"),
	)
	desk.Run("setup", "claude")
	laptop.Run("setup", "codex")
	claude.runTurn(claude.newMCPCall("goal", arguments{"text": "Greet in two files"}), claude.newWriteCall("first.txt"),
		claude.newMCPCall("handoff", arguments{"text": "The second file remains"}))
	laptop.WaitForState("Greet in two files", api.StateHandedOff)
	claim := laptop.ListWork()[0].Claim.Short()

	codex.runTurn(codex.newMCPCall("who", arguments{}), codex.newMCPCall("resume", arguments{"id": claim}),
		codex.newWriteCall("second.txt"), codex.newMCPCall("release", arguments{"text": "Both exist"}))
	for _, text := range []string{"1 open hand-off", "claim " + claim, "The second file remains", "Applied its patch"} {
		assertEqual(t, "the model received "+text, codex.hasReceived(text), true)
	}
	assertEqual(t, "the files", runScript(laptop, "git status -s"), "?? first.txt\n?? second.txt\n")
	desk.WaitForState("Greet in two files", api.StateReleased)
}

func TestHostAllowedToolsNeedNoPrompt(t *testing.T) {
	for name, args := range map[string][]string{"claude": {"-p"}, "gemini": {"-m", "gemini-2.5-flash", "-p"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			desk := newVessel(t, "desk").Init()
			host := newHostTool(t, desk, name, initRepository(desk))
			writeFile(desk, claudeSettingsPath, `{"permissions": {"defaultMode": "default"}}`)
			host.headlessArgs = args
			desk.Run("setup", name, "--yes")
			host.runTurn(host.newMCPCall("who", arguments{}), host.newMCPCall("warn", arguments{"text": "Broken"}))
			assertEqual(t, "who ran", host.hasReceived("computers online"), true)
			assertEqual(t, "warn ran", host.hasReceived("Warned."), false)
		})
	}
}

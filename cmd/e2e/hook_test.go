package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/ledger/ledgertest"
	"creatura/node/api"
)

func TestHookRecordsClaudeCodeSessions(t *testing.T) {
	desk, laptop := newCellPair(t)
	shop := initRepository(desk)
	for line := range strings.Lines(readFile(t, "../internal/hosts/testdata/claude.jsonl")) {
		desk.TryRunWithInput(strings.ReplaceAll(line, "/home/dev/shop", shop), "cell", "hook")
	}
	e2etest.WaitForConvergence(desk, laptop)

	claims := map[string]api.Work{}
	for _, row := range laptop.ListWork("--all") {
		claims[row.Worker] = row
		if row.Name != "desk" || row.Repo != "example.com/dev/shop" || row.Branch != "main" || row.Directory != shop ||
			row.Tool != "claude" || row.State != api.StateEnded {
			t.Errorf("who lists %+v", row)
		}
	}
	assertEqual(t, "claims of the prompted sessions", len(claims), 4)
	assertSummaries(t, listEntries(laptop, "--path", claims["ef831f"].Claim.Short()),
		"claim shop (main)", "progress Agent×1 Bash×3 Edit×1 Write×1 mcp__probe__whoami×1", "handoff the session ended",
		"resume resumed in "+shop, "progress", "handoff the session ended",
		"resume resumed in "+shop, "handoff the session ended")
	assertSummaries(t, listEntries(laptop, "--path", claims["bc97a4"].Claim.Short()),
		"claim shop (main)", "progress mcp__probe__whoami×1", "progress", "progress Write×1",
		"handoff the session was cleared")

	privateTexts := []string{"Add a greeting file", "Try another way", "hello world", "Added hello.txt", "hunter2pass"}
	assertNoFileContains(t, string(desk.Home()), privateTexts...)
	assertNoFileContains(t, string(laptop.Home()), privateTexts...)
	assertEqual(t, "the ledger has a prompt",
		strings.Contains(laptop.Run("cell", "ledger", "--json"), privateTexts[0]), false)
}

func TestWhoTracksRemoteSessionState(t *testing.T) {
	desk, laptop := newCellPair(t)
	const goal = "shop (main)"
	worker := startAgent(desk, "session", initRepository(desk))
	worker.sendEvent("SessionStart", "source", "startup")
	if desk.GetState(goal) != "" {
		t.Fatal("a session that was never prompted has a claim")
	}
	worker.sendPrompt()
	laptop.WaitForState(goal, api.StateWorking)

	laptop.Claim("newer work")
	worker.sendEvent("PermissionRequest")
	laptop.WaitForState(goal, api.StateWaiting)
	if first := laptop.ListWork()[0]; first.Goal != goal {
		t.Errorf("who lists %q before the waiting session", first.Goal)
	}
	worker.sendEvent("PostToolUse", "tool_name", "Bash")
	laptop.WaitForState(goal, api.StateWorking)

	desk.Run("cell", "progress", "--session", "session", "--row", "no database", "--blocked")
	worker.sendEvent("Stop")
	laptop.WaitForState(goal, api.StateBlocked)
	worker.sendPrompt()
	desk.RunProgram("git", "-C", "shop", "checkout", "-q", "-b", "fix")
	worker.sendEvent("Stop")
	laptop.WaitForState("shop (fix)", api.StateIdle)

	desk.Claim("a stated goal", "--session", "session")
	laptop.WaitForState("a stated goal", api.StateWorking)
	assertEqual(t, "the state of the claim that the stated one replaced", laptop.GetState(goal), "")
	worker.kill()
	laptop.WaitForState("a stated goal", api.StateDead)
	assertSubstrings(t, laptop.Run("who"), "dead")

	resumed := startAgent(desk, "session", worker.directory)
	resumed.sendEvent("SessionStart", "source", "resume")
	laptop.WaitForState("a stated goal", api.StateIdle)
	desk.Run("cell", "release", "--session", "session", "--evidence", "done")
	resumed.sendEvent("Stop")
	resumed.sendPrompt()
	laptop.WaitForState("a stated goal", api.StateReleased)
	laptop.WaitForState("shop (fix)", api.StateWorking)
}

func TestWhoListsWorkOfStoppedNodeAsUnreachable(t *testing.T) {
	desk, laptop := newCellPair(t)
	const goal = "shop (main)"
	startAgent(desk, "session", initRepository(desk)).sendPrompt()
	for _, stop := range []func(){func() { desk.Run("node", "stop") }, desk.KillNode} {
		desk.Run("cell", "sync")
		laptop.WaitForState(goal, api.StateWorking)
		stop()
		laptop.WaitForState(goal, api.StateUnreachable)
	}
	laptop.Run("node", "stop")
	if row := laptop.ListWork()[0]; row.State != api.StateUnreachable || row.LastSeenAt.IsZero() {
		t.Errorf("after a restart the laptop shows %+v", row)
	}
	laptop.AssertFails(1, "no peer or hub responded", "cell", "sync")
}

// Not parallel: a hook exits at its timeout, which a 50 MB event can exceed on a saturated CPU.
func TestHookSucceedsWithoutOutputOnAnyInput(t *testing.T) {
	desk := newVessel(t, "desk").Init()
	uninitialized := newVessel(t, "uninitialized")
	formatEvent := func(name, extraFields string) string {
		return fmt.Sprintf(`{"session_id":"s","cwd":"/tmp","hook_event_name":%q%s}`, name, extraFields)
	}
	promptEvent := formatEvent("UserPromptSubmit", `,"prompt":"go"`)
	toolEvent := formatEvent("PostToolUse", `,"tool_name":"Bash"`)
	runWithOpenStdin := func(input string) e2etest.Result {
		pipeReader, pipeWriter, err := os.Pipe()
		requireNoError(t, err)
		defer pipeReader.Close()
		defer pipeWriter.Close()
		_, err = pipeWriter.WriteString(input)
		requireNoError(t, err)
		cmd := desk.NewCommand("cell", "hook")
		cmd.Stdin = pipeReader
		return desk.RunCommand(cmd)
	}
	commandWithoutHome := uninitialized.NewCommand("cell", "hook")
	commandWithoutHome.Env = []string{"PATH=/bin"}
	commandWithoutHome.Stdin = strings.NewReader(promptEvent)
	largeEvent := formatEvent("PostToolUse", `,"tool_name":"Write","tool_response":"`+strings.Repeat("x", 50<<20)+`"`)
	stringInputEvent := formatEvent("PostToolUse", `,"tool_input":"text","tool_name":"Odd"`)

	for _, test := range []struct {
		name   string
		result e2etest.Result
	}{
		{"no node", desk.TryRunWithInput(promptEvent, "cell", "hook")},
		{"empty input", desk.TryRunWithInput("", "cell", "hook")},
		{"invalid JSON", desk.TryRunWithInput("\x00\xff{{{", "cell", "hook")},
		{"an unexpected JSON type", desk.TryRunWithInput(`[1, {"session_id": 7}]`, "cell", "hook")},
		{"deep nesting", desk.TryRunWithInput(strings.Repeat("[", 1<<20), "cell", "hook")},
		{"50 MB", desk.TryRunWithInput(largeEvent, "cell", "hook")},
		{"a string as tool input", desk.TryRunWithInput(stringInputEvent, "cell", "hook")},
		{"a byte order mark", desk.TryRunWithInput("\ufeff"+toolEvent+"\r\n", "cell", "hook")},
		{"stdin left open after an event", runWithOpenStdin(toolEvent)},
		{"stdin left open in an event", runWithOpenStdin(toolEvent[:20])},
		{"an unknown flag",
			desk.TryRunWithInput(toolEvent, "--json", "cell", "hook", "--bogus", "-x", "extra", "--goal")},
		{"an unknown tool", desk.TryRunWithInput(toolEvent, "cell", "hook", "--tool", "bogus")},
		{"no home", uninitialized.TryRunWithInput(promptEvent, "cell", "hook")},
		{"no HOME", uninitialized.RunCommand(commandWithoutHome)},
		{"a file for a home", uninitialized.TryRunWithInput(promptEvent, "--home", os.DevNull, "cell", "hook")},
		{"the turn's end", desk.TryRunWithInput(formatEvent("Stop", ""), "cell", "hook")},
	} {
		if test.result != (e2etest.Result{}) {
			t.Errorf("%s: %+v", test.name, test.result)
		}
	}
	assertSummaries(t, listEntries(desk, "--kind", "progress"), "progress Bash×3 Odd×1 Write×1")
	if _, err := os.Stat(string(uninitialized.Home())); err == nil {
		t.Error("a hook created a home")
	}
}

func TestConcurrentHookEventsAreAppliedExactlyOnce(t *testing.T) {
	t.Parallel()
	for name, injectFaults := range map[string]func(vessel *e2etest.Vessel, done <-chan struct{}){
		"with no node at first": func(*e2etest.Vessel, <-chan struct{}) {},
		"with the node killed repeatedly": func(vessel *e2etest.Vessel, done <-chan struct{}) {
			for {
				select {
				case <-done:
					return
				default:
				}
				var status api.NodeStatus
				result := vessel.TryRun("node", "start", "--json")
				if json.Unmarshal([]byte(result.Stdout), &status) == nil {
					node, _ := os.FindProcess(status.PID)
					_ = node.Kill()
				}
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			desk := newVessel(t, "desk").Init()
			var sessions, injector sync.WaitGroup
			done := make(chan struct{})
			injector.Go(func() { injectFaults(desk, done) })
			for i := range 50 {
				worker := startAgent(desk, fmt.Sprint("session-", i), desk.Dir)
				sessions.Go(func() {
					worker.sendPrompt()
					for range 1 + i%3 {
						worker.sendEvent("PostToolUse", "tool_name", "Bash")
					}
					worker.sendEvent("Stop")
					worker.sendEvent("SessionEnd")
				})
			}
			sessions.Wait()
			close(done)
			injector.Wait()

			claims := desk.ListWork("--all")
			assertEqual(t, "claim count", len(claims), 50)
			for _, row := range claims {
				var sessionIndex int
				_, err := fmt.Sscanf(row.Session, "session-%d", &sessionIndex)
				requireNoError(t, err)
				steps := listEntries(desk, "--path", row.Claim.String())[1:]
				assertSummaries(t, steps, fmt.Sprint("progress Bash×", 1+sessionIndex%3), "handoff the session ended")
			}
			desk.Run("cell", "verify")
		})
	}
}

func TestEventsAreSpooledWhileNodeCannotStart(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	unlock, err := desk.Home().Lock(t.Context(), ledgertest.DefaultTimeout)
	requireNoError(t, err)
	promptEvent := `{"session_id":"s","cwd":"/tmp","hook_event_name":"UserPromptSubmit",` +
		`"prompt":"Deploy with ` + fakeToken + ` now\nsecond line"}`
	desk.TryRunWithInput(promptEvent, "cell", "hook", "--goal", "prompt")
	desk.TryRunWithInput(`{"session_id":"s","cwd":"/tmp","hook_event_name":"SessionEnd"}`, "cell", "hook")
	spooled := e2etest.FindFilesContaining(t, desk.Home().SpoolDirectory(), "Deploy with")
	assertEqual(t, "spooled events with the first line", len(spooled), 1)
	assertNoFileContains(t, desk.Dir, fakeToken, "second line")
	unlock()
	assertSummaries(t, listEntries(desk)[1:], "claim Deploy with [secret] now", "handoff the session ended")
}

func TestHookRecordsSessionsOfEveryTool(t *testing.T) {
	t.Parallel()
	for tool, expected := range map[string][]string{
		"codex": {"progress Bash×2 apply_patch×1 mcp__probe__whoami×1", "handoff the session ended"},
		"gemini": {"progress mcp_probe_whoami×1 replace×1 run_shell_command×2 write_file×1",
			"handoff the session ended"},
		"opencode": {"progress bash×1 probe_whoami×1 write×1", "progress"},
	} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			desk := newVessel(t, "desk").Init()
			events := readFile(t, "../internal/hosts/testdata/"+tool+".jsonl")
			for line := range strings.Lines(events) {
				if tool != "opencode" {
					desk.TryRunWithInput(line, "cell", "hook") // as if the tool also ran Claude Code's hooks
				}
				desk.TryRunWithInput(line, "cell", "hook", "--tool", tool)
			}
			assertSummaries(t, listEntries(desk)[2:4], expected...)
			for _, row := range desk.ListWork("--all") {
				assertEqual(t, "the tool", row.Tool, tool)
			}
		})
	}
}

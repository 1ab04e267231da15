package e2e

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"creatura/cmd/e2e/e2etest"
)

const (
	largeFieldBytes = 200_000_000
	// hookMemoryLimitBytes is less than largeFieldBytes, so a hook that holds one copy of the field crashes.
	hookMemoryLimitBytes = 160 << 20
)

// runLargeHook runs a hook under hookMemoryLimitBytes. In event, FILL stands for fillBytes of repeated filler.
func runLargeHook(t *testing.T, vessel *e2etest.Vessel, commandLine, event, filler string, fillBytes int) string {
	t.Helper()
	prefix, suffix, _ := strings.Cut(event, "FILL")
	chunk := strings.Repeat(filler, (1<<20)/len(filler))
	parts := []io.Reader{strings.NewReader(prefix)}
	for size := 0; size < fillBytes; size += len(chunk) {
		parts = append(parts, strings.NewReader(chunk))
	}
	args := append([]string{fmt.Sprint("--data=", hookMemoryLimitBytes), binaryPath}, strings.Fields(commandLine)...)
	cmd := vessel.NewProgramCommand("prlimit", args...)
	cmd.Stdin = io.MultiReader(append(parts, strings.NewReader(suffix))...)
	result := vessel.RunCommand(cmd)
	if result.ExitCode != 0 || result.Stderr != "" {
		t.Fatalf("%s exited %d for %s: %.200s", commandLine, result.ExitCode, event, result.Stderr)
	}
	return result.Stdout
}

// Not parallel: a hook exits at its timeout, which a large event can exceed on a saturated CPU.
func TestHookReadsLargeEventsInConstantMemory(t *testing.T) {
	skipUnlessMemoryLimitsWork(t)
	desk := newVessel(t, "desk").Init()
	desk.Run("node", "start") // A node that a hook starts would inherit the limit.
	directory := initRepository(desk)
	// The identifying fields come last, so the hook must read past the large field.
	formatEvent := func(tool, name, fields string) string {
		return fmt.Sprintf(`{%s,"hook_event_name":%q,"session_id":%q,"cwd":%q}`, fields, name, tool, directory)
	}
	for _, test := range []struct {
		tool, name, fields, filler string
		fillBytes                  int
	}{
		{"claude", "UserPromptSubmit", `"prompt":"claude goal\nFILL"`, "x", largeFieldBytes},
		{"claude", "PostToolUse", `"tool_input":{"content":"FILL"},"tool_name":"Write"`, "x", 2 * largeFieldBytes},
		{"claude", "PostToolUse", `"tool_response":[FILL0],"tool_name":"Read"`, `{"line":"a \"b\" c\\"}, `, 60e6},
		{"claude", "Stop", `"last_assistant_message":"FILL"`, "x", 0},
		{"codex", "UserPromptSubmit", `"prompt":"codex goal"`, "x", 0},
		{"codex", "PostToolUse", `"tool_input":{"command":"*** Add File: a\n+FILL\n*** Delete File: last.txt\n"},` +
			`"tool_name":"apply_patch"`, "x", largeFieldBytes},
		{"gemini", "BeforeAgent", `"prompt":"<hook_context>FILL</hook_context>\n\ngemini goal"`, "x", largeFieldBytes},
		{"opencode", "chat.message", `"output":{"parts":[{"text":"opencode goal\nFILL"}]}`, "x", largeFieldBytes},
	} {
		event := formatEvent(test.tool, test.name, test.fields)
		runLargeHook(t, desk, "cell hook --goal prompt --tool "+test.tool, event, test.filler, test.fillBytes)
	}
	assertSummaries(t, listEntries(desk, "--kind", "claim"),
		"claim claude goal", "claim codex goal", "claim gemini goal", "claim opencode goal")
	assertSummaries(t, listEntries(desk, "--kind", "progress"), "progress Read×1 Write×1")

	// The guard denies this edit only if both hooks found the header that follows the large patch body.
	event := formatEvent("opencode", "tool.execute.before",
		`"input":{"tool":"apply_patch","args":{"patchText":"*** Add File: b\nFILL*** Update File: last.txt"}}`)
	output := runLargeHook(t, desk, "hook guard --tool opencode", event, "+"+strings.Repeat("x", 80)+`\n`, 100e6)
	if !strings.Contains(output, "deny") || !strings.Contains(output, "last.txt") {
		t.Errorf("the guard printed %q, expected a denial for last.txt", output)
	}
}

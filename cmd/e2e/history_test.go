package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"creatura/cmd/e2e/e2etest"
	"creatura/ledger/work"
	"creatura/node/api"
)

const (
	claudeSession          = "ef831f73-a584-4a9d-9f5d-2acc9a784717"
	claudeFork             = "0a2d6f41-3e0e-41f2-b99d-f05dd2e07e00"
	claudeHistoryDirectory = ".claude/projects/-home-dev-shop/"
)

func readRecordedSession(t *testing.T, tool string) string {
	return readFile(t, "../../node/history/testdata/"+tool+".jsonl")
}

// formatClaudeTurn returns the transcript lines of one turn with one tool call.
func formatClaudeTurn(uuid, timestamp, prompt string) string {
	const format = `{"type":"user","uuid":%q,"timestamp":%q,"cwd":"/home/dev/shop","gitBranch":"main",` +
		`"message":{"content":%q}}` + "\n" +
		`{"type":"assistant","timestamp":%[2]q,"message":{"id":"m-%[1]s","content":[{"type":"text"}],` +
		`"usage":{"input_tokens":7,"output_tokens":1}}}` + "\n" +
		`{"type":"assistant","timestamp":%[2]q,"message":{"id":"m-%[1]s",` +
		`"content":[{"type":"tool_use","id":"c","name":"Read"}],` +
		`"usage":{"input_tokens":7,"output_tokens":2}}}` + "\n"
	return fmt.Sprintf(format, uuid, timestamp, prompt)
}

// listProgressTotals formats each progress entry as "summary inputTokens/outputTokens".
func listProgressTotals(vessel *e2etest.Vessel) (lines []string) {
	for _, listed := range listEntries(vessel, "--kind", "progress") {
		var progress work.Progress
		requireNoError(vessel.T, json.Unmarshal(listed.Body, &progress))
		lines = append(lines, fmt.Sprintf("%s %d/%d", listed.Summary, progress.Tokens.Input, progress.Tokens.Output))
	}
	return lines
}

func TestHistoryImportIsIdempotent(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk")
	claude := readRecordedSession(t, "claude")
	writeFile(desk, claudeHistoryDirectory+claudeSession+".jsonl", claude+`{"type":"user","mess`)
	forkTurn := formatClaudeTurn("own", "2027-01-02T16:00:00Z", "Another way")
	writeFile(desk, claudeHistoryDirectory+claudeFork+".jsonl",
		strings.ReplaceAll(claude, claudeSession, claudeFork)+forkTurn)
	subagentTurn := formatClaudeTurn("sub", "2027-01-02T16:00:01Z", "Look")
	subagentTurn = strings.ReplaceAll(subagentTurn, `{"type"`, `{"isSidechain":true,"type"`)
	writeFile(desk, claudeHistoryDirectory+claudeFork+"/subagents/agent-1.jsonl", subagentTurn)
	encoder, err := zstd.NewWriter(nil)
	requireNoError(t, err)
	codex := encoder.EncodeAll([]byte(readRecordedSession(t, "codex")), nil)
	writeFile(desk, ".codex/sessions/2027/01/02/rollout-1.jsonl.zst", string(codex))
	gemini := strings.ReplaceAll(readRecordedSession(t, "gemini"), "\n", "\r\n")
	writeFile(desk, ".gemini/tmp/shop/chats/session-1.jsonl", "\ufeff\x00\x00\r\n\r\n"+gemini)
	writeFile(desk, ".gemini/tmp/shop/.project_root", "/home/dev/shop")

	result := desk.TryRun("up", "--yes")
	desk.RequireSuccess(result)
	assertSubstrings(t, result.Stderr, "Imported 4 sessions with 7 turns", "2 incomplete lines")
	assertEqual(t, "the totals", listProgressTotals(desk), []string{
		"Agent×1 Bash×2 Edit×1 Write×1 mcp__probe__whoami×1 [turns: 2] 800/80",
		"Read×2 [turns: 1] 14/4",
		"Bash×2 apply_patch×1 mcp__probe__whoami×1 [turns: 2] 600/60",
		"mcp_probe_whoami×1 replace×1 run_shell_command×2 write_file×1 [turns: 2] 700/70",
	})
	for _, row := range desk.ListWork("--all") {
		hasImportTime := row.StartedAt.Format("2006-01-02T15") > "2027-01-02T16"
		hasWrongRepo := row.Tool == "codex" && row.Repo != "example.com/dev/shop"
		if row.State != api.StateEnded || row.Directory != "/home/dev/shop" || hasImportTime || hasWrongRepo {
			t.Errorf("who shows %+v", row)
		}
	}
	assertNoFileContains(t, string(desk.Home()), "greeting", "Another way")

	// One session continues without hooks, one is resumed with hooks, and one has had hooks from its start.
	writeFile(desk, claudeHistoryDirectory+claudeSession+".jsonl",
		claude+formatClaudeTurn("later", "2027-01-02T17:00:00Z", "More"))
	for _, session := range []string{claudeFork, "hooked"} {
		path := claudeHistoryDirectory + session + ".jsonl"
		earlierTurns, _ := os.ReadFile(desk.Path(path))
		worker := startAgent(desk, session, desk.Dir)
		worker.sendEvent("UserPromptSubmit", "prompt", "Go on", "transcript_path", desk.Path(path))
		writeFile(desk, path,
			string(earlierTurns)+formatClaudeTurn(session, time.Now().Format(time.RFC3339Nano), "Go on"))
		worker.sendEvent("Stop", "transcript_path", desk.Path(path))
	}
	secondImport := e2etest.RunJSON[api.HistoryImported](desk, "history", "import")
	assertEqual(t, "the second import", []int{secondImport.SessionCount, secondImport.TurnCount}, []int{1, 1})
	assertEqual(t, "the new totals", listProgressTotals(desk)[4:], []string{" 7/2", " 7/2", "Read×1 [turns: 1] 7/2"})
	assertEqual(t, "claims", len(desk.ListWork("--all")), 5)
	assertEqual(t, "the third import", e2etest.RunJSON[api.HistoryImported](desk, "history", "import").SessionCount, 0)
}

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

func listUsage(vessel *e2etest.Vessel, flags ...string) []api.UsageRow {
	return e2etest.RunJSON[[]api.UsageRow](vessel, append([]string{"usage"}, flags...)...)
}

// formatUsage formats each row as "key turns tokens cost".
func formatUsage(rows []api.UsageRow) (lines []string) {
	for _, row := range rows {
		cost := "unknown"
		if row.CostUSD != nil {
			cost = fmt.Sprint(*row.CostUSD)
		}
		tokenCount := row.InputTokens + row.CachedTokens + row.OutputTokens
		lines = append(lines, fmt.Sprint(row.Key, " ", row.TurnCount, " ", tokenCount, " ", cost))
	}
	return lines
}

func formatClaudePrompt(uuid, timestamp string) string {
	const format = `{"type":"user","uuid":%q,"timestamp":%q,"cwd":"/home/dev/shop","message":{"content":"Go"}}` + "\n"
	return fmt.Sprintf(format, uuid, timestamp)
}

func formatClaudeResponse(messageID, timestamp, model string, inputCount int) string {
	const format = `{"type":"assistant","uuid":%[1]q,"timestamp":%q,` +
		`"message":{"id":%[1]q,"model":%[3]q,"usage":{"input_tokens":%d}}}` + "\n"
	return fmt.Sprintf(format, messageID, timestamp, model, inputCount)
}

func formatNow() string { return time.Now().Format(time.RFC3339Nano) }

func TestImportCountsEachBilledTokenOnce(t *testing.T) {
	t.Parallel()
	for name, expected := range map[string][3]uint64{
		"slash-command":    {1, 1, 1100},
		"nested-subagents": {1, 1, 5610},
		"copied-fork":      {2, 2, 1100},
		"single-json":      {1, 1, 1100},
	} {
		t.Run(name, func(t *testing.T) {
			desk := newVessel(t, "desk").Init()
			requireNoError(t, os.CopyFS(desk.Dir, os.DirFS("testdata/history/"+name)))
			for range 2 {
				desk.Run("history", "import")
				var actual [3]uint64
				for _, row := range listUsage(desk, "--by", "session") {
					actual[0]++
					actual[1] += row.TurnCount
					actual[2] += row.InputTokens + row.CachedTokens + row.OutputTokens
				}
				assertEqual(t, "sessions, turns and tokens", actual, expected)
			}
		})
	}
}

func TestUsageDaysAreThoseOfTheReader(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	const model = "claude-sonnet-4-6"
	// Midnight is at 15:00 UTC in Tokyo, and at 18:30 UTC in Kolkata. The second turn spans the latter.
	writeFile(desk, claudeHistoryDirectory+"a.jsonl",
		formatClaudePrompt("p1", "2026-11-03T14:58:00Z")+
			formatClaudeResponse("m1", "2026-11-03T14:59:00Z", model, 1000)+
			formatClaudePrompt("p2", "2026-11-03T18:28:00Z")+
			formatClaudeResponse("m2", "2026-11-03T18:29:00Z", model, 20000)+
			formatClaudeResponse("m3", "2026-11-03T18:31:00Z", model, 300000))
	desk.Run("history", "import")
	for zone, expected := range map[string][]string{
		"UTC":          {"2026-11-03 2 321000 0.963"},
		"Asia/Tokyo":   {"2026-11-03 1 1000 0.003", "2026-11-04 1 320000 0.96"},
		"Asia/Kolkata": {"2026-11-03 2 21000 0.063", "2026-11-04 0 300000 0.9"},
	} {
		desk.Env = append(desk.Env, "TZ="+zone)
		assertEqual(t, "usage in "+zone, formatUsage(listUsage(desk)), expected)
	}
	rows := listUsage(desk, "--by", "tool", "--since", "2026-11-03T15:00:00Z", "--until", "2026-11-03T18:30:00Z")
	assertEqual(t, "usage in a period", formatUsage(rows), []string{"claude 1 20000 0.06"})
	desk.AssertFails(2, "day, machine, repo", "usage", "--by", "week")
}

func TestUnknownPriceIsNeverZero(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	const timestamp = "2026-11-03T10:00:00Z"
	writeFile(desk, claudeHistoryDirectory+"a.jsonl", formatClaudePrompt("p", timestamp)+
		formatClaudeResponse("m1", timestamp, "claude-haiku-4-5-20251001", 1e6)+
		formatClaudeResponse("m2", timestamp, "new-1.5", 2e6))
	desk.Run("history", "import")
	assertEqual(t, "by model", formatUsage(listUsage(desk, "--by", "model")),
		[]string{"claude-haiku-4-5-20251001 1 1000000 1", "new-1.5 0 2000000 unknown"})
	assertEqual(t, "by machine", formatUsage(listUsage(desk, "--by", "machine")), []string{"desk 1 3000000 unknown"})
	assertSubstrings(t, desk.Run("usage"), "$1.00+", "list prices", "No price is known for new-1.5", "prices.toml")

	writeFile(desk, ".creatura/prices.toml", "\ufeff[\"new-1.5\"]\r\ninput = 2\r\noutput = 8\r\n")
	assertEqual(t, "with a price", formatUsage(listUsage(desk, "--by", "machine")), []string{"desk 1 3000000 5"})
	for content, cause := range map[string]string{
		"[new-1.5]\ninput = 2\noutput = 8":    "in quotes",
		"[new]\ninput = 2":                    "both input and output",
		"[new]\ninput = nan\noutput = 8":      "the price NaN",
		"[new]\ninput = 2\noutput = 8\nx = 1": `"new.x" is unknown`,
	} {
		writeFile(desk, ".creatura/prices.toml", content)
		desk.AssertFails(1, cause, "usage")
	}
}

func TestToolsOwnTotalsAddUnlistedTokensAndCost(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	const timestamp = "2026-11-03T10:00:00Z"
	path := claudeHistoryDirectory + "a"
	writeFile(desk, path+"/subagents/agent-1.jsonl", formatClaudeResponse("sub", timestamp, "new", 300))
	writeFile(desk, path+".jsonl", formatClaudePrompt("p", timestamp)+formatClaudeResponse("m", timestamp, "new", 600)+
		`{"type":"cost-state","modelUsage":{"new[1m]":{"inputTokens":1000,"costUSD":0.5}}}`+"\n")
	desk.Run("history", "import")
	assertEqual(t, "usage", formatUsage(listUsage(desk, "--by", "model")), []string{"new 1 1000 0.5"})

	requireNoError(t, os.RemoveAll(desk.Path(path)))
	desk.Run("history", "import")
	assertEqual(t, "usage without the subagent's file", formatUsage(listUsage(desk, "--by", "model")),
		[]string{"new 1 1000 0.5"})
}

func TestLiveUsageNeedsNoClaimAndCountsOnceInTheFleet(t *testing.T) {
	desk, laptop := newCellPair(t)
	path := claudeHistoryDirectory + "live.jsonl"
	const model = "claude-haiku-4-5"
	worker := startAgent(desk, "live", desk.Dir)
	worker.sendEvent("UserPromptSubmit", "prompt", "Go", "transcript_path", desk.Path(path))
	transcript := formatClaudePrompt("p", formatNow()) + formatClaudeResponse("m1", formatNow(), model, 1000)
	writeFile(desk, path, transcript)
	assertEqual(t, "usage in the turn", formatUsage(listUsage(desk, "--by", "tool")), []string{"claude 1 1000 0.001"})

	desk.Run("release", "--session", "live", "--evidence", "Done")
	desk.Run("node", "stop")
	transcript += formatClaudeResponse("m2", formatNow(), model, 2000)
	writeFile(desk, path, transcript)
	writeFile(desk, claudeHistoryDirectory+"live/subagents/agent-1.jsonl",
		formatClaudeResponse("m3", formatNow(), model, 50000))
	worker.sendEvent("SessionEnd")
	expected := []string{"claude 1 53000 0.053"}
	waitForNoDifference(t, func() string {
		if actual := formatUsage(listUsage(laptop, "--by", "tool")); fmt.Sprint(actual) != fmt.Sprint(expected) {
			return fmt.Sprintf("usage is %q, expected %q", actual, expected)
		}
		return ""
	})

	writeFile(laptop, path, transcript) // A synchronized directory has a part of the same history.
	laptop.Run("history", "import")
	assertEqual(t, "usage after an import elsewhere", formatUsage(listUsage(laptop, "--by", "tool")), expected)
}

func TestSessionWithoutTranscriptHasTurnsAndUnknownCost(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	desk.Run("setup", "cursor")
	assertSubstrings(t, readFile(t, desk.Path(".cursor/hooks.json")), `"version": 1`, "beforeSubmitPrompt")
	directory := initRepository(desk)
	sendEvent := func(members string) {
		const format = `{"conversation_id":"c1","model":"auto","workspace_roots":[%q],%s}`
		desk.RunWithInput(fmt.Sprintf(format, directory, members), "cell", "hook", "--tool", "cursor")
	}
	sendEvent(`"hook_event_name":"beforeSubmitPrompt","prompt":"Go"`)
	sendEvent(`"hook_event_name":"postToolUse","tool_name":"Write","tool_input":{"file_path":"a.go"}`)
	sendEvent(`"hook_event_name":"stop","status":"error"`)
	row := desk.ListWork()[0]
	assertEqual(t, "the row", []string{row.Goal, string(row.State), row.Model, strings.Join(row.Files, " ")},
		[]string{"shop (main)", "failed", "auto", "a.go"})
	assertEqual(t, "usage", formatUsage(listUsage(desk, "--by", "tool")), []string{"cursor 1 0 unknown"})

	desk.Run("setup", "cursor", "--remove")
	if content, err := os.ReadFile(desk.Path(".cursor/hooks.json")); err == nil {
		t.Errorf("hooks.json remains, with %q", content)
	}
}

func TestUsageShowsCurrentRateLimits(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	const format = `{"timestamp":%[1]q,"type":"session_meta","payload":{"id":"s"}}` + "\n" +
		`{"timestamp":%[1]q,"type":"event_msg","payload":{"type":"token_count",` +
		`"info":{"total_token_usage":{"total_tokens":5},"last_token_usage":{"input_tokens":5}},"rate_limits":{` +
		`"primary":{"used_percent":42,"window_minutes":300,"resets_at":%d},` +
		`"secondary":{"used_percent":17,"window_minutes":10080,"resets_at":1}}}}` + "\n"
	writeFile(desk, ".codex/sessions/rollout-1.jsonl", fmt.Sprintf(format, formatNow(), time.Now().Unix()+3600))
	desk.Run("history", "import")
	assertSubstrings(t, desk.Run("usage"), "codex on desk: 42% of the 5h limit")
	assertEqual(t, "the windows", len(e2etest.RunJSON[[]api.RateLimit](desk, "usage", "--limits")), 1)
}

func TestUnlistedModelIsPricedFromTheToolsOwnFigures(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	writeFile(desk, claudeHistoryDirectory+"exited.jsonl", formatClaudePrompt("p1", formatNow())+
		formatClaudeResponse("m1", formatNow(), "new", 1e6)+
		`{"type":"cost-state","modelUsage":{"new":{"inputTokens":1000000,"costUSD":4}}}`+"\n")
	writeFile(desk, claudeHistoryDirectory+"killed.jsonl", formatClaudePrompt("p2", formatNow())+
		formatClaudeResponse("m2", formatNow(), "new", 5e5)+
		formatClaudeResponse("implausible", formatNow(), "new", 9e18)+formatClaudePrompt("refused", formatNow()))
	assertSubstrings(t, desk.Run("history", "import"), "Skipped 1 incomplete line", "killed.jsonl")
	assertEqual(t, "usage", formatUsage(listUsage(desk, "--by", "model")), []string{"new 3 1500000 6"})
	desk.AssertFails(2, "period is empty", "usage", "--since", "1d", "--until", "2d")
}

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"creatura/cmd/e2e/e2etest"
	"creatura/ledger/turns"
	"creatura/node/api"
)

// transcriptAgent is an agent that also writes a transcript of Claude Code.
type transcriptAgent struct {
	*agent
	transcript string
	callCount  int
}

func startTranscriptAgent(vessel *e2etest.Vessel, session, directory, goalSource string) *transcriptAgent {
	worker := &transcriptAgent{agent: startAgent(vessel, session, directory)}
	worker.hookFlags = []string{"--goal", goalSource}
	worker.sendEvent("UserPromptSubmit", "prompt", "Go", "transcript_path", vessel.Path(worker.getPath()))
	worker.appendRow("user", `"Go"`)
	return worker
}

func (a *transcriptAgent) getPath() string { return claudeHistoryDirectory + a.session + ".jsonl" }

func (a *transcriptAgent) appendRow(kind, content string) {
	const format = `{"type":%q,"uuid":"%s-%d","timestamp":%q,"cwd":%q,` +
		`"message":{"model":"claude-haiku-4-5","content":%s,"usage":{"input_tokens":100000}}}` + "\n"
	a.transcript += fmt.Sprintf(format, kind, a.session, len(a.transcript), formatNow(), a.directory, content)
	writeFile(a.vessel, a.getPath(), a.transcript)
}

func (a *transcriptAgent) startCall(tool, input string) {
	a.callCount++
	a.appendRow(
		"assistant",
		fmt.Sprintf(`[{"type":"tool_use","id":"c%d","name":%q,"input":%s}]`, a.callCount, tool, input),
	)
}

func (a *transcriptAgent) finishCall(output string, isError bool) {
	const format = `[{"type":"tool_result","tool_use_id":"c%d","content":%q,"is_error":%v}]`
	a.appendRow("user", fmt.Sprintf(format, a.callCount, output, isError))
}

func (a *transcriptAgent) startEdit(file string) {
	const format = `{"file_path":%q,"old_string":"a\nb\nc","new_string":"a\nx\ny\nc"}`
	a.startCall("Edit", fmt.Sprintf(format, filepath.Join(a.directory, file)))
}

func (a *transcriptAgent) runShellCall(command string) {
	a.startCall("Bash", fmt.Sprintf(`{"command":%q}`, command))
	a.finishCall(runScript(a.vessel, command), false)
}

func TestSessionIsFoundByWhatItProduced(t *testing.T) {
	desk, laptop := newCellPair(t)
	directory := initRepository(desk)
	worker := startTranscriptAgent(desk, claudeSession, directory, "title")
	worker.startEdit("cart/total.go")
	waitUntil(t, "the row has the running call", func() bool {
		rows := laptop.ListWork()
		return len(rows) == 1 && rows[0].Activity == "Edit cart/total.go" && rows[0].Model == "claude-haiku-4-5"
	})
	worker.finishCall("", false)
	worker.startEdit("rejected.go")
	worker.finishCall("", true)
	worker.runShellCall("git checkout -q -b rounding && git commit --allow-empty -m 'Round the total'")
	worker.startCall("Bash", `{"command":"git commit -q --allow-empty -m \"Say \\\"cents\\\"\""}`)
	runScript(desk, `git commit -q --allow-empty -m 'Say "cents"'; git commit -q --allow-empty -m 'By someone else'`)
	worker.finishCall("", false)
	worker.startCall("Bash", `{"command":"git commit -m 'In a deleted clone'"}`)
	worker.finishCall("[rounding abcdef1] Use https://me:hunter2secret@example.com", false)
	worker.runShellCall("git log --format='[main %h] %s'")
	worker.sendEvent("Stop")
	worker.sendEvent("SessionEnd")
	desk.ListWork()
	e2etest.WaitForConvergence(desk, laptop)

	commitIDs := strings.Fields(runScript(desk, "git rev-parse HEAD~2 HEAD~1"))
	row := laptop.ListWork("--since", "1h")[0]
	assertEqual(
		t,
		"files",
		row.Summary.Files,
		[]turns.FileChange{{Path: "cart/total.go", AddedCount: 2, RemovedCount: 1}},
	)
	assertEqual(t, "commits", row.Summary.Commits[:2],
		[]turns.Commit{{ID: commitIDs[0], Subject: "Round the total"}, {ID: commitIDs[1], Subject: `Say "cents"`}})
	assertEqual(t, "the number of commits", len(row.Summary.Commits), 3)
	assertSubstrings(t, laptop.Run("who", "--since", "1h"), "1 turn, $0.60, 1 file +2 -1", "Round the total")
	for _, query := range []string{
		"cart/total.go", "./cart/total.go", filepath.Join(directory, "cart/total.go"),
		commitIDs[0], commitIDs[1][:8], "abcdef1234567890", "rounding",
	} {
		hits := e2etest.RunJSON[[]api.Hit](laptop, "search", query)
		if len(hits) != 1 || hits[0].Claim != row.Claim || hits[0].Goal != "shop (main)" {
			t.Errorf("search %s found %+v", query, hits)
		}
	}
	assertSubstrings(t, laptop.Run("show", commitIDs[0][:7]), row.Claim.Short(), "cart/total.go +2 -1")
	if output := laptop.Run("show", row.Worker); strings.Contains(output, "hunter2secret") {
		t.Errorf("a secret in a commit's subject is shown:\n%s", output)
	}

	desk.Run("cell", "redact", row.Claim.String(), "--yes")
	desk.Run("history", "import")
	assertEqual(t, "hits after a redaction", len(e2etest.RunJSON[[]api.Hit](desk, "search", "total.go")), 0)
	assertEqual(t, "usage after it", formatUsage(listUsage(desk, "--by", "tool")), []string{"claude 1 600000 0.6"})
}

func TestFolderGoalRecordsNoOutput(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	desk.Run("setup", "claude", "--goal", "folder")
	worker := startTranscriptAgent(desk, claudeSession, initRepository(desk), "folder")
	worker.runShellCall("git commit --allow-empty -m 'A private subject'")
	worker.sendEvent("Stop")
	desk.Run("history", "import")
	assertEqual(t, "output entries", len(listEntries(desk, "--kind", "output")), 0)
	assertEqual(t, "usage", formatUsage(listUsage(desk, "--by", "tool")), []string{"claude 1 100000 0.1"})
}

func TestShowAcceptsEveryPrintedID(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	const session = "01970000-0000-7000-8000-00000000abcd"
	startAgent(desk, session, desk.Dir).sendPrompt()
	task := e2etest.RunJSON[api.Task](desk, "task", "add", "--goal", "Fix the cart")
	desk.Run("task", "take", task.ID.Short(), "--session", session)
	progress := e2etest.RunJSON[api.Entry](desk, "progress", "--session", session, "--row", "Half done")
	rows := desk.ListWork("--all")
	assertEqual(t, "the claims of a session that took a task", len(rows), 1)

	for name, expectedKind := range map[string]string{
		session: "session", session[:13]: "session", "00abcd": "session", "@00abcd": "session", "00abcd@desk": "session",
		rows[0].Claim.Short(): "claim", progress.ID.Short(): "claim", task.ID.Short(): "task",
		"desk": "cell", rows[0].Cell.String(): "cell",
	} {
		story := e2etest.RunJSON[api.Story](desk, "show", name)
		if story.Kind != expectedKind || len(story.Claims) != 1 || story.Claims[0].Claim != rows[0].Claim {
			t.Errorf("show %s returned a %s with the claims %+v", name, story.Kind, story.Claims)
		}
	}
	assertSubstrings(t, desk.Run("show", task.ID.Short()), "Fix the cart", "Half done", "Session 00abcd")
	message := e2etest.RunJSON[api.Message](desk, "channel", "post", "team", "Hello there")
	assertSubstrings(t, desk.Run("show", message.ID.Short()), "Hello there")

	startAgent(desk, session[:24]+"111111111111", desk.Dir).sendPrompt()
	desk.AssertFails(2, "ambiguous", "show", session[:13])
	desk.AssertFails(4, "creatura who", "show", "nothing")
}

func TestRowsStayDistinctAt80ColumnsAndFollowTheBranch(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "a-long-machine-name").Init()
	directory := initRepository(desk)
	for _, session := range []string{claudeSession, claudeFork} {
		worker := startTranscriptAgent(desk, session, directory, "title")
		worker.sendEvent(
			"UserPromptSubmit",
			"prompt",
			"Go",
			"session_title",
			"Fix the "+session[:4]+" part of the checkout flow",
		)
		worker.startEdit("cart.go")
	}
	runScript(desk, "git checkout -q -b a-branch-with-a-long-name")
	waitUntil(t, "each row has the new branch and its activity", func() bool {
		rows := desk.ListWork()
		return rows[0].Branch == "a-branch-with-a-long-name" && rows[1].Branch == rows[0].Branch &&
			rows[0].Activity != "" && rows[1].Activity != ""
	})
	terminal := e2etest.NewTerminal(t, desk.NewCommand("who"), 80, 24)
	terminal.WaitForText("2 working")
	lines := strings.Split(terminal.Text(), "\n")
	for index, row := range desk.ListWork() {
		first, second := lines[1+2*index], lines[2+2*index]
		assertSubstrings(t, first, "working", row.Goal[:12], row.Claim.Short())
		assertSubstrings(t, second, "claude-haiku-4-5 · Edit cart.go")
		assertEqual(t, "the row fits", utf8.RuneCountInString(first) <= 80, true)
	}
}

func TestQuietCommitAndEndedRowHaveTheLastBranch(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	worker := startTranscriptAgent(desk, claudeSession, initRepository(desk), "title")
	worker.runShellCall("git checkout -q -b quiet && git commit -q --allow-empty -m 'Add y'")
	worker.sendEvent("Stop")
	worker.sendEvent("SessionEnd")
	row := desk.ListWork("--all")[0]
	assertEqual(t, "state and branch", []string{string(row.State), row.Branch}, []string{"ended", "quiet"})
	assertSubstrings(t, desk.Run("search", "quiet"), "Add y")
	assertSubstrings(t, desk.Run("show", "claude "+row.Worker), row.Claim.Short())
	assertSubstrings(t, desk.Run("show", row.Vessel.String()), "Cell desk")
}

func TestEarlierClaimIsIdleWithItsSession(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	worker := startTranscriptAgent(desk, claudeSession, initRepository(desk), "title")
	desk.Run("claim", "--goal", "First", "--session", claudeSession)
	desk.Run("claim", "--goal", "Second", "--session", claudeSession)
	worker.sendEvent("Stop")
	var rows []string
	for _, row := range desk.ListWork() {
		rows = append(rows, string(row.State)+" "+row.Goal)
	}
	assertEqual(t, "rows", rows, []string{"idle Second", "idle First"})
}

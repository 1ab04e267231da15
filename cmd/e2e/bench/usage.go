package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

const (
	promptLineFormat = `{"type":"user","uuid":%q,"timestamp":%q,"cwd":%q,"sessionId":%q,"version":"2.1.358",` +
		`"gitBranch":"main","message":{"role":"user","content":%q}}` + "\n"
	responseLineFormat = `{"type":"assistant","uuid":%[1]q,"requestId":%[1]q,"timestamp":%[2]q,"cwd":%[3]q,` +
		`"sessionId":%[4]q,"version":"2.1.358","message":{"id":%[1]q,"role":"assistant","model":%[5]q,` +
		`"content":[{"type":"text","text":%[6]q}],"usage":{"input_tokens":%[7]d,"cache_creation_input_tokens":300,` +
		`"cache_read_input_tokens":40000,"output_tokens":%[8]d}}}` + "\n"
)

// measureUsage compares `usage` with ccusage on a year of history, and measures the cost of observing live sessions.
func measureUsage(b *bench) {
	for _, turnCount := range []int{b.entryCount / 10, b.entryCount} {
		measureUsageReport(b, turnCount)
		b.cleanUp()
	}
	for _, event := range []string{"Stop", "PostToolUse"} {
		measureObservation(b, event)
		b.cleanUp()
	}
}

// writeYearOfTurns writes sessions in eight repositories and with three models. Each turn has one short response, which
// is the least that ccusage could have to read.
func (b *bench) writeYearOfTurns(vessel *e2etest.Vessel, turnCount int) (totalBytes int64) {
	const year = 365 * 24 * time.Hour
	models := []string{"claude-opus-4-6", "claude-sonnet-4-6", "claude-haiku-4-5-20251001"}
	workload := e2etest.NewWorkload(b.seed, 2, 0)
	for written := 0; written < turnCount; {
		session := workload.NextUUID()
		directory := fmt.Sprint("/home/dev/src/project-", workload.IntN(8))
		model := models[workload.IntN(len(models))]
		clock := time.Now().Add(-year + year/time.Duration(turnCount)*time.Duration(written) - 3*time.Hour)
		var transcript bytes.Buffer
		for range min(1+workload.IntN(39), turnCount-written) {
			clock = clock.Add(time.Duration(workload.IntN(240)) * time.Second)
			timestamp := clock.UTC().Format("2006-01-02T15:04:05.000Z")
			fmt.Fprintf(
				&transcript,
				promptLineFormat,
				workload.NextUUID(),
				timestamp,
				directory,
				session,
				workload.NextGoal(),
			)
			fmt.Fprintf(&transcript, responseLineFormat, workload.NextUUID(), timestamp, directory, session, model,
				workload.NextText(3), workload.IntN(900), workload.IntN(900))
			written++
		}
		path := vessel.Path(".claude", "projects", strings.ReplaceAll(directory, "/", "-"), session+".jsonl")
		b.requireNoError(os.MkdirAll(filepath.Dir(path), 0o700))
		b.requireNoError(os.WriteFile(path, transcript.Bytes(), 0o600))
		totalBytes += int64(transcript.Len())
	}
	return totalBytes
}

func measureUsageReport(b *bench, turnCount int) {
	const roundCount = 7
	desk := b.newVessel("desk").Init()
	totalBytes := b.writeYearOfTurns(desk, turnCount)
	syscall.Sync()
	var importTimes samples
	importTimes.measure(func() { desk.Run("history", "import") })
	printResult(fmt.Sprintf("import %d turns, %s", turnCount, formatMegabytes(totalBytes)),
		fmt.Sprintf("%.1f s, %s on disk", importTimes.median().Seconds(),
			formatMegabytes(b.sumDiskBytes(desk.Home().StoreDirectory()))), "")

	outputTokenCount := sumOutputTokens(desk)
	peerPath, lookupErr := exec.LookPath("ccusage")
	var ownTimes, peerTimes, sessionTimes, recentTimes samples
	for range roundCount {
		ownTimes.measure(func() { desk.Run("usage", "--json") })
		sessionTimes.measure(func() { desk.Run("usage", "--by", "session", "--json") })
		recentTimes.measure(func() { desk.Run("who", "--since", "12h") })
		if lookupErr != nil {
			continue
		}
		peerTimes = append(peerTimes, b.timeCcusage(desk, peerPath, outputTokenCount))
	}
	comparison := "ccusage is not on the PATH"
	if lookupErr == nil {
		const format = "ccusage %s: %.1fx, target 20x"
		comparison = fmt.Sprintf(format, formatMillis(peerTimes.median()), peerTimes.divideBy(ownTimes))
	}
	printResult("  usage", ownTimes.formatWithMax(), comparison)
	printResult("  usage --by session", sessionTimes.formatWithMax(), "")
	printResult("  who --since 12h", recentTimes.formatWithMax(), "")
}

func sumOutputTokens(vessel *e2etest.Vessel) (tokenCount uint64) {
	for _, row := range e2etest.RunJSON[[]api.UsageRow](vessel, "usage") {
		tokenCount += row.OutputTokens
	}
	return tokenCount
}

// timeCcusage times the program at path on the history of vessel. It must count expectedTokenCount output tokens.
func (b *bench) timeCcusage(vessel *e2etest.Vessel, path string, expectedTokenCount uint64) time.Duration {
	var output string
	elapsed := timeOperation(func() { output = vessel.RunProgram(path, "claude", "daily", "--offline", "--json") })
	var report struct{ Totals struct{ OutputTokens uint64 } }
	b.requireNoError(json.Unmarshal([]byte(output), &report))
	if report.Totals.OutputTokens != expectedTokenCount {
		b.Fatalf("ccusage counts %d output tokens, and usage %d", report.Totals.OutputTokens, expectedTokenCount)
	}
	return elapsed
}

// measureObservation measures a node with 50 sessions of Claude Code whose last hook was lastEvent.
func measureObservation(b *bench, lastEvent string) {
	const sessionCount = 50
	desk := b.newVessel("desk").Init()
	status := map[string]string{"Stop": "idle", "PostToolUse": "busy"}[lastEvent]
	workload := e2etest.NewWorkload(b.seed, 3, 0)
	writeFile := func(path, content string) {
		b.requireNoError(os.MkdirAll(filepath.Dir(path), 0o700))
		b.requireNoError(os.WriteFile(path, []byte(content), 0o600))
	}
	for index := range sessionCount {
		session, directory := workload.NextUUID(), desk.Path(fmt.Sprint("clone-", index))
		desk.RunProgram("git", "init", "-q", directory)
		process := desk.NewProgramCommand("sleep", "7200")
		b.requireNoError(process.Start())
		b.Cleanup(func() { e2etest.KillProcess(process) })
		var transcript strings.Builder
		writeSession(workload, &transcript, session)
		path := desk.Path(".claude", "projects", "shop", session+".jsonl")
		writeFile(path, transcript.String())
		for _, event := range []string{"UserPromptSubmit", lastEvent} {
			const format = `{"session_id":%q,"cwd":%q,"transcript_path":%q,"hook_event_name":%q,"prompt":"Go","tool_name":"A"}`
			hook := desk.NewCommand("cell", "hook", "--goal", "title")
			hook.Env = append(hook.Env, fmt.Sprint("CLAUDE_PID=", process.Process.Pid))
			hook.Stdin = strings.NewReader(fmt.Sprintf(format, session, directory, path, event))
			desk.RunCommand(hook)
		}
		const format = `{"sessionId":%q,"status":%q,"statusUpdatedAt":%d,"name":%q,"nameSource":"auto"}`
		writeFile(desk.Path(".claude", "sessions", fmt.Sprint(process.Process.Pid, ".json")),
			fmt.Sprintf(format, session, status, time.Now().UnixMilli(), workload.NextGoal()))
	}
	time.Sleep(min(b.idleDuration, 10*time.Second))
	percent := b.measureCPUPercent(desk.GetStatus().PID, b.idleDuration)
	printResult(fmt.Sprintf("observing %d %s sessions", len(desk.ListWork()), status),
		fmt.Sprintf("%.2f%% of a core", percent), "target 0.5%")
}

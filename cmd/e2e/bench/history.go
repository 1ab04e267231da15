package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

// The formats of a Claude Code transcript's lines and of their messages.
const (
	transcriptLineFormat = `{"parentUuid":%q,"isSidechain":false,"message":%s,"type":%q,"uuid":%q,"timestamp":%q%s,` +
		`"userType":"external","cwd":"/home/dev/src/shop","sessionId":%q,"version":"2.1.358","gitBranch":"main"}` + "\n"
	attachmentLineFormat = `{"type":"attachment","attachment":{"type":"reminder","content":%q},"sessionId":%q}` + "\n"
	toolUseFormat        = `{"id":%q,"role":"assistant","model":"claude-sonnet-4-6",` +
		`"content":[{"type":"tool_use","id":%q,"name":%q,"input":{"command":%q}}],"usage":{"input_tokens":%d,` +
		`"cache_creation_input_tokens":300,"cache_read_input_tokens":40000,"output_tokens":%d}}`
	toolResultFormat = `{"role":"user","content":[{"tool_use_id":%q,"type":"tool_result","content":%s}]}`
)

// generateToolOutput returns a JSON string with up to 120 lines like source code, no two of them equal.
func generateToolOutput(workload *e2etest.Workload) string {
	var output strings.Builder
	for range 1 + workload.IntN(120) {
		output.WriteString(strings.Repeat("\t", workload.IntN(4)) + workload.NextGoal())
		if workload.IntN(2) == 0 {
			output.WriteString(` := "` + workload.NextSlug() + `"`)
		}
		output.WriteByte('\n')
	}
	return strconv.Quote(output.String())
}

// writeSession writes a transcript like Claude Code's, in which most bytes are tool results and metadata.
func writeSession(workload *e2etest.Workload, w io.Writer, session string) {
	writeLine := func(kind, message, extraFields string) {
		timestamp := workload.AdvanceClock().Std().UTC().Format("2006-01-02T15:04:05.000Z")
		fmt.Fprintf(w, transcriptLineFormat,
			workload.NextUUID(), message, kind, workload.NextUUID(), timestamp, extraFields, session)
	}
	for range 1 + workload.IntN(20) {
		writeLine("user", fmt.Sprintf(`{"role":"user","content":%q}`, workload.NextText(8)), "")
		for range workload.IntN(20) {
			callID, output := workload.NextUUID(), generateToolOutput(workload)
			toolUse := fmt.Sprintf(toolUseFormat, workload.NextUUID(), callID, workload.NextTool(),
				workload.NextText(5), workload.IntN(900), workload.IntN(900))
			writeLine("assistant", toolUse, "")
			writeLine("user", fmt.Sprintf(toolResultFormat, callID, output), `,"toolUseResult":{"stdout":`+output+`}`)
			fmt.Fprintf(w, attachmentLineFormat, workload.NextText(30), session)
		}
	}
}

// writeHistory writes sessions of at least historyBytes in total to the home directory of vessel.
func (b *bench) writeHistory(vessel *e2etest.Vessel, historyBytes int64) (sessionCount int) {
	workload := e2etest.NewWorkload(b.seed, 1, 1_000_000)
	directory := vessel.Path(".claude", "projects", "-home-dev-src-shop")
	b.requireNoError(os.MkdirAll(directory, 0o700))
	for writtenBytes := int64(0); writtenBytes < historyBytes; sessionCount++ {
		var transcript bytes.Buffer
		session := workload.NextUUID()
		writeSession(workload, &transcript, session)
		b.requireNoError(os.WriteFile(filepath.Join(directory, session+".jsonl"), transcript.Bytes(), 0o600))
		writtenBytes += int64(transcript.Len())
	}
	syscall.Sync()
	return sessionCount
}

// measureHistoryImport compares an import into a new cell with a run of ccusage on the same transcripts.
func measureHistoryImport(b *bench) {
	const roundCount = 7
	historyBytes := min(460e6, b.largeFileBytes)
	source := b.newVessel("source")
	sessionCount := b.writeHistory(source, historyBytes)
	var outputTokenCount uint64
	var peakBytes int64
	timeOwn := func() time.Duration {
		desk := b.newVessel("desk").Init()
		desk.Env = append(desk.Env, "CLAUDE_CONFIG_DIR="+source.Path(".claude"))
		desk.Run("node", "start")
		nodePID := desk.GetStatus().PID
		var result api.HistoryImported
		elapsed := timeOperation(func() { result = e2etest.RunJSON[api.HistoryImported](desk, "history", "import") })
		if result.SessionCount != sessionCount || result.InvalidLineCount > 0 {
			b.Fatalf("the import of %d sessions returned %+v", sessionCount, result)
		}
		peakBytes = max(peakBytes, b.readMemoryBytes(nodePID, "VmHWM"))
		outputTokenCount = sumOutputTokens(desk)
		desk.Run("node", "stop")
		return elapsed
	}
	peerPath, lookupErr := exec.LookPath("ccusage")
	result := e2etest.CompareAlternately(roundCount, timeOwn, func() time.Duration {
		if lookupErr != nil {
			return 0
		}
		return b.timeCcusage(source, peerPath, outputTokenCount)
	})
	speedup := "ccusage is not on the PATH"
	if lookupErr == nil {
		speedup = formatComparison("ccusage", result) + ", target 2x"
	}
	printResult(fmt.Sprintf("import %s in %d sessions", formatMegabytes(historyBytes), sessionCount),
		fmt.Sprintf("%s, peak %s", formatMillis(samples(result.Own).median()), formatMegabytes(peakBytes)), speedup)
}

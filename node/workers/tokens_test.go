package workers

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"creatura/ledger"
	"creatura/ledger/id"
	"creatura/ledger/work"
	"creatura/node/spool"
)

func TestBacklogCountsEachTurnsTokensOnce(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		path := filepath.Join(t.TempDir(), "transcript.jsonl")
		f.eventTemplate.Tool = "claude"
		f.eventTemplate.Transcript = spool.Transcript{Path: path}
		const rowFormat = `{"type":"assistant","timestamp":%q,"message":{"usage":{"output_tokens":%d}}}` + "\n"
		expected := []uint64{10, 20, 30}
		var transcript []byte
		for _, tokenCount := range expected {
			f.spoolEvents(spool.Prompted)
			transcript = fmt.Appendf(transcript, rowFormat, time.Now().Format(time.RFC3339), tokenCount)
			f.spoolEvents(spool.TurnEnded)
		}
		requireNoError(t, os.WriteFile(path, transcript, 0o600))
		requireNoError(t, f.DrainSpool())

		var actual []uint64
		f.cell.ReadSnapshot(func(snapshot *ledger.Snapshot) {
			for listed := range snapshot.ScanEntries(id.Cell{}, false) {
				if progress, ok := listed.Value.(*work.Progress); ok {
					actual = append(actual, progress.Tokens.Output)
				}
			}
		})
		if !slices.Equal(actual, expected) {
			t.Errorf("output tokens by turn = %v, expected %v", actual, expected)
		}
	})
}

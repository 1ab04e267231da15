package workers

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"creatura/gossip/presence"
	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/work"
	"creatura/node/process"
	"creatura/node/spool"
)

// claudeFixture is a fixture whose session has a Claude Code session file.
type claudeFixture struct {
	*fixture
	sessionFilePath string
}

func runWithClaudeFixture(t *testing.T, test func(*testing.T, claudeFixture)) {
	self := process.Identify(os.Getpid())
	runWithFixture(t, func(t *testing.T, f *fixture) {
		directory := t.TempDir()
		requireNoError(t, os.Mkdir(filepath.Join(directory, "sessions"), 0o700))
		f.eventTemplate.Tool = "claude"
		f.eventTemplate.Process = self
		f.eventTemplate.Transcript.Path = filepath.Join(directory, "projects", "shop", testSession+".jsonl")
		test(t, claudeFixture{f, filepath.Join(directory, "sessions", fmt.Sprint(self.PID, ".json"))})
	})
}

// writeSessionFile writes a file with the additional JSON members, whose status began now.
func (f claudeFixture) writeSessionFile(members string) {
	time.Sleep(100 * time.Millisecond)
	const format = `{%s,"sessionId":%q,"statusUpdatedAt":%d}`
	content := fmt.Appendf(nil, format, members, testSession, time.Now().UnixMilli())
	requireNoError(f.t, os.WriteFile(f.sessionFilePath, content, 0o600))
}

func (f claudeFixture) assertObservedState(expected presence.State) {
	f.t.Helper()
	for range 2 {
		_, err := f.ObserveSessions()
		requireNoError(f.t, err)
	}
	if actual := f.getPresence().State; actual != expected {
		f.t.Errorf("state = %d, expected %d", actual, expected)
	}
}

func TestObservedInterruptionEndsTurnOnce(t *testing.T) {
	runWithClaudeFixture(t, func(_ *testing.T, f claudeFixture) {
		f.applyEvents(spool.Prompted, spool.Waiting)
		f.writeSessionFile(`"status":"idle"`)
		f.assertObservedState(presence.Idle)

		f.applyEvents(spool.UsedTool) // The interrupted call's hook is late.
		f.assertObservedState(presence.Idle)
		f.requireEntries(entry.KindClaim, entry.KindProgress)
	})
}

func TestIdleStatusFromBeforePromptIsIgnored(t *testing.T) {
	runWithClaudeFixture(t, func(_ *testing.T, f claudeFixture) {
		f.writeSessionFile(`"status":"idle"`)
		f.applyEvents(spool.Prompted)
		time.Sleep(2 * hookLeadTimeout)
		f.assertObservedState(presence.Working)
	})
}

func TestPromptHookLeadsBusyStatusUntilApproval(t *testing.T) {
	runWithClaudeFixture(t, func(_ *testing.T, f claudeFixture) {
		f.applyEvents(spool.Prompted)
		f.writeSessionFile(`"status":"busy"`)
		f.applyEvents(spool.Waiting)
		f.assertObservedState(presence.Waiting)

		f.writeSessionFile(`"status":"busy"`)
		f.assertObservedState(presence.Working)
	})
}

func TestUnusableSessionFileLeavesStateToHooks(t *testing.T) {
	runWithClaudeFixture(t, func(_ *testing.T, f claudeFixture) {
		f.applyEvents(spool.Prompted)
		f.assertObservedState(presence.Working)
		for _, members := range []string{
			`"status":"a later version's"`,
			`"status":"waiting","waitingFor":"dialog open"`,
			`"status":"idle","sessionId":"another"`,
			`"status":"idle","truncated`,
		} {
			f.writeSessionFile(members)
			f.assertObservedState(presence.Working)
		}
	})
}

func TestTitleIsRecordedOnceAndOnlyIfChosen(t *testing.T) {
	runWithClaudeFixture(t, func(t *testing.T, f claudeFixture) {
		f.applyEvents(spool.Prompted)
		f.writeSessionFile(`"nameSource":"user","name":"Fix https://me:hunter2secret@example.com"`)
		f.assertObservedState(presence.Working)
		f.requireEntries(entry.KindClaim)

		f.eventTemplate.HasTitleGoal = true
		requireNoError(t, f.spool.SetTitlesBlocked("claude", true))
		f.applyEvents(spool.Prompted)
		f.assertObservedState(presence.Working)
		f.requireEntries(entry.KindClaim)

		requireNoError(t, f.spool.SetTitlesBlocked("claude", false))
		f.assertObservedState(presence.Working)
		goal := f.requireEntries(entry.KindClaim, entry.KindGoal).Value.(*work.Goal)
		if expected := ExtractGoal("Fix https://me:hunter2secret@example.com"); goal.Text != expected {
			t.Errorf("goal = %q, expected %q", goal.Text, expected)
		}

		f.commit(func(tx *ledger.Tx) {
			stated := &work.Claim{Goal: "stated", Session: testSession}
			_, err := f.OpenClaim(tx, stated, false, entry.NewTime(time.Now()))
			requireNoError(t, err)
		})
		f.assertObservedState(presence.Working)
		f.requireEntries(entry.KindClaim, entry.KindGoal, entry.KindHandOff, entry.KindClaim)
	})
}

func TestSubagentCallDoesNotAnswerAnotherAgentsPrompt(t *testing.T) {
	runWithClaudeFixture(t, func(_ *testing.T, f claudeFixture) {
		f.applyEvents(spool.Prompted, spool.Waiting)
		f.eventTemplate.Agent = "subagent"
		f.applyEvents(spool.UsedTool)
		f.assertObservedState(presence.Waiting)

		f.applyEvents(spool.Waiting, spool.UsedTool)
		f.assertObservedState(presence.Working)
	})
}

func TestSuspensionDoesNotCountAsInactivity(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		f.eventAge = 2 * UnwatchedSessionTimeout
		f.applyEvents(spool.Prompted)
		f.lastReapAt = time.Now().Add(-f.eventAge)

		for range 2 {
			requireNoError(t, f.ReapDeadWorkers())
		}
		f.requireEntries(entry.KindClaim)
	})
}

func TestLaterEventRevivesDeadSession(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		f.eventAge = 2 * UnwatchedSessionTimeout
		f.applyEvents(spool.Prompted)
		requireNoError(t, f.ReapDeadWorkers())

		f.eventAge = 0
		f.applyEvents(spool.UsedTool)
		f.requireEntries(entry.KindClaim, entry.KindHandOff, entry.KindResume)
		if actual := f.getPresence().State; actual != presence.Working {
			t.Errorf("state = %d, expected working", actual)
		}
	})
}

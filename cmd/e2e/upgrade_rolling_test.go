//go:build upgrade && unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

const (
	rollingTurnInterval   = 100 * time.Millisecond
	rollingTurnTokenCount = 1000
	// rollingTurnSummary is the progress entry of each turn.
	rollingTurnSummary = "progress Read×2"
)

// busySession is a session that completes turn after turn, with hook events and a transcript.
type busySession struct {
	*agent
	claim     string
	turnCount atomic.Int64
}

func startBusySession(t *testing.T, load *loadGenerator, vessel *e2etest.Vessel) *busySession {
	session := &busySession{agent: startAgent(vessel, vessel.Name+"-session", initRepository(vessel))}
	transcriptPath := vessel.Path(claudeHistoryDirectory, session.session+".jsonl")
	requireNoError(t, os.MkdirAll(filepath.Dir(transcriptPath), 0o700))
	transcript, err := os.Create(transcriptPath)
	requireNoError(t, err)
	t.Cleanup(func() { _ = transcript.Close() })
	runTurn := func(int) {
		turnID := fmt.Sprint(session.session, "-", session.turnCount.Load())
		session.sendEvent("UserPromptSubmit", "prompt", "Go", "transcript_path", transcriptPath)
		fmt.Fprint(transcript, formatClaudePrompt("p-"+turnID, formatNow()))
		session.sendEvent("PostToolUse", "tool_name", "Read")
		session.sendEvent("PostToolUse", "tool_name", "Read")
		fmt.Fprint(transcript, formatClaudeResponse(turnID, formatNow(), "claude-haiku-4-5", rollingTurnTokenCount))
		session.sendEvent("Stop", "transcript_path", transcriptPath)
		session.turnCount.Add(1)
	}
	runTurn(0)
	rows := vessel.ListWork()
	index := slices.IndexFunc(rows, func(row api.Work) bool { return row.Session == session.session })
	session.claim = rows[index].Claim.String()
	load.runEvery(rollingTurnInterval, runTurn)
	return session
}

// listSteps returns the summaries of the progress entries and hand-offs that reader has of the session's claim.
func (s *busySession) listSteps(reader *e2etest.Vessel) []string {
	if reader.TryRun("cell", "ledger", "--path", s.claim).ExitCode != 0 { // The claim has not arrived.
		return nil
	}
	entries := slices.DeleteFunc(listEntries(reader, "--path", s.claim), func(listed api.Entry) bool {
		return listed.Kind != "progress" && listed.Kind != "handoff"
	})
	return summarizeEntries(entries)
}

// waitForNextTurns blocks until each vessel has a turn of every session that started after the call.
func waitForNextTurns(t *testing.T, vessels []*e2etest.Vessel, sessions []*busySession) {
	t.Helper()
	for _, session := range sessions {
		expectedCount := int(session.turnCount.Load()) + 2
		for _, reader := range vessels {
			description := fmt.Sprintf("%s has %d turns of %s", reader.Name, expectedCount, session.session)
			waitUntil(t, description, func() bool { return len(session.listSteps(reader)) >= expectedCount })
		}
	}
}

func TestUpgradeRollsThroughBusyFleet(t *testing.T) {
	t.Parallel()
	for name, order := range map[string][]string{
		"hub first": {"hub", "desk", "laptop", "server"},
		"hub later": {"server", "laptop", "hub", "desk"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testRollingUpgrade(t, order)
		})
	}
}

// testRollingUpgrade replaces each computer's binary in place. Only its hooks then make the node restart.
func testRollingUpgrade(t *testing.T, order []string) {
	newOldVessel := func(name string) *e2etest.Vessel {
		vessel := newVessel(t, name)
		replaceProgram(vessel, oldVersion.findBinary(t))
		vessel.Binary = vessel.Path("bin", "creatura")
		return vessel
	}
	desk := newOldVessel("desk").Init()
	hub := oldVersion.startHub(t, desk)
	laptop := desk.Invite(newOldVessel("laptop").BlockInboundConnections())
	server := desk.Invite(newOldVessel("server").BlockInboundConnections())
	vessels := []*e2etest.Vessel{desk, laptop, server}
	load := newLoadGenerator(t)
	var sessions []*busySession
	for _, vessel := range vessels {
		sessions = append(sessions, startBusySession(t, load, vessel))
		load.startWriter(vessel, "warning", rollingTurnInterval)
	}
	t.Cleanup(load.stop) // It must precede the cleanup of the sessions.
	waitForNextTurns(t, vessels, sessions)

	for _, name := range order {
		startedAt := time.Now()
		if name == hub.Name {
			hub.Stop()
			upgradeVessel(hub.Vessel)
			hub.Start()
		} else {
			vessel := vessels[slices.IndexFunc(vessels, func(vessel *e2etest.Vessel) bool { return vessel.Name == name })]
			oldPID := vessel.GetStatus().PID
			replaceProgram(vessel, binaryPath)
			waitUntil(t, "a hook has replaced the node of "+name, func() bool {
				status := vessel.GetStatus()
				return status.IsRunning && status.PID != oldPID
			})
		}
		waitForNextTurns(t, vessels, sessions)
		t.Logf("%s upgraded, and new turns are everywhere, after %.1f s", name, time.Since(startedAt).Seconds())
	}

	load.stop()
	waitForConnections(t, 1, vessels...)
	for _, reader := range vessels {
		load.assertNoEntryLost(t, reader)
		assertSessionsRecordedOnce(t, reader, sessions)
		assertEqual(t, "node starts on "+reader.Name, countNodeStarts(reader), 2)
		waitForFinding(reader, "events", api.SeverityOK, "")
	}
	assertSyncTransfersNothing(t, vessels...)
}

// assertSessionsRecordedOnce checks that reader has one open claim for each session, with each turn and token once.
func assertSessionsRecordedOnce(t *testing.T, reader *e2etest.Vessel, sessions []*busySession) {
	var expectedUsage []string
	for _, session := range sessions {
		turnCount := int(session.turnCount.Load())
		waitForSessionState(t, reader, session.session, api.StateIdle)
		assertEqual(t, fmt.Sprintf("the steps of %s on %s", session.session, reader.Name),
			session.listSteps(reader), slices.Repeat([]string{rollingTurnSummary}, turnCount))
		expectedUsage = append(expectedUsage,
			fmt.Sprint(session.vessel.Name, " ", turnCount, " ", turnCount*rollingTurnTokenCount))
	}
	assertEqual(t, "claims on "+reader.Name, len(reader.ListWork("--all")), len(sessions))
	waitForNoDifference(t, func() string {
		var usage []string
		for _, row := range listUsage(reader, "--by", "machine") {
			usage = append(usage, fmt.Sprint(row.Key, " ", row.TurnCount, " ", row.InputTokens))
		}
		if slices.Sort(usage); !slices.Equal(usage, expectedUsage) {
			return fmt.Sprintf("the usage on %s is %q, expected %q", reader.Name, usage, expectedUsage)
		}
		return ""
	})
}

package workers

import (
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"creatura/gossip/presence"
	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/ledgertest"
	"creatura/ledger/memory"
	"creatura/ledger/store"
	"creatura/ledger/work"
	"creatura/node/history"
	"creatura/node/internal/repos"
	"creatura/node/process"
	"creatura/node/spool"
)

const testSession = "session"

var requireNoError = ledgertest.RequireNoError

// fixture is a tracker with its own spool. It must be used in a synctest bubble.
type fixture struct {
	*Tracker
	t    *testing.T
	cell *ledgertest.Cell
	// eventTemplate is copied for each spooled event.
	eventTemplate spool.Event
	// eventAge backdates the spooled events. Sleeping for hours would run the store's tickers millions of times.
	eventAge time.Duration
}

func newFixture(t *testing.T, cell *ledgertest.Cell) *fixture {
	events := spool.Spool(filepath.Join(t.TempDir(), "spool"))
	resolver := repos.NewResolver(t.Context(), func(work.Repository) {})
	return &fixture{
		Tracker:       NewTracker(cell.Ledger, events, resolver, slog.New(slog.DiscardHandler), func() {}),
		t:             t,
		cell:          cell,
		eventTemplate: spool.Event{ToolName: "Bash", Session: testSession},
	}
}

// runWithFixture runs test in a synctest bubble, with a tracker for a new cell.
func runWithFixture(t *testing.T, test func(*testing.T, *fixture)) {
	synctest.Test(t, func(t *testing.T) {
		test(t, newFixture(t, ledgertest.NewFleet(t).NewCells(1)[0]))
	})
}

// spoolEvents spools one event of each kind, a second apart.
func (f *fixture) spoolEvents(kinds ...spool.Kind) {
	f.t.Helper()
	for _, kind := range kinds {
		time.Sleep(time.Second)
		event := f.eventTemplate
		event.Kind = kind
		event.Time = entry.NewTime(time.Now().Add(-f.eventAge))
		requireNoError(f.t, f.spool.Put(&event))
	}
}

func (f *fixture) applyEvents(kinds ...spool.Kind) {
	f.t.Helper()
	f.spoolEvents(kinds...)
	requireNoError(f.t, f.DrainSpool())
}

func (f *fixture) commit(write func(*ledger.Tx)) {
	f.t.Helper()
	requireNoError(f.t, f.cell.Update(func(tx *ledger.Tx) error {
		write(tx)
		return nil
	}))
}

// requireEntries checks the kinds of all entries in the ledger, and returns the last entry.
func (f *fixture) requireEntries(expected ...entry.Kind) *ledger.ListedEntry {
	f.t.Helper()
	var actual []entry.Kind
	var last *ledger.ListedEntry
	f.cell.ReadSnapshot(func(snapshot *ledger.Snapshot) {
		for listed := range snapshot.ScanEntries(id.Cell{}, false) {
			actual = append(actual, listed.Kind)
			last = listed
		}
	})
	if !slices.Equal(actual, expected) {
		f.t.Fatalf("entry kinds = %v, expected %v", actual, expected)
	}
	return last
}

func (f *fixture) getPresence() presence.Worker {
	f.t.Helper()
	var liveWorkers []presence.Worker
	f.cell.ReadSnapshot(func(snapshot *ledger.Snapshot) { liveWorkers = f.ListLiveWorkers(snapshot) })
	if len(liveWorkers) != 1 {
		f.t.Fatalf("live workers = %v, expected one", liveWorkers)
	}
	return liveWorkers[0]
}

func TestDrainSkipsAppliedEventsAfterCrash(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		spoolDirectory := string(f.spool)
		f.spoolEvents(spool.Prompted, spool.UsedTool, spool.TurnEnded)
		requireNoError(t, os.WriteFile(filepath.Join(spoolDirectory, "0-truncated.event"), []byte{0xa3}, 0o600))
		backupDirectory := t.TempDir()
		requireNoError(t, os.CopyFS(backupDirectory, os.DirFS(spoolDirectory)))
		requireNoError(t, f.DrainSpool())

		// Restoring the files simulates a crash between the commit and their removal.
		requireNoError(t, os.CopyFS(spoolDirectory, os.DirFS(backupDirectory)))
		requireNoError(t, f.DeleteExpiredState())
		requireNoError(t, f.DrainSpool())

		f.requireEntries(entry.KindClaim, entry.KindProgress)
		pendingNames, err := f.spool.ListPending()
		if err != nil || len(pendingNames) > 0 {
			t.Errorf("ListPending() = %q, %v, expected an empty spool", pendingNames, err)
		}
	})
}

func TestDrainQuarantinesEventThatCannotBeApplied(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		f.commit(func(tx *ledger.Tx) {
			ledger.NewLocalTable[string](store.Workers).Put(tx, f.makeSessionKey("corrupt"), "not a worker")
		})
		event := &spool.Event{Kind: spool.Prompted, Time: entry.NewTime(time.Now()), Session: "corrupt"}
		requireNoError(t, f.spool.Put(event))

		f.applyEvents(spool.Prompted)

		f.requireEntries(entry.KindClaim)
		if count := f.spool.CountQuarantined(); count != 1 {
			t.Errorf("CountQuarantined() = %d, expected 1", count)
		}
	})
}

// identifyExitedProcess returns the ID of a child process that has exited.
func identifyExitedProcess(t *testing.T) process.ID {
	child := exec.CommandContext(t.Context(), "sleep", "60")
	requireNoError(t, child.Start())
	childID := process.Identify(child.Process.Pid)
	requireNoError(t, child.Process.Kill())
	ledgertest.WaitUntil(t, "a zombie is reported as exited", func() bool {
		return childID.CheckLiveness(time.Now()) == process.Exited
	})
	_ = child.Wait() // It reports the signal.
	return childID
}

func TestReapHandsOffOnlyDeadWorkers(t *testing.T) {
	const (
		beforeTimeout = UnwatchedSessionTimeout - time.Minute
		afterTimeout  = UnwatchedSessionTimeout + time.Minute
		twentyYears   = 20 * 365 * 24 * time.Hour
	)
	exited := identifyExitedProcess(t)
	running := process.Identify(os.Getpid())
	reusedPID := running
	reusedPID.StartTime++
	otherBoot := running
	otherBoot.BootID = "an earlier boot"
	otherNamespace := exited
	otherNamespace.Namespace = "another container"

	for name, testCase := range map[string]struct {
		process          process.ID
		eventAge         time.Duration
		isShared, isDead bool
	}{
		"running and inactive":          {process: running, eventAge: 100 * UnwatchedSessionTimeout},
		"exited":                        {process: exited, isDead: true},
		"pid reused":                    {process: reusedPID, isDead: true},
		"last active before boot":       {process: otherBoot, eventAge: twentyYears, isDead: true},
		"container with its own kernel": {process: otherBoot},
		"other pid namespace":           {process: otherNamespace, eventAge: beforeTimeout},
		"unknown process after timeout": {eventAge: afterTimeout, isDead: true},
		"shared process before timeout": {process: running, isShared: true, eventAge: beforeTimeout},
		"shared process after timeout":  {process: running, isShared: true, eventAge: afterTimeout, isDead: true},
		"shared process exited":         {process: exited, isShared: true, isDead: true},
	} {
		t.Run(name, func(t *testing.T) {
			runWithFixture(t, func(t *testing.T, f *fixture) {
				f.eventTemplate.Process = testCase.process
				f.eventTemplate.IsProcessShared = testCase.isShared
				f.eventAge = testCase.eventAge
				f.applyEvents(spool.Prompted, spool.UsedTool)

				for range 2 {
					requireNoError(t, f.ReapDeadWorkers())
				}

				if !testCase.isDead {
					f.requireEntries(entry.KindClaim)
					return
				}
				handOff := f.requireEntries(entry.KindClaim, entry.KindHandOff).Value.(*work.HandOff)
				if !handOff.IsWorkerDead || handOff.Tools["Bash"] != 1 {
					t.Errorf("hand-off = %+v, expected Dead and one Bash call", handOff)
				}
			})
		})
	}
}

func TestReapAppliesSpooledSessionEndFirst(t *testing.T) {
	exited := identifyExitedProcess(t)
	runWithFixture(t, func(t *testing.T, f *fixture) {
		f.eventTemplate.Process = exited
		f.applyEvents(spool.Prompted)
		f.spoolEvents(spool.Ended, spool.Ended, spool.UsedTool, spool.TurnEnded)

		requireNoError(t, f.ReapDeadWorkers())

		handOff := f.requireEntries(entry.KindClaim, entry.KindHandOff).Value.(*work.HandOff)
		if handOff.IsWorkerDead {
			t.Error("a session that ended normally was handed off as dead")
		}
	})
}

func TestAdoptedOrphanClaimIsReaped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fleet := ledgertest.NewFleet(t)
		original := newFixture(t, fleet.NewCells(1)[0])
		original.eventAge = 2 * UnwatchedSessionTimeout
		original.applyEvents(spool.Prompted)
		rebuilt := newFixture(t, fleet.Open(original.cell.Keys))
		rebuilt.cell.MergeFrom(original.cell)

		requireNoError(t, rebuilt.AdoptOrphanClaims())
		requireNoError(t, rebuilt.ReapDeadWorkers())

		rebuilt.requireEntries(entry.KindClaim, entry.KindHandOff)
	})
}

func TestInactiveTurnIsReportedIdleAfterTimeout(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		f.applyEvents(spool.Prompted)

		time.Sleep(turnIdleTimeout)
		if actual := f.getPresence().State; actual != presence.Working {
			t.Errorf("state at the timeout = %v, expected %v", actual, presence.Working)
		}
		time.Sleep(time.Second)
		if actual := f.getPresence().State; actual != presence.Idle {
			t.Errorf("state after the timeout = %v, expected %v", actual, presence.Idle)
		}
	})
}

func TestEditExpiresAfterTTL(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		path := work.Path{Repo: "example.com/shop", Path: "main.go"}
		f.applyEvents(spool.Prompted)
		f.eventTemplate.EditedPaths = []work.Path{path}
		f.applyEvents(spool.UsedTool)

		time.Sleep(recentEditTTL - time.Second)
		requireNoError(t, f.DeleteExpiredState())
		if edits := f.getPresence().Edits; len(edits) != 1 || edits[0].Path != path {
			t.Errorf("edits before the TTL = %v, expected %v", edits, path)
		}
		time.Sleep(time.Second)
		if edits := f.getPresence().Edits; len(edits) != 0 {
			t.Errorf("edits after the TTL = %v, expected none", edits)
		}
		requireNoError(t, f.DeleteExpiredState())
		f.cell.ReadSnapshot(func(snapshot *ledger.Snapshot) {
			for key := range editTable.Scan(snapshot, nil) {
				t.Errorf("expired edit %q is still stored", key)
			}
		})
	})
}

func TestPromptResumesClaimOfEndedSession(t *testing.T) {
	runWithFixture(t, func(_ *testing.T, f *fixture) {
		f.applyEvents(spool.Prompted, spool.Ended, spool.Prompted)
		f.requireEntries(entry.KindClaim, entry.KindHandOff, entry.KindResume)
	})
}

func TestOnlyPromptRefillsWakeBudget(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		agent := memory.Actor{Session: "other"}
		hasBudget := func(author memory.Actor) bool {
			var state *WakeState
			f.cell.ReadSnapshot(func(snapshot *ledger.Snapshot) { state = f.GetWakeState(snapshot, testSession) })
			return state.HasWakeBudget(author)
		}
		f.applyEvents(spool.Prompted)
		for wakeIndex := range MaxWakesByAgents {
			if !hasBudget(agent) {
				t.Fatalf("the budget is exhausted after %d wakes, expected %d", wakeIndex, MaxWakesByAgents)
			}
			cause := &WakeCause{Author: agent, Task: id.Hash{byte(wakeIndex + 1)}}
			f.commit(func(tx *ledger.Tx) { f.RecordWake(tx, testSession, cause, entry.NewTime(time.Now())) })
			f.applyEvents(spool.Woken, spool.TurnEnded)
		}

		if hasBudget(agent) || !hasBudget(memory.Actor{}) {
			t.Error("expected wakes by agents to exhaust only the budget for agents")
		}
		f.applyEvents(spool.Prompted)
		if !hasBudget(agent) {
			t.Error("a prompt did not refill the budget")
		}
	})
}

func TestRemoveNotificationsKeepsUndeliveredOnes(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		f.commit(func(tx *ledger.Tx) {
			f.EnqueueNotification(tx, testSession, "first")
			f.EnqueueNotification(tx, testSession, "second")
		})
		f.commit(func(tx *ledger.Tx) { f.RemoveNotifications(tx, testSession, []string{"first"}) })

		f.cell.ReadSnapshot(func(snapshot *ledger.Snapshot) {
			expected := []string{"second"}
			if actual := f.ListNotifications(snapshot, testSession); !slices.Equal(actual, expected) {
				t.Errorf("notifications = %q, expected %q", actual, expected)
			}
		})
	})
}

func TestImportSessionAggregatesByDayAndSkipsImportedTurns(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		session := &history.Session{Tool: "claude", Session: testSession}
		for index, ageInDays := range []int{2, 2, 1} {
			startedAt := entry.NewTime(time.Now().AddDate(0, 0, -ageInDays))
			turn := &history.Turn{ID: uint64(index + 1), IsPrompted: true, StartedAt: startedAt, EndedAt: startedAt}
			session.Turns = append(session.Turns, turn)
		}

		for _, expected := range []int{3, 0} {
			f.commit(func(tx *ledger.Tx) {
				job := NewImport(session, ImportOptions{})
				requireNoError(t, f.AdvanceImport(tx, &job))
				if !job.IsComplete() || job.TurnCount != expected {
					t.Errorf("imported %d turns, complete: %v; expected %d", job.TurnCount, job.IsComplete(), expected)
				}
			})
		}

		f.requireEntries(entry.KindClaim, entry.KindProgress, entry.KindProgress, entry.KindHandOff, entry.KindUsage)
	})
}

func TestSessionCanWakeWhileAnyHookWaits(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		canWake := func() (result bool) {
			f.cell.ReadSnapshot(func(snapshot *ledger.Snapshot) { result = f.ListLiveWorkers(snapshot)[0].CanWake })
			return result
		}
		f.applyEvents(spool.Prompted, spool.TurnEnded)
		removeCurrent := f.AddWakeWaiter(testSession)
		removeOutdated := f.AddWakeWaiter(testSession)
		removeOutdated()
		if !canWake() {
			t.Error("CanWake is false while one hook waits")
		}
		removeCurrent()
		if canWake() {
			t.Error("CanWake is true while no hook waits")
		}
	})
}

package workers

import (
	"errors"
	"sync"
	"time"

	"creatura/ledger"
	"creatura/ledger/id"
	"creatura/ledger/store"
	"creatura/node/history"
	"creatura/node/spool"
)

const (
	// runningTurnRecordInterval bounds how far the ledger is behind a turn that has not ended.
	runningTurnRecordInterval = 5 * time.Minute
	// endedSessionTTL is how long a transcript is followed after its session's end. A host tool writes its totals after
	// its last hook.
	endedSessionTTL = 20 * time.Second
)

// endedSessionTable maps a session key to the worker that it had, until its transcript has been read for the last time.
var endedSessionTable = ledger.NewLocalTable[worker](store.EndedSessions)

// follower holds what has been read of a session's transcript. A restart loses it; the transcript is then read again,
// and compared with the ledger.
type follower struct {
	mu sync.Mutex
	// reader is nil if the host tool has no known format.
	reader         *history.Reader
	transcriptPath string
	// unrecordedSince is when the oldest change that the ledger lacks was read, or zero.
	unrecordedSince time.Time
	recorded        recordedSamples
	hasLoggedError  bool

	// The remaining fields belong to ObserveSessions.
	observedAt, branchReadAt, foundEndedAt time.Time
	// settledTitle is the last title that needed no entry.
	settledTitle claimTitle
}

type claimTitle struct {
	claim id.Hash
	title string
}

func (t *Tracker) getFollower(session string) *follower {
	stored, found := t.followers.Load(session)
	if !found {
		stored, _ = t.followers.LoadOrStore(session, new(follower))
	}
	return stored.(*follower)
}

// readTranscript reads what is new in the transcript of stored, and then calls use, which has exclusive access to the
// reader. It does nothing if the session has no transcript.
func (t *Tracker) readTranscript(stored *worker, isActive bool, use func(*follower, *history.Reader)) {
	f := t.getFollower(stored.Session)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.transcriptPath != stored.Transcript.Path {
		f.transcriptPath = stored.Transcript.Path
		f.reader = history.NewReader(stored.Tool, stored.Session, f.transcriptPath)
	}
	if f.reader == nil {
		return
	}
	// A parser's panic would otherwise end the node again at every start.
	err := func() (err error) {
		defer ledger.RecoverPanic(&err)
		hasChanged, err := f.reader.Update(isActive)
		if hasChanged && f.unrecordedSince.IsZero() {
			f.unrecordedSince = time.Now()
		}
		use(f, f.reader)
		return err
	}()
	if err != nil && !f.hasLoggedError {
		f.hasLoggedError = true
		t.log.Error("reading a transcript failed", "transcript", f.transcriptPath, "error", err)
	}
}

// recordTranscript appends the usage and the output that the transcript of stored has and the ledger lacks.
func (t *Tracker) recordTranscript(stored *worker) (err error) {
	t.readTranscript(stored, true, func(f *follower, reader *history.Reader) {
		if f.unrecordedSince.IsZero() {
			return
		}
		includesOutput := stored.HasPromptGoal || stored.HasTitleGoal && !t.spool.AreTitlesBlocked(stored.Tool)
		job := newRecording(reader.Session, stored.SessionContext, includesOutput)
		job.recorded = f.recorded
		// Most checks find nothing, and should not wait for the writer's lock.
		var hasChanges bool
		err = t.ledger.View(func(snapshot *ledger.Snapshot) error {
			hasChanges = job.skipRecorded(snapshot)
			return nil
		})
		for err == nil && hasChanges && !job.isComplete() {
			next := job
			err = t.ledger.Update(func(tx *ledger.Tx) (err error) {
				next = job
				return next.appendEntries(tx)
			})
			job = next
		}
		if err == nil {
			f.unrecordedSince = time.Time{}
			f.recorded = job.listRecordedSamples()
		}
	})
	return err
}

// listSessions returns the live workers, and those of sessions that have ended recently.
func (t *Tracker) listSessions() (live, ended []worker, err error) {
	err = t.ledger.View(func(snapshot *ledger.Snapshot) error {
		for stored := range t.scanWorkers(snapshot, "") {
			live = append(live, stored)
		}
		for key, stored := range endedSessionTable.Scan(snapshot, t.makeSessionKey("")) {
			if !workerTable.Has(snapshot, key) {
				ended = append(ended, stored)
			}
		}
		return nil
	})
	return live, ended, err
}

// RecordTranscripts brings the ledger up to date with the transcripts of this cell's sessions, including running turns.
func (t *Tracker) RecordTranscripts() error {
	live, ended, err := t.listSessions()
	for _, stored := range append(live, ended...) {
		err = errors.Join(err, t.recordTranscript(&stored))
	}
	return err
}

// recordEndedTurns records the transcript of each session in which one of events ended a turn. ObserveSessions retries
// after a failure.
func (t *Tracker) recordEndedTurns(events []spooledEvent) {
	isRecorded := map[string]bool{}
	for _, event := range events {
		if isRecorded[event.Session] || !event.canEndTurn() && event.Kind != spool.Ended {
			continue
		}
		isRecorded[event.Session] = true
		var stored worker
		err := t.ledger.View(func(snapshot *ledger.Snapshot) error {
			var isLive bool
			if stored, isLive = workerTable.Get(snapshot, t.makeSessionKey(event.Session)); !isLive {
				stored, _ = endedSessionTable.Get(snapshot, t.makeSessionKey(event.Session))
			}
			return nil
		})
		if err == nil && stored.Transcript.Path != "" {
			err = t.recordTranscript(&stored)
		}
		if err != nil {
			t.log.Error("recording a turn's usage failed", "error", err)
		}
	}
}

// followEndedSession records the transcript of stored, and forgets the session after endedSessionTTL.
func (t *Tracker) followEndedSession(stored *worker) error {
	if err := t.recordTranscript(stored); err != nil {
		return err
	}
	f := t.getFollower(stored.Session)
	if f.foundEndedAt.IsZero() {
		f.foundEndedAt = time.Now()
	}
	if time.Since(f.foundEndedAt) < endedSessionTTL {
		return nil
	}
	return t.ledger.Update(func(tx *ledger.Tx) error {
		key := t.makeSessionKey(stored.Session)
		if current, _ := endedSessionTable.Get(&tx.Snapshot, key); current.LastActiveAt == stored.LastActiveAt {
			endedSessionTable.Delete(tx, key)
		}
		return nil
	})
}

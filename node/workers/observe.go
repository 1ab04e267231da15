package workers

import (
	"cmp"
	"errors"
	"time"

	"creatura/gossip/presence"
	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/work"
	"creatura/node/checkout"
	"creatura/node/history"
	"creatura/node/process"
	"creatura/node/scrub"
	"creatura/node/spool"
)

const (
	// settleTimeout is how long after its last event an idle session is still observed at every call.
	settleTimeout = 5 * time.Second
	// idleObserveInterval applies after that. A hook reports the next turn, so only a title or a branch can change.
	idleObserveInterval = 2 * time.Second
	branchReadInterval  = 2 * time.Second
	// maxActivityPathBytes is small, because presence repeats the activity of every worker.
	maxActivityPathBytes  = 160
	maxObservedInputBytes = 64 << 10
)

// details is what only observation knows about a worker. It is kept in memory.
type details struct {
	activity presence.Activity
	// input is the command or the path of the running call. It is never part of a presence.
	input      string
	isQuestion bool
	model      string
	// branch is checked out in the directory of context, which is the worker's at the time of the observation.
	branch  string
	context work.SessionContext
}

// ObserveSessions corrects each worker whose host tool records another state or title than its hooks have reported, and
// records the usage that is due. A correction is an event in the spool, so it is applied in order with those of hooks.
// It reports whether any session can change without a hook, and needs another call soon.
func (t *Tracker) ObserveSessions() (isActive bool, err error) {
	t.observeMu.Lock()
	defer t.observeMu.Unlock()
	listedAt := time.Now()
	live, ended, err := t.listSessions()
	if err != nil {
		return false, err
	}
	t.closeStalePrompts(live, listedAt)
	round := &observationRound{tracker: t, branchByDirectory: map[string]string{}}
	isKnown := map[string]bool{}
	for i := range live {
		isKnown[live[i].Session] = true
		err = errors.Join(err, round.observeWorker(&live[i]))
	}
	err = errors.Join(err, t.applyCorrections(round.corrections))
	if round.haveDetailsChanged {
		t.onPresenceChange()
	}
	for i := range ended {
		isKnown[ended[i].Session] = true
		err = errors.Join(err, t.followEndedSession(&ended[i]))
	}
	for session := range t.followers.Range {
		if !isKnown[session.(string)] {
			t.followers.Delete(session)
			t.observedDetails.Delete(session)
		}
	}
	return round.hasActiveWorker || len(ended) > 0, err
}

func (t *Tracker) applyCorrections(corrections []*spool.Event) error {
	// With events pending, the workers that were compared are out of date.
	if len(corrections) == 0 || !t.spool.IsEmpty() {
		return nil
	}
	for _, event := range corrections {
		if err := t.spool.Put(event); err != nil {
			return err
		}
	}
	return t.DrainSpool()
}

// observationRound is one call of ObserveSessions.
type observationRound struct {
	tracker            *Tracker
	branchByDirectory  map[string]string
	corrections        []*spool.Event
	haveDetailsChanged bool
	hasActiveWorker    bool
}

func (r *observationRound) observeWorker(stored *worker) error {
	t := r.tracker
	f := t.getFollower(stored.Session)
	f.foundEndedAt = time.Time{}
	isActive := stored.State != presence.Idle || time.Since(stored.LastActiveAt.Std()) < settleTimeout
	r.hasActiveWorker = r.hasActiveWorker || isActive
	if !isActive && time.Since(f.observedAt) < idleObserveInterval {
		return nil
	}
	f.observedAt = time.Now()

	var observation history.Observation
	var unrecordedSince time.Time
	t.readTranscript(stored, isActive, func(f *follower, reader *history.Reader) {
		unrecordedSince = f.unrecordedSince
		observation = reader.Observe(stored.describeLiveSession())
	})
	r.updateDetails(stored, f, observation)
	err := r.addCorrections(stored, f, observation)
	isDue := stored.State == presence.Idle || time.Since(unrecordedSince) > runningTurnRecordInterval
	if !unrecordedSince.IsZero() && isDue {
		err = errors.Join(err, t.recordTranscript(stored))
	}
	return err
}

func (r *observationRound) updateDetails(stored *worker, f *follower, observation history.Observation) {
	current := details{model: observation.Model, context: stored.SessionContext}
	if stored.State != presence.Idle {
		current.input = truncateText(cmp.Or(observation.Input, observation.Path), maxObservedInputBytes)
		current.isQuestion = observation.IsQuestion
		current.activity = presence.Activity{
			ToolName: observation.ToolName, Path: observation.Path, SubagentCount: observation.SubagentCount,
		}
	}
	previous := r.tracker.getDetails(stored.Session)
	switch {
	case stored.Repo == "" || stored.Process == (process.ID{}): // Without hooks, the session has stated its branch.
	case previous.context == current.context && time.Since(f.branchReadAt) < branchReadInterval:
		current.branch = previous.branch
	default:
		current.branch = r.readBranch(stored.Directory)
		f.branchReadAt = time.Now()
	}
	if current != previous {
		r.tracker.observedDetails.Store(stored.Session, current)
		r.haveDetailsChanged = true
	}
}

func (r *observationRound) readBranch(directory string) string {
	branch, found := r.branchByDirectory[directory]
	if !found {
		if gitDirectory := checkout.FindGitDirectory(directory); gitDirectory != "" {
			branch = checkout.Worktree{Directory: directory, GitDirectory: gitDirectory}.ReadBranch()
		}
		r.branchByDirectory[directory] = branch
	}
	return branch
}

func (t *Tracker) getDetails(session string) details {
	value, _ := t.observedDetails.Load(session)
	observed, _ := value.(details)
	return observed
}

// getCurrentBranch prefers the observed branch to the one that a hook reported.
func (t *Tracker) getCurrentBranch(stored *worker) string {
	observed := t.getDetails(stored.Session)
	if observed.context == stored.SessionContext && observed.branch != stored.Branch {
		return cmp.Or(sanitizeField(observed.branch), stored.Branch)
	}
	return stored.Branch
}

// addDetails completes the presence of stored.
func (t *Tracker) addDetails(live *presence.Worker, stored *worker) {
	observed := t.getDetails(stored.Session)
	if live.Model == "" {
		live.Model = truncateText(scrub.MaskSecrets(observed.model), maxModelBytes)
	}
	if live.State != presence.Idle {
		live.IsQuestion = observed.isQuestion && live.State == presence.Waiting
		live.Activity = observed.activity
		live.Activity.ToolName = truncateText(scrub.MaskSecrets(live.Activity.ToolName), maxModelBytes)
		live.Activity.Path = truncateText(scrub.MaskSecrets(live.Activity.Path), maxActivityPathBytes)
	}
	branch := t.getCurrentBranch(stored)
	if stored.HasContextChanged || branch != stored.Branch {
		live.CurrentContext = &work.SessionContext{Repo: stored.Repo, Branch: branch, Directory: stored.Directory}
	}
}

func (r *observationRound) addCorrections(stored *worker, f *follower, observation history.Observation) error {
	// The time follows the read, so that it orders the correction after each hook that the observation reflects.
	observedAt := entry.NewTime(time.Now())
	sessionContext := work.SessionContext{Tool: stored.Tool, Session: stored.Session}

	isNewTitle, err := r.tracker.isNewTitle(stored, f, observation.Title)
	if isNewTitle {
		title := ExtractGoal(observation.Title)
		event := &spool.Event{Kind: spool.Titled, Time: observedAt, Title: title, SessionContext: sessionContext}
		r.corrections = append(r.corrections, event)
	}

	event := &spool.Event{
		Kind:           convertStatus(observation.Status),
		Time:           observedAt,
		ObservedSince:  observation.StatusChangedAt,
		Reason:         observation.FailureReason,
		Transcript:     stored.Transcript,
		SessionContext: sessionContext,
	}
	if event.Kind != 0 && event.IsObservation() && stored.isCorrectedBy(event) {
		r.corrections = append(r.corrections, event)
	}
	return err
}

// isNewTitle reports whether an event with the unscrubbed title would change the worker's goal.
func (t *Tracker) isNewTitle(stored *worker, f *follower, title string) (isNew bool, err error) {
	if !stored.HasTitleGoal || title == "" || f.settledTitle == (claimTitle{stored.Claim, title}) {
		return false, nil
	}
	err = t.ledger.View(func(snapshot *ledger.Snapshot) error {
		claim := snapshot.Work.GetClaim(stored.Claim)
		if !canSetTitle(snapshot, claim, sanitizeField(ExtractGoal(title))) {
			f.settledTitle = claimTitle{stored.Claim, title}
			return nil
		}
		f.settledTitle = claimTitle{}
		isNew = !claim.IsEnded() && !t.spool.AreTitlesBlocked(stored.Tool)
		return nil
	})
	return isNew, err
}

// convertStatus returns 0 for an unknown status.
func convertStatus(status history.Status) spool.Kind {
	switch status {
	case history.StatusWorking:
		return spool.Working
	case history.StatusWaiting:
		return spool.Waiting
	case history.StatusIdle:
		return spool.Idle
	default:
		return 0
	}
}

func (w *worker) describeLiveSession() history.LiveSession {
	return history.LiveSession{
		Process:     w.Process,
		AskedAt:     w.AskedAt,
		AskingAgent: w.WaitingAgent,
		StartedAt:   w.StartedAt,
	}
}

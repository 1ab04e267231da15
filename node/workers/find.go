package workers

import (
	"slices"
	"strings"

	"creatura/ledger"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/process"
)

// FindWorker returns the context of the live worker whose session ID is sessionOrHandle, or else of the only live
// worker with that handle. It returns the zero context if there is none.
func (t *Tracker) FindWorker(snapshot *ledger.Snapshot, sessionOrHandle string) work.SessionContext {
	if stored, found := workerTable.Get(snapshot, t.makeSessionKey(sessionOrHandle)); found {
		return stored.SessionContext
	}
	if work.ShortenSession(sessionOrHandle) != sessionOrHandle {
		return work.SessionContext{}
	}
	var match work.SessionContext
	for candidate := range t.scanWorkers(snapshot, "") {
		if !work.MatchesSession(candidate.Session, sessionOrHandle) {
			continue
		}
		if match.Session != "" {
			return work.SessionContext{}
		}
		match = candidate.SessionContext
	}
	return match
}

// FindWorkerByProcess returns the context of the most recently active worker in the first of processes that has a
// worker. It returns the zero context if there is none.
func (t *Tracker) FindWorkerByProcess(snapshot *ledger.Snapshot, processes []process.ID) work.SessionContext {
	var best worker
	bestIndex := len(processes)
	for candidate := range t.scanWorkers(snapshot, "") {
		index := slices.Index(processes, candidate.Process)
		if index < 0 || candidate.Process.PID == 0 {
			continue
		}
		if index < bestIndex || (index == bestIndex && candidate.LastActiveAt > best.LastActiveAt) {
			best = candidate
			bestIndex = index
		}
	}
	return best.SessionContext
}

// FindSessionClaim returns the claim that a session of this cell holds or held last, or nil. session may be a prefix
// of the ID of exactly one live session.
func (t *Tracker) FindSessionClaim(snapshot *ledger.Snapshot, session string) (*work.ClaimState, error) {
	if claim := t.getLastClaim(snapshot, session); claim != nil {
		return claim, nil
	}
	var matches []string
	for candidate := range t.scanWorkers(snapshot, session) {
		matches = append(matches, candidate.Session)
	}
	switch len(matches) {
	case 0:
		return nil, nil
	case 1:
		return t.getLastClaim(snapshot, matches[0]), nil
	}
	return nil, api.Errorf(api.Ambiguous,
		"session prefix %q matches %s; give more of the id", session, strings.Join(matches, ", "))
}

package stories

import (
	"context"
	"slices"
	"strings"

	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/turns"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/internal/lookup"
)

// The values of api.Story.Kind.
const (
	kindSession = "session"
	kindClaim   = "claim"
	kindTask    = "task"
	kindCell    = "cell"
	kindEntry   = "entry"
)

// subject is what a story is about. Its kind selects the field that identifies it.
type subject struct {
	kind    string
	session string
	hash    id.Hash
	cell    id.Cell
	// entry is set if it is part of the story, but of no claim's history.
	entry *ledger.ListedEntry
}

// findSubject tries the indexed kinds of id before those that take a scan.
func (s *Service) findSubject(ctx context.Context, text string) (subject, error) {
	// A worker is mentioned as @HANDLE, and is an author as HANDLE@MACHINE.
	name := strings.TrimPrefix(strings.TrimSpace(text), "@")
	if name == "" || len(name) > api.MaxFieldBytes {
		return subject{}, api.Errorf(api.Usage, "the id must have 1 to %d bytes", api.MaxFieldBytes)
	}
	if _, handle, found := strings.Cut(name, " "); found && len(handle) == work.HandleLength {
		name = handle // A table shows a session as its tool and its handle.
	}
	finders := []func(context.Context, string) ([]subject, error){
		s.findIndexed, s.findCommit, s.findSessionsByPrefix, s.findEntries,
	}
	for _, find := range finders {
		candidates, err := find(ctx, name)
		switch {
		case err != nil:
			return subject{}, err
		case len(candidates) == 1:
			return candidates[0], nil
		case len(candidates) > 1:
			return s.DB.Read(func(snapshot *ledger.Snapshot) (subject, error) {
				list := lookup.FormatList(
					candidates,
					func(found subject) string { return formatSubject(snapshot, found) },
				)
				return subject{}, api.Errorf(
					api.Ambiguous,
					"%.80q is ambiguous, so give more of the id: %s",
					name,
					list,
				)
			})
		}
	}
	cause := api.Errorf(api.NotFound, "no session, claim, task, commit, entry or cell here has the id %.80q", name)
	return subject{}, api.WithHint(cause, api.HintListClaims)
}

func (s *Service) findIndexed(_ context.Context, name string) ([]subject, error) {
	return s.DB.Read(func(snapshot *ledger.Snapshot) ([]subject, error) {
		var candidates []subject
		add := func(found subject) (hasRoom bool) {
			candidates = append(candidates, found)
			return len(candidates) <= lookup.MaxCandidateCount
		}
		if len(snapshot.Work.ListSessionClaims(name)) > 0 {
			return []subject{{kind: kindSession, session: name}}, nil
		}
		handle, _, _ := strings.Cut(name, "@")
		for session := range snapshot.Work.ScanSessions(handle[:min(len(handle), work.HandleLength)]) {
			isMatch := work.MatchesSession(session, handle) || strings.HasPrefix(session, name)
			if isMatch && !add(subject{kind: kindSession, session: session}) {
				break
			}
		}
		if prefix, err := id.ParsePrefix(name); err == nil {
			for claim := range snapshot.Work.ScanClaims(prefix) {
				if !add(subject{kind: kindClaim, hash: claim.ID}) {
					break
				}
			}
			for task := range snapshot.Work.ScanTasks(prefix) {
				if !add(newTaskSubject(snapshot, task.ID)) {
					break
				}
			}
		}
		if vessel := new(id.Vessel); vessel.UnmarshalText([]byte(name)) == nil {
			for _, cell := range snapshot.Trust().Cells() {
				if hello := snapshot.Work.GetHello(cell); hello != nil && hello.Vessel == *vessel {
					add(subject{kind: kindCell, cell: cell})
				}
			}
		}
		cell, err := lookup.FindCell(snapshot, name)
		if err == nil && (len(candidates) == 0 || lookup.FindCellName(snapshot, cell) == name) {
			add(subject{kind: kindCell, cell: cell})
		}
		return candidates, nil
	})
}

func newTaskSubject(snapshot *ledger.Snapshot, taskID id.Hash) subject {
	if snapshot.Work.GetTask(taskID) == nil {
		return subject{kind: kindEntry, hash: taskID}
	}
	return subject{kind: kindTask, hash: taskID}
}

// findCommit returns the sessions that made the commit with the id name.
func (s *Service) findCommit(ctx context.Context, name string) ([]subject, error) {
	prefix, err := id.ParsePrefix(name)
	if err != nil || len(prefix) < turns.ShortCommitIDLength {
		return nil, nil //nolint:nilerr // Another finder may accept name.
	}
	hits, err := s.Search.Find(ctx, api.SearchRequest{Text: name, Kind: entry.KindOutput.String()})
	var candidates []subject
	for _, hit := range hits {
		found := subject{kind: kindSession, session: hit.Session}
		// The text has a line for each commit, which starts with its id.
		hasCommit := strings.Contains("\n"+hit.Text, "\n"+string(prefix[:turns.ShortCommitIDLength]))
		if hasCommit && !slices.Contains(candidates, found) {
			candidates = append(candidates, found)
		}
	}
	return candidates, err
}

// findSessionsByPrefix finds the sessions whose handle is not the start of their id.
func (s *Service) findSessionsByPrefix(_ context.Context, name string) ([]subject, error) {
	return s.DB.Read(func(snapshot *ledger.Snapshot) ([]subject, error) {
		var candidates []subject
		for session := range snapshot.Work.ScanSessions("") {
			if strings.HasPrefix(session, name) && len(candidates) <= lookup.MaxCandidateCount {
				candidates = append(candidates, subject{kind: kindSession, session: session})
			}
		}
		return candidates, nil
	})
}

func (s *Service) findEntries(ctx context.Context, name string) ([]subject, error) {
	prefix, err := id.ParsePrefix(name)
	if err != nil {
		return nil, nil //nolint:nilerr // The caller reports that nothing has the id.
	}
	matches, err := s.DB.FindEntries(ctx, lookup.MaxCandidateCount+1, prefix.Matches)
	if err != nil {
		return nil, err
	}
	return s.DB.Read(func(snapshot *ledger.Snapshot) ([]subject, error) {
		var candidates []subject
		for _, sealed := range matches {
			for _, listed := range snapshot.ListEntriesAt(sealed.Cell(), sealed.Seq()) {
				isReadable := listed.IsRedacted || s.Refs.CanRead(snapshot.GetMemory(listed.Memory))
				if listed.Hash == sealed.Hash() && isReadable {
					candidates = append(candidates, findOwner(snapshot, listed))
				}
			}
		}
		return candidates, nil
	})
}

// findOwner returns the claim or the session that listed belongs to, or else listed itself.
func findOwner(snapshot *ledger.Snapshot, listed *ledger.ListedEntry) subject {
	if claimID := work.GetClaimID(listed.Value); snapshot.Work.GetClaim(claimID) != nil {
		return subject{kind: kindClaim, hash: claimID}
	}
	if session := turns.GetSessionID(listed.Value); session != "" {
		return subject{kind: kindSession, session: session}
	}
	return subject{kind: kindEntry, hash: listed.Hash, entry: listed}
}

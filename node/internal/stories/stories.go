// Package stories finds what any id names, and collects all that the ledger has about it.
package stories

import (
	"cmp"
	"context"
	"slices"

	"creatura/ledger"
	"creatura/ledger/id"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/internal/claims"
	"creatura/node/internal/database"
	"creatura/node/internal/entries"
	"creatura/node/internal/files"
	"creatura/node/internal/lookup"
	"creatura/node/internal/network"
	"creatura/node/internal/refs"
	"creatura/node/internal/roster"
	"creatura/node/internal/search"
	"creatura/node/internal/server"
	"creatura/node/internal/tasks"
	"creatura/node/internal/usage"
)

const maxEntryCount = 200

// Service tells stories.
type Service struct {
	DB      *database.DB
	Network network.Presence
	Refs    refs.Resolver
	Roster  *roster.Service
	Usage   *usage.Service
	Search  *search.Service
	Catalog *files.Catalog
}

// Register adds the service's routes.
func (s *Service) Register(router *server.Router) {
	router.Handle(api.Show, s.getStory)
}

func (s *Service) getStory(ctx context.Context, req api.ShowRequest) (api.Story, error) {
	s.Network.WaitForInitialPresence(ctx)
	if err := s.Usage.Refresh(ctx); err != nil {
		return api.Story{}, err
	}
	found, err := s.findSubject(ctx, req.ID)
	if err != nil {
		return api.Story{}, err
	}
	return s.DB.Read(func(snapshot *ledger.Snapshot) (api.Story, error) { return s.buildStory(snapshot, found) })
}

func (s *Service) buildStory(snapshot *ledger.Snapshot, found subject) (story api.Story, err error) {
	story = api.Story{Kind: found.kind, Claims: []api.Work{}}
	statuses := s.Roster.GetStatuses(snapshot)
	var steps []*ledger.ListedEntry
	if found.entry != nil {
		steps = append(steps, found.entry)
	}
	switch found.kind {
	case kindCell:
		story.Cell = &statuses.Get(found.cell).Cell
	case kindTask:
		story.Task = new(tasks.Describe(snapshot, snapshot.Work.GetTask(found.hash)))
	}

	for _, claim := range listClaims(snapshot, found) {
		if found.kind != kindCell {
			steps = append(steps, snapshot.ListClaimHistory(claim)...)
		}
		row, isComplete := claims.Describe(snapshot, claim, statuses)
		if isComplete && (!claim.Latest().IsReplaced || claim.ID == found.hash) {
			story.Claims = append(story.Claims, row)
		}
	}
	sessions := listSessions(steps)
	if found.kind == kindSession {
		sessions = []string{found.session}
	}
	if story.Sessions, err = s.Usage.SummarizeSessions(snapshot, sessions, 0); err != nil {
		return api.Story{}, err
	}
	story.Files = s.Catalog.DescribeShared(snapshot, steps)
	story.Entries, story.OmittedCount, err = entries.DescribeNewest(snapshot, steps, maxEntryCount)
	return story, err
}

// listClaims returns the claims in the story of found, oldest first.
func listClaims(snapshot *ledger.Snapshot, found subject) []*work.ClaimState {
	var listed []*work.ClaimState
	switch found.kind {
	case kindSession:
		return snapshot.Work.ListSessionClaims(found.session)
	case kindCell:
		listed = slices.DeleteFunc(snapshot.Work.ListOpenClaims(), func(claim *work.ClaimState) bool {
			return claim.Holder.Cell != found.cell
		})
	case kindTask:
		for _, claimID := range snapshot.Work.ListTaskClaims(found.hash) {
			listed = appendClaim(listed, snapshot, claimID)
		}
	case kindClaim:
		listed = appendClaim(listed, snapshot, found.hash)
	}
	slices.SortFunc(listed, func(a, b *work.ClaimState) int { return cmp.Compare(a.StartedAt, b.StartedAt) })
	return listed
}

func appendClaim(listed []*work.ClaimState, snapshot *ledger.Snapshot, claimID id.Hash) []*work.ClaimState {
	if claim := snapshot.Work.GetClaim(claimID); claim != nil {
		return append(listed, claim)
	}
	return listed
}

// listSessions returns the sessions that opened or resumed a claim in steps.
func listSessions(steps []*ledger.ListedEntry) []string {
	var sessions []string
	for _, step := range steps {
		session := ""
		switch content := step.Value.(type) {
		case *work.Claim:
			session = content.Session
		case *work.Resume:
			session = content.Session
		}
		if session != "" && !slices.Contains(sessions, session) {
			sessions = append(sessions, session)
		}
	}
	return sessions
}

func formatSubject(snapshot *ledger.Snapshot, found subject) string {
	switch found.kind {
	case kindSession:
		return "session " + found.session
	case kindCell:
		return "cell " + lookup.FormatCell(snapshot, found.cell)
	case kindClaim:
		return "claim " + lookup.FormatClaim(snapshot.Work.GetClaim(found.hash))
	default:
		return found.kind + " " + found.hash.Short()
	}
}

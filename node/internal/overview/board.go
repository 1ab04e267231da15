// Package overview serves read-only views of the whole fleet: the board, a claim's history, the timeline and activity.
package overview

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"creatura/gossip/presence"
	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/internal/claims"
	"creatura/node/internal/conflicts"
	"creatura/node/internal/database"
	"creatura/node/internal/files"
	"creatura/node/internal/inbox"
	"creatura/node/internal/lookup"
	"creatura/node/internal/network"
	"creatura/node/internal/refs"
	"creatura/node/internal/roster"
	"creatura/node/internal/server"
	"creatura/node/internal/sessions"
	"creatura/node/internal/trust"
	"creatura/node/internal/usage"
)

const maxWarningCount = 10

// stateOrder is the order of the board's rows.
var stateOrder = []api.State{
	api.StateWaiting, api.StateFailed, api.StateBlocked, api.StateWorking, api.StateIdle,
	api.StateDead, api.StateUnreachable, api.StateHandedOff, api.StateEnded, api.StateReleased,
}

// Service builds the views.
type Service struct {
	DB        *database.DB
	Network   network.Network
	Sessions  *sessions.Service
	Roster    *roster.Service
	Claims    *claims.Service
	Catalog   *files.Catalog
	Backup    *trust.Backup
	Changes   *ChangeNotifier
	Collector inbox.Collector
	Usage     *usage.Service
	LAN       *network.LANProbe

	previews previewCache
}

// Register adds the service's routes.
func (s *Service) Register(router *server.Router) {
	router.Handle(api.Who, s.getBoard)
	router.Handle(api.AwaitChange, s.waitForChange)
	router.Handle(api.GetClaimHistory, s.getClaimHistory)
	router.Handle(api.GetTimeline, s.getTimeline)
	router.Handle(api.GetActivity, s.getActivity)
}

func (s *Service) getBoard(ctx context.Context, req api.WhoRequest) (api.Board, error) {
	if req.Limit < 0 {
		return api.Board{}, api.Errorf(api.Usage, "the limit is %d; it cannot be negative", req.Limit)
	}
	s.Network.WaitForInitialPresence(ctx)
	networkCaveats := slices.Concat(
		network.FindReportedRevocation(s.Network).ListCaveats(), s.LAN.FindBlock().ListCaveats())
	preview := s.getPreview(ctx, req)
	if !req.Since.IsZero() {
		if err := s.Usage.Refresh(ctx); err != nil {
			return api.Board{}, err
		}
	}
	return s.DB.Read(func(snapshot *ledger.Snapshot) (api.Board, error) {
		statuses := s.Roster.GetStatuses(snapshot)
		openClaims := snapshot.Work.ListOpenClaims()
		since := entry.NewTime(time.Now().Add(-api.WarningTTL))
		board := api.Board{Work: listRows(snapshot, req, scanCandidates(snapshot, req, openClaims, statuses), statuses)}
		if preview != nil {
			board.Work = preview.removeOutdatedRows(board.Work, snapshot, req.All)
		}
		if !req.Since.IsZero() {
			if err := s.addSummaries(board.Work, snapshot, entry.NewTime(req.Since)); err != nil {
				return api.Board{}, err
			}
		}
		if req.Inbox {
			inboxRows := board.Work
			if req.Limit > 0 && preview == nil { // The limit omits some of the dead claims.
				inboxRows = listCurrentRows(snapshot, req.Repo, statuses)
			}
			board.Inbox = s.Collector.CollectItems(snapshot, inboxRows, statuses)
		}
		board.SharedCheckouts = listSharedCheckouts(board.Work)

		detector := conflicts.NewDetector(snapshot, statuses, func() []*work.ClaimState { return openClaims })
		detector.AddOverlaps(&board)
		if req.Reservations {
			board.Reservations = detector.ListReservations(req.Repo)
		}

		board.Caveats = slices.Concat(board.Caveats, networkCaveats, s.DB.ListCompletenessCaveats())
		if preview != nil {
			preview.addRows(&board, snapshot, req.Repo)
		}
		addCellSummary(&board, snapshot, statuses)
		addWarnings(&board, snapshot, since)
		board.Caveats = append(board.Caveats, refs.ListKeyCaveats(snapshot, snapshot.FleetMemory())...)
		board.Caveats = append(board.Caveats, s.Backup.ListRestoreCaveats(snapshot)...)
		if signErr := s.DB.CheckCanSign(); signErr != nil {
			const format = "Note: %v. `creatura doctor` shows the next step."
			board.Caveats = append(board.Caveats, fmt.Sprintf(format, signErr))
		}
		return board, nil
	})
}

// scanCandidates yields the claims from which req selects.
func scanCandidates(
	snapshot *ledger.Snapshot, req api.WhoRequest, openClaims []*work.ClaimState, statuses *roster.Statuses,
) iter.Seq[*work.ClaimState] {
	switch {
	case !req.All:
		return slices.Values(slices.Concat(openClaims, listNotableEndedClaims(snapshot, statuses, req.Since)))
	case req.Repo == "" && req.Limit == 0:
		return snapshot.Work.ScanClaims("")
	}
	isSelected := func(repo string) bool { return req.Repo == "" || lookup.MatchesRepo(snapshot, repo, req.Repo) }
	endedClaims := snapshot.Work.ListEndedClaims(isSelected, cmp.Or(req.Limit, math.MaxInt))
	return slices.Values(slices.Concat(openClaims, endedClaims))
}

// listCurrentRows returns the rows of a request that has only repo, which may be empty.
func listCurrentRows(snapshot *ledger.Snapshot, repo string, statuses *roster.Statuses) []api.Work {
	req := api.WhoRequest{Repo: repo}
	return listRows(snapshot, req, scanCandidates(snapshot, req, snapshot.Work.ListOpenClaims(), statuses), statuses)
}

// CollectInbox returns the inbox, without what prompts ask.
func (s *Service) CollectInbox(snapshot *ledger.Snapshot) []api.InboxItem {
	statuses := s.Roster.GetStatuses(snapshot)
	return s.Collector.CollectItems(snapshot, listCurrentRows(snapshot, "", statuses), statuses)
}

// addSummaries gives the newest claim of each session its usage and output from since on.
func (s *Service) addSummaries(rows []api.Work, snapshot *ledger.Snapshot, since entry.Time) error {
	rowBySession := map[string]*api.Work{}
	for i := range rows {
		newest := rowBySession[rows[i].Session]
		if rows[i].Session != "" && (newest == nil || rows[i].StartedAt.After(newest.StartedAt)) {
			rowBySession[rows[i].Session] = &rows[i]
		}
	}
	summaries, err := s.Usage.SummarizeSessions(snapshot, slices.Collect(maps.Keys(rowBySession)), since)
	for _, summary := range summaries {
		row := rowBySession[summary.Session]
		row.Summary = &summary
		row.Model = cmp.Or(row.Model, strings.Join(summary.Models, ", "))
	}
	return err
}

// listNotableEndedClaims returns the ended claims that need someone's attention: recent deaths, recent deliberate
// hand-offs, and those whose session is waiting for its user. If endedSince is set, it adds all that ended since.
func listNotableEndedClaims(
	snapshot *ledger.Snapshot, statuses *roster.Statuses, endedSince time.Time,
) []*work.ClaimState {
	now := time.Now()
	claimsByID := map[id.Hash]*work.ClaimState{}
	if !endedSince.IsZero() {
		for _, claim := range listEndedClaims(snapshot, entry.NewTime(endedSince), math.MaxInt) {
			claimsByID[claim.ID] = claim
		}
	}
	for _, claim := range snapshot.Work.ListUnfinishedSince(entry.NewTime(now.Add(-api.HandOffTTL))) {
		latest := claim.Latest()
		isRecentDeath := latest.IsWorkerDead && now.Sub(latest.Rank.Time.Std()) <= api.DeathTTL
		if isRecentDeath || !latest.IsWorkerDead && !snapshot.Work.IsSuperseded(claim, snapshot.Trust().IsActive) {
			claimsByID[claim.ID] = claim
		}
	}
	for cell, status := range statuses.ScanActive() {
		for _, worker := range status.Presence.Workers {
			if worker.State != presence.Waiting || !status.Presence.IsLive {
				continue
			}
			claim := snapshot.Work.GetClaim(worker.Claim)
			if claim != nil && claim.IsEnded() && claim.Holder.Cell == cell {
				claimsByID[claim.ID] = claim
			}
		}
	}
	return slices.Collect(maps.Values(claimsByID))
}

// listRows describes those of candidates that req selects, in the board's order.
func listRows(
	snapshot *ledger.Snapshot, req api.WhoRequest,
	candidates iter.Seq[*work.ClaimState], statuses *roster.Statuses,
) []api.Work {
	rows := []api.Work{}
	for claim := range candidates {
		row, isComplete := claims.Describe(snapshot, claim, statuses)
		isRevoked := row.State == api.StateHandedOff && !claim.IsEnded()
		if !isComplete || claim.Latest().IsReplaced || !req.All && isRevoked {
			continue
		}
		if req.Repo == "" || lookup.MatchesRepo(snapshot, row.Repo, req.Repo) {
			rows = append(rows, row)
		}
	}
	slices.SortFunc(rows, compareRows)
	return rows
}

func compareRows(a, b api.Work) int {
	byState := slices.Index(stateOrder, a.State) - slices.Index(stateOrder, b.State)
	return cmp.Or(byState, b.UpdatedAt.Compare(a.UpdatedAt), a.Claim.Compare(b.Claim))
}

// addCellSummary counts the cells, and adds a caveat for each recent fork, and one if a member has another owner key.
func addCellSummary(board *api.Board, snapshot *ledger.Snapshot, statuses *roster.Statuses) {
	var otherOwnerNames []string
	for cell, status := range statuses.ScanActive() {
		if status.Presence.IsLive {
			board.ReachableCount++
			if tag := status.Presence.OwnerTag; len(tag) > 0 && !ledger.SharesOwner(snapshot.Trust().OwnerKeys(), tag) {
				otherOwnerNames = append(otherOwnerNames, roster.GetDisplayName(status.Cell))
			}
		}
		board.CellCount++
		if status.Cell.DisplacedCount > 0 && roster.HasRecentFork(snapshot, cell) {
			const format = "The log of %s has forked, as after a restored backup or a cloned machine. " +
				"No work is lost; if it was neither, revoke the cell."
			board.Caveats = append(board.Caveats, fmt.Sprintf(format, roster.GetDisplayName(status.Cell)))
		}
	}
	if len(otherOwnerNames) > 0 {
		slices.Sort(otherOwnerNames)
		const format = "Note: another owner key is trusted by %s. `creatura doctor` shows the next step."
		board.Caveats = append(board.Caveats, fmt.Sprintf(format, lookup.FormatStrings(otherOwnerNames)))
	}
}

func addWarnings(board *api.Board, snapshot *ledger.Snapshot, since entry.Time) {
	warnings := snapshot.Work.ListWarningsSince(since)
	omittedCount := max(0, len(warnings)-maxWarningCount)
	if omittedCount > 0 {
		const format = "%d earlier warnings of the last day are in `creatura cell ledger --kind warning`."
		board.Caveats = append(board.Caveats, fmt.Sprintf(format, omittedCount))
	}
	for _, warning := range warnings[omittedCount:] {
		board.Warnings = append(board.Warnings, api.Warning{
			Cell: warning.Cell, Name: lookup.GetCellName(snapshot, warning.Cell),
			Time: warning.Time.Std(), Text: warning.Content.Text,
		})
	}
}

// listSharedCheckouts returns the worktrees in which more than one live session runs.
func listSharedCheckouts(rows []api.Work) []api.SharedCheckout {
	type worktreeKey struct {
		vessel    id.Vessel
		directory string
	}
	type sessionKey struct {
		cell    id.Cell
		session string
	}
	liveStates := []api.State{api.StateWaiting, api.StateFailed, api.StateBlocked, api.StateWorking, api.StateIdle}
	indexByWorktree := map[worktreeKey]int{}
	isCounted := map[sessionKey]bool{}
	var checkouts []api.SharedCheckout
	for _, row := range rows {
		session := sessionKey{row.Cell, row.Session}
		isLive := row.Session != "" && slices.Contains(liveStates, row.State)
		if !isLive || row.Repo == "" || row.Directory == "" || isCounted[session] {
			continue
		}
		isCounted[session] = true
		worktree := worktreeKey{row.Vessel, row.Directory}
		i, found := indexByWorktree[worktree]
		if !found {
			i = len(checkouts)
			indexByWorktree[worktree] = i
			checkouts = append(checkouts, api.SharedCheckout{Machine: row.Name, Directory: row.Directory})
		}
		checkouts[i].Workers = append(checkouts[i].Workers, row.Worker)
	}
	return slices.DeleteFunc(checkouts, func(shared api.SharedCheckout) bool { return len(shared.Workers) < 2 })
}

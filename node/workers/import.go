package workers

import (
	"cmp"
	"time"

	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/turns"
	"creatura/ledger/work"
	"creatura/node/history"
	"creatura/node/scrub"
)

const (
	// maxEntryTurnCount bounds the turns that one Progress entry aggregates, and so its size.
	maxEntryTurnCount = 500
	// maxCommitTurnCount keeps the import of a long session within the size limit of a transaction.
	maxCommitTurnCount = 4000
)

// ImportOptions selects the text that an import records.
type ImportOptions struct {
	// HasPromptGoal and HasTitleGoal make the first prompt, or the title, the goal of a session.
	HasPromptGoal, HasTitleGoal bool
	// IncludesOutput records paths, commits and pull requests.
	IncludesOutput bool
}

// Import is the import of one session, which may take several transactions. A copy of it is a checkpoint, from which a
// failed transaction can be repeated.
type Import struct {
	// TurnCount counts the prompted turns that were added to a claim.
	TurnCount int

	source  *history.Session
	context work.SessionContext
	options ImportOptions
	usage   recording

	isStarted bool
	// pendingTurns are those that no claim covers.
	pendingTurns []*history.Turn
	// claimID is the claim that this import or an earlier one opened.
	claimID     id.Hash
	hasAppended bool
}

// NewImport returns an import of source that has not started.
func NewImport(source *history.Session, options ImportOptions) Import {
	sessionContext := sanitizeContext(source.SessionContext)
	return Import{
		source:  source,
		context: sessionContext,
		options: options,
		usage:   newRecording(source, sessionContext, options.IncludesOutput),
	}
}

// IsComplete reports whether the ledger has all of the session.
func (m *Import) IsComplete() bool {
	return m.isStarted && len(m.pendingTurns) == 0 && m.usage.isComplete()
}

// HasAppended reports whether the import has added anything to the ledger.
func (m *Import) HasAppended() bool { return m.hasAppended || m.usage.hasAppended }

// AdvanceImport appends what the ledger lacks of a session, until job is complete or tx is full. The turns that no hook
// has reported go under a claim that it then hands off.
func (t *Tracker) AdvanceImport(tx *ledger.Tx, job *Import) error {
	if !job.isStarted {
		job.isStarted = true
		job.selectMissingTurns(tx)
		if err := t.openImportedClaim(tx, job); err != nil {
			return err
		}
		if err := job.recordTitle(tx); err != nil {
			return err
		}
	}
	if batch := job.pendingTurns[:min(len(job.pendingTurns), maxCommitTurnCount)]; len(batch) > 0 {
		job.pendingTurns = job.pendingTurns[len(batch):]
		if err := job.appendTurns(tx, batch); err != nil {
			return err
		}
	}
	if err := job.usage.appendEntries(tx); err != nil || !job.IsComplete() {
		return err
	}
	// All turns of a fork can be copies. The entry supersedes the progress in which 0.1.0 counted them again.
	if job.claimID != (id.Hash{}) && !job.usage.hasAppended && !tx.Turns().HasUsage(job.context.Session) {
		job.hasAppended = true
		_, err := tx.Append(&turns.Usage{Session: job.usage.session}, tx.Work.GetClaim(job.claimID).StartedAt)
		return err
	}
	return nil
}

// isUnmodifiedImport reports whether claim was imported, and has been neither resumed nor released since.
func isUnmodifiedImport(claim *work.ClaimState) bool {
	return claim.IsImported && claim.Holder.Rank.Epoch == 0 && claim.Release == nil
}

// selectMissingTurns skips the turns that were imported before, that hooks have reported, or that another session has.
func (m *Import) selectMissingTurns(tx *ledger.Tx) {
	var importedUntil, firstTrackedAt entry.Time
	for _, claim := range tx.Work.ListSessionClaims(m.context.Session) {
		if claim.IsImported && claim.Holder.Tool != m.context.Tool {
			continue
		}
		if isUnmodifiedImport(claim) {
			m.claimID = claim.ID
			importedUntil = claim.Latest().Rank.Time
		} else if claim.IsOpened && claim.Holder.Session == m.context.Session {
			firstTrackedAt = cmp.Or(firstTrackedAt, claim.StartedAt)
		}
	}
	hasPrompt := false
	for _, turn := range m.source.Turns {
		isTracked := firstTrackedAt != 0 && turn.EndedAt >= firstTrackedAt
		if isTracked || turn.StartedAt < importedUntil || tx.Work.IsTurnImported(turn.ID) {
			continue
		}
		if sample := tx.Turns().GetSample(turn.ID); sample == nil || sample.Session == m.context.Session {
			m.pendingTurns = append(m.pendingTurns, turn)
			hasPrompt = hasPrompt || turn.IsPrompted
		}
	}
	// A session needs a claim to be listed, even if only its subagents' transcripts remain.
	if !hasPrompt && (m.claimID != (id.Hash{}) || firstTrackedAt != 0) {
		m.pendingTurns = nil
	}
}

func (t *Tracker) openImportedClaim(tx *ledger.Tx, job *Import) error {
	if job.claimID != (id.Hash{}) || len(job.pendingTurns) == 0 {
		return nil
	}
	goal := ""
	for _, turn := range job.pendingTurns {
		if job.options.HasPromptGoal && turn.IsPrompted && goal == "" {
			goal = ExtractGoal(turn.Prompt)
		}
	}
	claim := newImpliedClaim(goal, job.context)
	claim.IsImported = true
	appended, err := tx.Append(claim, job.pendingTurns[0].StartedAt)
	if err != nil {
		return err
	}
	job.claimID = appended.Hash
	// If the user resumes the session in its host tool, it continues this claim.
	if key := t.makeSessionKey(claim.Session); !lastClaimTable.Has(&tx.Snapshot, key) {
		lastClaimTable.Put(tx, key, appended.Hash)
	}
	return nil
}

func (m *Import) recordTitle(tx *ledger.Tx) error {
	if !m.options.HasTitleGoal || m.claimID == (id.Hash{}) {
		return nil
	}
	claim, title := tx.Work.GetClaim(m.claimID), ExtractGoal(m.source.Title)
	if !canSetTitle(&tx.Snapshot, claim, title) {
		return nil
	}
	m.hasAppended = true
	return appendTitle(tx, claim, title, claim.StartedAt)
}

// appendTurns appends a Progress entry for each day of turns, and then a hand-off.
func (m *Import) appendTurns(tx *ledger.Tx, turns []*history.Turn) error {
	m.hasAppended = true
	var endedAt entry.Time
	for len(turns) > 0 {
		batch := turns[:countSameDayTurns(turns)]
		turns = turns[len(batch):]
		for _, turn := range batch {
			endedAt = max(endedAt, turn.EndedAt)
		}
		progress := aggregateTurns(batch)
		progress.Step = tx.Work.GetClaim(m.claimID).NextStep()
		if _, err := tx.Append(progress, endedAt); err != nil {
			return err
		}
		m.TurnCount += progress.TurnCount
	}
	return appendHandOff(tx, tx.Work.GetClaim(m.claimID), "imported from "+m.context.Tool+"'s history", endedAt)
}

// countSameDayTurns returns how many leading turns started on the same local date, at most maxEntryTurnCount.
func countSameDayTurns(turns []*history.Turn) int {
	formatDate := func(turn *history.Turn) string { return turn.StartedAt.Std().Local().Format(time.DateOnly) }
	firstDate := formatDate(turns[0])
	count := 1
	for count < min(len(turns), maxEntryTurnCount) && formatDate(turns[count]) == firstDate {
		count++
	}
	return count
}

func aggregateTurns(turns []*history.Turn) *work.Progress {
	progress := &work.Progress{Tools: map[string]int{}, HasUsage: true}
	callCounts := map[string]int{}
	for _, turn := range turns {
		for toolName, callCount := range turn.ToolCallCounts {
			history.AddToolCalls(callCounts, toolName, callCount)
		}
		progress.Tokens.Add(turn.SumTokens())
		if turn.IsPrompted {
			progress.TurnCount++
		}
		progress.TurnIDs = append(progress.TurnIDs, turn.ID)
	}
	for toolName, callCount := range callCounts {
		progress.Tools[scrub.MaskSecrets(toolName)] += callCount
	}
	return progress
}

package workers

import (
	"cmp"

	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/turns"
	"creatura/ledger/work"
	"creatura/node/history"
	"creatura/node/scrub"
)

const (
	// maxEntryResultCount and maxResultBytes bound the size of an output entry.
	maxEntryResultCount = 100
	maxResultBytes      = 512
)

// recordedSamples has the counts of samples that need no lookup in the ledger, by sample ID.
type recordedSamples map[uint64]turns.Counts

// recording appends what a session's transcripts have and the ledger lacks, in as many transactions as that takes. Live
// sessions and imports both use it. A copy of it is a checkpoint, from which a failed transaction can be repeated.
type recording struct {
	source   *history.Session
	session  turns.Session
	branch   string
	recorded recordedSamples

	// allSamples is nil until the first call that has a snapshot.
	allSamples []history.Sample
	// The next transaction starts at these.
	pendingSamples []history.Sample
	pendingTurns   []*history.Turn
	// hasAppended is set once any entry has been appended.
	hasAppended bool
}

func newRecording(source *history.Session, sessionContext work.SessionContext, includesOutput bool) recording {
	job := recording{
		source:  source,
		session: turns.Session{Repo: sessionContext.Repo, Tool: sessionContext.Tool, ID: sessionContext.Session},
		branch:  sessionContext.Branch,
	}
	if includesOutput {
		job.pendingTurns = source.Turns
	}
	return job
}

func (r *recording) isComplete() bool {
	return r.allSamples != nil && len(r.pendingSamples) == 0 && len(r.pendingTurns) == 0
}

func (r *recording) listRecordedSamples() recordedSamples {
	recorded := make(recordedSamples, len(r.allSamples))
	for _, sample := range r.allSamples {
		recorded[sample.ID] = sample.Counts
	}
	return recorded
}

// skipRecorded advances past what the ledger has, and reports whether anything remains.
func (r *recording) skipRecorded(snapshot *ledger.Snapshot) bool {
	view := snapshot.Turns()
	if r.allSamples == nil {
		isCopy := func(turnID uint64) bool {
			stored := view.GetSample(turnID)
			return stored != nil && stored.Session != r.session.ID
		}
		r.allSamples = append([]history.Sample{}, r.source.ListSamples(isCopy)...)
		r.pendingSamples = r.allSamples
	}
	for len(r.pendingSamples) > 0 {
		if _, isNeeded := r.reviseSample(view, r.pendingSamples[0]); isNeeded {
			break
		}
		r.pendingSamples = r.pendingSamples[1:]
	}
	for len(r.pendingTurns) > 0 && len(listMissingResults(view, r.pendingTurns[0])) == 0 {
		r.pendingTurns = r.pendingTurns[1:]
	}
	return !r.isComplete()
}

// reviseSample returns sample as the next revision of the recorded one, and reports whether it should replace that.
// A transcript that has lost records, or a fork's partial copy of a turn, changes nothing.
func (r *recording) reviseSample(view turns.View, sample history.Sample) (turns.Sample, bool) {
	if counts, found := r.recorded[sample.ID]; found && counts == sample.Counts {
		return turns.Sample{}, false
	}
	stored := view.GetSample(sample.ID)
	if stored == nil {
		return sample.Sample, true
	}
	sample.Revision = stored.Sample.Revision + 1
	before, after := stored.Sample.Counts, sample.Counts
	switch order := cmp.Compare(after.SumTokens(), before.SumTokens()); {
	case sample.IsUnlisted:
		return sample.Sample, order < 0
	case order != 0 || stored.Session != r.session.ID:
		return sample.Sample, order > 0
	default:
		return sample.Sample, after.CallCount > before.CallCount || after.CostNanoUSD > before.CostNanoUSD
	}
}

func listMissingResults(view turns.View, turn *history.Turn) []history.Result {
	if len(turn.Results) == 0 {
		return nil
	}
	return turn.Results[min(len(turn.Results), int(view.CountResults(turn.ID))):]
}

// appendEntries continues until the recording is complete or tx is full.
func (r *recording) appendEntries(tx *ledger.Tx) error {
	for r.skipRecorded(&tx.Snapshot) && !tx.IsFull() {
		appendNext := r.appendUsage
		if len(r.pendingSamples) == 0 {
			appendNext = r.appendOutput
		}
		if err := appendNext(tx); err != nil {
			return err
		}
		r.hasAppended = true
	}
	return nil
}

func (r *recording) appendUsage(tx *ledger.Tx) error {
	usage := &turns.Usage{Session: r.session}
	var newestAt entry.Time
	var rawModel, model string
	for len(r.pendingSamples) > 0 && len(usage.Samples) < turns.MaxSampleCount {
		sample, isNeeded := r.reviseSample(tx.Turns(), r.pendingSamples[0])
		r.pendingSamples = r.pendingSamples[1:]
		if !isNeeded {
			continue
		}
		if sample.Model != rawModel {
			rawModel, model = sample.Model, truncateText(scrub.MaskSecrets(sample.Model), turns.MaxLabelBytes)
		}
		sample.Model = model
		usage.Samples = append(usage.Samples, sample)
		newestAt = max(newestAt, sample.Time)
	}
	if len(r.pendingSamples) == 0 {
		usage.RateLimits = r.source.RateLimits
	}
	_, err := tx.Append(usage, newestAt)
	return err
}

func (r *recording) appendOutput(tx *ledger.Tx) error {
	turn := r.pendingTurns[0]
	missing := listMissingResults(tx.Turns(), turn)
	output := &turns.Output{
		TurnID:     turn.ID,
		StartIndex: uint32(len(turn.Results) - len(missing)),
		Branch:     cmp.Or(sanitizeResult(turn.Branch), r.branch),
		Session:    r.session,
	}
	results := missing[:min(len(missing), maxEntryResultCount)]
	output.EndIndex = output.StartIndex + uint32(len(results))
	for _, result := range results {
		switch {
		case result.Commit.ID != "":
			commit := turns.Commit{ID: result.Commit.ID, Subject: sanitizeResult(result.Commit.Subject)}
			output.Commits = append(output.Commits, commit)
		case result.PullRequestURL != "":
			output.PullRequests = append(output.PullRequests, sanitizeResult(result.PullRequestURL))
		default:
			output.Files = append(output.Files, result.File)
		}
	}
	output.Files = turns.MergeFileChanges(output.Files)
	for i := range output.Files {
		output.Files[i].Path = sanitizeResult(output.Files[i].Path)
	}
	_, err := tx.Append(output, turn.EndedAt)
	return err
}

func sanitizeResult(text string) string {
	const maxScrubbedBytes = 8 << 10
	return truncateText(scrub.MaskSecrets(truncateText(text, maxScrubbedBytes)), maxResultBytes)
}

package history

import (
	"encoding/binary"
	"strings"

	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/turns"
)

const (
	maxPromptBytes   = 8 << 10
	maxToolNameBytes = 200
	// maxTokenCount bounds one count of one record, so that no sum overflows.
	maxTokenCount = 1e12
)

// agent adds the records of the main agent, or of one subagent, to a session. Host tools rewrite a record as it grows,
// so each method is idempotent for a repeated ID. They clone each string that they retain, because a substring would
// keep a whole record in memory.
type agent struct {
	session     *Session
	name        string
	isSubagent  bool
	currentTurn *Turn
	// runningCalls are the unfinished tool calls of currentTurn.
	runningCalls []*toolCall
	// branch and directory are where the agent is working, if its records say so.
	branch, directory string

	// isInTurn is set from a prompt until the transcript shows the end of its turn.
	isInTurn bool
	// status is StatusUnknown unless the transcript proves one.
	status          Status
	statusChangedAt entry.Time
	failureReason   string
}

// getAgent returns the subagent with name, or the main agent if name is empty.
func (s *Session) getAgent(name string) *agent {
	if s.agents[name] == nil {
		name = strings.Clone(name)
		s.agents[name] = &agent{session: s, name: name, isSubagent: name != ""}
	}
	return s.agents[name]
}

// setLocation keeps the first location of the session, and the latest one of the agent.
func (a *agent) setLocation(directory, branch string) {
	if directory != "" && directory != a.directory {
		a.directory = strings.Clone(directory)
	}
	if branch != "" && branch != a.branch {
		a.branch = strings.Clone(branch)
	}
	if a.session.Directory == "" {
		a.session.Directory = a.directory
		a.session.Branch = a.branch
	}
}

func deriveID(label string, parts ...string) uint64 {
	var byteParts [][]byte
	for _, part := range parts {
		byteParts = append(byteParts, []byte(part))
	}
	digest := id.Sum(label, byteParts...)
	return binary.BigEndian.Uint64(digest[:])
}

// startTurn starts a turn whose ID is derived from recordID, which must be unique among the host tool's sessions.
func (a *agent) startTurn(recordID string, startedAt entry.Time, prompt string) {
	turnID := deriveID("turn", a.session.Tool, recordID)
	turn := a.session.turnsByID[turnID]
	if turn == nil {
		firstLine, _, _ := strings.Cut(strings.TrimSpace(prompt), "\n")
		turn = &Turn{
			ID:         turnID,
			IsPrompted: !a.isSubagent,
			StartedAt:  startedAt,
			EndedAt:    startedAt,
			Prompt:     strings.Clone(firstLine[:min(len(firstLine), maxPromptBytes)]),
		}
		a.session.turnsByID[turnID] = turn
		a.session.Turns = append(a.session.Turns, turn)
	}
	a.selectTurn(turn)
	a.isInTurn = true
	a.setStatus(StatusUnknown, startedAt)
}

func (a *agent) selectTurn(turn *Turn) {
	if turn != a.currentTurn {
		a.currentTurn = turn
		a.runningCalls = nil
	}
}

// extendTurn extends the current turn to recordedAt. If no prompt precedes the record, it starts a turn.
func (a *agent) extendTurn(recordID string, recordedAt entry.Time) {
	if a.currentTurn == nil {
		a.startTurn(recordID, recordedAt, "")
	}
	a.currentTurn.EndedAt = max(a.currentTurn.EndedAt, recordedAt)
}

func (a *agent) setStatus(status Status, changedAt entry.Time) {
	a.status = status
	a.statusChangedAt = changedAt
	a.failureReason = ""
}

// endTurn makes the agent idle. errorText is the model API error that ended the turn, if one did.
func (a *agent) endTurn(endedAt entry.Time, errorText string) {
	a.isInTurn = false
	a.setStatus(StatusIdle, endedAt)
	if errorText != "" {
		a.failureReason = ClassifyFailure(errorText)
	}
}

// addResponse adds a model call to the current turn, which must exist. If responseID is that of an earlier response in
// the turn or of another agent, each count becomes the larger of the two. An empty responseID is never a duplicate.
func (a *agent) addResponse(responseID, model string, respondedAt entry.Time, counts turns.Counts) *response {
	added := a.session.responsesByID[responseID]
	if added == nil || added.agent == a && added.turn != a.currentTurn {
		added = &response{time: respondedAt, model: a.session.internModel(model), agent: a, turn: a.currentTurn}
		a.currentTurn.responses = append(a.currentTurn.responses, added)
		if responseID != "" {
			a.session.responsesByID[strings.Clone(responseID)] = added
		}
	}
	if !a.session.checkCounts(counts) {
		counts = turns.Counts{}
	}
	newCounts := counts.ListFields()
	for i, count := range added.counts.ListFields() {
		*count = max(*count, *newCounts[i])
	}
	if !a.isSubagent && added.model != "" {
		a.session.Model = added.model
	}
	return added
}

// checkCounts reports whether counts are plausible, and otherwise counts their record as invalid.
func (s *Session) checkCounts(counts turns.Counts) bool {
	if max(counts.Input, counts.CacheRead, counts.CacheWrite, counts.LongCacheWrite, counts.Output) > maxTokenCount {
		s.InvalidLineCount++
		return false
	}
	return true
}

func (s *Session) internModel(model string) string {
	if model == s.Model {
		return s.Model
	}
	return strings.Clone(model)
}

// subtract returns a - b, or zero if that is negative.
func subtract(a, b uint64) uint64 { return a - min(a, b) }

// splitInput converts usage whose inputCount includes the tokens that were read from or written to the cache.
func splitInput(inputCount, cacheReadCount, cacheWriteCount, outputCount uint64) turns.Counts {
	return turns.Counts{
		Input:      subtract(inputCount, cacheReadCount+cacheWriteCount),
		CacheRead:  cacheReadCount,
		CacheWrite: cacheWriteCount,
		Output:     outputCount,
	}
}

// ClassifyFailure returns a fixed text for the type or the message of a model API error, so that nothing from the
// model's server is stored.
func ClassifyFailure(errorText string) string {
	text := strings.NewReplacer("_", "", " ", "").Replace(strings.ToLower(errorText))
	switch {
	case containsAny(text, "credit", "billing", "insufficientquota", "spendlimit"):
		return "credit"
	case containsAny(text, "ratelimit", "usagelimit", "resourceexhausted", "toomanyrequests", "quota"):
		return "rate limit"
	case containsAny(text, "auth", "apikey", "api-key", "login"):
		return "login"
	default:
		return "API error"
	}
}

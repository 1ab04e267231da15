package workers

import (
	"cmp"
	"time"

	"creatura/gossip/presence"
	"creatura/ledger/work"
	"creatura/node/history"
	"creatura/node/spool"
)

// hookLeadTimeout is how long a hook may be ahead of the state that its host tool records.
const hookLeadTimeout = time.Second

// advanceState is the transition function of the worker's state machine. Its inputs are the events of hooks, and the
// observations for which isCorrectedBy holds.
func (u *workerUpdate) advanceState(event spooledEvent) error {
	switch event.Kind {
	case spool.Prompted:
		u.Wakes.refillBudget()
		u.startTurn(event.Event)
	case spool.Woken:
		u.startTurn(event.Event)
	case spool.UsedTool:
		u.recordToolCall(event.Event)
	case spool.Working:
		u.State = presence.Working
	case spool.Waiting:
		u.State = presence.Waiting
		if !event.IsObservation() {
			u.WaitingAgent = event.Agent
			u.AskedAt = event.Time
		}
	case spool.TurnEnded:
		return u.endTurn(event)
	case spool.Idle:
		if event.IsObservation() && u.TurnEndedAt < u.TurnStartedAt {
			return u.endTurn(event) // The user interrupted the turn, for which the host tool runs no hook.
		}
		u.State = presence.Idle
		u.FailureReason = cmp.Or(event.Reason, u.FailureReason)
	case spool.Resumed:
		u.State = presence.Idle
	}
	return nil
}

// isCorrectedBy reports whether observation is both different from the worker's state and more current.
func (w *worker) isCorrectedBy(observation *spool.Event) bool {
	isNewer := observation.ObservedSince > w.StateChangedAt ||
		observation.Time.Std().Sub(w.StateChangedAt.Std()) > hookLeadTimeout
	switch observation.Kind {
	case spool.Idle:
		// This ends a turn for good, so it requires proof that the idle period is not the one before the turn.
		isDifferent := w.State != presence.Idle || observation.Reason != "" && w.FailureReason == ""
		return isDifferent && observation.ObservedSince > w.TurnStartedAt
	case spool.Waiting:
		return w.State != presence.Waiting && isNewer
	default:
		// A long tool call runs no hook, and must not reach turnIdleTimeout.
		isNearTimeout := observation.Time.Std().Sub(w.LastActiveAt.Std()) > turnIdleTimeout/2
		return isNewer && (w.State != presence.Working || isNearTimeout)
	}
}

func (u *workerUpdate) startTurn(event *spool.Event) {
	u.State = presence.Working
	u.FailureReason = ""
	u.HasTitleGoal = event.HasTitleGoal
	u.HasPromptGoal = event.Goal != "" || u.HasPromptGoal && event.Kind == spool.Woken
	u.TmuxPane = event.TmuxPane
	u.TurnStartedAt = event.Time
	u.PromptedAt = event.Time
}

func (u *workerUpdate) recordToolCall(event *spool.Event) {
	// Subagents run concurrently, so only a call of the agent that asked shows that its prompt was answered.
	if u.State != presence.Waiting || event.Agent == u.WaitingAgent {
		u.State = presence.Working
	}
	if u.ToolCallCounts == nil {
		u.ToolCallCounts = map[string]int{}
	}
	history.AddToolCalls(u.ToolCallCounts, event.ToolName, 1)
	u.recordEdits(event)
}

// endTurn appends a Progress entry with the turn's tool calls and tokens, if the session holds a claim.
func (u *workerUpdate) endTurn(event spooledEvent) error {
	toolCallCounts := u.ToolCallCounts
	u.ToolCallCounts = nil
	u.State = presence.Idle
	u.TurnEndedAt = event.Time
	u.WasInterrupted = event.IsInterrupted || event.IsObservation()
	u.FailureReason = event.Reason
	if u.currentClaim == nil {
		return nil
	}
	progress := &work.Progress{
		Step: u.currentClaim.NextStep(), Tools: toolCallCounts, Tokens: event.tokens, HasUsage: event.hasUsage,
	}
	// An agent reports that it is blocked before it ends its turn, so the end of that turn must not clear the flags.
	if latest := u.currentClaim.Latest(); latest.Rank.Time >= u.TurnStartedAt {
		progress.IsBlocked = latest.IsBlocked
		progress.IsEscalated = latest.IsEscalated
	}
	_, err := u.tx.Append(progress, u.updatedAt)
	return err
}

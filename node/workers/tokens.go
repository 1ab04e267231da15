package workers

import (
	"cmp"

	"creatura/ledger"
	"creatura/node/history"
	"creatura/node/spool"
)

func (e spooledEvent) canEndTurn() bool {
	return e.Kind == spool.TurnEnded || e.Kind == spool.Idle && e.IsObservation()
}

// countGroupableEvents returns how many leading events can share a commit. A turn's tokens are counted from the times
// in its stored worker, so the earlier events of that session must be committed first.
func countGroupableEvents(events []spooledEvent) int {
	hasEarlierEvent := map[string]bool{}
	for index, event := range events {
		if event.canEndTurn() && event.Transcript.Path != "" && hasEarlierEvent[event.Session] {
			return index
		}
		hasEarlierEvent[event.Session] = true
	}
	return len(events)
}

// countTurnTokens sets the tokens of each event that ends a turn. It reads transcripts, which can take long, so it
// must not run under the ledger's writer lock.
func (t *Tracker) countTurnTokens(events []spooledEvent) error {
	for index, event := range events {
		if !event.canEndTurn() || event.Transcript.Path == "" {
			continue
		}
		var stored worker
		var isLive bool
		err := t.ledger.View(func(snapshot *ledger.Snapshot) error {
			stored, isLive = workerTable.Get(snapshot, t.makeSessionKey(event.Session))
			return nil
		})
		if err != nil {
			return err
		}
		if !isLive {
			continue
		}
		stored.Transcript = event.Transcript
		// The transcript of a resumed or forked session begins with older turns.
		start := stored.TurnEndedAt + 1
		if stored.TurnEndedAt == 0 {
			start = cmp.Or(stored.PromptedAt, stored.StartedAt)
		}
		t.readTranscript(&stored, true, func(_ *follower, reader *history.Reader) {
			events[index].tokens = reader.Session.SumTokensBetween(start, event.Time)
			events[index].hasUsage = len(reader.Session.Turns) > 0
		})
	}
	return nil
}

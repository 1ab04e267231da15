package workers

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync"
	"time"

	"creatura/gossip/presence"
	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/node/api"
	"creatura/node/history"
	"creatura/node/spool"
)

// maxPromptCount bounds the memory that open prompts take.
const maxPromptCount = 256

// OpenPrompt is a dialog whose hook is waiting for an answer. It is never stored.
type OpenPrompt struct {
	api.AskRequest
	// decided receives one decision, from whoever has removed the prompt from the table.
	decided chan api.Decision
}

// isOpen reports whether the dialog can still be on the screen of stored.
func (p *OpenPrompt) isOpen(stored *worker) bool {
	return p.IsClosedByCaller || p.OpenedAt > stored.StoppedWaitingAt
}

// promptTable has the open prompts, oldest first.
type promptTable struct {
	mu      sync.Mutex
	prompts []*OpenPrompt
}

// removePrompts removes and returns the prompts that isSelected accepts.
func (t *promptTable) removePrompts(isSelected func(*OpenPrompt) bool) (removed []*OpenPrompt) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.prompts = slices.DeleteFunc(t.prompts, func(prompt *OpenPrompt) bool {
		if isSelected(prompt) {
			removed = append(removed, prompt)
			return true
		}
		return false
	})
	return removed
}

func (t *promptTable) findPrompt(isSelected func(*OpenPrompt) bool) *OpenPrompt {
	t.mu.Lock()
	defer t.mu.Unlock()
	if index := slices.IndexFunc(t.prompts, isSelected); index >= 0 {
		return t.prompts[index]
	}
	return nil
}

func (t *promptTable) addPrompt(prompt *OpenPrompt) (isAdded bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	isSuperseded := slices.ContainsFunc(t.prompts, func(other *OpenPrompt) bool { return other.supersedes(prompt) })
	if isSuperseded || len(t.prompts) == maxPromptCount {
		return false
	}
	t.prompts = append(t.prompts, prompt)
	return true
}

func (p *OpenPrompt) supersedes(other *OpenPrompt) bool {
	return !other.IsClosedByCaller && p.Session == other.Session && p.OpenedAt > other.OpenedAt
}

// closePrompts ends the wait of each prompt that isSelected accepts, without an answer.
func (t *Tracker) closePrompts(isSelected func(*OpenPrompt) bool) {
	removed := t.prompts.removePrompts(isSelected)
	for _, prompt := range removed {
		prompt.decided <- api.Decision{}
	}
	if len(removed) > 0 {
		t.onPresenceChange()
	}
}

// AwaitAnswer holds a prompt until it is answered or closed. The decision is zero in the second case.
func (t *Tracker) AwaitAnswer(ctx context.Context, req api.AskRequest) (api.Decision, error) {
	prompt := &OpenPrompt{AskRequest: req, decided: make(chan api.Decision, 1)}
	_, _ = rand.Read(prompt.Prompt.ID[:]) // It never fails.
	t.closePrompts(prompt.supersedes)
	if !t.prompts.addPrompt(prompt) {
		return api.Decision{}, nil
	}
	t.onPresenceChange()
	select {
	case decision := <-prompt.decided:
		return decision, nil
	case <-ctx.Done():
		t.closePrompts(func(other *OpenPrompt) bool { return other == prompt })
		return api.Decision{}, ctx.Err()
	}
}

// closeStalePrompts closes the prompts of the sessions that have ended, or have stopped waiting. live was read before
// listedAt.
func (t *Tracker) closeStalePrompts(live []worker, listedAt time.Time) {
	t.closePrompts(func(prompt *OpenPrompt) bool {
		index := slices.IndexFunc(live, func(stored worker) bool { return stored.Session == prompt.Session })
		if index < 0 {
			return listedAt.Sub(prompt.OpenedAt.Std()) > hookLeadTimeout
		}
		return !prompt.isOpen(&live[index])
	})
}

func (t *Tracker) findOpenPrompt(stored *worker) *OpenPrompt {
	return t.prompts.findPrompt(func(prompt *OpenPrompt) bool {
		return prompt.Session == stored.Session && prompt.isOpen(stored)
	})
}

// WaitingPrompt is what a waiting worker asks.
type WaitingPrompt struct {
	Claim id.Hash
	// Prompt.ID is zero if no hook is waiting for an answer. The prompt then has what the transcript shows.
	Prompt api.Prompt
}

// ListWaitingPrompts returns the prompt of each waiting worker.
func (t *Tracker) ListWaitingPrompts(snapshot *ledger.Snapshot) []WaitingPrompt {
	var waiting []WaitingPrompt
	for stored := range t.scanWorkers(snapshot, "") {
		if open := t.findOpenPrompt(&stored); open != nil {
			stored.State = presence.Waiting
			waiting = append(waiting, WaitingPrompt{Claim: t.findPresenceClaim(snapshot, &stored), Prompt: open.Prompt})
		} else if stored.State == presence.Waiting {
			observed := t.getDetails(stored.Session)
			prompt := api.Prompt{ToolName: observed.activity.ToolName, Summary: observed.input, Text: observed.input}
			waiting = append(waiting, WaitingPrompt{Claim: t.findPresenceClaim(snapshot, &stored), Prompt: prompt})
		}
	}
	return waiting
}

// TakePrompt removes the prompt with promptID if its dialog is still open and checkPrompt accepts it, so that it is
// answered at most once. The caller must then call FinishPrompt. It returns nil if there is no such prompt.
func (t *Tracker) TakePrompt(promptID id.Hash, checkPrompt func(api.Prompt) error) (*OpenPrompt, id.Hash, error) {
	hasID := func(prompt *OpenPrompt) bool { return prompt.Prompt.ID == promptID }
	prompt := t.prompts.findPrompt(hasID)
	if prompt == nil {
		return nil, id.Hash{}, nil
	}
	if err := checkPrompt(prompt.Prompt); err != nil {
		return nil, id.Hash{}, err
	}
	if err := t.DrainSpool(); err != nil {
		return nil, id.Hash{}, err
	}
	var stored worker
	var claimID id.Hash
	var isLive bool
	err := t.ledger.View(func(snapshot *ledger.Snapshot) error {
		stored, isLive = workerTable.Get(snapshot, t.makeSessionKey(prompt.Session))
		if claim := t.getLastClaim(snapshot, prompt.Session); claim != nil {
			claimID = claim.ID
		}
		return nil
	})
	if err != nil || !isLive || !prompt.isOpen(&stored) || t.wasAnsweredLocally(&stored, prompt) {
		return nil, id.Hash{}, err
	}
	if len(t.prompts.removePrompts(hasID)) == 0 {
		return nil, id.Hash{}, nil
	}
	return prompt, claimID, nil
}

// wasAnsweredLocally reads the host tool's state now, because the last observation may precede the local answer.
func (t *Tracker) wasAnsweredLocally(stored *worker, prompt *OpenPrompt) (isAnswered bool) {
	if prompt.IsClosedByCaller {
		return false
	}
	t.readTranscript(stored, true, func(_ *follower, reader *history.Reader) {
		observed := reader.Observe(stored.describeLiveSession())
		isRunning := observed.Status == history.StatusWorking || observed.Status == history.StatusIdle
		isAnswered = isRunning && observed.StatusChangedAt > prompt.OpenedAt
	})
	return isAnswered
}

// FinishPrompt passes decision to the hook of a prompt that TakePrompt returned.
func (t *Tracker) FinishPrompt(prompt *OpenPrompt, decision api.Decision) error {
	defer t.onPresenceChange()
	var err error
	if decision.Verdict != "" {
		// The event is spooled first, so that it precedes those that the decision causes.
		err = t.spool.Put(&spool.Event{Kind: spool.Working, Time: entry.NewTime(time.Now()), Session: prompt.Session})
	}
	prompt.decided <- decision
	return errors.Join(err, t.DrainSpool())
}

// FindTmuxPane returns where session runs, if that is in tmux.
func (t *Tracker) FindTmuxPane(snapshot *ledger.Snapshot, session string) spool.TmuxPane {
	stored, _ := workerTable.Get(snapshot, t.makeSessionKey(session))
	return stored.TmuxPane
}

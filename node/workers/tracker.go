// Package workers tracks the live sessions of a cell. It applies each hook event to the ledger exactly once, and hands
// off the claims of a session whose process has exited or that has timed out.
package workers

import (
	"errors"
	"iter"
	"log/slog"
	"slices"
	"sync"
	"time"

	"creatura/gossip/presence"
	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/store"
	"creatura/ledger/work"
	"creatura/node/internal/repos"
	"creatura/node/process"
	"creatura/node/spool"
)

var (
	// workerTable maps a session key to its live worker.
	workerTable = ledger.NewLocalTable[worker](store.Workers)
	// lastClaimTable maps a session key to the claim that the session held last. It outlives the worker.
	lastClaimTable = ledger.NewLocalTable[id.Hash](store.Sessions)
)

// worker is the stored state of a live session.
type worker struct {
	// Claim is zero between the end of a claim and the session's next prompt.
	Claim        id.Hash        `cbor:"1,keyasint"`
	State        presence.State `cbor:"2,keyasint,omitempty"`
	LastActiveAt entry.Time     `cbor:"3,keyasint"`
	Process      process.ID     `cbor:"4,keyasint,omitzero"`
	// ToolCallCounts counts, by tool name, the calls since the last completed turn.
	ToolCallCounts map[string]int `cbor:"5,keyasint,omitempty"`
	TurnStartedAt  entry.Time     `cbor:"6,keyasint,omitempty"`
	// HasContextChanged is set if SessionContext differs from the one that Claim recorded.
	HasContextChanged bool `cbor:"8,keyasint,omitempty"`
	// IsProcessShared is set if Process also serves other sessions, and so can outlive this one.
	IsProcessShared bool `cbor:"9,keyasint,omitempty"`
	// EarlierClaims are the open claims that the session opened before Claim.
	EarlierClaims []id.Hash `cbor:"15,keyasint,omitempty"`
	// PromptedAt is the time of the last prompt or wake. A wake sets it before the host tool starts the turn.
	PromptedAt     entry.Time       `cbor:"16,keyasint,omitempty"`
	Wakes          wakeHistory      `cbor:"17,keyasint,omitzero"`
	Transcript     spool.Transcript `cbor:"18,keyasint,omitzero"`
	StateChangedAt entry.Time       `cbor:"19,keyasint,omitempty"`
	TurnEndedAt    entry.Time       `cbor:"20,keyasint,omitempty"`
	// WaitingAgent is the subagent whose prompt was reported last, or empty for the session itself.
	WaitingAgent string `cbor:"21,keyasint,omitempty"`
	// FailureReason is the class of the model API error that ended the last turn, if one did.
	FailureReason string `cbor:"22,keyasint,omitempty"`
	Model         string `cbor:"23,keyasint,omitempty"`
	// HasTitleGoal is set if the user chose to record the session's title.
	HasTitleGoal bool `cbor:"24,keyasint,omitempty"`
	// HasPromptGoal is set if the user chose to record the first line of each prompt.
	HasPromptGoal bool `cbor:"25,keyasint,omitempty"`
	// StartedAt is the time of the first event since the session was started or resumed.
	StartedAt entry.Time `cbor:"26,keyasint,omitempty"`
	// AskedAt is the time of the last hook that reported a prompt for the user.
	AskedAt entry.Time `cbor:"27,keyasint,omitempty"`
	// StoppedWaitingAt is when State last changed from presence.Waiting.
	StoppedWaitingAt entry.Time     `cbor:"28,keyasint,omitempty"`
	TmuxPane         spool.TmuxPane `cbor:"29,keyasint,omitzero"`
	// WasInterrupted is set if the user ended the last turn, and so has seen its end.
	WasInterrupted bool `cbor:"30,keyasint,omitempty"`
	// ContinuedClaim is the last claim that awaited an agent, and that the session took over.
	ContinuedClaim id.Hash `cbor:"31,keyasint,omitzero"`
	work.SessionContext
}

// Tracker maintains the workers of one cell. It is safe for concurrent use, except where a method says otherwise.
type Tracker struct {
	ledger           *ledger.Ledger
	spool            spool.Spool
	resolver         *repos.Resolver
	log              *slog.Logger
	self             id.Cell
	onPresenceChange func()

	// drainMu serializes the application of events and the deletion of their markers.
	drainMu sync.Mutex
	// observeMu serializes ObserveSessions, whose holder may acquire drainMu.
	observeMu sync.Mutex

	// followers maps a session ID to its *follower, and observedDetails to its details.
	followers, observedDetails sync.Map
	prompts                    promptTable
	wakeWaiters                waiterCounts
	// lastReapAt and wokenAt belong to ReapDeadWorkers. wokenAt is the end of the computer's last suspension.
	lastReapAt, wokenAt time.Time
}

// NewTracker returns a tracker that applies events to cellLedger. It calls onPresenceChange after a change that peers
// should receive before the next periodic presence message.
func NewTracker(
	cellLedger *ledger.Ledger,
	events spool.Spool,
	resolver *repos.Resolver,
	log *slog.Logger,
	onPresenceChange func(),
) *Tracker {
	return &Tracker{
		ledger:           cellLedger,
		spool:            events,
		resolver:         resolver,
		log:              log,
		self:             cellLedger.Self(),
		onPresenceChange: onPresenceChange,
	}
}

// makeSessionKey includes the cell, so that a successor cell in the same home inherits no sessions.
func (t *Tracker) makeSessionKey(session string) []byte {
	return slices.Concat(t.self[:], []byte(session))
}

// scanWorkers yields the live workers whose session ID starts with sessionPrefix.
func (t *Tracker) scanWorkers(snapshot *ledger.Snapshot, sessionPrefix string) iter.Seq[worker] {
	return func(yield func(worker) bool) {
		for _, stored := range workerTable.Scan(snapshot, t.makeSessionKey(sessionPrefix)) {
			if !yield(stored) {
				return
			}
		}
	}
}

// getLastClaim returns the claim that session held last, whether open or ended, or nil.
func (t *Tracker) getLastClaim(snapshot *ledger.Snapshot, session string) *work.ClaimState {
	claimID, found := lastClaimTable.Get(snapshot, t.makeSessionKey(session))
	if !found {
		return nil
	}
	return snapshot.Work.GetClaim(claimID)
}

// DeleteExpiredState deletes expired edits, and the markers of events whose removal from the spool is durable.
func (t *Tracker) DeleteExpiredState() error {
	if err := t.ledger.UpdateInBatches(deleteExpiredEdits); err != nil {
		return err
	}
	t.drainMu.Lock()
	defer t.drainMu.Unlock()
	pendingNames, listErr := t.spool.ListPending()
	cleanUpErr := t.spool.CleanUp()
	if err := errors.Join(listErr, cleanUpErr); err != nil {
		return err
	}
	if len(pendingNames) > 0 {
		return nil // A pending event may already be applied, and then needs its marker.
	}
	return t.ledger.UpdateInBatches(deleteAppliedMarkers)
}

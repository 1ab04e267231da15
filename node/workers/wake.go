package workers

import (
	"sync"

	"creatura/gossip/presence"
	"creatura/ledger"
	"creatura/ledger/channels"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/memory"
	"creatura/ledger/store"
	"creatura/ledger/work"
)

// The wake budget of a session. Only a prompt from its own user refills it, so any cycle of agents that wake each other
// terminates.
const (
	MaxWakesByAgents = 3
	maxWakesByUsers  = 20
)

// announcedTaskTable has an empty value under each task for which a worker was woken.
var announcedTaskTable = ledger.NewLocalTable[ledger.RawValue](store.AnnouncedTasks)

// wakeHistory is the stored record of a session's wakes.
type wakeHistory struct {
	// AgentWakeCount and UserWakeCount count the wakes since the last prompt, by the kind of author.
	AgentWakeCount int `cbor:"1,keyasint,omitempty"`
	UserWakeCount  int `cbor:"2,keyasint,omitempty"`
	// HighWaters has each channel's highest message number at the time of its last wake.
	HighWaters map[channels.ID]uint32 `cbor:"3,keyasint,omitempty"`
}

func (h *wakeHistory) refillBudget() {
	h.AgentWakeCount = 0
	h.UserWakeCount = 0
}

// WakeState is the part of a live worker that decides whether to wake it.
type WakeState struct {
	work.SessionContext
	IsIdle bool
	// PromptedAt changes with each prompt and each wake.
	PromptedAt entry.Time
	wakes      wakeHistory
}

// GetWakeState returns nil if session has no live worker.
func (t *Tracker) GetWakeState(snapshot *ledger.Snapshot, session string) *WakeState {
	stored, found := workerTable.Get(snapshot, t.makeSessionKey(session))
	if !found {
		return nil
	}
	return &WakeState{
		SessionContext: stored.SessionContext,
		IsIdle:         stored.State == presence.Idle,
		PromptedAt:     stored.PromptedAt,
		wakes:          stored.Wakes,
	}
}

// HasWakeBudget reports whether a message or a task from author may wake the worker.
func (s *WakeState) HasWakeBudget(author memory.Actor) bool {
	if author.Session == "" {
		return s.wakes.UserWakeCount < maxWakesByUsers
	}
	return s.wakes.AgentWakeCount < MaxWakesByAgents
}

// GetHighWater returns the message number up to which mentions in channel no longer wake the worker.
func (s *WakeState) GetHighWater(channel channels.ID) uint32 { return s.wakes.HighWaters[channel] }

// WakeCause is the task that wakes a worker or, if Task is zero, a mention in Channel.
type WakeCause struct {
	Author  memory.Actor
	Channel channels.ID
	// HighWater is the channel's highest message number.
	HighWater uint32
	Task      id.Hash
}

// IsTaskAnnounced reports whether a worker of this cell was woken for task. A task wakes only one.
func IsTaskAnnounced(snapshot *ledger.Snapshot, task id.Hash) bool {
	return announcedTaskTable.Has(snapshot, task[:])
}

// RecordWake charges a wake to the budget of session, and records cause so that it does not wake the session again.
func (t *Tracker) RecordWake(tx *ledger.Tx, session string, cause *WakeCause, wokenAt entry.Time) {
	update := t.loadWorker(tx, session, wokenAt)
	if cause.Author.Session == "" {
		update.Wakes.UserWakeCount++
	} else {
		update.Wakes.AgentWakeCount++
	}
	if cause.Task != (id.Hash{}) {
		announcedTaskTable.Put(tx, cause.Task[:], nil)
	} else {
		if update.Wakes.HighWaters == nil {
			update.Wakes.HighWaters = map[channels.ID]uint32{}
		}
		update.Wakes.HighWaters[cause.Channel] = cause.HighWater
	}
	update.PromptedAt = wokenAt // Any other request that waits to wake this session returns when this changes.
	update.save()
}

// AddWakeWaiter shows session as one that a mention wakes, until remove is called.
func (t *Tracker) AddWakeWaiter(session string) (remove func()) {
	t.wakeWaiters.addCount(session, 1)
	t.onPresenceChange()
	return func() {
		t.wakeWaiters.addCount(session, -1)
		t.onPresenceChange()
	}
}

// waiterCounts counts the hooks that wait to wake each session. After a restart of the node, the hooks of two turns can
// arrive in either order.
type waiterCounts struct {
	mu        sync.Mutex
	bySession map[string]int
}

func (c *waiterCounts) addCount(session string, delta int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bySession == nil {
		c.bySession = map[string]int{}
	}
	c.bySession[session] += delta
	if c.bySession[session] == 0 {
		delete(c.bySession, session)
	}
}

func (c *waiterCounts) hasWaiter(session string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.bySession[session] > 0
}

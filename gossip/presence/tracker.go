package presence

import (
	"maps"
	"sync"
	"time"

	"creatura/ledger/entry"
	"creatura/ledger/id"
)

const (
	// maxTTL limits the TTL that a sender can request.
	maxTTL = 3 * time.Minute
	// minCorrectedOffset is the smallest clock offset that ToLocalTime corrects. A smaller one may be network delay.
	minCorrectedOffset = 10 * time.Second
)

// Status is the latest presence of a cell.
type Status struct {
	Presence
	// LastSeenAt is the time of the presence, by the receiver's clock.
	LastSeenAt time.Time
	IsLive     bool

	clockOffset time.Duration
	expiresAt   time.Time
}

// ClockOffset returns how far the sender's clock is ahead. It is zero until a presence has arrived directly.
func (s Status) ClockOffset() time.Duration { return s.clockOffset }

// ToLocalTime converts a timestamp of the sender to the receiver's clock, for display. It ignores a small offset, so
// that all cells display the same time.
func (s Status) ToLocalTime(timestamp entry.Time) time.Time {
	if s.clockOffset.Abs() < minCorrectedOffset {
		return timestamp.Std()
	}
	return entry.NewTime(s.subtractOffset(timestamp)).Std()
}

func (s Status) subtractOffset(timestamp entry.Time) time.Time {
	return timestamp.Std().Add(-s.clockOffset)
}

// isSupersededBy reports whether received is newer than the status. Seq restarts with each run, so between runs only
// the timestamps give an order, and a direct message needs none.
func (s Status) isSupersededBy(received Presence, isDirect bool) bool {
	if received.BootID == s.BootID {
		return received.Seq > s.Seq
	}
	return isDirect || received.Time > s.Time
}

// Tracker holds the Status of each cell. It is safe for concurrent use, and the zero value is ready to use.
type Tracker struct {
	mu       sync.Mutex
	statuses map[id.Cell]Status
}

// Record stores an authenticated presence of cell. It returns false, and stores nothing, if the presence is stale.
//
// isDirect means that it arrived on a connection to cell. It then cannot be a replay, whatever its timestamp, and it
// gives the offset between the two clocks. The age of a forwarded presence is that of its corrected timestamp.
func (t *Tracker) Record(cell id.Cell, received Presence, isDirect bool, now time.Time) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	now = now.Round(0) // strips the monotonic reading, which does not advance during suspend
	previous, isKnown := t.statuses[cell]
	if isKnown && !previous.isSupersededBy(received, isDirect) {
		return false
	}
	status := Status{Presence: received, LastSeenAt: now, clockOffset: previous.clockOffset}
	if isDirect {
		status.clockOffset = received.Time.Std().Sub(now)
	}
	sentAt := status.subtractOffset(received.Time)
	if !isDirect && sentAt.Before(now) {
		status.LastSeenAt = sentAt
	}
	// A forwarded presence from the far future is never live, because it could be replayed until its timestamp.
	ttl := min(received.TTL, maxTTL)
	if isDirect || sentAt.Before(now.Add(ttl)) {
		status.expiresAt = status.LastSeenAt.Add(ttl)
	}
	if t.statuses == nil {
		t.statuses = map[id.Cell]Status{}
	}
	t.statuses[cell] = status
	return true
}

// Expire ends the presence of cell before its TTL, for example because its connection closed.
func (t *Tracker) Expire(cell id.Cell) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if status, ok := t.statuses[cell]; ok {
		status.expiresAt = time.Time{}
		t.statuses[cell] = status
	}
}

// DeleteCells forgets the cells that isSelected selects.
func (t *Tracker) DeleteCells(isSelected func(id.Cell) bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.statuses, func(cell id.Cell, _ Status) bool { return isSelected(cell) })
}

// GetStatus returns the status of cell at now. A status that is not live has no workers.
func (t *Tracker) GetStatus(cell id.Cell, now time.Time) Status {
	t.mu.Lock()
	defer t.mu.Unlock()
	status := t.statuses[cell]
	// The upper bound keeps a clock that was set back from extending the TTL.
	status.IsLive = now.Before(status.expiresAt) && status.expiresAt.Sub(now) <= maxTTL
	if !status.IsLive {
		status.Workers = nil
	}
	return status
}

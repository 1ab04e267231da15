package presence

import (
	"testing"
	"time"

	"creatura/ledger/entry"
	"creatura/ledger/id"
)

func TestTrackerReportsOnlyFreshPresenceAsLive(t *testing.T) {
	const (
		ttl  = 20 * time.Second
		year = 365 * 24 * time.Hour
	)
	// A step records a presence, unless seq is 0, and then checks the status.
	type step struct {
		receiverTime, senderTime time.Duration
		bootID, seq              uint64
		isDirect                 bool
		isLive                   bool
	}
	testCases := map[string][]step{
		"forwarded presence expires": {
			{receiverTime: time.Second, seq: 1, isLive: true},
			{receiverTime: ttl - time.Second, isLive: true},
			{receiverTime: ttl, isLive: false},
		},
		"old forwarded presence": {{receiverTime: time.Hour, seq: 1, isLive: false}},
		"replay, direct or forwarded": {
			{seq: 2, isDirect: true, isLive: true},
			{receiverTime: ttl, seq: 2, isDirect: true, isLive: false},
			{receiverTime: ttl, senderTime: ttl, seq: 1, isLive: false},
		},
		"replay from an earlier run": {
			{bootID: 2, seq: 1, isDirect: true, isLive: true},
			{receiverTime: ttl, bootID: 1, seq: 9, isLive: false},
		},
		"forwarded presence from the far future": {{senderTime: year, seq: 1, isLive: false}},
		"sender's clock is years ahead": {
			{senderTime: 3 * year, seq: 1, isDirect: true, isLive: true},
			{receiverTime: time.Minute, senderTime: 3*year + time.Minute, seq: 2, isLive: true},
			{receiverTime: time.Hour, senderTime: 3*year + 2*time.Minute, seq: 3, isLive: false},
		},
		"sender's clock is set back during a restart": {
			{bootID: 1, seq: 5, isDirect: true, isLive: true},
			{receiverTime: time.Minute, senderTime: -year, bootID: 2, seq: 1, isDirect: true, isLive: true},
		},
		"receiver's clock is set back": {
			{seq: 1, isDirect: true, isLive: true},
			{receiverTime: -time.Hour, isLive: false},
		},
	}
	startedAt := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	cell := id.Cell{1}
	for name, steps := range testCases {
		var tracker Tracker
		for index, step := range steps {
			now := startedAt.Add(step.receiverTime)
			if step.seq > 0 {
				received := Presence{
					BootID:  step.bootID,
					Seq:     step.seq,
					Time:    entry.NewTime(startedAt.Add(step.senderTime)),
					TTL:     ttl,
					Workers: make([]Worker, 1),
				}
				tracker.Record(cell, received, step.isDirect, now)
			}
			actual := tracker.GetStatus(cell, now)
			hasWorkers := len(actual.Workers) > 0
			if actual.IsLive != step.isLive || hasWorkers != step.isLive || actual.LastSeenAt.IsZero() {
				t.Errorf("%s, step %d: status = %+v, expected IsLive %t", name, index, actual, step.isLive)
			}
		}
	}
}

package attention

import (
	"context"

	"creatura/ledger"
	"creatura/ledger/memory"
	"creatura/node/api"
	"creatura/node/internal/database"
	"creatura/node/internal/lookup"
	"creatura/node/internal/refs"
	"creatura/node/internal/tasks"
	"creatura/node/workers"
)

func (s *Service) waitForWake(ctx context.Context, req api.WakeRequest) (api.Wake, error) {
	defer s.Tracker.AddWakeWaiter(req.Session)()
	var wake api.Wake
	var cause *workers.WakeCause
	err := s.DB.WaitUntil(ctx, req.Timeout, func(snapshot *ledger.Snapshot) (bool, error) {
		wake, cause = s.evaluateWake(snapshot, req)
		// The wait is for the turn that the first evaluation saw.
		req.PromptedAt = wake.PromptedAt
		return wake.IsOver || cause != nil, nil
	})
	if err != nil || cause == nil {
		return wake, err
	}
	// Evaluate again in the commit that charges the budget, because a concurrent waiter may have consumed the cause.
	return s.DB.Write(ctx, func(tx *ledger.Tx) (api.Wake, error) {
		wake, cause := s.evaluateWake(&tx.Snapshot, req)
		if cause != nil {
			s.Tracker.RecordWake(tx, req.Session, cause, database.Now())
		}
		return wake, nil
	})
}

// evaluateWake returns the response to req as of snapshot. The cause is nil unless the session should wake.
func (s *Service) evaluateWake(snapshot *ledger.Snapshot, req api.WakeRequest) (api.Wake, *workers.WakeCause) {
	state := s.Tracker.GetWakeState(snapshot, req.Session)
	if state == nil || req.PromptedAt != 0 && state.PromptedAt != req.PromptedAt {
		return api.Wake{IsOver: true}, nil
	}
	if !state.IsIdle {
		return api.Wake{PromptedAt: state.PromptedAt}, nil
	}
	if channelRef, cause := s.findWakingMention(snapshot, state); cause != nil {
		return api.Wake{Channel: channelRef, PromptedAt: state.PromptedAt}, cause
	}
	if cause := s.findWakingTask(snapshot, state); cause != nil {
		return api.Wake{Task: cause.Task, PromptedAt: state.PromptedAt}, cause
	}
	return api.Wake{PromptedAt: state.PromptedAt}, nil
}

// findWakingMention finds an unread mention that has not woken the worker yet and is within its wake budget. Only a
// mention by name counts, because @all would start a paid turn in every session of the fleet.
func (s *Service) findWakingMention(
	snapshot *ledger.Snapshot, state *workers.WakeState,
) (channelRef string, cause *workers.WakeCause) {
	view := snapshot.Channels()
	attendee := view.GetAttendee(s.DB.Self(), memory.Actor{Session: state.Session})
	for channelID, mentions := range view.ScanMentions(attendee) {
		for number := range mentions.ScanAbove(state.GetHighWater(channelID)) {
			stored := view.GetMessage(channelID, number)
			if stored == nil || !state.HasWakeBudget(stored.Message.Actor) {
				continue
			}
			host := snapshot.GetMemory(stored.Memory)
			if !host.CanRead(s.DB.Self()) {
				continue
			}
			channel := refs.LoadChannel(snapshot, s.Refs.NewRef(snapshot, host, stored.Message.Address))
			if channel.IsLive() && view.GetUnread(attendee, channel.Channel).Contains(number) {
				cause := &workers.WakeCause{
					Author:    stored.Message.Actor,
					Channel:   channelID,
					HighWater: channel.HighWater,
				}
				return channel.String(), cause
			}
		}
	}
	return "", nil
}

// findWakingTask finds a ready task that another actor assigned to this cell and that has woken no worker yet.
func (s *Service) findWakingTask(snapshot *ledger.Snapshot, state *workers.WakeState) *workers.WakeCause {
	for _, task := range tasks.ListReady(snapshot, s.DB.Self()) {
		content := task.Definition.Content
		if task.GetAssignee() != s.DB.Self() || content.Session == state.Session {
			continue
		}
		isInRepo := content.Repo == "" || lookup.MatchesRepo(snapshot, state.Repo, content.Repo)
		if isInRepo && state.HasWakeBudget(content.Actor) && !workers.IsTaskAnnounced(snapshot, task.ID) {
			return &workers.WakeCause{Author: content.Actor, Task: task.ID}
		}
	}
	return nil
}

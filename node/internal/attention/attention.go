// Package attention maintains the register of who watches which channel, and determines what an attendee should be
// notified of or woken for.
package attention

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"creatura/ledger"
	"creatura/ledger/channels"
	"creatura/ledger/id"
	"creatura/ledger/memory"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/internal/database"
	"creatura/node/internal/refs"
	"creatura/node/internal/server"
	"creatura/node/internal/sessions"
	"creatura/node/workers"
)

// Service manages the register, attention summaries and wake-ups.
type Service struct {
	DB       *database.DB
	Refs     refs.Resolver
	Tracker  *workers.Tracker
	Sessions *sessions.Service
}

// Register adds the service's routes.
func (s *Service) Register(router *server.Router) {
	router.Handle(api.AddRow, s.addRow)
	router.Handle(api.RemoveRow, s.removeRow)
	router.Handle(api.ListRows, s.listRows)
	router.Handle(api.GetAttention, s.getSummary)
	router.Handle(api.AckNotifications, s.acknowledgeNotifications)
	router.Handle(api.AwaitWake, s.waitForWake)
}

// Subscription is a live channel that an attendee watches and this cell can read.
type Subscription struct {
	Channel       refs.Channel
	IsMentionOnly bool
}

// ListSubscriptions applies the register, and the default that everyone watches the team channel of each App. The
// most specific row for a channel decides.
func (s *Service) ListSubscriptions(snapshot *ledger.Snapshot, attendee channels.Attendee) []Subscription {
	var rows []*channels.Row
	for _, stored := range s.filterReadableRows(snapshot, snapshot.Channels().ListRowsFor(attendee)) {
		rows = append(rows, &stored.Row)
	}
	for _, access := range snapshot.ListMemories() {
		if access.Class == memory.ClassApp {
			rows = append(rows, &channels.Row{Host: access.ID, Address: channels.TeamAddress})
		}
	}
	var subscriptions []Subscription
	isDecided := map[channels.ID]bool{}
	rootByMemory := map[id.Hash]refs.Ref{} // NewRef scans every memory.
	for _, row := range rows {
		channelID := channels.ComputeID(row.Host, row.Address)
		if isDecided[channelID] {
			continue
		}
		isDecided[channelID] = true
		host := snapshot.GetMemory(row.Host)
		if row.Role == channels.RolePost || !host.CanRead(s.DB.Self()) {
			continue
		}
		if _, isCached := rootByMemory[host.ID]; !isCached {
			rootByMemory[host.ID] = s.Refs.NewRef(snapshot, host, "")
		}
		channel := refs.LoadChannel(snapshot, rootByMemory[host.ID].WithAddress(row.Address))
		if channel.IsLive() {
			subscriptions = append(subscriptions, Subscription{Channel: channel, IsMentionOnly: row.MentionOnly})
		}
	}
	return subscriptions
}

// CountUnread counts the unread messages and mentions of attendee.
func (s Subscription) CountUnread(snapshot *ledger.Snapshot, attendee channels.Attendee) api.ChannelActivity {
	unread := snapshot.Channels().GetUnread(attendee, s.Channel.Channel)
	activity := api.ChannelActivity{Channel: s.Channel.String(), UnreadCount: unread.Count()}
	if activity.UnreadCount > 0 {
		mentions := snapshot.Channels().FilterMentioning(s.Channel.Channel, unread, attendee, channels.Everyone)
		activity.MentionCount = mentions.Count()
	}
	if s.IsMentionOnly {
		activity.UnreadCount = activity.MentionCount
	}
	return activity
}

func (s *Service) getSummary(_ context.Context, req api.AttentionRequest) (api.AttentionSummary, error) {
	var session work.SessionContext
	if req.Directory != "" {
		session = s.Sessions.Repos.Locate(req.Directory)
	}
	return s.DB.Read(func(snapshot *ledger.Snapshot) (api.AttentionSummary, error) {
		attendee, err := s.Sessions.ResolveAttendee(snapshot, req.Actor)
		if err != nil {
			return api.AttentionSummary{}, err
		}
		activities := []api.ChannelActivity{}
		for _, subscription := range s.ListSubscriptions(snapshot, attendee) {
			if activity := subscription.CountUnread(snapshot, attendee); activity.UnreadCount > 0 {
				activities = append(activities, activity)
			}
		}
		slices.SortFunc(activities, func(a, b api.ChannelActivity) int {
			return cmp.Or(b.MentionCount-a.MentionCount, strings.Compare(a.Channel, b.Channel))
		})
		notifications := s.Tracker.ListNotifications(snapshot, attendee.Session)
		notifications = notifications[:min(len(notifications), workers.MaxNotificationsPerPrompt)]
		summary := api.AttentionSummary{Channels: activities, Notifications: notifications}
		if req.Directory != "" {
			session.Session = attendee.Session
			s.addBriefing(&summary, snapshot, session, req.IsSessionStart)
		}
		return summary, nil
	})
}

func (s *Service) acknowledgeNotifications(_ context.Context, req api.AckNotificationsRequest) (api.None, error) {
	// The notifications were printed, so they are removed even if the client has disconnected.
	return api.None{}, s.DB.Update(func(tx *ledger.Tx) error {
		actor, err := s.Sessions.ResolveActor(&tx.Snapshot, req.Actor)
		if err != nil {
			return err
		}
		s.Tracker.RemoveNotifications(tx, actor.Session, req.Notifications)
		recordBriefing(tx, actor.Session, req.Receipt)
		return nil
	})
}

// Package messaging creates channels, posts and reads their messages, and links them to Slack.
package messaging

import (
	"context"

	"creatura/ledger"
	"creatura/ledger/channels"
	"creatura/node/api"
	"creatura/node/internal/attention"
	"creatura/node/internal/bridge"
	"creatura/node/internal/database"
	"creatura/node/internal/files"
	"creatura/node/internal/input"
	"creatura/node/internal/network"
	"creatura/node/internal/refs"
	"creatura/node/internal/roster"
	"creatura/node/internal/server"
	"creatura/node/internal/sessions"
	"creatura/node/internal/trust"
)

// Service manages channels and messages.
type Service struct {
	Roster    *roster.Service
	DB        *database.DB
	Network   network.Network
	Refs      refs.Resolver
	Sessions  *sessions.Service
	Attention *attention.Service
	Catalog   *files.Catalog
	Backup    *trust.Backup
	Bridge    *bridge.Bridge
}

// Register adds the service's routes.
func (s *Service) Register(router *server.Router) {
	router.Handle(api.CreateChannel, s.createChannel)
	router.Handle(api.DeleteChannel, s.deleteChannel)
	router.Handle(api.ListChannels, s.listChannels)
	router.Handle(api.LinkChannel, s.linkChannel)
	router.Handle(api.UnlinkChannel, s.unlinkChannel)

	router.Handle(api.Post, s.postMessage)
	router.Handle(api.Read, s.readMessages)
	router.Handle(api.Wait, s.waitForMessages)
	router.Handle(api.MarkShown, s.markShown)
	router.Handle(api.MarkAllRead, s.markAllRead)
	router.Handle(api.ListReaders, s.listReaders)
}

func (s *Service) describeChannel(snapshot *ledger.Snapshot, channel refs.Channel, unreadCount int) api.Channel {
	described := api.Channel{
		Ref:         channel.String(),
		Incarnation: channel.Incarnation,
		HighWater:   channel.HighWater,
		IsDeleted:   channel.Deleted,
	}
	if channel.Deleted {
		return described
	}
	if winner := snapshot.Channels().FindSupersedingChannel(channel.Ref.Memory, channel.Channel); winner != nil {
		described.ClosedBy = channel.Ref.WithAddress(winner.Address).String()
	}
	described.UnreadCount = unreadCount
	described.Link = s.describeLink(snapshot, channel)
	return described
}

// getChannel loads the channel at ref, and describes it with the unread count of actor.
func (s *Service) getChannel(snapshot *ledger.Snapshot, ref refs.Ref, actor api.Actor) (api.Channel, error) {
	attendee, err := s.Sessions.ResolveAttendee(snapshot, actor)
	if err != nil {
		return api.Channel{}, err
	}
	channel := refs.LoadChannel(snapshot, ref)
	unread := snapshot.Channels().GetUnread(attendee, channel.Channel)
	return s.describeChannel(snapshot, channel, unread.Count()), nil
}

func (s *Service) listChannels(_ context.Context, req api.ChannelsRequest) ([]api.Channel, error) {
	return s.DB.Read(func(snapshot *ledger.Snapshot) ([]api.Channel, error) {
		attendee, err := s.Sessions.ResolveAttendee(snapshot, req.Actor)
		if err != nil {
			return nil, err
		}
		countUnread := snapshot.Channels().NewUnreadCounter(attendee)
		listed := []api.Channel{}
		for _, access := range snapshot.ListMemories() {
			if !s.Refs.CanRead(access) {
				continue
			}
			root := s.Refs.NewRef(snapshot, access, "")
			for _, state := range snapshot.Channels().ListUnder(access, "") {
				if req.All || state.IsLive() {
					channel := refs.Channel{Channel: state, Ref: root.WithAddress(state.Address)}
					listed = append(listed, s.describeChannel(snapshot, channel, countUnread(state)))
				}
			}
		}
		return listed, nil
	})
}

func (s *Service) createChannel(ctx context.Context, req api.ChannelRequest) (api.Channel, error) {
	if err := input.RejectCredential(req.Ref); err != nil {
		return api.Channel{}, err
	}
	return s.DB.WriteOnce(ctx, func(tx *ledger.Tx) (api.Channel, error) {
		ref, err := s.Refs.ResolveWritable(&tx.Snapshot, refs.ExpandChannelRef(req.Ref))
		if err != nil {
			return api.Channel{}, err
		}
		existing := refs.LoadChannel(&tx.Snapshot, ref)
		if err := checkAddressAvailable(&tx.Snapshot, existing); err != nil {
			return api.Channel{}, err
		}
		change := &channels.ChannelChange{Address: ref.Address, Incarnation: existing.Incarnation + 1}
		if _, err := tx.AppendIn(ref.Memory, change, database.Now()); err != nil {
			return api.Channel{}, err
		}
		return s.getChannel(&tx.Snapshot, ref, req.Actor)
	})
}

// checkAddressAvailable fails unless a channel can be created at the address of existing.
func checkAddressAvailable(snapshot *ledger.Snapshot, existing refs.Channel) error {
	if existing.Deleted {
		return nil
	}
	ref := existing.Ref
	if existing.IsLive() {
		const format = "%s: channel %s exists already; post in it, or choose another address"
		return api.Errorf(api.OverlapsChannel, format, api.OverlapsChannel, ref)
	}
	if others := snapshot.Channels().ListOverlapping(ref.Memory, ref.Address); len(others) > 0 {
		const format = "%s: %s overlaps channel %s, whose address stays taken even once it is deleted; choose another"
		return api.Errorf(api.OverlapsChannel, format, api.OverlapsChannel, ref, ref.WithAddress(others[0].Address))
	}
	for stored := range snapshot.Notes().ScanUnder(ref.Memory.ID, ref.Address) {
		const format = "a channel at %s would make the note %s read-only; move that first, or choose another address"
		return api.Errorf(api.Conflict, format, ref, ref.WithAddress(stored.Note.Address))
	}
	return nil
}

func (s *Service) deleteChannel(ctx context.Context, req api.ChannelRequest) (api.Channel, error) {
	return s.DB.WriteOnce(ctx, func(tx *ledger.Tx) (api.Channel, error) {
		channel, err := s.Refs.FindWritableChannel(&tx.Snapshot, req.Ref)
		if err != nil {
			return api.Channel{}, err
		}
		change := &channels.ChannelChange{Target: channel.Target(), Deleted: true}
		if _, err := tx.AppendIn(channel.Ref.Memory, change, database.Now()); err != nil {
			return api.Channel{}, err
		}
		return s.getChannel(&tx.Snapshot, channel.Ref, req.Actor)
	})
}

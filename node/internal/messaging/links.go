package messaging

import (
	"context"
	"slices"
	"strings"
	"time"

	"creatura/gossip"
	"creatura/gossip/syncutil"
	"creatura/ledger"
	"creatura/ledger/channels"
	"creatura/ledger/codec"
	"creatura/ledger/id"
	"creatura/ledger/memory"
	"creatura/node/api"
	"creatura/node/internal/bridge"
	"creatura/node/internal/database"
	"creatura/node/internal/lookup"
	"creatura/node/internal/network"
	"creatura/node/internal/refs"
)

const (
	// linkSyncTimeout bounds how long a link waits for the first sync with a connected peer.
	linkSyncTimeout      = 30 * time.Second
	linkSyncPollInterval = 20 * time.Millisecond
)

// WaitForFirstSync blocks until every connected peer has completed or failed a sync since this node started. From
// that sync, a home that was restored from a backup gets the checkpoints that its links wrote after the backup.
func (s *Service) WaitForFirstSync(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, linkSyncTimeout)
	defer cancel()
	s.Network.ListRemotes(ctx) // It waits for the first connections of a node that has just started.
	isSyncing := func(peer gossip.PeerStatus) bool {
		return peer.IsConnected && peer.Err == nil && peer.SyncedAt.Before(s.DB.Lifecycle.StartedAt())
	}
	for slices.ContainsFunc(s.Network.ListPeers(), isSyncing) {
		if !syncutil.Sleep(ctx, linkSyncPollInterval) {
			return
		}
	}
}

// describeLink returns nil if the channel's messages do not leave the fleet.
func (s *Service) describeLink(snapshot *ledger.Snapshot, channel refs.Channel) *api.Link {
	if !isLinked(channel) {
		return nil
	}
	carrier := channel.Link.Version.Cell
	if !channel.Ref.Memory.CanWrite(carrier) {
		return nil
	}
	carrierName := lookup.GetCellName(snapshot, carrier)
	link := &api.Link{Provider: channel.Link.Provider, Destination: channel.Link.Destination, Carrier: carrierName}
	if carrier == s.DB.Self() {
		link.PendingCount = bridge.GetPendingNumbers(snapshot, channel.Channel).Count()
		link.Problem = s.Bridge.GetStatus(channel.ID).Problem
	}
	return link
}

func isLinked(channel refs.Channel) bool { return channel.Link != nil && channel.Link.Provider != "" }

// OwnLink is a link that this cell carries.
type OwnLink struct {
	api.Link
	ChannelRef string
	// ResetAt is when the link last lost its progress, or zero.
	ResetAt time.Time
}

// ListOwnLinks returns the links of live channels that this cell carries.
func (s *Service) ListOwnLinks(snapshot *ledger.Snapshot) []OwnLink {
	var links []OwnLink
	for _, access := range snapshot.ListMemories() {
		for _, state := range snapshot.Channels().ListUnder(access, "") {
			if !state.IsLive() || state.Link == nil || state.Link.Version.Cell != s.DB.Self() {
				continue
			}
			channel := refs.Channel{Channel: state, Ref: s.Refs.NewRef(snapshot, access, state.Address)}
			if link := s.describeLink(snapshot, channel); link != nil {
				resetAt := s.Bridge.GetStatus(channel.ID).ResetAt
				links = append(links, OwnLink{Link: *link, ChannelRef: channel.String(), ResetAt: resetAt})
			}
		}
	}
	return links
}

// RenderForBridge implements [bridge.Bridge.Render].
func RenderForBridge(snapshot *ledger.Snapshot, stored *channels.StoredMessage) (heading, text string) {
	message := &stored.Message
	heading = lookup.GetAuthor(snapshot, stored.Version.Cell, message.Actor).Title()
	if message.ReplyTo != (id.Hash{}) {
		if parent, err := findMessage(snapshot, message.ReplyTo.String()); err == nil {
			heading += ", in reply to " + lookup.GetAuthor(snapshot, parent.Version.Cell, parent.Message.Actor).Name
		}
	}
	if message.File != (id.Hash{}) {
		heading += ", with a file that stays in the fleet"
	}
	return heading, message.Text
}

func (s *Service) linkChannel(ctx context.Context, req api.LinkRequest) (api.Channel, error) {
	account := bridge.Account{
		SlackChannel: strings.TrimSpace(req.Destination),
		Token:        codec.StripWhitespace(req.Token),
		BaseURL:      req.BaseURL,
	}
	if err := memory.ValidateName(strings.TrimPrefix(account.SlackChannel, "#")); err != nil {
		const format = "%.80q is not a Slack channel; give its id, such as C0123456789"
		return api.Channel{}, api.Errorf(api.Usage, format, req.Destination)
	}
	if account.Token == "" {
		return api.Channel{}, api.WithHint(api.Errorf(api.Usage, "the token is empty"), api.HintProvideSlackToken)
	}
	channel, err := s.findWritableChannel(req.Ref)
	if err != nil {
		return api.Channel{}, err
	}
	if err := account.Verify(ctx); err != nil {
		return api.Channel{}, err
	}
	return s.replaceRoute(ctx, channel, func(tx *ledger.Tx) (*bridge.Route, error) {
		return s.writeLink(tx, req.Ref, account)
	})
}

func (s *Service) unlinkChannel(ctx context.Context, req api.ChannelRequest) (api.Channel, error) {
	channel, err := s.findWritableChannel(req.Ref)
	if err != nil {
		return api.Channel{}, err
	}
	return s.replaceRoute(ctx, channel, func(tx *ledger.Tx) (*bridge.Route, error) {
		return nil, s.writeUnlink(tx, req.Ref)
	})
}

func (s *Service) findWritableChannel(text string) (refs.Channel, error) {
	return s.DB.Read(func(snapshot *ledger.Snapshot) (refs.Channel, error) {
		return s.Refs.FindWritableChannel(snapshot, text)
	})
}

// replaceRoute commits write and makes its result, which may be nil, the bridge's route for channel.
func (s *Service) replaceRoute(
	ctx context.Context, channel refs.Channel, write func(*ledger.Tx) (*bridge.Route, error),
) (api.Channel, error) {
	err := s.Bridge.ReplaceRoute(channel.ID, func() (*bridge.Route, error) { return s.DB.Write(ctx, write) })
	if err != nil {
		return api.Channel{}, err
	}
	// Writers must see the link immediately, and a former carrier must stop.
	network.SyncAll(ctx, s.Network, false)
	return s.DB.Read(func(snapshot *ledger.Snapshot) (api.Channel, error) {
		return s.getChannel(snapshot, channel.Ref.Reload(snapshot), api.Actor{})
	})
}

func (s *Service) writeLink(tx *ledger.Tx, channelRef string, account bridge.Account) (*bridge.Route, error) {
	channel, err := s.Refs.FindWritableChannel(&tx.Snapshot, channelRef)
	if err != nil {
		return nil, err
	}
	route := &bridge.Route{
		Account: account, Memory: channel.Ref.Memory.ID, Address: channel.Ref.Address, Incarnation: channel.Incarnation,
	}
	existing := channel.Link
	isOwnSlackLink := existing != nil && existing.Version.Cell == s.DB.Self() && existing.Provider == bridge.Slack
	if isOwnSlackLink && existing.Destination == account.SlackChannel {
		// Only the token changes, so the pending messages are still sent.
		route.Link = existing.Version.Hash
		route.LinkOrder = existing.Version.Order
		return route, nil
	}
	now := database.Now()
	link := &channels.Link{
		Target:      channel.Target(),
		Order:       channel.Order.Next(now),
		Provider:    bridge.Slack,
		Destination: account.SlackChannel,
	}
	written, err := tx.AppendIn(channel.Ref.Memory, link, now)
	if err != nil {
		return nil, err
	}
	bridge.InitProgress(tx, channel.Channel)
	route.Link = written.Hash
	route.LinkOrder = link.Order
	return route, nil
}

func (s *Service) writeUnlink(tx *ledger.Tx, channelRef string) error {
	channel, err := s.Refs.FindWritableChannel(&tx.Snapshot, channelRef)
	if err != nil {
		return err
	}
	if !isLinked(channel) {
		return api.WithHint(api.Errorf(api.NotFound, "%s is not linked", channel), api.HintListLinkedChannels)
	}
	now := database.Now()
	unlink := &channels.Link{Target: channel.Target(), Order: channel.Order.Next(now)}
	_, err = tx.AppendIn(channel.Ref.Memory, unlink, now)
	return err
}

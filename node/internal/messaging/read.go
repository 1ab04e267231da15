package messaging

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"creatura/ledger"
	"creatura/ledger/channels"
	"creatura/node/api"
	"creatura/node/internal/attention"
	"creatura/node/internal/database"
	"creatura/node/internal/lookup"
	"creatura/node/internal/refs"
)

// isForward reports whether the page of req starts at the oldest selected message.
func isForward(req api.ReadRequest) bool { return req.Unread || req.After != nil }

// isFiltered reports whether req skips messages, in which case its page must not advance the read marker.
func isFiltered(req api.ReadRequest) bool { return req.Thread != "" || req.Mentions }

func (s *Service) readMessages(ctx context.Context, req api.ReadRequest) (api.Page, error) {
	isInvalidBefore := (req.Before != "" || req.From != "") && (isForward(req) || isFiltered(req)) ||
		req.Before != "" && req.From != ""
	isInvalidIncarnation := req.Incarnation != 0 && (isForward(req) || req.Mentions)
	if isInvalidBefore || isInvalidIncarnation {
		cause := api.Errorf(api.Usage, "paging through a whole transcript cannot be combined with another selection")
		return api.Page{}, api.WithHint(cause, api.HintPageWithoutFilters)
	}
	var page api.Page
	err := s.DB.WaitUntil(ctx, req.Timeout, func(snapshot *ledger.Snapshot) (bool, error) {
		channel, err := s.Refs.FindReadableChannel(snapshot, req.Ref)
		if err != nil {
			return false, err
		}
		if req.Incarnation == 0 {
			if err := channel.CheckLive(); err != nil {
				return false, err
			}
		}
		page, err = s.buildPage(snapshot, channel, req)
		return len(page.Messages) > 0, err
	})
	page.IsStopping = s.DB.Lifecycle.IsStopping()
	return page, err
}

func (s *Service) waitForMessages(ctx context.Context, req api.WaitRequest) (api.Page, error) {
	page := api.Page{Messages: []api.Message{}}
	err := s.DB.WaitUntil(ctx, req.Timeout, func(snapshot *ledger.Snapshot) (bool, error) {
		attendee, err := s.Sessions.ResolveAttendee(snapshot, req.Actor)
		if err != nil {
			return false, err
		}
		subscriptions, err := s.selectSubscriptions(snapshot, attendee, req.Refs)
		if err != nil {
			return false, err
		}
		for _, subscription := range subscriptions {
			if subscription.CountUnread(snapshot, attendee).UnreadCount > 0 {
				readRequest := api.ReadRequest{
					Actor:        req.Actor,
					Unread:       true,
					Limit:        req.Limit,
					MaxTextBytes: req.MaxTextBytes,
				}
				page, err = s.buildPage(snapshot, subscription.Channel, readRequest)
				return true, err
			}
		}
		return false, nil
	})
	page.IsStopping = s.DB.Lifecycle.IsStopping()
	return page, err
}

// selectSubscriptions returns the channels of channelRefs or, if it is empty, those that attendee watches.
func (s *Service) selectSubscriptions(
	snapshot *ledger.Snapshot, attendee channels.Attendee, channelRefs []string,
) ([]attention.Subscription, error) {
	if len(channelRefs) == 0 {
		return s.Attention.ListSubscriptions(snapshot, attendee), nil
	}
	var subscriptions []attention.Subscription
	for _, text := range channelRefs {
		channel, err := s.Refs.FindReadableChannel(snapshot, text)
		if err != nil {
			return nil, err
		}
		if err := channel.CheckLive(); err != nil {
			return nil, err
		}
		subscriptions = append(subscriptions, attention.Subscription{Channel: channel})
	}
	return subscriptions, nil
}

func (s *Service) buildPage(snapshot *ledger.Snapshot, channel refs.Channel, req api.ReadRequest) (api.Page, error) {
	if req.Limit < 0 || req.Limit > api.MaxPageSize {
		cause := api.Errorf(api.Usage, "a page has 1 to %d messages, not %d", api.MaxPageSize, req.Limit)
		return api.Page{}, api.WithHint(cause, api.HintPageBackward)
	}
	attendee, err := s.Sessions.ResolveAttendee(snapshot, req.Actor)
	if err != nil {
		return api.Page{}, err
	}
	unread := snapshot.Channels().GetUnread(attendee, channel.Channel)
	numbers, err := selectNumbers(snapshot, channel, req, attendee, unread)
	if err != nil {
		return api.Page{}, err
	}
	page := api.Page{
		Channel:  s.describeChannel(snapshot, channel, unread.Count()),
		Messages: []api.Message{},
		Next:     channel.HighWater,
		Caveats:  refs.ListKeyCaveats(snapshot, channel.Ref.Memory),
	}
	if err := s.Refs.CheckWrite(snapshot, channel.Ref); err != nil {
		page.ReadOnlyReason = err.Error()
	}
	messages, firstOmitted := loadMessages(snapshot, channel, req, numbers)
	page.HasMore = firstOmitted != 0
	if page.HasMore && isForward(req) {
		page.Next = firstOmitted - 1
	}

	names := lookup.NewNameCache(snapshot)
	var shownNumbers []uint32
	for _, stored := range messages {
		described := s.describeMessage(snapshot, page.Channel.Ref, stored, names)
		described.IsUnread = unread.Contains(stored.Number)
		if described.IsUnread {
			shownNumbers = append(shownNumbers, stored.Number)
		}
		page.Messages = append(page.Messages, described)
	}
	// The read marker advances only from the first unread message on.
	if !isFiltered(req) && len(shownNumbers) > 0 && slices.Contains(shownNumbers, unread.Minimum()) {
		page.Shown = &api.Shown{
			Session: attendee.Session, Tool: req.Tool,
			Memory: channel.Ref.Memory.ID, Address: channel.Ref.Address, Numbers: shownNumbers,
		}
	}
	return page, nil
}

// loadMessages loads numbers up to the limit and budget of req, and sorts the messages in transcript order.
// firstOmitted is the first number that did not fit, or zero.
func loadMessages(
	snapshot *ledger.Snapshot, channel refs.Channel, req api.ReadRequest, numbers iter.Seq[uint32],
) (messages []*channels.StoredMessage, firstOmitted uint32) {
	maxCount := cmp.Or(req.Limit, api.DefaultPageSize)
	textBytes := 0
	for number := range numbers {
		stored := snapshot.Channels().GetMessage(channel.ID, number)
		if stored == nil {
			continue
		}
		textBytes += len(stored.Message.Text)
		isOverBudget := req.MaxTextBytes > 0 && textBytes > req.MaxTextBytes && len(messages) > 0
		if len(messages) == maxCount || isOverBudget {
			firstOmitted = number
			break
		}
		messages = append(messages, stored)
	}
	slices.SortFunc(messages, (*channels.StoredMessage).Compare)
	return messages, firstOmitted
}

// selectNumbers yields the message numbers that req selects: ascending if it is forward or has From, and otherwise
// descending.
func selectNumbers(
	snapshot *ledger.Snapshot, channel refs.Channel, req api.ReadRequest,
	attendee channels.Attendee, unread *channels.NumberSet,
) (iter.Seq[uint32], error) {
	view := snapshot.Channels()
	incarnation := cmp.Or(req.Incarnation, channel.Incarnation)
	if incarnation > channel.Incarnation {
		const format = "%s has had %d incarnations; give one of those"
		return nil, api.Errorf(api.NotFound, format, channel, channel.Incarnation)
	}
	selected := &channel.MessageNumbers
	if req.Unread {
		selected = unread
	}
	if req.Mentions {
		selected = view.FilterMentioning(channel.Channel, selected, attendee, channels.Everyone)
	}
	if req.Thread != "" {
		member, err := findMessageIn(snapshot, channel.Ref, incarnation, req.Thread)
		if err != nil {
			return nil, err
		}
		thread := view.GetThread(channel.ID, member.ThreadRoot())
		if req.Unread || req.Mentions {
			thread.And(&selected.Bitmap)
		}
		selected = thread
	}
	switch {
	case req.After != nil:
		return selected.ScanAbove(*req.After), nil
	case req.Unread:
		return selected.ScanAbove(0), nil
	case isFiltered(req):
		return roaring.Backward(&selected.Bitmap), nil
	case req.Before != "":
		before, err := findMessageIn(snapshot, channel.Ref, incarnation, req.Before)
		if err != nil {
			return nil, err
		}
		return view.ScanBackward(channel.ID, incarnation, before), nil
	case req.From != "":
		first, err := findMessageIn(snapshot, channel.Ref, incarnation, req.From)
		if err != nil {
			return nil, err
		}
		return reverseUpTo(view.ScanBackward(channel.ID, incarnation, nil), first.Number), nil
	}
	return view.ScanBackward(channel.ID, incarnation, nil), nil
}

// reverseUpTo yields numbers up to and including last, in reverse. The transcript's index is ordered newest first.
func reverseUpTo(numbers iter.Seq[uint32], last uint32) iter.Seq[uint32] {
	var collected []uint32
	for number := range numbers {
		if collected = append(collected, number); number == last {
			break
		}
	}
	slices.Reverse(collected)
	return slices.Values(collected)
}

func (s *Service) markAllRead(ctx context.Context, req api.MarkAllRequest) (api.Channel, error) {
	shown, err := s.DB.Read(func(snapshot *ledger.Snapshot) (api.Shown, error) {
		channel, err := s.Refs.FindReadableChannel(snapshot, req.Ref)
		if err != nil {
			return api.Shown{}, err
		}
		numbers := slices.DeleteFunc(channel.MessageNumbers.ToArray(), func(number uint32) bool {
			return number > req.HighWater
		})
		return api.Shown{Memory: channel.Ref.Memory.ID, Address: channel.Ref.Address, Numbers: numbers}, nil
	})
	if err != nil {
		return api.Channel{}, err
	}
	return s.markShown(ctx, shown)
}

func (s *Service) markShown(ctx context.Context, req api.Shown) (api.Channel, error) {
	return s.DB.Write(ctx, func(tx *ledger.Tx) (api.Channel, error) {
		snapshot := &tx.Snapshot
		actor, err := s.Sessions.ResolveActor(snapshot, req.Actor)
		if err != nil {
			return api.Channel{}, err
		}
		ref := s.Refs.NewRef(snapshot, tx.GetMemory(req.Memory), req.Address)
		if err := s.Refs.CheckRead(snapshot, ref); err != nil {
			return api.Channel{}, err
		}
		if err := refs.LoadChannel(snapshot, ref).CheckExists(); err != nil {
			return api.Channel{}, err
		}
		if err := tx.MarkShown(ref.Memory, ref.Address, actor, req.Numbers, database.Now()); err != nil {
			return api.Channel{}, err
		}
		return s.getChannel(snapshot, ref, actor)
	})
}

func (s *Service) listReaders(_ context.Context, req api.ReadersRequest) ([]api.Reader, error) {
	return s.DB.Read(func(snapshot *ledger.Snapshot) ([]api.Reader, error) {
		stored, err := findMessage(snapshot, req.ID)
		if err != nil {
			return nil, err
		}
		ref := s.Refs.NewRef(snapshot, snapshot.GetMemory(stored.Memory), stored.Message.Address)
		if err := s.Refs.CheckRead(snapshot, ref); err != nil {
			return nil, err
		}
		names := lookup.NewNameCache(snapshot)
		readers := []api.Reader{}
		for _, reader := range snapshot.Channels().ListReaders(stored) {
			author := names.GetAuthor(reader.Cell, reader.Actor)
			readers = append(readers, api.Reader{Author: author, ReadAt: reader.Time.Std()})
		}
		slices.SortFunc(readers, func(a, b api.Reader) int { return a.ReadAt.Compare(b.ReadAt) })
		return readers, nil
	})
}

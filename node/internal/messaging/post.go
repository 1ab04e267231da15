package messaging

import (
	"context"
	"fmt"
	"slices"

	"creatura/ledger"
	"creatura/ledger/channels"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/memory"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/internal/attendees"
	"creatura/node/internal/database"
	"creatura/node/internal/input"
	"creatura/node/internal/lookup"
	"creatura/node/internal/network"
	"creatura/node/internal/refs"
)

func findMessage(snapshot *ledger.Snapshot, text string) (*channels.StoredMessage, error) {
	return lookup.FindByPrefix(text, lookup.ObjectType[*channels.StoredMessage]{
		Name: "message", ListHint: api.HintListMessages, Scan: snapshot.Channels().FindMessages,
		Format: func(stored *channels.StoredMessage) string { return stored.Version.Hash.Short() },
	})
}

// findMessageIn is findMessage within one incarnation of the channel at ref.
func findMessageIn(
	snapshot *ledger.Snapshot, ref refs.Ref, incarnation uint32, text string,
) (*channels.StoredMessage, error) {
	stored, err := findMessage(snapshot, text)
	if err != nil {
		return nil, err
	}
	isInChannel := stored.Memory == ref.Memory.ID && stored.Message.Address == ref.Address
	if !isInChannel || stored.Message.Incarnation != incarnation {
		const format = "message %s is not in %s, but in another channel or another incarnation of this one"
		return nil, api.Errorf(api.NotFound, format, stored.Version.Hash.Short(), ref)
	}
	return stored, nil
}

func (s *Service) describeMessage(
	snapshot *ledger.Snapshot, channelRef string, stored *channels.StoredMessage, names *lookup.NameCache,
) api.Message {
	message := &stored.Message
	mentionNames := []string{}
	for _, mention := range message.Mentions {
		mentionNames = append(mentionNames, mention.Name)
	}
	return api.Message{
		ID:       stored.Version.Hash,
		Number:   stored.Number,
		Channel:  channelRef,
		Author:   names.GetAuthor(stored.Version.Cell, message.Actor),
		Text:     message.Text,
		Time:     stored.Version.Time.Std(),
		Mentions: slices.Compact(mentionNames),
		ReplyTo:  message.ReplyTo,
		Thread:   message.Thread,
		File:     s.describeAttachment(snapshot, message.File),
	}
}

// describeAttachment returns nil for a zero fileID, and only the id for a file whose entry is missing.
func (s *Service) describeAttachment(snapshot *ledger.Snapshot, fileID id.Hash) *api.Attachment {
	if fileID == (id.Hash{}) {
		return nil
	}
	record, err := lookup.FindFile(snapshot, fileID.String())
	if err != nil {
		return &api.Attachment{ID: fileID}
	}
	return s.Catalog.DescribeAttachment(snapshot, record)
}

// postResult is the stored response of a post, so its JSON must stay compatible across an upgrade.
type postResult struct {
	Posted api.Posted `json:"Posted"`
	Entry  id.Ref     `json:"Entry"`
}

func (s *Service) postMessage(ctx context.Context, req api.PostRequest) (api.Posted, error) {
	if err := input.SanitizeRequiredText(ctx, "message", &req.Text); err != nil {
		return api.Posted{}, err
	}
	result, err := s.DB.WriteOnce(ctx, func(tx *ledger.Tx) (postResult, error) { return s.writeMessage(tx, req) })
	if err != nil {
		return api.Posted{}, err
	}
	result.Posted.Delivery = network.DeliverEntry(ctx, s.Network, result.Entry)
	return result.Posted, nil
}

func (s *Service) writeMessage(tx *ledger.Tx, req api.PostRequest) (postResult, error) {
	snapshot := &tx.Snapshot
	channel, err := s.Refs.FindWritableChannel(snapshot, req.Ref)
	if err != nil {
		return postResult{}, err
	}
	if winner := snapshot.Channels().FindSupersedingChannel(channel.Ref.Memory, channel.Channel); winner != nil {
		const format = "%s: %s is closed, because %s overlaps it and was created concurrently; post there"
		winnerRef := channel.Ref.WithAddress(winner.Address)
		return postResult{}, api.Errorf(api.OverlapsChannel, format, api.OverlapsChannel, channel, winnerRef)
	}
	message, caveats, err := s.buildMessage(snapshot, channel, req)
	if err != nil {
		return postResult{}, err
	}
	caveats = append(caveats, s.listAudienceCaveats(snapshot, channel, message.Mentions)...)

	now := database.Now()
	message.Order = channel.Order.Next(now)
	written, err := tx.AppendIn(channel.Ref.Memory, message, now)
	if err != nil {
		return postResult{}, err
	}
	if message.File != (id.Hash{}) && s.DB.Role() == identity.RoleMember {
		if err := s.Catalog.InformGuests(tx, channel.Ref.Memory); err != nil {
			return postResult{}, err
		}
	}
	if message.File != (id.Hash{}) {
		caveats = append(listAttachmentCaveats(snapshot, channel.Ref.Memory, tx.Work.GetFile(message.File)), caveats...)
	}
	stored := &channels.StoredMessage{
		Version: memory.NewVersion(written, message.Order), Number: channel.HighWater + 1, Message: *message,
	}
	described := s.describeMessage(snapshot, channel.String(), stored, lookup.NewNameCache(snapshot))
	return postResult{Posted: api.Posted{Message: described, Caveats: caveats}, Entry: written.Ref}, nil
}

// buildMessage resolves the author, parent, attachment and mentions of req.
func (s *Service) buildMessage(
	snapshot *ledger.Snapshot, channel refs.Channel, req api.PostRequest,
) (message *channels.Message, caveats []string, err error) {
	actor, err := s.Sessions.ResolveActor(snapshot, req.Actor)
	if err != nil {
		return nil, nil, err
	}
	message = &channels.Message{Target: channel.Target(), Text: req.Text, Actor: actor}
	if req.ReplyTo != "" {
		parent, err := findMessageIn(snapshot, channel.Ref, channel.Incarnation, req.ReplyTo)
		if err != nil {
			return nil, nil, err
		}
		message.ReplyTo = parent.Version.Hash
		message.Thread = parent.ThreadRoot()
	}
	if req.File != "" {
		record, err := lookup.FindFile(snapshot, req.File)
		if err != nil {
			return nil, nil, err
		}
		message.File = record.Hash
	}
	mentions, unknownNames, err := attendees.ParseMentions(snapshot, s.DB.Self(), req.Text)
	if err != nil {
		return nil, nil, err
	}
	message.Mentions = mentions
	if len(unknownNames) > 0 {
		const format = "Nobody is called %s, so that is plain text."
		caveats = append(caveats, fmt.Sprintf(format, lookup.FormatStrings(unknownNames)))
	}
	return message, caveats, nil
}

// listAttachmentCaveats returns one caveat if some members of a memory are not recipients of record.
func listAttachmentCaveats(snapshot *ledger.Snapshot, access *memory.Access, record *work.File) []string {
	wraps := snapshot.Work.GetWraps(record)
	excluded := slices.DeleteFunc(access.ListMembers(), func(cell id.Cell) bool { return wraps[cell] != nil })
	if len(excluded) == 0 {
		return nil
	}
	const format = "The file is not shared with %s; `creatura cell grant %s` adds recipients."
	list := lookup.FormatList(excluded, func(cell id.Cell) string { return lookup.GetCellName(snapshot, cell) })
	return []string{fmt.Sprintf(format, list, record.Hash.Short())}
}

// listGuestCaveats returns one caveat if a text in the memory of access is read outside the author's fleet.
func listGuestCaveats(snapshot *ledger.Snapshot, access *memory.Access) []string {
	if snapshot.Trust().GetRole(snapshot.Self()) == identity.RoleGuest {
		return []string{"This channel belongs to another person's fleet, in which this computer is a guest."}
	}
	guests := access.ListGuests()
	if len(guests) == 0 {
		return nil
	}
	list := lookup.FormatList(guests, func(cell id.Cell) string { return lookup.GetCellName(snapshot, cell) })
	return []string{fmt.Sprintf("This channel is also read outside the fleet, by %s.", list)}
}

// listAudienceCaveats reports where the readers of a message may differ from what its author expects.
func (s *Service) listAudienceCaveats(
	snapshot *ledger.Snapshot, channel refs.Channel, mentions []channels.Mention,
) []string {
	var caveats []string
	for _, mention := range mentions {
		if mention.Attendee == channels.Everyone {
			continue
		}
		cells := lookup.ListCreaturaCells(snapshot, mention.Attendee.Creatura)
		if !slices.ContainsFunc(cells, channel.Ref.Memory.CanRead) {
			caveats = append(caveats, fmt.Sprintf("@%s cannot read this channel.", mention.Name))
		} else if mention.Attendee.Session != "" {
			caveats = append(caveats, "@"+mention.Name+" "+s.describeArrival(snapshot, mention.Attendee, cells))
		}
	}
	caveats = append(caveats, listGuestCaveats(snapshot, channel.Ref.Memory)...)
	caveats = append(caveats, s.Backup.ListRestoreCaveats(snapshot)...)
	if link := s.describeLink(snapshot, channel); link != nil {
		const format = "This channel is linked, so the text also leaves the fleet for %s."
		caveats = append(caveats, fmt.Sprintf(format, link.Provider))
	}
	return caveats
}

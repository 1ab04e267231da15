package channels

import (
	"bytes"
	"iter"
	"maps"
	"slices"

	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/memory"
	"creatura/ledger/store"
)

func makeSeenKey(attendee Attendee, channelID ID) []byte {
	return store.SeenNumbers.Key(attendee.computeKeyPart(), channelID[:])
}

// editSeenNumbers returns the numbers of the messages that a local attendee was shown or wrote. It is a set, because
// a single watermark would skip a message that is temporarily unauthorized.
func (v View) editSeenNumbers(attendee Attendee, channelID ID) *NumberSet {
	return store.Edit[NumberSet](v.txn, makeSeenKey(attendee, channelID))
}

// GetUnread returns the messages of channel that a local attendee has not seen.
func (v View) GetUnread(attendee Attendee, channel *Channel) *NumberSet {
	var seen NumberSet
	v.txn.Get(makeSeenKey(attendee, channel.ID), &seen)
	return channel.MessageNumbers.Difference(&seen)
}

// NewUnreadCounter returns a function that counts a local attendee's unread messages in a channel. For many channels
// it is faster than GetUnread.
func (v View) NewUnreadCounter(attendee Attendee) func(*Channel) int {
	seenByChannel := map[ID]*NumberSet{}
	for channelID, seen := range store.ScanValues[NumberSet](v.txn, store.SeenNumbers.Key(attendee.computeKeyPart())) {
		seenByChannel[ID(channelID)] = seen
	}
	return func(channel *Channel) int {
		unreadCount := channel.MessageNumbers.Count()
		if seen := seenByChannel[channel.ID]; seen != nil {
			unreadCount -= int(channel.MessageNumbers.AndCardinality(&seen.Bitmap))
		}
		return unreadCount
	}
}

// AdvancePosition marks a local attendee's unread messages as seen, in ascending order, up to the first that is not
// among shownNumbers. It returns the positions for a ReadMarker, which are empty if it marked nothing.
func (v View) AdvancePosition(attendee Attendee, channel *Channel, shownNumbers []uint32) []StreamPosition {
	var shown NumberSet
	shown.AddMany(shownNumbers)
	positions := map[id.Key]StreamPosition{}
	for number := range v.GetUnread(attendee, channel).ScanAbove(0) {
		message := v.GetMessage(channel.ID, number)
		if message == nil || !shown.Contains(number) {
			break
		}
		v.editSeenNumbers(attendee, channel.ID).Add(number)
		ref := id.Ref{Seq: message.Seq, Hash: message.Version.Hash}
		positions[message.Stream] = StreamPosition{Stream: message.Stream, Last: ref, Checksum: message.StreamChecksum}
	}
	return slices.SortedFunc(maps.Values(positions), func(a, b StreamPosition) int {
		return bytes.Compare(a.Stream[:], b.Stream[:])
	})
}

// Receipt is the furthest position that one attendee has published for one stream from one cell.
type Receipt struct {
	_        struct{} `cbor:",toarray"`
	Cell     id.Cell
	Actor    memory.Actor
	Time     entry.Time
	Position StreamPosition
}

// isSupersededBy reports whether position is further than the receipt's, or equal and published earlier.
func (r *Receipt) isSupersededBy(position StreamPosition, publishedAt entry.Time) bool {
	order := position.Last.Compare(r.Position.Last) // a later entry sorts first
	return order < 0 || order == 0 && publishedAt < r.Time
}

func (v View) foldReadMarker(opened *entry.Opened, marker *ReadMarker) {
	channelID := ComputeID(opened.Memory, marker.Address)
	reader := v.GetAttendee(opened.Cell, marker.Actor)
	for _, position := range marker.Positions {
		key := store.Receipts.Key(channelID[:], position.Stream[:], reader.computeKeyPart(), opened.Cell[:])
		receipt := store.Edit[Receipt](v.txn, key)
		if receipt.isSupersededBy(position, opened.Time) {
			*receipt = Receipt{Cell: opened.Cell, Actor: marker.Actor, Time: opened.Time, Position: position}
		}
		if reader.Session == "" && v.isLocalPerson(reader.Creatura) {
			v.applyUserPosition(channelID, position)
		}
	}
	v.indexActor(opened.Cell, marker.Actor)
}

// resolvePosition returns the local number up to which position covers its stream, and whether its last message has
// arrived. The number is zero unless the reader's cell had received the same messages of the stream as this one.
func (v View) resolvePosition(channelID ID, position StreamPosition) (number uint32, hasArrived bool) {
	var local localNumber
	if !v.txn.Get(store.LocalNumbers.Key(position.Last.Hash[:]), &local) {
		return 0, false
	}
	if local.Channel != channelID || local.StreamChecksum != position.Checksum {
		return 0, true
	}
	return local.Number, true
}

// applyUserPosition marks as seen on this cell what the person has read on any cell. If the position's
// message has not arrived, assignNumber calls it again when it does.
func (v View) applyUserPosition(channelID ID, position StreamPosition) {
	lastNumber, hasArrived := v.resolvePosition(channelID, position)
	if !hasArrived {
		v.txn.Put(store.EarlyReadMarkers.Key(position.Last.Hash[:]), position)
		return
	}
	stream := v.editStream(channelID, position.Stream)
	if lastNumber <= stream.SyncedNumber {
		return
	}
	prefix := store.WriterStreamPages.Key(channelID[:], position.Stream[:])
	firstPageKey := makeStreamPageKey(channelID, position.Stream, stream.SyncedNumber)
	lastPageKey := makeStreamPageKey(channelID, position.Stream, lastNumber)
	for key, value := range v.txn.ScanFrom(prefix, firstPageKey) {
		var page NumberSet
		if bytes.Compare(key, lastPageKey) > 0 || !v.txn.Decode(value, &page) {
			break
		}
		v.editSeenNumbers(v.getLocalUser(), channelID).Or(page.cloneUpTo(lastNumber))
	}
	stream.SyncedNumber = lastNumber
}

// ListReaders returns the receipts that prove that their attendee has seen message.
func (v View) ListReaders(message *StoredMessage) []*Receipt {
	channelID := ComputeID(message.Memory, message.Message.Address)
	var receipts []*Receipt
	for _, receipt := range store.ScanValues[Receipt](v.txn, store.Receipts.Key(channelID[:], message.Stream[:])) {
		lastNumber, _ := v.resolvePosition(channelID, receipt.Position)
		if lastNumber >= message.Number || receipt.Position.Last.Hash == message.Version.Hash {
			receipts = append(receipts, receipt)
		}
	}
	return receipts
}

// ScanReceipts yields a channel's receipts for one stream or, if streamID is nil, for all.
func (v View) ScanReceipts(channelID ID, streamID *id.Key) iter.Seq[*Receipt] {
	prefix := store.Receipts.Key(channelID[:])
	if streamID != nil {
		prefix = append(prefix, streamID[:]...)
	}
	return func(yield func(*Receipt) bool) {
		for _, receipt := range store.ScanValues[Receipt](v.txn, prefix) {
			if !yield(receipt) {
				return
			}
		}
	}
}

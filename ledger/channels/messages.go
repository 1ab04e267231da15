package channels

import (
	"encoding/binary"
	"iter"
	"slices"

	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/memory"
	"creatura/ledger/store"
)

// StoredMessage is a message with the number and the stream checksum that this cell assigned to it.
type StoredMessage struct {
	_              struct{} `cbor:",toarray"`
	Version        memory.Version
	Memory         id.Hash
	Number         uint32
	Seq            uint64
	Stream         id.Key
	StreamChecksum uint64
	Message        Message
}

// Compare orders messages as in the transcript, oldest first.
func (m *StoredMessage) Compare(other *StoredMessage) int { return m.Version.Compare(other.Version) }

// ThreadRoot returns the id of the first message of the thread, which may be this one.
func (m *StoredMessage) ThreadRoot() id.Hash {
	if m.Message.Thread != (id.Hash{}) {
		return m.Message.Thread
	}
	return m.Version.Hash
}

func encodeUint32(n uint32) []byte { return binary.BigEndian.AppendUint32(nil, n) }

func makeMessageKey(channelID ID, number uint32) []byte {
	return store.Messages.Key(channelID[:], encodeUint32(number))
}

func makeTranscriptPrefix(channelID ID, incarnation uint32) []byte {
	return store.Transcripts.Key(channelID[:], encodeUint32(incarnation))
}

// makeTranscriptKey inverts the bytes of version, so that a scan starts at the newest message.
func makeTranscriptKey(channelID ID, incarnation uint32, version *memory.Version) []byte {
	const hashPrefixBytes = 16
	suffix := slices.Concat(
		store.EncodeUint64(uint64(version.Order)),
		store.EncodeUint64(uint64(version.Time)),
		version.Hash[:hashPrefixBytes],
	)
	for i := range suffix {
		suffix[i] = ^suffix[i]
	}
	return append(makeTranscriptPrefix(channelID, incarnation), suffix...)
}

func (v View) foldMessage(
	access *memory.Access,
	channel *Channel,
	opened *entry.Opened,
	message *Message,
	isRefold bool,
) {
	var local localNumber
	hasNumber := isRefold && v.txn.Get(store.LocalNumbers.Key(opened.Hash[:]), &local)
	if !hasNumber {
		local = v.assignNumber(channel, opened, v.GetAttendee(opened.Cell, message.Actor))
	}
	channel.HighWater = max(channel.HighWater, local.Number)
	channel.Order = max(channel.Order, message.Order)
	if message.Incarnation == channel.Incarnation {
		channel.MessageNumbers.Add(local.Number)
	}

	stored := &StoredMessage{
		Version:        memory.NewVersion(opened, message.Order),
		Memory:         access.ID,
		Number:         local.Number,
		Seq:            opened.Seq,
		Stream:         opened.Key,
		StreamChecksum: local.StreamChecksum,
		Message:        *message,
	}
	v.txn.Put(makeMessageKey(channel.ID, local.Number), stored)
	v.indexMessage(channel.ID, stored)
	v.indexActor(opened.Cell, message.Actor)
}

// indexMessage adds a message to its transcript, to its thread, and to the mentions of this creatura's attendees.
func (v View) indexMessage(channelID ID, stored *StoredMessage) {
	message := &stored.Message
	v.txn.PutBytes(makeTranscriptKey(channelID, message.Incarnation, &stored.Version), encodeUint32(stored.Number))
	if message.Thread != (id.Hash{}) {
		store.Edit[NumberSet](v.txn, store.Threads.Key(channelID[:], message.Thread[:])).Add(stored.Number)
	}
	if v.trust.GetRole(stored.Version.Cell) == identity.RoleGuest {
		return // Wakes and notices follow mentions, and a guest must cause neither.
	}
	for _, mention := range message.Mentions[:min(len(message.Mentions), MaxMentionCount)] {
		if mention.Attendee != Everyone && mention.Attendee.Session == "" &&
			v.isLocalPerson(mention.Attendee.Creatura) {
			mention.Attendee = v.getLocalUser()
		}
		if mention.Attendee == Everyone || mention.Attendee.Creatura == v.getLocalUser().Creatura {
			store.Edit[NumberSet](v.txn, makeMentionsKey(mention.Attendee, channelID)).Add(stored.Number)
		}
	}
}

// GetMessage returns the message with a local number, or nil if there is none or it has been invalidated.
func (v View) GetMessage(channelID ID, number uint32) *StoredMessage {
	stored := new(StoredMessage)
	if !v.txn.Get(makeMessageKey(channelID, number), stored) {
		return nil
	}
	return stored
}

// FindMessages yields the messages whose id starts with prefix.
func (v View) FindMessages(prefix id.Prefix) iter.Seq[*StoredMessage] {
	return func(yield func(*StoredMessage) bool) {
		for _, local := range store.ScanValues[localNumber](v.txn, store.LocalNumbers.Key(prefix.Bytes())) {
			stored := v.GetMessage(local.Channel, local.Number)
			if stored == nil || !prefix.Matches(stored.Version.Hash) {
				continue
			}
			if !yield(stored) {
				return
			}
		}
	}
}

// ScanBackward yields the message numbers of an incarnation, newest first. If before is not nil, it yields only the
// messages that precede it.
func (v View) ScanBackward(channelID ID, incarnation uint32, before *StoredMessage) iter.Seq[uint32] {
	prefix := makeTranscriptPrefix(channelID, incarnation)
	start := prefix
	if before != nil {
		start = append(makeTranscriptKey(channelID, incarnation, &before.Version), 0)
	}
	return func(yield func(uint32) bool) {
		for _, encodedNumber := range v.txn.ScanFrom(prefix, start) {
			if !yield(binary.BigEndian.Uint32(encodedNumber)) {
				return
			}
		}
	}
}

// GetThread returns the numbers of the message root and its replies.
func (v View) GetThread(channelID ID, root id.Hash) *NumberSet {
	thread := new(NumberSet)
	v.txn.Get(store.Threads.Key(channelID[:], root[:]), thread)
	var local localNumber
	if v.txn.Get(store.LocalNumbers.Key(root[:]), &local) && local.Channel == channelID {
		thread.Add(local.Number)
	}
	return thread
}

func makeMentionsKey(attendee Attendee, channelID ID) []byte {
	return store.Mentions.Key(attendee.computeKeyPart(), channelID[:])
}

// FilterMentioning returns the messages among candidates that mention any of attendees.
func (v View) FilterMentioning(channel *Channel, candidates *NumberSet, attendees ...Attendee) *NumberSet {
	mentioning := new(NumberSet)
	for _, attendee := range attendees {
		var mentions NumberSet
		v.txn.Get(makeMentionsKey(attendee, channel.ID), &mentions)
		mentioning.Or(&mentions.Bitmap)
	}
	mentioning.And(&candidates.Bitmap)
	return mentioning
}

// ScanMentions yields, for each channel, the messages that mention a local attendee by name.
func (v View) ScanMentions(attendee Attendee) iter.Seq2[ID, *NumberSet] {
	return func(yield func(ID, *NumberSet) bool) {
		prefix := store.Mentions.Key(attendee.computeKeyPart())
		for channelID, numbers := range store.ScanValues[NumberSet](v.txn, prefix) {
			if !yield(ID(channelID), numbers) {
				return
			}
		}
	}
}

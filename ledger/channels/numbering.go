package channels

import (
	"encoding/binary"

	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/store"
)

// streamPageSize is the range of message numbers in one page of a stream. A stream's numbers are not contiguous, so
// its set grows with its length, and paging limits what one post rewrites.
const streamPageSize = 1024

// localNumber is what this cell assigned to a message when it first became readable. It never changes.
type localNumber struct {
	_       struct{} `cbor:",toarray"`
	Channel ID
	Number  uint32
	// StreamChecksum is the checksum of the message's stream up to and including the message.
	StreamChecksum uint64
}

// writerStream is the local state of the messages that one cell posted in one channel under one sealing key.
type writerStream struct {
	_ struct{} `cbor:",toarray"`
	// Checksum is the wrapping sum of the first 8 bytes of each message's hash.
	Checksum uint64
	// SyncedNumber is the message number up to which the user's read markers have been applied on this cell.
	SyncedNumber uint32
}

func (v View) editStream(channelID ID, streamID id.Key) *writerStream {
	return store.Edit[writerStream](v.txn, store.WriterStreams.Key(channelID[:], streamID[:]))
}

// makeStreamPageKey returns the key of the page that would contain number.
func makeStreamPageKey(channelID ID, streamID id.Key, number uint32) []byte {
	return store.WriterStreamPages.Key(channelID[:], streamID[:], encodeUint32(number/streamPageSize))
}

// assignNumber gives a message the channel's next number, and adds it to its stream. It marks the message as seen by
// a local author, and by the local user if a read marker arrived ahead of it.
func (v View) assignNumber(channel *Channel, opened *entry.Opened, author Attendee) localNumber {
	// The counter is outside the views, because during a rebuild both sets of views assign numbers.
	highWater := store.Edit[uint32](v.txn, store.HighWaters.Key(channel.ID[:]))
	*highWater++
	number := *highWater
	channel.HighWater = number

	stream := v.editStream(channel.ID, opened.Key)
	stream.Checksum += binary.BigEndian.Uint64(opened.Hash[:])
	store.Edit[NumberSet](v.txn, makeStreamPageKey(channel.ID, opened.Key, number)).Add(number)
	local := localNumber{Channel: channel.ID, Number: number, StreamChecksum: stream.Checksum}
	v.txn.Put(store.LocalNumbers.Key(opened.Hash[:]), local)

	if author.Creatura == v.getLocalUser().Creatura {
		v.editSeenNumbers(author, channel.ID).Add(number)
	}
	earlyMarkerKey := store.EarlyReadMarkers.Key(opened.Hash[:])
	var earlyPosition StreamPosition
	if v.txn.Get(earlyMarkerKey, &earlyPosition) {
		v.txn.Delete(earlyMarkerKey)
		v.applyUserPosition(channel.ID, earlyPosition)
	}
	return local
}

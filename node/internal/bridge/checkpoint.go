package bridge

import (
	"slices"
	"time"

	"creatura/ledger"
	"creatura/ledger/channels"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/memory"
)

// A checkpoint is encoded as a read marker, which every version folds into a monotonic receipt. The marker's session is
// the link's hash, and its sequence number is the message's order. Its stream ID matches no message, so it changes no
// attendee's read position and `channel readers` does not list it.

// maxCheckpointStreamCount bounds the size of one checkpoint entry.
const maxCheckpointStreamCount = 100

func (r Route) makeCheckpointActor() memory.Actor {
	return memory.Actor{Tool: Slack, Session: r.Link.String()}
}

func truncateToKey(streamID id.Hash) id.Key { return id.Key(streamID[:]) }

func hasCheckpoint(snapshot *ledger.Snapshot, route Route) bool {
	actor := route.makeCheckpointActor()
	for receipt := range snapshot.Channels().ScanReceipts(route.computeChannelID(), nil) {
		if receipt.Actor == actor {
			return true
		}
	}
	return false
}

// readCheckpoint returns the position that this cell recorded in the ledger for streamID, or the zero position.
func (s *sender) readCheckpoint(snapshot *ledger.Snapshot, streamID id.Hash) position {
	key := truncateToKey(streamID)
	for receipt := range snapshot.Channels().ScanReceipts(s.channelID, &key) {
		if receipt.Cell == s.bridge.Ledger.Self() {
			return position{Order: memory.HLC(receipt.Position.Last.Seq), Message: receipt.Position.Last.Hash}
		}
	}
	return position{}
}

// appendCheckpoints records in the ledger each position that is greater than its checkpoint.
func (s *sender) appendCheckpoints(tx *ledger.Tx, channel *channels.Channel) error {
	var advanced []channels.StreamPosition
	for streamID, last := range s.progress.Positions {
		if last.Order > s.readCheckpoint(&tx.Snapshot, streamID).Order {
			ref := id.Ref{Seq: uint64(last.Order), Hash: last.Message}
			advanced = append(advanced, channels.StreamPosition{Stream: truncateToKey(streamID), Last: ref})
		}
	}
	actor := s.route.makeCheckpointActor()
	for positions := range slices.Chunk(advanced, maxCheckpointStreamCount) {
		marker := &channels.ReadMarker{Target: channel.Target(), Positions: positions, Actor: actor}
		if _, err := tx.AppendIn(tx.GetMemory(s.route.Memory), marker, entry.NewTime(time.Now())); err != nil {
			return err
		}
	}
	return nil
}

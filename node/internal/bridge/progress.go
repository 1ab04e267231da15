package bridge

import (
	"encoding/json"
	"os"
	"time"

	"creatura/ledger"
	"creatura/ledger/channels"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/memory"
	"creatura/ledger/store"
)

// A link's progress is recorded in three forms, because each survives a different failure:
//
//   - The store has the exact set of local message numbers. Numbers restart when the store is rebuilt.
//   - The progress file has the last message sent from each stream. It survives the loss of the store.
//   - The ledger has the same positions as checkpoints. Peers return them to a home that was restored from a backup.
//
// A stream is one writer's messages under one key. Each stream is sent in ascending order.

// progressTable is keyed by channel ID.
var progressTable = ledger.NewLocalTable[storedProgress](store.BridgeProgress)

// storedProgress is a link's progress in the store.
type storedProgress struct {
	_ struct{} `cbor:",toarray"`
	// Completed has the numbers of the messages that were sent or skipped.
	Completed channels.NumberSet
	// PartialNumber is a message of which only PartCount posts were sent. Only version 0.1.0 writes these two fields.
	PartialNumber uint32
	PartCount     int
}

// InitProgress marks the existing messages of channel as completed, so that they are never sent. It must be called in
// the transaction that links the channel.
func InitProgress(tx *ledger.Tx, channel *channels.Channel) {
	progressTable.Put(tx, channel.ID[:], storedProgress{Completed: channel.MessageNumbers})
}

// GetPendingNumbers returns the numbers of the messages in a linked channel that have been neither sent nor skipped.
func GetPendingNumbers(snapshot *ledger.Snapshot, channel *channels.Channel) *channels.NumberSet {
	stored, _ := progressTable.Get(snapshot, channel.ID[:])
	return channel.MessageNumbers.Difference(&stored.Completed)
}

// position is the last message that a link sent from one stream.
type position struct {
	Order   memory.HLC `json:"order"`
	Message id.Hash    `json:"message"`
}

// fileProgress is the content of a progress file. It refers to messages by hash.
type fileProgress struct {
	// Link is the hash of the entry that announced the link.
	Link id.Hash `json:"link"`
	// Positions is keyed by Route.deriveStreamID.
	Positions map[id.Hash]position `json:"positions"`
	// PartialMessage is a message of which only the first PartCount posts were sent.
	PartialMessage id.Hash `json:"partial_message,omitzero"`
	PartCount      int     `json:"part_count,omitzero"`
	Status
}

// Status is the health of a link.
type Status struct {
	// Problem is the error that prevents sending, or empty.
	Problem string `json:"problem,omitempty"`
	// ResetAt is when all three records of progress were found missing. Earlier messages are not sent.
	ResetAt time.Time `json:"reset_at,omitzero"`
}

// deriveStreamID returns an identifier for the stream of message that is specific to this link.
func (r Route) deriveStreamID(message *channels.StoredMessage) id.Hash {
	return id.Sum("link lane", r.Link[:], message.Stream[:])
}

// advancePosition sets the position of the stream of message to message, unless it is already greater.
func (p *fileProgress) advancePosition(route Route, message *channels.StoredMessage) {
	streamID := route.deriveStreamID(message)
	if message.Version.Order > p.Positions[streamID].Order {
		p.Positions[streamID] = position{Order: message.Version.Order, Message: message.Version.Hash}
	}
}

// loadProgress returns nil if the file at path is missing, invalid, or for another link.
func loadProgress(path string, route Route) *fileProgress {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil
	}
	progress := new(fileProgress)
	if err := json.Unmarshal(data, progress); err != nil {
		return nil
	}
	if progress.Link != route.Link || progress.Positions == nil {
		return nil
	}
	return progress
}

// buildProgress derives a progress file from the store, for a link that is new or was created by version 0.1.0.
func buildProgress(snapshot *ledger.Snapshot, route Route) *fileProgress {
	progress := &fileProgress{Link: route.Link, Positions: map[id.Hash]position{}}
	channelID := route.computeChannelID()
	stored, found := progressTable.Get(snapshot, channelID[:])
	if !found && !hasCheckpoint(snapshot, route) {
		progress.ResetAt = time.Now()
		return progress
	}
	for number := range snapshot.Channels().ScanBackward(channelID, route.Incarnation, nil) {
		message := snapshot.Channels().GetMessage(channelID, number)
		if message == nil {
			continue
		}
		if message.Version.Order <= route.LinkOrder {
			break
		}
		if stored.Completed.Contains(number) {
			progress.advancePosition(route, message)
		} else if number == stored.PartialNumber {
			progress.PartialMessage = message.Version.Hash
			progress.PartCount = stored.PartCount
		}
	}
	return progress
}

func (s *sender) createProgressFile() error {
	err := s.bridge.Ledger.View(func(snapshot *ledger.Snapshot) error {
		s.progress = buildProgress(snapshot, s.route)
		return nil
	})
	if err != nil {
		return err
	}
	return s.saveProgress()
}

func (s *sender) saveProgress() error {
	return writeJSONFile(s.bridge.makeFilePath(s.channelID, progressSuffix), s.progress)
}

// shouldSkip reports whether a message that the store lists as pending predates the link or was already sent.
func (s *sender) shouldSkip(snapshot *ledger.Snapshot, stored *storedProgress, message *channels.StoredMessage) bool {
	// A message that was written before the link may be replicated to this cell after it.
	if message.Version.Order <= s.route.LinkOrder {
		return true
	}
	if !s.progress.ResetAt.IsZero() && message.Version.Time < entry.NewTime(s.progress.ResetAt) {
		return true
	}
	streamID := s.route.deriveStreamID(message)
	for _, last := range []position{s.progress.Positions[streamID], s.readCheckpoint(snapshot, streamID)} {
		// A position that the store lists as completed is ignored. The store is then current, and unlike a position it
		// is exact for a late message of a forked log.
		if message.Version.Order <= last.Order && !stored.isCompleted(snapshot, last.Message) {
			return true
		}
	}
	return false
}

func (p *storedProgress) isCompleted(snapshot *ledger.Snapshot, messageHash id.Hash) bool {
	for message := range snapshot.Channels().FindMessages(id.Prefix(messageHash.String())) {
		return p.Completed.Contains(message.Number)
	}
	return false
}

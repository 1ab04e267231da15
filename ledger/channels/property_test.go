package channels_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"creatura/ledger/channels"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/ledgertest"
	"creatura/ledger/memory"
)

var actors = []memory.Actor{user, worker}

func TestEveryMessageIsShownOrUnread(t *testing.T) {
	ledgertest.CheckProperty(t, 25, func(t *rapid.T) {
		s := newSimulation(t)
		for range 60 {
			s.runRandomAction()
			s.checkInvariants()
		}
		s.shareAppAndSync(false)
		s.checkInvariants()
		for _, memoryID := range s.memoryIDs {
			s.checkConvergence(memoryID)
		}
	})
}

// simulation applies random actions to the team channels of a fleet, and keeps a model to check them against.
type simulation struct {
	t *rapid.T
	// cells[0] is the App's steward. The other two are one creatura on two vessels.
	cells     []*ledgertest.Cell
	appID     id.Hash
	memoryIDs []id.Hash
	// seenMessages has what each attendee was shown or wrote, on any cell.
	seenMessages map[channels.Attendee]map[id.Hash]bool
	// messageByNumber and numberByMessage record every number that a cell has assigned.
	messageByNumber map[numberKey]id.Hash
	numberByMessage map[messageKey]uint32
}

type numberKey struct {
	cellIndex int
	memoryID  id.Hash
	number    uint32
}

type messageKey struct {
	cellIndex int
	hash      id.Hash
}

func newSimulation(t *rapid.T) *simulation {
	const yearMicroseconds = 365 * 24 * 3600e6
	cells := ledgertest.NewFleet(t).NewCellsOf(1, 2, 2)
	skewedCell := cells[rapid.IntRange(0, len(cells)-1).Draw(t, "skewed cell")]
	clockSkew := rapid.SampledFrom([]int64{-9 * yearMicroseconds, 9 * yearMicroseconds}).Draw(t, "clock skew")
	skewedCell.Clock += entry.Time(clockSkew)
	appID := cells[0].CreateMemory(memory.ClassApp)
	s := &simulation{
		t:               t,
		cells:           cells,
		appID:           appID,
		memoryIDs:       []id.Hash{cells[0].FleetMemory(), appID},
		seenMessages:    map[channels.Attendee]map[id.Hash]bool{},
		messageByNumber: map[numberKey]id.Hash{},
		numberByMessage: map[messageKey]uint32{},
	}
	s.shareAppAndSync(true)
	return s
}

func (s *simulation) shareAppAndSync(canWrite bool) {
	for _, cell := range s.cells[1:] {
		s.cells[0].Share(s.appID, cell, canWrite)
	}
	ledgertest.SyncAll(s.cells...)
}

func (s *simulation) drawInt(label string, low, high int) int {
	return rapid.IntRange(low, high).Draw(s.t, label)
}

func (s *simulation) drawCell() *ledgertest.Cell {
	return s.cells[s.drawInt("cell", 0, len(s.cells)-1)]
}

func (s *simulation) getSeenMessages(cell *ledgertest.Cell, actor memory.Actor) map[id.Hash]bool {
	attendee := channels.Attendee{Creatura: cell.Trust().Member(cell.Self()).Creatura, Session: actor.Session}
	if actor.Session == "" {
		attendee = channels.Attendee{} // Every cell has the same person.
	}
	if s.seenMessages[attendee] == nil {
		s.seenMessages[attendee] = map[id.Hash]bool{}
	}
	return s.seenMessages[attendee]
}

func (s *simulation) runRandomAction() {
	steward := s.cells[0]
	cell := s.drawCell()
	memoryID := s.memoryIDs[s.drawInt("memory", 0, len(s.memoryIDs)-1)]
	actor := rapid.SampledFrom(actors).Draw(s.t, "actor")
	switch action := s.drawInt("action", 0, 29); {
	case action < 9:
		s.postMessage(cell, memoryID, actor)
	case action < 14:
		s.readPage(cell, memoryID, actor)
	case action < 22:
		cell.MergeFrom(s.drawCell())
	case action == 22:
		cell.Restart()
	case action == 23:
		ledgertest.RequireNoError(s.t, cell.Rebuild())
	case action == 24:
		ledgertest.RequireNoError(s.t, cell.ReconcileKeys())
	case action == 25 && cell != steward:
		steward.Unshare(s.appID, cell)
	case action == 26 && cell != steward:
		steward.Share(s.appID, cell, true)
	case action > 26:
		deleteOrRecreateChannel(cell, memoryID)
	}
}

func (s *simulation) postMessage(cell *ledgertest.Cell, memoryID id.Hash, actor memory.Actor) {
	if !cell.GetAccess(memoryID).CanWrite(cell.Self()) || !cell.GetChannel(memoryID, team).IsLive() {
		return
	}
	message := channels.Message{Text: "text", Actor: actor}
	transcript := cell.ListMessages(memoryID, team)
	if len(transcript) > 0 && rapid.Bool().Draw(s.t, "is reply") {
		message.ReplyTo = transcript[s.drawInt("parent", 0, len(transcript)-1)].Version.Hash
	}
	hash := cell.PostMessage(memoryID, message)
	s.getSeenMessages(cell, actor)[hash] = true
}

// readPage shows a random range of the transcript, as pagination does.
func (s *simulation) readPage(cell *ledgertest.Cell, memoryID id.Hash, actor memory.Actor) {
	if !cell.GetAccess(memoryID).CanRead(cell.Self()) {
		return
	}
	page := cell.ListMessages(memoryID, team)
	page = page[min(len(page), s.drawInt("offset", 0, 2)):]
	page = page[:min(len(page), s.drawInt("page size", 1, 8))]
	var numbers []uint32
	for _, message := range page {
		numbers = append(numbers, message.Number)
		s.getSeenMessages(cell, actor)[message.Version.Hash] = true
	}
	cell.MarkShown(memoryID, team, actor, numbers)
}

func deleteOrRecreateChannel(cell *ledgertest.Cell, memoryID id.Hash) {
	if !cell.GetAccess(memoryID).CanWrite(cell.Self()) {
		return
	}
	channel := cell.GetChannel(memoryID, team)
	change := &channels.ChannelChange{Target: channel.Target(), Deleted: channel.IsLive()}
	if channel.Deleted {
		change.Incarnation++
	}
	cell.AppendEntryIn(memoryID, change)
}

func (s *simulation) checkInvariants() {
	for cellIndex, cell := range s.cells {
		for _, memoryID := range s.memoryIDs {
			for _, message := range cell.ListMessages(memoryID, team) {
				s.checkStableNumber(cellIndex, memoryID, message)
				s.checkShownOrUnread(cellIndex, memoryID, message)
			}
		}
	}
}

func (s *simulation) checkStableNumber(cellIndex int, memoryID id.Hash, message *channels.StoredMessage) {
	byNumber := numberKey{cellIndex: cellIndex, memoryID: memoryID, number: message.Number}
	if hash, ok := s.messageByNumber[byNumber]; ok && hash != message.Version.Hash {
		s.t.Fatalf("cell %d assigned number %d to two messages", cellIndex, message.Number)
	}
	s.messageByNumber[byNumber] = message.Version.Hash

	byMessage := messageKey{cellIndex: cellIndex, hash: message.Version.Hash}
	if number, ok := s.numberByMessage[byMessage]; ok && number != message.Number {
		s.t.Fatalf("cell %d renumbered message %d to %d", cellIndex, number, message.Number)
	}
	s.numberByMessage[byMessage] = message.Number
}

func (s *simulation) checkShownOrUnread(cellIndex int, memoryID id.Hash, message *channels.StoredMessage) {
	cell := s.cells[cellIndex]
	for _, actor := range actors {
		if s.getSeenMessages(cell, actor)[message.Version.Hash] {
			continue
		}
		if !slices.Contains(cell.ListUnread(memoryID, team, actor), message.Number) {
			s.t.Fatalf("cell %d: message %d is marked read but was not shown to %+v", cellIndex, message.Number, actor)
		}
	}
}

func listMessageHashes(cell *ledgertest.Cell, memoryID id.Hash) []id.Hash {
	var hashes []id.Hash
	for _, message := range cell.ListMessages(memoryID, team) {
		hashes = append(hashes, message.Version.Hash)
	}
	return hashes
}

// checkConvergence checks that all cells have the same channel state, and that every reply follows its parent.
func (s *simulation) checkConvergence(memoryID id.Hash) {
	expectedHashes := listMessageHashes(s.cells[0], memoryID)
	expectedDeleted := s.cells[0].GetChannel(memoryID, team).Deleted
	for cellIndex, cell := range s.cells {
		actualHashes := listMessageHashes(cell, memoryID)
		if !slices.Equal(actualHashes, expectedHashes) {
			s.t.Fatalf("cell %d: transcript is\n%v, expected\n%v", cellIndex, actualHashes, expectedHashes)
		}
		if actualDeleted := cell.GetChannel(memoryID, team).Deleted; actualDeleted != expectedDeleted {
			s.t.Fatalf("cell %d: Deleted is %v, expected %v", cellIndex, actualDeleted, expectedDeleted)
		}
		for messageIndex, stored := range cell.ListMessages(memoryID, team) {
			if slices.Index(actualHashes, stored.Message.ReplyTo) > messageIndex {
				s.t.Fatalf("cell %d: message %d precedes the message that it replies to", cellIndex, stored.Number)
			}
		}
	}
}

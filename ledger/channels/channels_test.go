package channels_test

import (
	"slices"
	"testing"

	"creatura/ledger"
	"creatura/ledger/channels"
	"creatura/ledger/id"
	"creatura/ledger/ledgertest"
	"creatura/ledger/memory"
)

const team = channels.TeamAddress

var (
	user   = memory.Actor{}
	worker = memory.Actor{Session: "worker"}
)

// postText posts to the team channel of the fleet's memory, which the assertions below also use.
func postText(cell *ledgertest.Cell, text string) {
	cell.PostMessage(cell.FleetMemory(), channels.Message{Text: text})
}

func markShown(cell *ledgertest.Cell, numbers ...uint32) {
	cell.MarkShown(cell.FleetMemory(), team, user, numbers)
}

func assertTranscript(t *testing.T, cell *ledgertest.Cell, expectedTexts []string, expectedNumbers []uint32) {
	t.Helper()
	var actualTexts []string
	var actualNumbers []uint32
	for _, stored := range cell.ListMessages(cell.FleetMemory(), team) {
		actualTexts = append(actualTexts, stored.Message.Text)
		actualNumbers = append(actualNumbers, stored.Number)
	}
	if !slices.Equal(actualTexts, expectedTexts) {
		t.Fatalf("transcript is %q, expected %q", actualTexts, expectedTexts)
	}
	if !slices.Equal(actualNumbers, expectedNumbers) {
		t.Fatalf("message numbers are %v, expected %v", actualNumbers, expectedNumbers)
	}
}

func assertUnread(t *testing.T, cell *ledgertest.Cell, actor memory.Actor, expected ...uint32) {
	t.Helper()
	if actual := cell.ListUnread(cell.FleetMemory(), team, actor); !slices.Equal(actual, expected) {
		t.Fatalf("unread messages of session %q are %v, expected %v", actor.Session, actual, expected)
	}
}

func TestLateMessageIsUnreadAndOrderedByClock(t *testing.T) {
	cells := ledgertest.NewFleet(t).NewCells(3)
	promptWriter, delayedWriter, reader := cells[0], cells[1], cells[2]
	postText(delayedWriter, "written first")
	promptWriter.Clock += 60e6
	postText(promptWriter, "arrived first")
	reader.MergeFrom(promptWriter)
	markShown(reader, 1)
	reader.MergeFrom(delayedWriter)
	assertTranscript(t, reader, []string{"written first", "arrived first"}, []uint32{2, 1})
	assertUnread(t, reader, user, 2)
}

func TestAdvancePositionStopsAtUnshownMessage(t *testing.T) {
	cells := ledgertest.NewFleet(t).NewCells(2)
	writer, reader := cells[0], cells[1]
	for range 4 {
		postText(writer, "text")
	}
	reader.MergeFrom(writer)
	markShown(reader, 1, 3, 4)
	assertUnread(t, reader, user, 2, 3, 4)
}

func TestReadMarkerAppliesAcrossVesselsButNotAcrossFork(t *testing.T) {
	cells := ledgertest.NewFleet(t).NewCellsOf(1, 2, 2)
	writer, laptop, desktop := cells[0], cells[1], cells[2]
	postText(writer, "before the backup")
	restoredWriter := writer.Clone()
	postText(writer, "one")
	postText(writer, "two")
	postText(restoredWriter, "never received by the laptop")
	laptop.MergeFrom(writer)
	markShown(laptop, 1)
	desktop.MergeFrom(laptop)
	assertUnread(t, desktop, user, 2, 3)
	assertUnread(t, desktop, worker, 1, 2, 3)

	emptyDesktop := desktop.CloneEmpty()
	emptyDesktop.MergeFrom(restoredWriter, writer)
	markShown(laptop, 2, 3)
	emptyDesktop.MergeFrom(laptop)
	unread := emptyDesktop.ListUnread(emptyDesktop.FleetMemory(), team, user)
	if !slices.Contains(unread, 2) {
		t.Errorf("unread messages are %v, expected them to include the forked message 2", unread)
	}
}

func TestMessageNumbersSurviveRevocationAndRestart(t *testing.T) {
	cells := ledgertest.NewFleet(t).NewCells(3)
	reader, writer, attacker := cells[0], cells[1], cells[2]
	postText(attacker, "revoked")
	reader.MergeFrom(attacker)
	postText(writer, "kept")
	reader.MergeFrom(writer)
	reader.Revoke(attacker.Self(), 0)
	postText(reader, "next")
	reader.Restart()
	assertTranscript(t, reader, []string{"kept", "next"}, []uint32{2, 3})
	assertUnread(t, reader, user, 2)
}

func TestConcurrentCreationsMergeOrSupersede(t *testing.T) {
	cells := ledgertest.NewFleet(t).NewCells(2)
	memoryID := cells[0].FleetMemory()
	createAndPost := func(cell *ledgertest.Cell, address memory.Address) id.Hash {
		creation := cell.AppendEntryIn(memoryID, &channels.ChannelChange{Address: address, Incarnation: 1})
		cell.PostMessage(memoryID, channels.Message{Address: address, Text: "text"})
		return creation
	}
	createAndPost(cells[0], "same")
	createAndPost(cells[1], "same")
	parentCreation := createAndPost(cells[0], "dev")
	childCreation := createAndPost(cells[1], "dev:api")
	openAddress, closedAddress := memory.Address("dev"), memory.Address("dev:api")
	if parentCreation.Compare(childCreation) > 0 {
		openAddress, closedAddress = closedAddress, openAddress
	}
	ledgertest.SyncAll(cells...)

	for _, cell := range cells {
		for address, expectedCount := range map[memory.Address]int{"same": 2, closedAddress: 1} {
			if actualCount := len(cell.ListMessages(memoryID, address)); actualCount != expectedCount {
				t.Errorf("%s has %d messages, expected %d", address, actualCount, expectedCount)
			}
		}
		cell.ReadSnapshot(func(snapshot *ledger.Snapshot) {
			view := snapshot.Channels()
			access := snapshot.FleetMemory()
			winner := view.FindSupersedingChannel(access, view.GetChannel(access, closedAddress))
			if winner == nil || winner.Address != openAddress {
				t.Fatalf("%s is superseded by %+v, expected %s", closedAddress, winner, openAddress)
			}
			if other := view.FindSupersedingChannel(access, winner); other != nil {
				t.Errorf("%s is superseded by %s, expected it to stay open", openAddress, other.Address)
			}
		})
	}
}

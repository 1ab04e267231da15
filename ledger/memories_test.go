package ledger_test

import (
	"errors"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"creatura/ledger"
	"creatura/ledger/channels"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/ledgertest"
	"creatura/ledger/memory"
	"creatura/ledger/notes"
)

func postText(cell *ledgertest.Cell, memoryID id.Hash, text string) {
	cell.PostMessage(memoryID, channels.Message{Text: text})
}

// assertMessages compares both the team channel and the entry list with expected, in any order.
func assertMessages(t ledgertest.T, cell *ledgertest.Cell, memoryID id.Hash, expected ...string) {
	t.Helper()
	var channelTexts, listedTexts []string
	for _, stored := range cell.ListMessages(memoryID, channels.TeamAddress) {
		channelTexts = append(channelTexts, stored.Message.Text)
	}
	cell.ReadSnapshot(func(snapshot *ledger.Snapshot) {
		for listed := range snapshot.ScanEntries(id.Cell{}, false) {
			if message, ok := listed.Value.(*channels.Message); ok {
				listedTexts = append(listedTexts, message.Text)
			}
		}
	})
	slices.Sort(channelTexts)
	slices.Sort(listedTexts)
	expected = slices.Sorted(slices.Values(expected))
	if !slices.Equal(channelTexts, expected) || !slices.Equal(listedTexts, expected) {
		t.Fatalf("channel has %q and entry list has %q, expected %q", channelTexts, listedTexts, expected)
	}
}

// assertDecryptableCount checks how many messages cell has a key for, whether or not they are authorized.
func assertDecryptableCount(t ledgertest.T, cell *ledgertest.Cell, expected int) {
	t.Helper()
	entries := cell.ListEntries()
	actual := 0
	cell.ReadSnapshot(func(snapshot *ledger.Snapshot) {
		for _, sealed := range entries {
			if snapshot.OpenEntry(sealed).Kind == entry.KindMessage {
				actual++
			}
		}
	})
	if actual != expected {
		t.Fatalf("cell decrypts %d messages, expected %d", actual, expected)
	}
}

// createApp creates an App of steward, shares it with writers and synchronizes them.
func createApp(steward *ledgertest.Cell, writers ...*ledgertest.Cell) id.Hash {
	memoryID := steward.CreateMemory(memory.ClassApp)
	for _, writer := range writers {
		steward.Share(memoryID, writer, true)
	}
	ledgertest.SyncAll(append(writers, steward)...)
	return memoryID
}

// mergeInterleaved merges the entries of source into target in small batches: each log in order, and the logs
// interleaved at random.
func mergeInterleaved(t *rapid.T, target, source *ledgertest.Cell) {
	logs := map[id.Cell][]entry.Entry{}
	for _, sealed := range source.ListEntries() {
		logs[sealed.Cell()] = append(logs[sealed.Cell()], sealed)
	}
	for writers := source.Trust().Cells(); len(writers) > 0; {
		i := rapid.IntRange(0, len(writers)-1).Draw(t, "log")
		remaining := logs[writers[i]]
		entryCount := min(len(remaining), rapid.IntRange(1, 6).Draw(t, "entries"))
		if entryCount == 0 {
			writers = slices.Delete(writers, i, i+1)
			continue
		}
		mergeBatch(t, target, slices.Concat(remaining[:entryCount]...))
		logs[writers[i]] = remaining[entryCount:]
	}
}

func TestNonMemberStoresEntriesAndDecryptsNone(t *testing.T) {
	cells := ledgertest.NewFleet(t).NewCells(4)
	steward, member, nonMember, lateMember := cells[0], cells[1], cells[2], cells[3]
	memoryID := createApp(steward, member)
	postText(member, memoryID, "history")
	ledgertest.SyncAll(cells...)
	nonMember.ReadSnapshot(func(snapshot *ledger.Snapshot) {
		if entryCount := snapshot.ListMissingKeys(nil).CountEntries(); entryCount > 0 {
			t.Errorf("non-member expects keys for %d entries", entryCount)
		}
		if snapshot.Summary().Digest != member.Summary().Digest {
			t.Error("digests of the member and the non-member differ")
		}
	})
	assertDecryptableCount(t, nonMember, 0)

	steward.Share(memoryID, lateMember, false)
	lateMember.MergeFrom(steward) // The message's writer may be offline.
	assertMessages(t, lateMember, memoryID, "history")
}

func TestPrivateMemoryExcludesOtherCreaturasAndRecoveryKey(t *testing.T) {
	fleet := ledgertest.NewFleet(t)
	cells := fleet.NewCellsOf(1, 1, 2)
	writer, sameCreatura, otherCreatura := cells[0], cells[1], cells[2]
	memoryID := writer.CreateMemory(memory.ClassPrivate)
	writer.Share(memoryID, otherCreatura, true)
	writer.AppendEntryIn(memoryID, &channels.ChannelChange{Address: channels.TeamAddress, Incarnation: 1})
	postText(writer, memoryID, "private")
	ledgertest.SyncAll(cells...)

	assertMessages(t, sameCreatura, memoryID, "private")
	assertDecryptableCount(t, otherCreatura, 0)
	for _, sealed := range writer.ListEntries() {
		wrap := memory.ParseWrap(sealed.Body())
		for _, key := range wrap.Unwrap(writer.Trust().Fleet(), memory.GetRecoveryRecipient(fleet.OwnerKeys), fleet.Owner) {
			if key.Memory == memoryID {
				t.Error("a key of the private memory is wrapped for the recovery key")
			}
		}
	}
}

func TestRemovalAppliesInAnyDeliveryOrder(t *testing.T) {
	cells := ledgertest.NewFleet(t).NewCells(4)
	steward, writer, removed, observer := cells[0], cells[1], cells[2], cells[3]
	memoryID := createApp(steward, writer, removed, observer)
	writer.AppendEntryIn(memoryID, &notes.Note{Address: "early"}) // This creates a key that is wrapped for removed.
	postText(removed, memoryID, "before")
	backup := removed.Clone()
	postText(removed, memoryID, "pinned")
	steward.MergeFrom(removed)
	steward.Unshare(memoryID, removed)
	postText(removed, memoryID, "after")
	postText(backup, memoryID, "on a fork before the pin")
	writer.MergeFrom(steward)
	postText(writer, memoryID, "secret")
	postText(steward, memoryID, "secret too")
	ledgertest.SyncAll(steward, writer, removed)

	const ownMessageCount = 3
	expected := []string{"before", "pinned", "secret", "secret too"}
	assertDecryptableCount(t, removed, ownMessageCount)
	ledgertest.CheckProperty(t, 15, func(t *rapid.T) {
		observerClone := observer.CloneEmpty()
		removedClone := removed.CloneEmpty()
		mergeInterleaved(t, observerClone, steward)
		mergeInterleaved(t, removedClone, steward)
		observerClone.MergeFrom(backup)
		assertMessages(t, observerClone, memoryID, expected...)
		requireNoError(t, observerClone.Rebuild())
		assertMessages(t, observerClone, memoryID, expected...)
		assertDecryptableCount(t, removedClone, ownMessageCount)
	})

	steward.Share(memoryID, removed, false)
	ledgertest.SyncAll(steward, writer, removed)
	assertMessages(t, removed, memoryID, expected...)
}

func TestKeyIsNotWrappedForRemovedMemberWhileRemovalIsMissing(t *testing.T) {
	cells := ledgertest.NewFleet(t).NewCells(4)
	steward, writer, removed, outdated := cells[0], cells[1], cells[2], cells[3]
	memoryID := createApp(steward, writer, removed, outdated)
	steward.Unshare(memoryID, removed)
	writer.MergeFrom(steward)
	postText(writer, memoryID, "secret")
	for _, sealed := range writer.ListEntries() {
		if sealed.Cell() == writer.Self() {
			mergeBatch(t, removed, sealed)
			mergeBatch(t, outdated, sealed)
		}
	}
	transferKeys(t, outdated, removed)
	assertDecryptableCount(t, outdated, 1)
	assertDecryptableCount(t, removed, 0)

	// A revocation that excludes the removal restores the membership, but not the keys created since.
	writer.Revoke(steward.Self(), writer.ListEntries()[0].Seq()+5)
	ledgertest.SyncAll(writer, removed, outdated)
	assertDecryptableCount(t, removed, 0)
}

// spoofedMessage passes the writer's own grant check as a read marker, and is then sealed as a message.
type spoofedMessage struct {
	channels.Message
	wasChecked bool
}

func (m *spoofedMessage) Kind() entry.Kind {
	if !m.wasChecked {
		m.wasChecked = true
		return entry.KindReadMarker
	}
	return entry.KindMessage
}

func TestReceiversRejectWritesOfReadOnlyMember(t *testing.T) {
	cells := ledgertest.NewFleet(t).NewCells(3)
	steward, reader, nonMember := cells[0], cells[1], cells[2]
	memoryID := createApp(steward)
	steward.Share(memoryID, reader, false)
	postText(steward, memoryID, "allowed")
	reader.MergeFrom(steward)
	message := channels.Message{Address: channels.TeamAddress, Incarnation: 1, Text: "rejected"}
	err := reader.Update(func(tx *ledger.Tx) error {
		_, err := tx.AppendIn(tx.GetMemory(memoryID), &message, 0)
		return err
	})
	if !errors.Is(err, ledger.ErrNotWritable) {
		t.Errorf("AppendIn error = %v, expected ErrNotWritable", err)
	}
	reader.AppendEntryIn(memoryID, &spoofedMessage{Message: message})
	reader.MarkShown(memoryID, channels.TeamAddress, memory.Actor{}, []uint32{1})
	reader.Share(memoryID, reader, true)
	reader.Share(memoryID, nonMember, true)
	ledgertest.SyncAll(cells...)

	assertMessages(t, steward, memoryID, "allowed")
	assertDecryptableCount(t, steward, 2)
	assertDecryptableCount(t, nonMember, 0)
	if access := steward.GetAccess(memoryID); access.CanWrite(reader.Self()) || access.CanRead(nonMember.Self()) {
		t.Error("a share by a cell other than the steward took effect")
	}
	posted := steward.ListMessages(memoryID, channels.TeamAddress)[0]
	steward.ReadSnapshot(func(snapshot *ledger.Snapshot) {
		if readerCount := len(snapshot.Channels().ListReaders(posted)); readerCount != 1 {
			t.Errorf("message has %d readers, expected 1", readerCount)
		}
	})
}

func TestSuccessionInvalidatesLaterActionsOfFormerSteward(t *testing.T) {
	fleet := ledgertest.NewFleet(t)
	cells := fleet.NewCells(5)
	former, successor, earlyMember, lateMember, newMember := cells[0], cells[1], cells[2], cells[3], cells[4]
	memoryID := createApp(former, earlyMember)
	postText(former, memoryID, "history")
	succession := &identity.Succession{
		Memory:        memoryID,
		Steward:       successor.Self(),
		FormerSteward: former.Self(),
		Epoch:         1,
	}
	former.ReadSnapshot(
		func(snapshot *ledger.Snapshot) { succession.Pins = snapshot.ListPins(former.Self(), entry.MaxSeq) },
	)
	former.Unshare(memoryID, earlyMember)
	former.Share(memoryID, lateMember, true)
	lateMember.MergeFrom(former)
	postText(lateMember, memoryID, "with a grant after the pins")
	earlyMember.MergeFrom(lateMember)
	addRecords(t, successor, fleet.Sign(succession))
	ledgertest.SyncAll(cells...)
	successor.Share(memoryID, newMember, false)
	ledgertest.SyncAll(cells...)

	for _, cell := range []*ledgertest.Cell{successor, earlyMember, newMember} {
		assertMessages(t, cell, memoryID, "history")
		access := cell.GetAccess(memoryID)
		if access.Steward != successor.Self() {
			t.Errorf("steward = %v, expected %v", access.Steward, successor.Self())
		}
		keepsPinnedGrants := access.CanWrite(earlyMember.Self()) && access.CanWrite(former.Self())
		if !keepsPinnedGrants || access.CanRead(lateMember.Self()) {
			t.Errorf("members = %v, expected the grants up to the pins", access.ListMembers())
		}
	}
}

func TestConcurrentNotesConvergeOnOneHistory(t *testing.T) {
	const address = "api:auth"
	cells := ledgertest.NewFleet(t).NewCells(3)
	memoryID := cells[0].FleetMemory()
	writeNote := func(cell *ledgertest.Cell, text string) {
		note := &notes.Note{Address: address, Text: text}
		cell.ReadSnapshot(func(snapshot *ledger.Snapshot) {
			note.Order = snapshot.Notes().GetLatest(memoryID, address).Version.Order.Next(cell.Clock)
		})
		cell.AppendEntryIn(memoryID, note)
	}
	syncAndAssertHistory := func(expected ...string) {
		t.Helper()
		ledgertest.SyncAll(cells...)
		for _, cell := range cells {
			cell.ReadSnapshot(func(snapshot *ledger.Snapshot) {
				var actual []string
				for _, version := range snapshot.Notes().ListVersions(memoryID, address) {
					actual = append(actual, version.Note.Text)
				}
				latest := snapshot.Notes().GetLatest(memoryID, address).Note.Text
				if !slices.Equal(actual, expected) || latest != expected[len(expected)-1] {
					t.Errorf("history = %q with latest %q, expected %q", actual, latest, expected)
				}
			})
		}
	}
	cells[0].Clock += 1e15
	writeNote(cells[0], "fast clock")
	writeNote(cells[1], "concurrent")
	syncAndAssertHistory("concurrent", "fast clock")
	writeNote(cells[2], "after both")
	syncAndAssertHistory("concurrent", "fast clock", "after both")
}

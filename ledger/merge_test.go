package ledger_test

import (
	"bytes"
	"crypto/elliptic"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/ledgertest"
	"creatura/ledger/work"
)

var emptyCBORMap = []byte{0xa0}

func writeRandomEntry(t *rapid.T, cell *ledgertest.Cell) {
	var claims []*work.ClaimState
	cell.ReadSnapshot(func(snapshot *ledger.Snapshot) { claims = slices.Collect(snapshot.Work.ScanClaims("")) })
	slices.SortFunc(claims, func(a, b *work.ClaimState) int { return strings.Compare(a.Goal, b.Goal) })
	text := rapid.StringMatching(`[a-z]{6}`).Draw(t, "text")
	if len(claims) == 0 {
		cell.OpenClaim(text)
		return
	}
	claim := drawElement(t, "claim", claims)
	cell.AppendEntries(drawElement(t, "kind", []entry.Content{
		&work.Progress{Step: claim.NextStep(), Row: text},
		&work.Claim{Goal: text},
		&work.Progress{Step: claim.NextStep(), IsBlocked: true},
		&work.HandOff{Step: claim.NextStep(), IsWorkerDead: true},
		claim.NewResume(work.SessionContext{Session: text}),
		&work.HandOff{Step: claim.NextStep(), Reason: text},
		&work.HandOff{Step: claim.NextStep(), IsAutomatic: true},
		&work.Claim{Goal: text, IsImplied: true},
		&work.Goal{Claim: claim.ID, Text: text},
		&work.Release{Step: claim.NextStep()},
		&work.Warning{Text: text},
		&work.Hub{Addr: text[:1], IsRemoved: text[1] < 'n'},
	}))
}

// writeRandomTaskEntry appends a random task, or an entry about a task that cell knows.
func writeRandomTaskEntry(t *rapid.T, cell *ledgertest.Cell) {
	var tasks []*work.TaskState
	cell.ReadSnapshot(func(snapshot *ledger.Snapshot) { tasks = slices.Collect(snapshot.Work.ScanTasks("")) })
	slices.SortFunc(tasks, func(a, b *work.TaskState) int {
		return strings.Compare(a.Definition.Content.Goal, b.Definition.Content.Goal)
	})
	text := rapid.StringMatching(`[a-z]{6}`).Draw(t, "text")
	if len(tasks) < 2 {
		cell.AppendEntries(&work.Task{Goal: text})
		return
	}
	taskID := drawElement(t, "task", tasks).ID
	dependencies := []id.Hash{drawElement(t, "dependency", tasks).ID}
	stage := drawElement(t, "stage", []work.RunStage{
		work.RunBid,
		work.RunYielded,
		work.RunStarted,
		work.RunRejected,
		work.RunDone,
		work.RunFailed,
		work.RunCancelled,
	})
	rejection := work.TaskRejection{Task: taskID, Reason: text}
	cell.AppendEntries(drawElement(t, "kind", []entry.Content{
		&work.RunStatus{Task: taskID, Stage: stage, Reason: text},
		&work.TaskChange{Task: taskID, Epoch: rapid.Uint32Range(1, 2).Draw(t, "epoch"), Assignee: id.Cell{text[0]}},
		&work.TaskChange{Task: taskID, RemovedDependencies: dependencies},
		&work.RunOffer{Repos: []string{text}},
		&work.Task{Goal: text, Dependencies: dependencies},
		&work.Decline{TaskRejection: rejection},
		&work.Withdraw{TaskRejection: rejection},
	}))
}

func TestViewsConvergeInAnyDeliveryOrder(t *testing.T) {
	t.Run("claims", func(t *testing.T) { checkConvergence(t, writeRandomEntry) })
	t.Run("tasks and runs", func(t *testing.T) { checkConvergence(t, writeRandomTaskEntry) })
}

// checkConvergence lets cells with skewed clocks and forked logs call writeEntry, delivers every entry to each of
// them in a random order, and compares their views.
func checkConvergence(t *testing.T, writeEntry func(*rapid.T, *ledgertest.Cell)) {
	t.Helper()
	ledgertest.CheckProperty(t, 25, func(t *rapid.T) {
		fleet := ledgertest.NewFleet(t)
		cells := fleet.NewCells(3)
		cells[1].Clock += 5 * oneYear
		// Both branches of a forked log start with entries that they can refer to.
		writeEntry(t, cells[0])
		writeEntry(t, cells[0])
		cells = append(cells, cells[0].Clone())
		drawCell := func() *ledgertest.Cell { return drawElement(t, "cell", cells) }
		for range rapid.IntRange(15, 50).Draw(t, "steps") {
			switch action := rapid.IntRange(0, 9).Draw(t, "action"); {
			case action == 9 && len(cells) < 5:
				cells = append(cells, drawCell().Clone())
			case action >= 6:
				drawCell().MergeFrom(drawCell())
			default:
				writeEntry(t, drawCell())
			}
		}
		var entries []entry.Entry
		for _, cell := range cells {
			entries = append(entries, cell.ListEntries()...) // Duplicates are intended.
		}
		for _, cell := range cells {
			for _, i := range drawPermutation(t, len(entries)) {
				mergeBatch(t, cell, entries[i])
			}
		}
		restored := cells[0].CloneEmpty()
		restored.MergeFrom(cells[1])
		requireNoError(t, cells[2].Rebuild())
		cells[0].Restart()
		ledgertest.AssertConverged(t, append(cells, restored)...)
	})
}

func TestMergeRejectsAnyModifiedByte(t *testing.T) {
	cells := ledgertest.NewFleet(t).NewCells(2)
	writer, reader := cells[0], cells[1]
	writer.AppendEntries(&work.Claim{Goal: "first"}, &work.Claim{Goal: "second"})
	batch := writer.ListBatches()[0]
	for i := range batch {
		modified := bytes.Clone(batch)
		modified[i] ^= 1 << (i % 8)
		result, err := reader.Merge(modified)
		if (err == nil && result.PendingCount == 0) || reader.Summary().EntryCount != 0 {
			t.Fatalf("Merge with byte %d of %d modified = %+v, %v", i, len(batch), result, err)
		}
	}
	mergeBatch(t, reader, batch)
	ledgertest.AssertConverged(t, writer, reader)
}

func TestMergeRejectsHighSSignature(t *testing.T) {
	cells := ledgertest.NewFleet(t).NewCells(2)
	writer, reader := cells[0], cells[1]
	writer.OpenClaim("goal")
	modified := slices.Clone(writer.ListEntries()[0])
	signatureEnd := len(modified) - len(modified.Body()) - 4
	encodedS := modified[signatureEnd-32 : signatureEnd]
	lowS := new(big.Int).SetBytes(encodedS)
	new(big.Int).Sub(elliptic.P256().Params().N, lowS).FillBytes(encodedS)
	if _, err := reader.Merge(modified); !errors.Is(err, identity.ErrBadSignature) {
		t.Fatalf("Merge error = %v, expected ErrBadSignature", err)
	}
}

func TestLedgerAcceptsOnlyEndorsedCellsOfItsFleet(t *testing.T) {
	fleet := ledgertest.NewFleet(t)
	reader := fleet.NewCells(1)[0]
	fleetID := reader.Trust().Fleet()

	unendorsedKeys := ledgertest.NewKeys(t)
	header := entry.Header{Fleet: fleetID, Cell: unendorsedKeys.Cell()}
	unendorsedEntry, err := entry.Sign(unendorsedKeys.Signer, header, emptyCBORMap)
	requireNoError(t, err)
	if result, err := reader.Merge(unendorsedEntry); err != nil || result.AddedCount != 0 {
		t.Errorf("Merge of an unendorsed cell's entry = %+v, %v; expected no added entry", result, err)
	}

	// The same key is a member of both fleets, so only the fleet id distinguishes its entries.
	otherFleet := ledgertest.NewFleet(t)
	endorsement := otherFleet.Sign(&identity.Endorsement{Keys: reader.Keys.Public})
	otherCell := otherFleet.Open(reader.Keys)
	otherCell.OpenClaim("in another fleet")
	if _, err := reader.Merge(otherCell.ListBatches()[0]); !errors.Is(err, identity.ErrOtherFleet) {
		t.Errorf("Merge of another fleet's entry: error = %v, expected ErrOtherFleet", err)
	}
	if _, err := reader.AddRecords(endorsement); !errors.Is(err, identity.ErrOtherFleet) {
		t.Errorf("AddRecords of another owner's record: error = %v, expected ErrOtherFleet", err)
	}
	copy(endorsement[1:], fleetID[:])
	if _, err := reader.AddRecords(endorsement); !errors.Is(err, identity.ErrBadSignature) {
		t.Errorf("AddRecords of a forged record: error = %v, expected ErrBadSignature", err)
	}
	if entryCount := reader.Summary().EntryCount; entryCount != 0 {
		t.Errorf("ledger has %d entries, expected 0", entryCount)
	}
}

func TestPendingEntryIsAddedWhenEndorsementArrives(t *testing.T) {
	fleet := ledgertest.NewFleet(t)
	earlyMember := fleet.NewCells(1)[0]
	lateMember := fleet.NewCells(1)[0]
	lateMember.OpenClaim("goal")
	mergeBatch(t, earlyMember, lateMember.ListBatches()[0])
	assertGoals(t, earlyMember)
	addRecords(t, earlyMember, fleet.Records...)
	assertGoals(t, earlyMember, "goal")
}

func TestForkKeepsBothBranches(t *testing.T) {
	cells := ledgertest.NewFleet(t).NewCells(3)
	original := cells[0]
	original.OpenClaim("before")
	restored := original.Clone()
	originalHash := original.OpenClaim("original")
	restoredHash := restored.OpenClaim("restored")
	cells[1].MergeFrom(original, restored)
	cells[2].MergeFrom(restored, original)
	original.MergeFrom(restored)
	ledgertest.AssertConverged(t, cells...)
	assertGoals(t, cells[1], "before", "original", "restored")

	isDisplaced := map[id.Hash]bool{}
	cells[1].ReadSnapshot(func(snapshot *ledger.Snapshot) {
		for listed := range snapshot.ScanEntries(id.Cell{}, false) {
			isDisplaced[listed.Hash] = listed.IsDisplaced
		}
	})
	hashes := []id.Hash{originalHash, restoredHash}
	slices.SortFunc(hashes, id.Hash.Compare)
	if isDisplaced[hashes[0]] || !isDisplaced[hashes[1]] {
		t.Errorf("displaced = %v, expected only the larger hash %v", isDisplaced, hashes[1])
	}

	original.OpenClaim("after")
	original.ReadSnapshot(func(snapshot *ledger.Snapshot) {
		expected := ledger.LogStatus{EntryCount: 5, HighestSeq: 4, DisplacedCount: 1, TipCount: 1}
		if actual := snapshot.GetLogStatus(original.Self()); actual != expected {
			t.Errorf("log status after the next entry = %+v, expected %+v", actual, expected)
		}
	})
}

func TestCausalOrderOverridesTimestamps(t *testing.T) {
	cells := ledgertest.NewFleet(t).NewCells(2)
	skewed, accurate := cells[0], cells[1]
	skewed.Clock += 10 * oneYear
	claimID := skewed.OpenClaim("goal")
	skewed.AppendEntries(&work.Progress{Step: skewed.GetClaim(claimID).NextStep(), IsBlocked: true})
	accurate.MergeFrom(skewed)
	handOffHash := accurate.AppendEntries(&work.HandOff{Step: accurate.GetClaim(claimID).NextStep()})
	if latest := accurate.GetClaim(claimID).Latest(); latest.Rank.Hash != handOffHash {
		t.Errorf("latest entry has kind %v, expected the hand-off", latest.Kind)
	}
	accurate.ReadSnapshot(func(snapshot *ledger.Snapshot) {
		history := snapshot.ListClaimHistory(snapshot.Work.GetClaim(claimID))
		if len(history) != 3 || history[2].Hash != handOffHash {
			t.Errorf("history = %v, expected 3 entries that end in the hand-off", history)
		}
	})
}

func TestClaimHistorySpansMultiplePages(t *testing.T) {
	cell := ledgertest.NewFleet(t).NewCells(1)[0]
	claimID := cell.OpenClaim("goal")
	for range 300 {
		cell.AppendEntries(&work.Progress{Step: cell.GetClaim(claimID).NextStep()})
	}
	cell.ReadSnapshot(func(snapshot *ledger.Snapshot) {
		claim := snapshot.Work.GetClaim(claimID)
		entryCount := len(snapshot.ListClaimHistory(claim))
		if entryCount != 301 || claim.PageCount != 9 {
			t.Errorf("history has %d entries and %d pages, expected 301 and 9", entryCount, claim.PageCount)
		}
	})
}

type unknownContent struct {
	Text string `cbor:"1,keyasint"`
}

func (*unknownContent) Kind() entry.Kind { return 999 }

type claimWithUnknownField struct {
	work.Claim
	Budget int `cbor:"99,keyasint"`
}

func TestUnknownKindsAndFieldsAreRelayed(t *testing.T) {
	cells := ledgertest.NewFleet(t).NewCells(3)
	writer, relay, reader := cells[0], cells[1], cells[2]
	writer.AppendEntries(&unknownContent{Text: "text"}, &claimWithUnknownField{Goal: "goal", Budget: 7})
	relay.MergeFrom(writer)
	reader.MergeFrom(relay)
	assertGoals(t, reader, "goal")
	if !bytes.Equal(reader.ListBatches()[0], writer.ListBatches()[0]) {
		t.Error("the relayed entries differ from the written ones")
	}
}

func TestMergeFoldsViewsLargerThanOneTransaction(t *testing.T) {
	cells := ledgertest.NewFleet(t).NewCells(2)
	writer, reader := cells[0], cells[1]
	var releases []entry.Content
	for i := range 300 {
		claimID := writer.OpenClaim(fmt.Sprint(i, strings.Repeat("x", 8000)))
		releases = append(releases, &work.Release{Claim: claimID})
	}
	reader.MergeFrom(writer)
	for chunk := range slices.Chunk(releases, 50) {
		writer.AppendEntries(chunk...)
	}
	reader.MergeFrom(writer)
	ledgertest.AssertConverged(t, cells...)
}

func TestVerifyChecksSignaturesThatMergeSkips(t *testing.T) {
	cells := ledgertest.NewFleet(t).NewCells(2)
	writer, reader := cells[0], cells[1]
	header := entry.Header{Fleet: writer.Trust().Fleet(), Cell: writer.Self()}
	invalidParent, err := entry.Sign(reader.Keys.Signer, header, emptyCBORMap)
	requireNoError(t, err)
	validChild := writer.ForgeEntry([]id.Ref{invalidParent.Ref()}, id.Key{}, emptyCBORMap)
	if result, err := reader.Merge(slices.Concat(invalidParent, validChild)); err != nil || result.AddedCount != 2 {
		t.Fatalf("Merge of a batch with a valid last signature = %+v, %v; expected 2 added entries", result, err)
	}
	reader.ReadSnapshot(func(snapshot *ledger.Snapshot) {
		result, err := snapshot.Verify(t.Context())
		requireNoError(t, err)
		if result.EntryCount != 2 || len(result.Faults) != 1 || !errors.Is(result.Faults[0], identity.ErrBadSignature) {
			t.Errorf("Verify = %+v, expected 2 entries and one bad signature", result)
		}
	})
}

func TestImportAcceptsTheRecordsOfManyPastCells(t *testing.T) {
	cells := ledgertest.NewFleet(t).NewCells(2)
	var export bytes.Buffer
	_, err := cells[0].Export(&export)
	requireNoError(t, err)
	header, _, _ := bytes.Cut(export.Bytes(), []byte("\n"))
	// Copies of one record have the size of the records of 50,000 reporters, and need no signing.
	stream := ledger.EncodeStream(slices.Repeat(cells[0].Trust().Records()[:1], 100_000), nil)
	_, err = cells[1].Import(bytes.NewReader(slices.Concat(export.Bytes()[:len(header)+2], stream)))
	requireNoError(t, err)
	if _, err := cells[1].MergeStream(bytes.NewReader(stream)); !errors.Is(err, ledger.ErrRejected) {
		t.Errorf("MergeStream returned %v for the same records from a peer, expected ErrRejected", err)
	}
}

func TestImportRejectsTruncatedExport(t *testing.T) {
	cells := ledgertest.NewFleet(t).NewCells(2)
	writer, reader := cells[0], cells[1]
	writer.OpenClaim("goal")
	var export bytes.Buffer
	_, err := writer.Export(&export)
	requireNoError(t, err)
	for length := range export.Len() {
		if _, err := reader.Import(bytes.NewReader(export.Bytes()[:length])); err == nil {
			t.Fatalf("Import accepted %d of %d bytes", length, export.Len())
		}
	}
}

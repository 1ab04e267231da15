package ledger_test

import (
	"testing"

	"creatura/ledger"
	"creatura/ledger/channels"
	"creatura/ledger/codec"
	"creatura/ledger/control"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/ledgertest"
	"creatura/ledger/memory"
	"creatura/ledger/notes"
	"creatura/ledger/reservations"
	"creatura/ledger/turns"
	"creatura/ledger/work"
)

// fuzzT lets a fleet be used within a fuzz target, where testing.F.Helper panics.
type fuzzT struct{ *testing.F }

func (fuzzT) Helper() {}

func listSeedContents(step work.Step, action memory.StewardAction, channel channels.Target) []entry.Content {
	return []entry.Content{
		&work.Hello{},
		&work.Claim{Task: id.Hash{1}},
		&work.Progress{Step: step, TurnIDs: []uint64{1}},
		&work.HandOff{Step: step, IsWorkerDead: true},
		&work.Release{Step: step},
		&work.Resume{Step: step},
		&work.Artifact{Claim: &step.Claim},
		&work.Warning{Text: "a"},
		&work.Hub{Addr: "a"},
		&work.RevocationReason{},
		&work.Task{Goal: "a"},
		&work.Decline{},
		&work.Withdraw{},
		&control.Key{Ciphertext: []byte{1}},
		&control.Dismissal{ItemKeys: id.Hashes{{1}}},
		&turns.Usage{Samples: []turns.Sample{{ID: 1, Time: 1}}, RateLimits: []turns.RateLimit{{}}},
		&turns.Output{EndIndex: 1, Files: []turns.FileChange{{}}},
		&memory.CreateMemory{Class: memory.ClassApp},
		&memory.Share{StewardAction: action},
		&memory.Unshare{StewardAction: action, Pins: []id.Ref{{Seq: 1}}},
		&memory.Title{},
		&notes.Note{Address: "a:b", Text: "a"},
		&channels.ChannelChange{Target: channel},
		&channels.Message{Target: channel, Text: "a"},
		&channels.ReadMarker{Target: channel, Positions: []channels.StreamPosition{{}}},
		&channels.Row{},
		&channels.Link{Target: channel},
		&reservations.Reserve{},
		&reservations.Unreserve{},
	}
}

// FuzzContent makes a member sign and seal arbitrary content. Another cell must merge it, and still read and write.
func FuzzContent(f *testing.F) {
	const keyWrapKind uint16 = 0
	cells := ledgertest.NewFleet(fuzzT{f}).NewCells(2)
	writer, reader := cells[0], cells[1]
	step := work.Step{Claim: writer.OpenClaim("goal"), ParentHashes: id.Hashes{{1}}}
	groupID := writer.CreateMemory(memory.ClassGroup)
	action := writer.GetAccess(groupID).NewStewardAction(reader.Self())
	teamChannel := writer.GetChannel(writer.FleetMemory(), channels.TeamAddress).Target()
	reader.MergeFrom(writer)

	for _, content := range listSeedContents(step, action, teamChannel) {
		f.Add(uint16(content.Kind()), codec.Encode(content))
	}
	f.Add(keyWrapKind, codec.Encode(memory.Wrap{
		Keys:     []memory.KeyMetadata{{}},
		Boxes:    []memory.Box{{Recipient: reader.Self()}},
		Requests: []memory.KeyRequest{{}},
	}))

	var batch []byte
	writer.OnAppend(func(appended []byte) { batch = appended })
	f.Fuzz(func(t *testing.T, kind uint16, content []byte) {
		hasValidSize := len(content) > 0 && len(content) <= entry.MaxBodyBytes/2
		if !hasValidSize || codec.MeasureFirstValue(content) != len(content) {
			return
		}
		if kind == keyWrapKind {
			batch = writer.ForgeEntry(writer.ListTips(), id.Key{}, content)
			mergeBatch(t, writer, batch)
		} else {
			requireNoError(t, writer.Update(func(tx *ledger.Tx) error {
				_, err := tx.Append(ledgertest.RawContent{EntryKind: entry.Kind(kind), CBOR: content}, 0)
				return err
			}))
		}
		if result, err := reader.Merge(batch); err != nil || result.AddedCount == 0 {
			t.Fatalf("Merge = %+v, %v; expected an added entry", result, err)
		}
		requireNoError(t, reader.BuildIndex(func() bool { return false }))
		requireNoError(t, reader.ReconcileKeys())
		requireNoError(t, reader.View(func(snapshot *ledger.Snapshot) error {
			snapshot.GetMemory(groupID).ListMembers()
			snapshot.Channels().GetChannel(snapshot.FleetMemory(), channels.TeamAddress)
			snapshot.Work.GetClaim(step.Claim).NextStep()
			return nil
		}))
	})
}

func TestViewsLimitParentsAndWrapRecipients(t *testing.T) {
	const roundCount = 40
	cells := ledgertest.NewFleet(t).NewCells(2)
	victim, attacker := cells[0], cells[1]
	claimID := victim.OpenClaim("goal")
	keyID := victim.ListEntries()[1].Key()
	hashCount := 0
	generateHash := func() id.Hash {
		hashCount++
		return id.Sum("any", codec.Encode(hashCount))
	}
	for range roundCount {
		step := work.Step{Claim: claimID}
		for range 5000 {
			step.ParentHashes = append(step.ParentHashes, generateHash())
		}
		attacker.AppendEntries(&work.Progress{Step: step})

		wrap := memory.Wrap{Keys: []memory.KeyMetadata{{ID: keyID}}}
		for _, hash := range step.ParentHashes[:128] {
			wrap.Boxes = append(wrap.Boxes, memory.Box{Recipient: id.Cell(hash[:])})
		}
		mergeBatch(t, attacker, attacker.ForgeEntry(attacker.ListTips(), id.Key{}, codec.Encode(wrap)))
	}

	victim.MergeFrom(attacker)
	victim.ReadSnapshot(func(snapshot *ledger.Snapshot) {
		if count := len(snapshot.Work.GetClaim(claimID).MissingParents); count > roundCount*64 {
			t.Errorf("claim has %d missing parents, expected at most %d", count, roundCount*64)
		}
		if count := len(memory.LoadCoverage(snapshot.StoreTxn(), keyID).WrapCounts); count > 4096 {
			t.Errorf("key has %d recipients, expected at most 4096", count)
		}
	})
}

package ledger_test

import (
	"bytes"
	"slices"
	"testing"

	"creatura/ledger"
	"creatura/ledger/codec"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/ledgertest"
	"creatura/ledger/memory"
)

func TestNewMemberDecryptsHistory(t *testing.T) {
	fleet := ledgertest.NewFleet(t)
	cells := fleet.NewCells(3)
	writer, inviter, otherMember := cells[0], cells[1], cells[2]
	writer.OpenClaim("history")
	inviter.MergeFrom(writer)
	otherMember.MergeFrom(writer)

	t.Run("with the wraps of the join response", func(t *testing.T) {
		newMember := fleet.NewCells(1)[0]
		addRecords(t, inviter, fleet.Records...)
		wraps, err := inviter.WrapAllKeys(newMember.Self())
		requireNoError(t, err)
		newMember.MergeFrom(writer)
		assertGoals(t, newMember)
		requireNoError(t, newMember.AcceptJoinResponse(&identity.JoinResponse{Wraps: wraps}))
		assertGoals(t, newMember, "history")
	})
	t.Run("with a second request after an invalid wrap", func(t *testing.T) {
		newMember := fleet.NewCells(1)[0]
		newMember.MergeFrom(writer)
		requireNoError(t, newMember.ReconcileKeys())

		claim := writer.ListEntries()[1]
		invalidWrap := memory.Wrap{
			Keys:  []memory.KeyMetadata{{ID: claim.Key()}},
			Boxes: []memory.Box{{Recipient: newMember.Self(), Secrets: []byte("invalid")}},
		}
		mergeBatch(t, newMember, writer.ForgeEntry([]id.Ref{claim.Ref()}, id.Key{}, codec.Encode(invalidWrap)))

		requireNoError(t, newMember.ReconcileKeys())
		otherMember.MergeFrom(newMember)
		requireNoError(t, otherMember.ReconcileKeys())
		newMember.MergeFrom(otherMember)
		assertGoals(t, newMember, "history")

		// Neither cell appends anything more.
		requireNoError(t, newMember.ReconcileKeys())
		requireNoError(t, otherMember.ReconcileKeys())
		ledgertest.AssertConverged(t, newMember, otherMember)
	})
	t.Run("with a wrap from the writer", func(t *testing.T) {
		newMember := fleet.NewCells(1)[0]
		writer.MergeFrom(newMember)
		requireNoError(t, writer.ReconcileKeys())
		newMember.MergeFrom(writer)
		assertGoals(t, newMember, "history")
	})
}

func TestUnwrapRejectsKeyThatDoesNotMatchItsID(t *testing.T) {
	cells := ledgertest.NewFleet(t).NewCells(2)
	writer, recipient := cells[0], cells[1]
	trust := writer.Trust()
	original := memory.NewFleetAccess(trust).NewKey(writer.Self())
	for field, modifyKey := range map[string]func(*memory.Key){
		"nothing": func(*memory.Key) {},
		"writer":  func(key *memory.Key) { key.Writer = recipient.Self() },
		"memory":  func(key *memory.Key) { key.Memory[0]++ },
		"after":   func(key *memory.Key) { key.RevocationHeads = []id.Hash{{1}} },
		"secret":  func(key *memory.Key) { key.Secret[0]++ },
		"ended":   func(key *memory.Key) { key.EndedGrants = []id.Hash{{1}} },
	} {
		modified := *original
		modifyKey(&modified)
		bodies, err := memory.WrapKeys(trust, []*memory.Key{&modified}, []id.Cell{recipient.Self()})
		requireNoError(t, err)
		keys := memory.ParseWrap(bodies[0]).Unwrap(trust.Fleet(), recipient.Self(), recipient.Keys)
		if isAccepted := len(keys) == 1; isAccepted != (field == "nothing") {
			t.Errorf("with %s modified, accepted = %v", field, isAccepted)
		}
	}
}

func TestMergeAddsMoreKeysThanFitOneTransaction(t *testing.T) {
	const keyCount = 16_000
	cells := ledgertest.NewFleet(t).NewCells(2)
	writer, reader := cells[0], cells[1]
	access := writer.GetAccess(writer.FleetMemory())
	keys := make([]*memory.Key, keyCount)
	for i := range keys {
		keys[i] = access.NewKey(writer.Self())
	}
	wraps, err := memory.WrapKeys(writer.Trust(), keys, []id.Cell{reader.Self()})
	ledgertest.RequireNoError(t, err)
	var batches [][]byte
	var prev []id.Ref
	for chunk := range slices.Chunk(wraps, 64) {
		var batch []byte
		for _, wrap := range chunk {
			signed := writer.ForgeEntry(prev, id.Key{}, wrap)
			batch, prev = append(batch, signed...), []id.Ref{signed.Ref()}
		}
		batches = append(batches, batch)
	}

	result, err := reader.MergeStream(bytes.NewReader(ledger.EncodeStream(nil, batches)))
	if err != nil || result.AddedCount != len(wraps) {
		t.Errorf("MergeStream = %+v, %v, expected %d added entries", result, err, len(wraps))
	}
}

package memories_test

import (
	"testing"

	"creatura/ledger/memory"
	"creatura/node/api"
	"creatura/node/internal/servicetest"
)

func TestReaderCannotWriteOrChangeMembers(t *testing.T) {
	servicetest.RunPair(t, func(t *testing.T, desk, laptop *servicetest.Node) {
		servicetest.Connect(desk, laptop)
		desk.Call(api.CreateMemory, api.CreateMemoryRequest{Name: "plans", Class: memory.ClassGroup})
		note := api.NoteRequest{Ref: "plans/q1", Text: "ship it"}
		desk.Call(api.PutNote, note)
		servicetest.Sync(desk, laptop)
		laptop.RequireError(api.NotFound, api.GetNote, note)

		members := api.MembersRequest{Memory: "plans", Cells: []string{"laptop"}}
		desk.Call(api.ShareMemory, members)
		servicetest.AssertEqual(t, "text", laptop.Call(api.GetNote, note).Text, note.Text)
		failure := laptop.RequireError(api.NotWritable, api.PutNote, note)
		servicetest.AssertEqual(t, "hint", failure.Hint.Action, api.HintShareMemoryForWriting)
		laptop.RequireError(api.NotWritable, api.UnshareMemory, members)
	})
}

func TestConcurrentMemoriesWithOneNameAreAmbiguous(t *testing.T) {
	servicetest.RunPair(t, func(_ *testing.T, desk, laptop *servicetest.Node) {
		request := api.CreateMemoryRequest{Name: "plans", Class: memory.ClassGroup}
		desk.Call(api.CreateMemory, request)
		desk.RequireError(api.Conflict, api.CreateMemory, request)
		laptop.Call(api.CreateMemory, request)

		servicetest.Connect(desk, laptop)
		laptop.Call(api.ShareMemory, api.MembersRequest{Memory: "plans", Cells: []string{"desk"}})
		desk.RequireError(api.Ambiguous, api.ListNotes, api.NoteRequest{Ref: "plans"})
	})
}

func TestMoveChangesNothingIfAnyDestinationExists(t *testing.T) {
	servicetest.Run(t, func(t *testing.T, node *servicetest.Node) {
		for _, ref := range []string{"fleet/old:a", "fleet/old:b", "fleet/new:b"} {
			node.Call(api.PutNote, api.NoteRequest{Ref: ref, Text: ref})
		}
		node.RequireError(api.Conflict, api.MoveNotes, api.NoteRequest{Ref: "fleet/old", To: "fleet/new"})
		listed := node.Call(api.ListNotes, api.NoteRequest{Ref: "fleet/old"})
		servicetest.AssertEqual(t, "notes at the source", len(listed), 2)
	})
}

func TestChannelAddressIsProtectedFromNotes(t *testing.T) {
	servicetest.Run(t, func(_ *testing.T, node *servicetest.Node) {
		node.RequireError(api.Protected, api.PutNote, api.NoteRequest{Ref: "fleet/chats:team:x", Text: "text"})
		node.RequireError(api.Protected, api.RemoveNotes, api.NoteRequest{Ref: "fleet/chats"})
	})
}

// Package memories creates memories, manages their members, and stores notes in them.
package memories

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"creatura/ledger"
	"creatura/ledger/memory"
	"creatura/node/api"
	"creatura/node/internal/database"
	"creatura/node/internal/files"
	"creatura/node/internal/input"
	"creatura/node/internal/lookup"
	"creatura/node/internal/network"
	"creatura/node/internal/refs"
	"creatura/node/internal/server"
	"creatura/node/internal/sessions"
	"creatura/node/internal/trust"
)

// Service manages memories and notes.
type Service struct {
	DB        *database.DB
	Network   network.Syncer
	Refs      refs.Resolver
	Sessions  *sessions.Service
	Authority *trust.Authority
	Catalog   *files.Catalog
}

// Register adds the service's routes.
func (s *Service) Register(router *server.Router) {
	router.Handle(api.CreateMemory, s.createMemory)
	router.Handle(api.ListMemories, s.listMemories)
	router.Handle(api.ShareMemory, s.shareMemory)
	router.Handle(api.UnshareMemory, s.unshareMemory)
	router.Handle(api.SetSteward, s.setSteward)

	router.Handle(api.PutNote, s.putNote)
	router.Handle(api.GetNote, s.getNote)
	router.Handle(api.ListNoteVersions, s.listNoteVersions)
	router.Handle(api.ListNotes, s.listNotes)
	router.Handle(api.MoveNotes, s.moveNotes)
	router.Handle(api.RemoveNotes, s.removeNotes)
}

func (s *Service) describeMemory(snapshot *ledger.Snapshot, access *memory.Access) api.Memory {
	described := api.Memory{
		ID: access.ID, Name: refs.FindMemoryName(snapshot, access), Class: access.Class, Members: []api.Member{},
		IsReadable: access.CanRead(s.DB.Self()), IsWritable: access.CanWrite(s.DB.Self()),
	}
	if !access.IsFleet() {
		described.Steward = lookup.GetCellName(snapshot, access.Steward)
	}
	for _, cell := range access.ListMembers() {
		member := api.Member{Cell: cell, Name: lookup.GetCellName(snapshot, cell), CanWrite: access.CanWrite(cell)}
		described.Members = append(described.Members, member)
	}
	slices.SortStableFunc(described.Members, func(a, b api.Member) int { return strings.Compare(a.Name, b.Name) })
	return described
}

func (s *Service) listMemories(_ context.Context, req api.MemoriesRequest) ([]api.Memory, error) {
	return s.DB.Read(func(snapshot *ledger.Snapshot) ([]api.Memory, error) {
		selected := []api.Memory{}
		for _, access := range snapshot.ListMemories() {
			if s.Refs.CanRead(access) || req.All && !access.IsFleet() {
				selected = append(selected, s.describeMemory(snapshot, access))
			}
		}
		getSortKey := func(described api.Memory) string {
			return fmt.Sprint(described.Name != memory.FleetName, described.Name)
		}
		slices.SortStableFunc(
			selected,
			func(a, b api.Memory) int { return strings.Compare(getSortKey(a), getSortKey(b)) },
		)
		return selected, nil
	})
}

func (s *Service) createMemory(ctx context.Context, req api.CreateMemoryRequest) (api.Memory, error) {
	if err := input.RejectCredential(req.Name); err != nil {
		return api.Memory{}, err
	}
	if err := memory.ValidateName(req.Name); err != nil {
		return api.Memory{}, api.Errorf(api.Usage, "%.80q cannot name a memory: %v", req.Name, err)
	}
	if !slices.Contains([]memory.Class{memory.ClassApp, memory.ClassGroup, memory.ClassPrivate}, req.Class) {
		const format = "there is no class %.40q; it can be group, private or app"
		return api.Memory{}, api.Errorf(api.Usage, format, req.Class)
	}
	return s.DB.WriteOnce(ctx, func(tx *ledger.Tx) (api.Memory, error) {
		for _, existing := range tx.ListMemories() {
			if tx.GetMemoryName(existing) == req.Name && existing.CanRead(s.DB.Self()) {
				const format = "a memory named %s exists already; choose another name"
				return api.Memory{}, api.Errorf(api.Conflict, format, req.Name)
			}
		}
		created, err := tx.Append(&memory.CreateMemory{Class: req.Class}, database.Now())
		if err != nil {
			return api.Memory{}, err
		}
		access := tx.GetMemory(created.Hash)
		if _, err := tx.AppendIn(access, &memory.Title{Name: req.Name}, database.Now()); err != nil {
			return api.Memory{}, err
		}
		return s.describeMemory(&tx.Snapshot, access), nil
	})
}

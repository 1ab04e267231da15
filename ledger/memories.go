package ledger

import (
	"errors"
	"slices"

	"creatura/ledger/chain"
	"creatura/ledger/channels"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/memory"
	"creatura/ledger/notes"
)

// ErrNotWritable means that this cell has no grant to write in a memory.
var ErrNotWritable = errors.New("this cell may not write in the memory")

// FleetMemory returns the access rules of the memory that contains every member.
func (s *Snapshot) FleetMemory() *memory.Access {
	return s.GetMemory(s.decoder.getFleetMemoryID(s.trust.Fleet()))
}

// GetMemory returns the access rules of memoryID. An unknown memory has no members.
func (s *Snapshot) GetMemory(memoryID id.Hash) *memory.Access {
	access := s.accessCache[memoryID]
	if access != nil {
		return access
	}
	if memoryID == s.decoder.getFleetMemoryID(s.trust.Fleet()) {
		access = memory.NewFleetAccess(s.trust)
	} else {
		access = memory.LoadAccess(s.txn, s.trust, memoryID, s.resolvePins)
	}
	if s.accessCache == nil {
		s.accessCache = map[id.Hash]*memory.Access{}
	}
	s.accessCache[memoryID] = access
	return access
}

// ListMemories returns every memory, whether or not this cell can read it, starting with the fleet's.
func (s *Snapshot) ListMemories() []*memory.Access {
	memories := []*memory.Access{s.FleetMemory()}
	for _, memoryID := range memory.ListMemories(s.txn) {
		memories = append(memories, s.GetMemory(memoryID))
	}
	return memories
}

// GetMemoryName returns the name of the memory of access, or "" if this cell cannot read it.
func (s *Snapshot) GetMemoryName(access *memory.Access) string { return memory.LoadName(s.txn, access) }

// Channels returns the views of channels and of the register.
func (s *Snapshot) Channels() channels.View { return channels.NewView(s.txn, s.trust, s.ledger.self) }

// Notes returns the view of notes.
func (s *Snapshot) Notes() notes.View { return notes.NewView(s.txn) }

// findPinnedFrontier returns pins with their ancestors. It returns nil and false unless all are stored and count.
func (s *Snapshot) findPinnedFrontier(cell id.Cell, pins []id.Ref) (chain.Frontier, bool) {
	log := s.logs.get(cell)
	storedPins, missingPins := log.LocateAll(s.txn, pins)
	frontier := log.ComputeAncestry(storedPins)
	if len(missingPins) > 0 || !log.Counted.Covers(frontier) {
		return nil, false
	}
	return frontier, true
}

// resolvePins implements memory.PinResolver.
func (s *Snapshot) resolvePins(cell id.Cell, pins []id.Ref) func(id.Ref) bool {
	if frontier, ok := s.findPinnedFrontier(cell, pins); ok {
		return func(ref id.Ref) bool { return s.logs.get(cell).Includes(s.txn, frontier, ref) }
	}
	if member := s.trust.Member(cell); member == nil || !member.IsRevoked() {
		return nil
	}
	// A revocation ended the log before the pins, so they will never count. It also fixed the log's history, so
	// sequence numbers suffice.
	highestSeq := slices.MinFunc(pins, id.Ref.Compare).Seq
	return func(ref id.Ref) bool { return ref.Seq <= highestSeq }
}

// canInvalidateFolds reports whether unshare may exclude an entry that is already folded, which is rare.
func (s *Snapshot) canInvalidateFolds(unshare *memory.Unshare) bool {
	if s.GetMemory(unshare.Memory).Class == "" {
		return false // The memory's creation has not arrived, so none of its entries is authorized yet.
	}
	pinned, _ := s.findPinnedFrontier(unshare.Cell, unshare.Pins) // If that fails, the whole log is scanned.
	for sealed := range s.scanSpan(logSpan{cell: unshare.Cell, from: pinned, to: s.logs.get(unshare.Cell).Counted}) {
		if key := s.keys[sealed.Key()]; key != nil && key.Memory == unshare.Memory {
			return true
		}
	}
	return false
}

// AdmitMember appends share, and wraps the keys to the memory's history for the admitted cell.
func (tx *Tx) AdmitMember(share *memory.Share, timestamp entry.Time) error {
	if _, err := tx.Append(share, timestamp); err != nil {
		return err
	}
	isInMemory := func(key *memory.Key) bool { return key.Memory == share.Memory }
	return tx.appendMissingWraps(share.Cell, tx.listKeys(isInMemory))
}

// RemoveGrants ends grants of cell. The entries of its log that are already stored continue to count.
func (tx *Tx) RemoveGrants(access *memory.Access, cell id.Cell, grants []id.Hash, timestamp entry.Time) error {
	unshare := &memory.Unshare{
		StewardAction: access.NewStewardAction(cell),
		Grants:        grants,
		Pins:          tx.ListPins(cell, entry.MaxSeq),
	}
	_, err := tx.Append(unshare, timestamp)
	return err
}

// MarkShown advances the position of actor in the channel at address over messageNumbers, and appends a read marker for
// the channel's other readers. A cell that cannot sign only updates its local position.
func (tx *Tx) MarkShown(
	access *memory.Access,
	address memory.Address,
	actor memory.Actor,
	messageNumbers []uint32,
	timestamp entry.Time,
) error {
	view := tx.Channels()
	channel := view.GetChannel(access, address)
	positions := view.AdvancePosition(view.GetAttendee(tx.ledger.self, actor), channel, messageNumbers)
	if len(positions) == 0 || !tx.canSign() {
		return nil
	}
	marker := &channels.ReadMarker{Target: channel.Target(), Positions: positions, Actor: actor}
	_, err := tx.AppendIn(access, marker, timestamp)
	return err
}

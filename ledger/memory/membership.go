package memory

import (
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/store"
)

// FleetName is the reserved name of the fleet's memory.
const FleetName = "fleet"

// FleetMemoryID returns the id of the memory whose members are all active cells of fleet.
func FleetMemoryID(fleet id.Fleet) id.Hash { return id.Sum("fleet memory", fleet[:]) }

// membershipLog has every membership entry of one memory, authorized or not. LoadAccess selects the valid ones.
type membershipLog struct {
	Class    Class                   `cbor:"1,keyasint,omitempty"`
	Creator  id.Cell                 `cbor:"2,keyasint"`
	Shares   []loggedAction[Share]   `cbor:"3,keyasint,omitempty"`
	Unshares []loggedAction[Unshare] `cbor:"4,keyasint,omitempty"`
	// CreationSeq is the sequence number of the CreateMemory entry.
	CreationSeq uint64 `cbor:"5,keyasint,omitempty"`
}

type loggedAction[T any] struct {
	_      struct{} `cbor:",toarray"`
	Author id.Cell
	Ref    id.Ref
	Action T
}

func newLoggedAction[T any](opened *entry.Opened, action *T) loggedAction[T] {
	return loggedAction[T]{Author: opened.Cell, Ref: opened.Ref, Action: *action}
}

func editMembershipLog(txn *store.Txn, memoryID id.Hash) *membershipLog {
	return store.Edit[membershipLog](txn, store.MembershipLogs.Key(memoryID[:]))
}

// FoldMembership adds a CreateMemory, Share or Unshare to the view. It returns the id of the affected memory, or zero
// if it ignored the entry.
func FoldMembership(txn *store.Txn, opened *entry.Opened) id.Hash {
	switch content := opened.Value.(type) {
	case *CreateMemory:
		if content.Class.isValid() {
			membership := editMembershipLog(txn, opened.Hash)
			membership.Class = content.Class
			membership.Creator = opened.Cell
			membership.CreationSeq = opened.Seq
			return opened.Hash
		}
	case *Share:
		membership := editMembershipLog(txn, content.Memory)
		membership.Shares = append(membership.Shares, newLoggedAction(opened, content))
		return content.Memory
	case *Unshare:
		membership := editMembershipLog(txn, content.Memory)
		membership.Unshares = append(membership.Unshares, newLoggedAction(opened, content))
		return content.Memory
	}
	return id.Hash{}
}

// ListMemories returns the ids of all memories except the fleet's, including those that this cell cannot read.
func ListMemories(txn *store.Txn) []id.Hash {
	var memoryIDs []id.Hash
	for key, membership := range store.ScanValues[membershipLog](txn, store.MembershipLogs.Key()) {
		if membership.Class != "" {
			memoryIDs = append(memoryIDs, id.Hash(key))
		}
	}
	return memoryIDs
}

// FoldTitle records a valid title by the memory's creator. Of several the greatest wins, in any order of arrival.
func FoldTitle(txn *store.Txn, access *Access, opened *entry.Opened, title *Title) {
	if opened.Cell != access.creator || ValidateName(title.Name) != nil || title.Name == FleetName {
		return
	}
	name := store.Edit[string](txn, store.Titles.Key(access.ID[:]))
	*name = max(*name, title.Name)
}

// LoadName returns the memory's name, or an empty string if this cell cannot read its title.
func LoadName(txn *store.Txn, access *Access) string {
	if access.IsFleet() {
		return FleetName
	}
	var name string
	txn.Get(store.Titles.Key(access.ID[:]), &name)
	return name
}

package memory

import (
	"maps"
	"slices"

	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/store"
)

// PinResolver returns a predicate for the entries of cell's log that are among pins or their ancestors. It returns
// nil if a pinned entry is not stored yet.
type PinResolver func(cell id.Cell, pins []id.Ref) func(id.Ref) bool

// pinFilter is a predicate that a PinResolver returned.
type pinFilter = func(id.Ref) bool

// Access is the read and write permissions of one memory, according to the entries and records stored so far.
type Access struct {
	ID id.Hash
	// Class is empty until the CreateMemory entry and the entries that successions pin have arrived.
	Class   Class
	Steward id.Cell
	// Term is the hash of the entry or record that appointed Steward. The steward's actions must refer to it.
	Term id.Hash
	// Epoch is that of the latest succession, or zero.
	Epoch uint32
	// Revision increases with every change that could resolve an Undecided entry.
	Revision int

	trust   *identity.Trust
	isFleet bool
	creator id.Cell
	// grants is keyed by the hash of a Share, or by a term for the grant of its steward.
	grants map[id.Hash]*grant
}

type grant struct {
	cell     id.Cell
	canWrite bool
	// removals has, for each Unshare that ended the grant, the entries that remain valid. An element is nil until
	// its pins are stored.
	removals []pinFilter
}

func (g *grant) hasEnded() bool { return len(g.removals) > 0 }

// NewFleetAccess returns the permissions of the fleet's memory: the App whose members are all active members.
func NewFleetAccess(trust *identity.Trust) *Access {
	return &Access{ID: FleetMemoryID(trust.Fleet()), Class: ClassApp, trust: trust, isFleet: true}
}

// LoadAccess computes the permissions of a memory other than the fleet's.
func LoadAccess(txn *store.Txn, trust *identity.Trust, memoryID id.Hash, resolvePins PinResolver) *Access {
	a := &Access{ID: memoryID, trust: trust}
	var membership membershipLog
	txn.Get(store.MembershipLogs.Key(memoryID[:]), &membership)
	if membership.Class == "" {
		return a
	}
	a.Revision = 1 + len(membership.Shares) + len(membership.Unshares)
	a.creator = membership.Creator
	pastTerms := map[id.Hash]pinFilter{}
	if !a.applySuccessions(resolvePins, pastTerms) {
		return a
	}
	a.Class = membership.Class
	for _, share := range membership.Shares {
		if a.isStewardEntry(share.Author, share.Ref, share.Action.Term, pastTerms) {
			a.grants[share.Ref.Hash] = &grant{cell: share.Action.Cell, canWrite: share.Action.CanWrite}
		}
	}
	for _, unshare := range membership.Unshares {
		if a.isStewardEntry(unshare.Author, unshare.Ref, unshare.Action.Term, pastTerms) {
			a.endGrants(&unshare.Action, resolvePins(unshare.Action.Cell, unshare.Action.Pins))
		}
	}
	return a
}

// applySuccessions determines the current steward, and gives every steward a write grant. For each ended term it adds
// to pastTerms the entries that remain valid. It returns false if a succession pins an entry that is not stored yet.
func (a *Access) applySuccessions(resolvePins PinResolver, pastTerms map[id.Hash]pinFilter) bool {
	a.grants = map[id.Hash]*grant{}
	a.beginTerm(a.ID, a.creator)
	for _, succession := range a.trust.Successions(a.ID) {
		if succession.FormerSteward == a.Steward {
			isPinned := resolvePins(succession.FormerSteward, succession.Pins)
			if isPinned == nil {
				return false
			}
			pastTerms[a.Term] = isPinned
		}
		a.beginTerm(succession.Record, succession.Steward)
		a.Epoch = succession.Epoch
		a.Revision++
	}
	return true
}

func (a *Access) beginTerm(term id.Hash, steward id.Cell) {
	a.Term = term
	a.Steward = steward
	a.grants[term] = &grant{cell: steward, canWrite: true}
}

// isStewardEntry reports whether author wrote the entry ref as the steward of term, before that term ended.
func (a *Access) isStewardEntry(author id.Cell, ref id.Ref, term id.Hash, pastTerms map[id.Hash]pinFilter) bool {
	if isPinned := pastTerms[term]; isPinned != nil {
		return author == a.grants[term].cell && isPinned(ref)
	}
	return term == a.Term && author == a.Steward
}

// endGrants applies unshare. The current steward's own grant cannot be ended.
func (a *Access) endGrants(unshare *Unshare, isPinned pinFilter) {
	if isPinned != nil {
		a.Revision++
	}
	for _, grantID := range unshare.Grants {
		ended := a.grants[grantID]
		if ended != nil && ended.cell == unshare.Cell && grantID != a.Term {
			ended.removals = append(ended.removals, isPinned)
		}
	}
}

// NewStewardAction returns the common fields of a Share or Unshare of cell by the current steward.
func (a *Access) NewStewardAction(cell id.Cell) StewardAction {
	return StewardAction{Memory: a.ID, Term: a.Term, Cell: cell}
}

// IsFleet reports whether this is the fleet's memory.
func (a *Access) IsFleet() bool { return a.isFleet }

// isImplicitMember reports whether cell is a member without a grant. It ignores revocations.
func (a *Access) isImplicitMember(cell id.Cell) bool {
	if a.Class != ClassPrivate {
		return a.isFleet && a.trust.GetRole(cell) == identity.RoleMember
	}
	member := a.trust.Member(cell)
	creator := a.trust.Member(a.creator)
	return member != nil && creator != nil && member.Role == identity.RoleMember && member.Creatura == creator.Creatura
}

// isShared reports whether the memory is known to be of a class that has grants and is recoverable by the owner.
func (a *Access) isShared() bool { return a.Class == ClassApp || a.Class == ClassGroup }

// filterGrants returns the sorted ids of the grants for which isIncluded returns true.
func (a *Access) filterGrants(isIncluded func(*grant) bool) []id.Hash {
	if !a.isShared() {
		return nil
	}
	grantIDs := slices.SortedFunc(maps.Keys(a.grants), id.Hash.Compare)
	return slices.DeleteFunc(grantIDs, func(grantID id.Hash) bool { return !isIncluded(a.grants[grantID]) })
}

// ListGrants returns the sorted ids of cell's grants that have not ended. requireWrite omits the read-only ones.
func (a *Access) ListGrants(cell id.Cell, requireWrite bool) []id.Hash {
	if a.trust.GetRole(cell) == identity.RoleReporter {
		return nil
	}
	return a.filterGrants(func(g *grant) bool {
		return g.cell == cell && !g.hasEnded() && (g.canWrite || !requireWrite)
	})
}

// listEndedGrants includes those of the guests that have departed, because no other record makes writers change keys
// then.
func (a *Access) listEndedGrants() []id.Hash {
	return a.filterGrants(func(g *grant) bool {
		member := a.trust.Member(g.cell)
		return g.hasEnded() || member != nil && member.Role == identity.RoleGuest && member.Departure != nil
	})
}

// ListGrantees returns the cells that have or once had a grant, sorted.
func (a *Access) ListGrantees() []id.Cell {
	var cells []id.Cell
	for _, g := range a.grants {
		cells = append(cells, g.cell)
	}
	slices.SortFunc(cells, id.Cell.Compare)
	return slices.Compact(cells)
}

func (a *Access) hasAccess(cell id.Cell, requireWrite bool) bool {
	isMember := a.isImplicitMember(cell) || len(a.ListGrants(cell, requireWrite)) > 0
	return isMember && a.trust.IsActive(cell)
}

// CanRead reports whether cell is an active member.
func (a *Access) CanRead(cell id.Cell) bool { return a.hasAccess(cell, false) }

// CanWrite reports whether cell is an active member with write access.
func (a *Access) CanWrite(cell id.Cell) bool { return a.hasAccess(cell, true) }

// ListMembers returns the cells that can read the memory, sorted.
func (a *Access) ListMembers() []id.Cell {
	candidates := a.trust.ActiveMembers()
	if a.isShared() && !a.isFleet {
		candidates = a.ListGrantees()
	}
	return slices.DeleteFunc(candidates, func(cell id.Cell) bool { return !a.CanRead(cell) })
}

// ListGuests returns those of ListMembers that are guests.
func (a *Access) ListGuests() []id.Cell {
	return slices.DeleteFunc(a.ListGrantees(), func(cell id.Cell) bool {
		return a.trust.GetRole(cell) != identity.RoleGuest || !a.CanRead(cell)
	})
}

// ListRecipients returns the recipients of a new key: the members and, unless the memory is private, the recovery key.
func (a *Access) ListRecipients() []id.Cell {
	if a.Class == ClassPrivate {
		return a.ListMembers()
	}
	return append(a.ListMembers(), GetRecoveryRecipient(a.trust.OwnerKeys()))
}

func requiresWriteAccess(content Content) bool { return content.Kind() != entry.KindReadMarker }

// AttachGrant sets in content the grant under which cell writes it, and reports whether cell is permitted to.
func (a *Access) AttachGrant(cell id.Cell, content Content) bool {
	if grantIDs := a.ListGrants(cell, requiresWriteAccess(content)); len(grantIDs) > 0 {
		content.grantRef().Grant = grantIDs[0]
		return true
	}
	return a.isImplicitMember(cell)
}

// Verdict is the result of authorizing an entry.
type Verdict int

// An entry is Undecided until its grant, and the entries that the grant's removals pin, have arrived.
const (
	Undecided Verdict = iota
	Allowed
	Rejected
)

// AuthorizeEntry decides whether the author of opened was permitted to write content. Every receiver calls it,
// because the author's own check cannot be trusted.
func (a *Access) AuthorizeEntry(opened *entry.Opened, content Content) Verdict {
	if a.isImplicitMember(opened.Cell) {
		return Allowed
	}
	claimedGrant := a.grants[content.grantRef().Grant]
	switch {
	case a.Class == ClassPrivate || a.isFleet:
		return Rejected
	case a.Class == "" || claimedGrant == nil:
		return Undecided
	case claimedGrant.cell != opened.Cell:
		return Rejected
	case requiresWriteAccess(content) && !claimedGrant.canWrite:
		return Rejected
	}
	for _, isPinned := range claimedGrant.removals {
		if isPinned == nil {
			return Undecided
		}
		if !isPinned(opened.Ref) {
			return Rejected
		}
	}
	return Allowed
}

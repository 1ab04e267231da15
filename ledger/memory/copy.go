package memory

import (
	"cmp"
	"slices"

	"creatura/ledger/codec"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/store"
)

// MembershipCopy repeats a memory's membership entries within that memory, for its guests, who cannot read the fleet's.
// Only the steward's copies count.
type MembershipCopy struct {
	GrantRef
	Log membershipLog `cbor:"2,keyasint" json:"-"`
	// Names has the name of each cell that ever had a grant.
	Names map[id.Cell]string `cbor:"3,keyasint" json:"names"`
}

func (*MembershipCopy) Kind() entry.Kind { return entry.KindMembershipCopy }

// GetCreation returns the reference to the CreateMemory entry of memoryID, according to the copy.
func (c *MembershipCopy) GetCreation(memoryID id.Hash) id.Ref {
	return id.Ref{Seq: c.Log.CreationSeq, Hash: memoryID}
}

func (c *MembershipCopy) computeContentHash() id.Hash {
	return id.Sum("membership copy", codec.Encode(c.Log), codec.Encode(c.Names))
}

// latestCopy identifies a memory's newest MembershipCopy.
type latestCopy struct {
	_           struct{} `cbor:",toarray"`
	Epoch       uint32
	Ref         id.Ref
	ContentHash id.Hash
}

// NewMembershipCopy returns the current membership of access with names, or nil if the latest copy has that content.
func NewMembershipCopy(txn *store.Txn, access *Access, names map[id.Cell]string) *MembershipCopy {
	membership := &MembershipCopy{Names: names}
	txn.Get(store.MembershipLogs.Key(access.ID[:]), &membership.Log)
	var latest latestCopy
	txn.Get(store.MembershipCopies.Key(access.ID[:]), &latest)
	if latest.Epoch == access.Epoch && latest.ContentHash == membership.computeContentHash() {
		return nil
	}
	return membership
}

// FoldMembershipCopy records a copy by the steward of epoch, and reports whether it is the newest. On a guest it then
// replaces the memory's membership, and returns the removals that this adds.
func FoldMembershipCopy(
	txn *store.Txn, opened *entry.Opened, membership *MembershipCopy, epoch uint32, isGuest bool,
) (newUnshares []*Unshare, isNewest bool) {
	latest := store.Edit[latestCopy](txn, store.MembershipCopies.Key(opened.Memory[:]))
	if cmp.Or(cmp.Compare(epoch, latest.Epoch), latest.Ref.Compare(opened.Ref)) <= 0 { // A later entry sorts first.
		return nil, false
	}
	*latest = latestCopy{Epoch: epoch, Ref: opened.Ref, ContentHash: membership.computeContentHash()}
	if !isGuest || !membership.Log.Class.isValid() || membership.Log.Class == ClassPrivate {
		return nil, true
	}
	stored := editMembershipLog(txn, opened.Memory)
	for _, unshare := range membership.Log.Unshares {
		isSame := func(other loggedAction[Unshare]) bool { return other.Ref == unshare.Ref }
		if stored.Class != "" && !slices.ContainsFunc(stored.Unshares, isSame) {
			newUnshares = append(newUnshares, &unshare.Action)
		}
	}
	*stored = membership.Log
	return newUnshares, true
}

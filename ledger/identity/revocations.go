package identity

import (
	"maps"
	"slices"

	"creatura/ledger/id"
)

// maxParentCount keeps a revocation within MaxRecordBytes even if it pins the maximum number of tips.
const maxParentCount = 512

func limitParents(heads []id.Hash) []id.Hash { return heads[:min(len(heads), maxParentCount)] }

// recordGraph is records that are linked by their Parents. Its heads commit to all of them, as a git commit does to its
// history, so a key can refer to every earlier loss of a reader in constant space.
type recordGraph struct {
	// heads are the records without a child, sorted.
	heads []id.Hash
	// isComplete is true for each record that is stored with all its ancestors.
	isComplete map[id.Hash]bool
}

func newRecordGraph(parentsByRecord map[id.Hash][]id.Hash) recordGraph {
	graph := recordGraph{isComplete: map[id.Hash]bool{}}
	hasChild := map[id.Hash]bool{}
	var visitRecord func(id.Hash) bool
	visitRecord = func(hash id.Hash) bool {
		if isComplete, isVisited := graph.isComplete[hash]; isVisited {
			return isComplete
		}
		parents, isComplete := parentsByRecord[hash]
		for _, parent := range parents {
			hasChild[parent] = true
			isComplete = visitRecord(parent) && isComplete
		}
		graph.isComplete[hash] = isComplete
		return isComplete
	}
	for hash := range parentsByRecord {
		visitRecord(hash)
	}
	for hash := range parentsByRecord {
		if !hasChild[hash] {
			graph.heads = append(graph.heads, hash)
		}
	}
	slices.SortFunc(graph.heads, id.Hash.Compare)
	return graph
}

func (c *core) indexRevocationHeads() {
	revocationParents, departureParents := map[id.Hash][]id.Hash{}, map[id.Hash][]id.Hash{}
	for hash, decoded := range c.records {
		switch statement := decoded.statement.(type) {
		case *Revocation:
			revocationParents[hash] = statement.Parents
		case *DelegationRevocation:
			revocationParents[hash] = statement.Parents
		case *Departure:
			departureParents[hash] = statement.Parents
		}
	}
	// The rotation covers the records that it pins, whose parents it may have voided.
	maps.DeleteFunc(revocationParents, func(hash id.Hash, _ []id.Hash) bool { return c.rotation.isPinned[hash] })
	c.revocations = newRecordGraph(revocationParents)

	// An incomplete head prevents every key wrap, and any member could sign a departure that stays incomplete.
	// So the exclusion tag of its cell stands for such a departure.
	allDepartures := newRecordGraph(departureParents)
	maps.DeleteFunc(departureParents, func(hash id.Hash, _ []id.Hash) bool { return !allDepartures.isComplete[hash] })
	c.departures = newRecordGraph(departureParents)

	c.revocationHeads = slices.Concat(c.revocations.heads, c.departures.heads, c.rotation.allHashes)
	c.isExclusionTag = map[id.Hash]bool{}
	for cell, member := range c.members {
		if member.IsActive() {
			continue
		}
		tag := id.Sum("exclusion", cell[:])
		c.isExclusionTag[tag] = true
		if !member.IsRevoked() && !c.departures.isComplete[member.EndRecord.Hash()] {
			c.revocationHeads = append(c.revocationHeads, tag)
		}
	}
	slices.SortFunc(c.revocationHeads, id.Hash.Compare)
}

// RevocationHeads returns sorted hashes that commit to every record after which a member must use new keys: the
// revocations, the departures of members and the rotations.
func (t *Trust) RevocationHeads() []id.Hash { return t.revocationHeads }

// HasRevocations reports whether the set contains every valid record that heads commit to.
func (t *Trust) HasRevocations(heads []id.Hash) bool {
	if t.ownerKeys.IsRotated() {
		if !t.rotation.isComplete {
			return false
		}
		if !slices.ContainsFunc(heads, t.rotation.isCurrent) {
			return true // The heads precede the rotation, which has pinned or voided each of them.
		}
	}
	return !slices.ContainsFunc(heads, func(hash id.Hash) bool {
		return !t.revocations.isComplete[hash] && !t.departures.isComplete[hash] && !t.isExclusionTag[hash] &&
			!slices.Contains(t.rotation.allHashes, hash)
	})
}

// NewRevocation returns a statement that revokes cell and descends from the revocations in the set.
func (t *Trust) NewRevocation(cell id.Cell, pins []id.Ref) *Revocation {
	return &Revocation{Cell: cell, Pins: pins, Parents: limitParents(t.revocations.heads)}
}

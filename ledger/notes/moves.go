package notes

import (
	"slices"
	"time"

	"creatura/ledger/id"
	"creatura/ledger/memory"
	"creatura/ledger/store"
)

// maxMoveDelay is the longest time between the two entries of a move.
const maxMoveDelay = time.Second

// moveCandidate is a version of a note that may be the source or the target of a move.
type moveCandidate struct {
	version memory.Version
	// removal is the next version at the same address if that is a removal, and otherwise nil.
	removal *memory.Version
}

// ListMoves returns the hashes of the other versions that contain text because they are connected to the version
// original by a chain of moves, in either direction.
func (v View) ListMoves(original id.Hash, text string) []id.Hash {
	candidates := v.listMoveCandidates(text)
	originalIndex := slices.IndexFunc(candidates, func(c moveCandidate) bool { return c.version.Hash == original })
	if originalIndex < 0 {
		return nil
	}
	var copies []id.Hash
	queue := []moveCandidate{candidates[originalIndex]}
	for len(queue) > 0 {
		current := queue[0]
		queue = queue[1:]
		for _, other := range candidates {
			isVisited := other.version.Hash == original || slices.Contains(copies, other.version.Hash)
			if !isVisited && (isMove(current, other) || isMove(other, current)) {
				queue = append(queue, other)
				copies = append(copies, other.version.Hash)
			}
		}
	}
	return copies
}

// listMoveCandidates returns the versions in all memories whose text equals text.
func (v View) listMoveCandidates(text string) []moveCandidate {
	var candidates []moveCandidate
	for key, stored := range store.ScanValues[StoredNote](v.txn, store.NoteVersions.Key()) {
		if stored.Note.Removed || stored.Note.Text != text {
			continue
		}
		removal := v.findRemoval(id.Hash(key), stored)
		candidates = append(candidates, moveCandidate{version: stored.Version, removal: removal})
	}
	return candidates
}

// findRemoval returns the version that directly follows stored if it is a removal, and otherwise nil.
func (v View) findRemoval(memoryID id.Hash, stored *StoredNote) *memory.Version {
	versions := v.ListVersions(memoryID, stored.Note.Address)
	nextIndex := slices.IndexFunc(versions, func(other *StoredNote) bool {
		return other.Version.Compare(stored.Version) > 0
	})
	if nextIndex < 0 || !versions[nextIndex].Note.Removed {
		return nil
	}
	return &versions[nextIndex].Version
}

// isMove recognizes a move by its two entries: one cell writes target, and immediately afterwards removes source.
func isMove(source, target moveCandidate) bool {
	if source.removal == nil || source.removal.Cell != target.version.Cell {
		return false
	}
	delay := source.removal.Time.Std().Sub(target.version.Time.Std())
	return 0 <= delay && delay < maxMoveDelay
}

package gossip

import (
	"math/rand/v2"
	"slices"

	"creatura/ledger/id"
	"creatura/ledger/identity"
)

const (
	// maxCircuitCount limits the circuits that one cell opens through one hub.
	maxCircuitCount = 8
	// maxFullMeshCellCount is the largest number of cells that maxCircuitCount can connect pairwise.
	maxFullMeshCellCount = 2*maxCircuitCount + 1
	// In a larger fleet, a cell with sparseSessionCount sessions opens only the circuit that completes the ring,
	// because each circuit uses memory at the hub. A cell with fewer adds up to maxChordCount at a time.
	sparseSessionCount = 4
	maxChordCount      = 2
)

// selectCircuitTargets returns the cells that self dials through a hub. The result may have duplicates, and self.
func selectCircuitTargets(onlineCells []id.Cell, self id.Cell, sessionCount int) []id.Cell {
	targets := listRingSuccessors(onlineCells, self)
	if len(onlineCells) <= maxFullMeshCellCount {
		return targets
	}
	// Random chords keep the diameter of the ring small.
	targets = truncateSlice(targets, 1)
	for range min(sparseSessionCount-sessionCount, maxChordCount) {
		targets = append(targets, onlineCells[rand.IntN(len(onlineCells))])
	}
	return targets
}

// listRingSuccessors returns up to maxCircuitCount cells that follow self on the ring of sorted cell IDs. With up to
// maxFullMeshCellCount cells, each pair is in the result of exactly one of its two cells.
func listRingSuccessors(onlineCells []id.Cell, self id.Cell) []id.Cell {
	ring := append(slices.Clone(onlineCells), self)
	slices.SortFunc(ring, id.Cell.Compare)
	ring = slices.Compact(ring)
	selfIndex := slices.Index(ring, self)
	// In a ring of even length, the first half also dials the opposite cells.
	successorCount := (len(ring) - 1) / 2
	if len(ring)%2 == 0 && selfIndex < len(ring)/2 {
		successorCount++
	}
	var successors []id.Cell
	for offset := range min(successorCount, maxCircuitCount) {
		successors = append(successors, ring[(selfIndex+1+offset)%len(ring)])
	}
	return successors
}

// selectMembersToDial is selectCircuitTargets for a reporter, which needs one member, or a guest, which may need a file
// from any.
func selectMembersToDial(onlineCells []id.Cell, role identity.Role, sessionCount int) []id.Cell {
	if role == identity.RoleGuest {
		return truncateSlice(onlineCells, maxCircuitCount)
	}
	if sessionCount > 0 || len(onlineCells) == 0 {
		return nil
	}
	return []id.Cell{onlineCells[rand.IntN(len(onlineCells))]}
}

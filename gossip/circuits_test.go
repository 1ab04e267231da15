package gossip

import (
	"testing"

	"creatura/ledger/id"
)

func TestRingSuccessorsConnectEachPairOnce(t *testing.T) {
	for cellCount := 1; cellCount <= maxFullMeshCellCount; cellCount++ {
		var cells []id.Cell
		for index := range cellCount {
			cells = append(cells, id.Cell{byte(index)})
		}
		circuitCounts := map[[2]byte]int{}
		for _, source := range cells {
			for _, target := range listRingSuccessors(cells, source) {
				circuitCounts[[2]byte{min(source[0], target[0]), max(source[0], target[0])}]++
			}
		}
		if expected := cellCount * (cellCount - 1) / 2; len(circuitCounts) != expected {
			t.Errorf("%d cells: %d pairs are connected, expected %d", cellCount, len(circuitCounts), expected)
		}
		for pair, circuitCount := range circuitCounts {
			if circuitCount != 1 {
				t.Errorf("%d cells: pair %v has %d circuits, expected 1", cellCount, pair, circuitCount)
			}
		}
	}
}

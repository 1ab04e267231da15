package relay

import (
	"context"
	"encoding/binary"
	"testing"
	"time"

	"creatura/gossip/antientropy"
	"creatura/gossip/hubproto"
	"creatura/ledger/codec"
	"creatura/ledger/ledgertest"
)

func TestStalledUploadsDoNotBlockOtherCells(t *testing.T) {
	t.Parallel()
	fleet := ledgertest.NewFleet(t)
	cells := fleet.NewCells(2)
	hub := startHub(t, t.TempDir(), fleet)
	slots := getFleetOf(hub, cells[0]).uploadSlots
	// Each connection declares a body and sends none of it, like a cell that freezes during an upload.
	for range uploadSlotCount {
		stalled := dialHub(t, hub, cells[0])
		stream, err := stalled.host.NewStream(t.Context(), stalled.hubID, hubproto.Protocol)
		requireNoError(t, err)
		requireNoError(t, codec.WriteFrame(stream, 'h', stalled.signRequest(antientropy.MethodPush, nil)))
		_, err = stream.Write(binary.BigEndian.AppendUint32([]byte{'b'}, 1<<20))
		requireNoError(t, err)
	}
	// The condition is transient, so a slow machine may miss it.
	deadline := time.Now().Add(time.Second)
	for len(slots) < uploadSlotCount && time.Now().Before(deadline) {
		time.Sleep(10 * time.Millisecond)
	}

	writer := dialHub(t, hub, cells[1])
	writer.OpenClaim("goal")
	ctx, cancel := context.WithTimeout(t.Context(), 15*time.Second) // a stalled stream times out after 45 s
	defer cancel()
	_, err := antientropy.Sync(ctx, writer.Ledger, writer)
	requireNoError(t, err)
}

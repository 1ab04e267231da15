package gossip

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"creatura/gossip/antientropy"
	"creatura/gossip/hubproto"
	"creatura/gossip/presence"
	"creatura/gossip/rpc"
	"creatura/gossip/transport"
	"creatura/ledger"
	"creatura/ledger/codec"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/ledgertest"
	"creatura/ledger/work"
)

// tamperFunc changes the batches of a pull response. Each batch is one entry.
type tamperFunc func(batches [][]byte) [][]byte

// startMaliciousHub serves replica as a hub does, but applies tamper to each pull response.
func startMaliciousHub(t *testing.T, replica *ledgertest.Cell, tamper tamperFunc) peer.AddrInfo {
	hubHost := startHost(t, ledgertest.NewKeys(t))
	transport.Handle(hubHost, hubproto.Protocol, func(stream *transport.Stream, header []byte) {
		request, _ := hubproto.SignedRequest(header).Parse()
		body, _ := stream.ReadBody(rpc.MaxMessageBytes)
		if request.Method != antientropy.MethodPull {
			_, _ = antientropy.Serve(replica.Ledger, id.Cell{}, request.Method, body, stream)
			return
		}
		var batches [][]byte
		for _, stored := range replica.ListEntries() {
			batches = append(batches, bytes.Clone(stored))
		}
		_ = rpc.WriteResponse(stream, struct{}{})
		_, _ = stream.Write(ledger.EncodeStream(nil, tamper(batches)))
	})
	return getAddrInfo(hubHost)
}

func assertReplayedPresenceIsNotLive(t *testing.T, mesh *Mesh, author *ledgertest.Cell, hubID peer.ID) {
	t.Helper()
	message, err := author.SignEphemeral(codec.Encode(presence.Presence{
		Seq:     1,
		Time:    entry.NewTime(time.Now().Add(-time.Minute)),
		TTL:     20 * time.Second,
		Workers: make([]presence.Worker, 1),
	}))
	requireNoError(t, err)
	requireNoError(t, mesh.presences.handlePresence(message, hubID))
	if status := mesh.GetPresence(author.Self()); status.IsLive || status.LastSeenAt.IsZero() {
		t.Errorf("status = %+v, expected one that is seen but not live", status)
	}
}

func TestMaliciousHubCannotForgeEntriesOrPresence(t *testing.T) {
	t.Parallel()
	fleet := ledgertest.NewFleet(t)
	cells := fleet.NewCells(2)
	writer := cells[0]
	writer.AppendEntries(&work.Claim{Goal: "a"}, &work.Claim{Goal: "b"}, &work.Claim{Goal: "c"})
	replica := fleet.Open(nil)
	replica.MergeFrom(writer)

	corruptEntry := func(batches [][]byte) [][]byte {
		batches[2][len(batches[2])-1]++
		return batches
	}
	eraseBody := func(batches [][]byte) [][]byte {
		batches[2] = entry.Entry(batches[2]).Erase()
		return batches
	}
	omitEntry := func(batches [][]byte) [][]byte { return slices.Delete(batches, 2, 3) }
	reverseEntries := func(batches [][]byte) [][]byte {
		slices.Reverse(batches)
		return batches
	}
	replayEntries := func(batches [][]byte) [][]byte { return slices.Concat(batches, batches, batches[1:2]) }
	forgeEntry := func(batches [][]byte) [][]byte {
		tip := entry.Entry(batches[3])
		header := entry.Header{
			Fleet: replica.Trust().Fleet(),
			Cell:  writer.Self(),
			Prev:  []id.Ref{tip.Ref()},
			Key:   tip.Key(),
		}
		forged, _ := entry.Sign(fleet.Owner.Signer, header, entry.Entry(batches[1]).Body())
		return append(batches, forged)
	}
	testCases := map[string]struct {
		tamper        tamperFunc
		expectedGoals []string
	}{
		"corrupt": {corruptEntry, []string{"a"}},
		"erase":   {eraseBody, []string{"a"}},
		"omit":    {omitEntry, []string{"a"}},
		"reverse": {reverseEntries, []string{"a", "b", "c"}},
		"replay":  {replayEntries, []string{"a", "b", "c"}},
		"forge":   {forgeEntry, []string{"a", "b", "c"}},
	}
	for name, testCase := range testCases {
		reader := fleet.Open(cells[1].Keys)
		mesh := startMesh(t, fleet, reader)
		hub := startMaliciousHub(t, replica, testCase.tamper)
		client := newHubClient(mesh.hubs, hub.ID, hub.Addrs)
		requireNoError(t, client.dial(t.Context()))
		_, _ = antientropy.Fetch(t.Context(), reader.Ledger, client)
		if actual := reader.ListGoals(); !slices.Equal(actual, testCase.expectedGoals) {
			t.Errorf("%s: goals = %q, expected %q", name, actual, testCase.expectedGoals)
		}
		assertReplayedPresenceIsNotLive(t, mesh, writer, hub.ID)
	}
}

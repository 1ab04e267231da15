package gossip

import (
	"bytes"
	"context"
	"io"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	pubsub "github.com/libp2p/go-libp2p-pubsub"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"

	"creatura/gossip/antientropy"
	"creatura/gossip/transport"
	"creatura/ledger/ledgertest"
)

func subscribeToTopic(t *testing.T, subscriber host.Host) *pubsub.Subscription {
	t.Helper()
	router, err := pubsub.NewGossipSub(t.Context(), subscriber, pubsub.WithNoAuthor())
	requireNoError(t, err)
	topic, err := router.Join(topicName)
	requireNoError(t, err)
	subscription, err := topic.Subscribe()
	requireNoError(t, err)
	return subscription
}

func TestNonMemberReceivesNothingAndIsDisconnected(t *testing.T) {
	t.Parallel()
	fleet := ledgertest.NewFleet(t)
	cells := fleet.NewCells(2)
	cells[0].OpenClaim("before")
	member := startMesh(t, fleet, cells[0])
	memberID := member.host.ID()
	startMesh(t, fleet, cells[1], member)

	nonMember := startHost(t, ledgertest.NewKeys(t))
	subscription := subscribeToTopic(t, nonMember)
	var introduction atomic.Pointer[[]byte]
	transport.Handle(nonMember, introductionProtocol, func(_ *transport.Stream, sealed []byte) {
		introduction.Store(&sealed)
	})
	requireNoError(t, nonMember.Connect(t.Context(), getAddrInfo(member.host)))

	var reads sync.WaitGroup
	assertEmptyResponse := func(requestName string, response io.Reader) {
		reads.Go(func() {
			if received, _ := io.ReadAll(response); len(received) > 0 {
				t.Errorf("%s returned %d bytes, expected none", requestName, len(received))
			}
		})
	}
	methods := []string{antientropy.MethodCompare, antientropy.MethodPull, antientropy.MethodTips, methodPresence}
	for _, method := range methods {
		response, err := transport.Call(t.Context(), nonMember, memberID, cellProtocol, []byte(method), []byte{0xa0})
		if err == nil {
			assertEmptyResponse(method, response)
		}
	}
	dhtStream, err := nonMember.NewStream(t.Context(), memberID, "/creatura/kad/1.0.0")
	requireNoError(t, err)
	findNodeRequest := []byte{5, 0x08, 4, 0x12, 1, 'k'}
	if _, err := dhtStream.Write(findNodeRequest); err == nil {
		assertEmptyResponse("FIND_NODE", dhtStream)
	}

	waitUntil(t, "the non-member is disconnected", func() bool {
		cells[0].OpenClaim("during")
		member.AnnouncePresence()
		return nonMember.Network().Connectedness(memberID) != network.Connected
	})
	reads.Wait()
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if message, err := subscription.Next(ctx); err == nil {
		t.Errorf("the non-member received a message with tag %q", message.GetData()[0])
	}
	sealed := introduction.Load()
	if sealed == nil || bytes.Contains(*sealed, cells[0].Keys.Public.Encryption[:]) {
		t.Error("the member's introduction is missing or not encrypted")
	}
	waitForClaim(t, cells[1], "during")
}

func TestIntroductionAdmitsMembersUnknownToEachOther(t *testing.T) {
	t.Parallel()
	fleet := ledgertest.NewFleet(t)
	initialRecords := fleet.Records[:1:1]
	first := fleet.NewCells(1)[0]
	fleet.Records = initialRecords
	second := fleet.NewCells(1)[0]
	first.OpenClaim("first")
	second.OpenClaim("second")
	firstMesh := startMesh(t, fleet, first)
	startMesh(t, fleet, second, firstMesh)
	waitUntil(t, "both ledgers have both logs", func() bool {
		return first.Summary().CellCount == 2 && second.Summary().CellCount == 2
	})
}

func TestRevocationClosesConnections(t *testing.T) {
	t.Parallel()
	fleet := ledgertest.NewFleet(t)
	cells := fleet.NewCells(3)
	owner := startMesh(t, fleet, cells[0])
	other := startMesh(t, fleet, cells[1], owner)
	revoked := startMesh(t, fleet, cells[2], owner, other)
	waitUntil(t, "all cells are connected", func() bool {
		return revoked.sessions.countSessions() == 2 && owner.sessions.countSessions() == 2
	})
	cells[0].Revoke(cells[2].Self(), 0)
	// The timeout is below subscriptionTimeout, which would also close the connections.
	ledgertest.WaitUntilWithin(t, 5*time.Second, "the revoked cell is disconnected", func() bool {
		return len(revoked.host.Network().Peers()) == 0
	})
}

package simulation

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"creatura/gossip/antientropy"
	"creatura/ledger"
)

// gossipMessage is a batch in flight.
type gossipMessage struct {
	arrivalStep      int
	sender, receiver *peer
	batch            []byte
}

// publishBatch sends zero, one or two copies of batch to each other cell, each with a random delay.
func (s *simulator) publishBatch(sender *peer, batch []byte) {
	for _, receiver := range s.peers {
		copyCount := s.random.IntN(3)
		if receiver == sender || receiver.isHub() || receiver.getRole().IsRestricted() {
			continue
		}
		for range copyCount {
			s.inFlight = append(s.inFlight, gossipMessage{
				arrivalStep: s.step + s.random.IntN(12),
				sender:      sender,
				receiver:    receiver,
				batch:       slices.Clone(batch),
			})
		}
	}
}

// deliverMessages merges the messages that are due, and drops those whose peers cannot connect.
func (s *simulator) deliverMessages() {
	isDue := func(message gossipMessage) bool { return message.arrivalStep <= s.step }
	for _, message := range s.inFlight {
		if !isDue(message) || !canConnect(message.sender, message.receiver) {
			continue
		}
		_, err := message.receiver.Merge(message.batch)
		if !errors.Is(err, ledger.ErrRejected) {
			requireNoError(s.t, err)
		}
	}
	s.inFlight = slices.DeleteFunc(s.inFlight, isDue)
}

// canConnect models partitions and admission.
func canConnect(first, second *peer) bool {
	if first == second || first.partition != second.partition {
		return false
	}
	return !first.hasRevocationOf(second) && !second.hasRevocationOf(first)
}

func (p *peer) hasRevocationOf(other *peer) bool {
	member := p.Trust().Member(other.Self())
	return member != nil && (member.IsRevoked() || member.HasDeparted())
}

// lossyLink is an rpc.Peer that drops requests and truncates responses.
type lossyLink struct {
	simulator      *simulator
	client, server *peer
}

func (l lossyLink) Call(_ context.Context, method string, body []byte) (io.ReadCloser, error) {
	s := l.simulator
	if !s.isNetworkReliable && s.random.IntN(12) == 0 {
		return nil, io.ErrClosedPipe
	}
	var buffer bytes.Buffer
	_, _ = antientropy.Serve(l.server.Ledger, l.client.Self(), method, body, &buffer) // the response reports the error
	response := buffer.Bytes()
	if l.server.isByzantine && s.random.IntN(2) == 0 {
		response = s.corruptResponse(response)
	}
	if !s.isNetworkReliable && s.random.IntN(8) == 0 {
		response = response[:s.random.IntN(len(response)+1)]
	}
	return io.NopCloser(bytes.NewReader(response)), nil
}

// corruptResponse flips one bit of response, or replays an earlier response.
func (s *simulator) corruptResponse(response []byte) []byte {
	s.pastResponses = append(s.pastResponses, slices.Clone(response))
	if s.random.IntN(2) == 0 {
		return pickRandom(s.random, s.pastResponses)
	}
	byteIndex := s.random.IntN(len(response))
	response[byteIndex] ^= 1 << s.random.IntN(8)
	return response
}

func (s *simulator) syncPeers(client, server *peer) {
	if !canConnect(client, server) || server.getRole().IsRestricted() {
		return
	}
	if !client.isHub() {
		_, err := server.AddRecords(client.Trust().ListCredentials(client.Self())...)
		requireNoError(s.t, err)
		if !server.Trust().IsActive(client.Self()) {
			return
		}
	}
	_, err := antientropy.Sync(s.t.Context(), client.Ledger, lossyLink{simulator: s, client: client, server: server})
	if errors.Is(err, ledger.ErrReopenRequired) {
		s.t.Fatal(err)
	}
	if err != nil {
		s.t.Logf("step %d: sync of %s with %s: %v", s.step, client.name, server.name, err)
	}
}

package gossip

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"slices"
	"time"

	ma "github.com/multiformats/go-multiaddr"

	"creatura/gossip/hubproto"
	"creatura/gossip/rpc"
	"creatura/gossip/transport"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
)

const (
	// joinProtocol carries a join request. The header is the invite's secret.
	joinProtocol        = "/creatura/join/1"
	maxJoinRequestBytes = 8 << 10
	maxTokenAddrCount   = maxAddrCount / 2
)

// InvitePolicy decides who may join the fleet.
type InvitePolicy interface {
	// ListOpenInvites returns the invites that hubs should relay for.
	ListOpenInvites() []hubproto.InviteHash
	// RedeemInvite endorses request if the invite with inviteHash allows that, and returns the sealed response.
	RedeemInvite(inviteHash id.Hash, request *identity.JoinRequest) ([]byte, error)
	// AdmitApplicant is RedeemInvite for a delegation.
	AdmitApplicant(request *identity.JoinRequest, application *identity.Application) ([]byte, error)
}

// NewToken returns a token with a new secret and the addresses at which this node can be reached. It works once the
// InvitePolicy knows its Hash, and through hubs after PublishInvites.
func (m *Mesh) NewToken(expiresAt time.Time, creatura *id.Creatura) *Token {
	token := &Token{
		Fleet:        m.ledger.Trust().Fleet(),
		ExpiresAt:    entry.NewTime(expiresAt),
		Creatura:     creatura,
		InviterID:    []byte(m.host.ID()),
		InviterAddrs: encodeTokenAddrs(transport.ListListenAddrs(m.host)),
		HubAddrs:     m.encodeHubAddrs(),
	}
	rand.Read(token.Secret[:])
	return token
}

func (m *Mesh) encodeHubAddrs() [][]byte {
	var encodedAddrs [][]byte
	for _, hub := range m.hubs.listClients() {
		fullAddr := transport.FormatFullAddrs(hub.peerID, hub.addrs)[0]
		encodedAddrs = append(encodedAddrs, ma.StringCast(fullAddr).Bytes())
	}
	return encodedAddrs
}

// encodeTokenAddrs keeps a token short. One transport is enough, so it returns only TCP addresses if there are any.
func encodeTokenAddrs(addrs []ma.Multiaddr) [][]byte {
	if slices.ContainsFunc(addrs, transport.IsTCP) {
		addrs = slices.DeleteFunc(addrs, func(addr ma.Multiaddr) bool { return !transport.IsTCP(addr) })
	}
	var encodedAddrs [][]byte
	for _, addr := range truncateSlice(addrs, maxTokenAddrCount) {
		encodedAddrs = append(encodedAddrs, addr.Bytes())
	}
	return encodedAddrs
}

// PublishInvites sends the open invites to the hubs, and waits for those that respond. The request to an unresponsive
// hub stays pending, and a disconnected hub receives the invites when it reconnects.
func (m *Mesh) PublishInvites(ctx context.Context) { m.hubs.publishInvites(ctx) }

// joinServer serves joinProtocol. It authenticates each request, and leaves the decision to policy.
type joinServer struct {
	// policy may be nil.
	policy InvitePolicy
	hubs   *hubPool
	tasks  *taskGroup
	log    *slog.Logger
}

func (s *joinServer) serveJoin(stream *transport.Stream, secret []byte) {
	sealedResponse, err := s.redeemInvite(stream, secret)
	s.writeJoinResult(stream, sealedResponse, err)
	if err == nil {
		s.tasks.spawn(func() { s.hubs.publishInvites(s.tasks.ctx) })
	}
}

func (s *joinServer) writeJoinResult(stream *transport.Stream, sealedResponse []byte, err error) {
	if err != nil {
		s.log.Warn("join request rejected", "error", err)
		_ = rpc.WriteError(stream, err)
		return
	}
	_ = rpc.WriteResponse(stream, sealedResponse)
}

func (s *joinServer) redeemInvite(stream *transport.Stream, secret []byte) ([]byte, error) {
	signedRequest, err := stream.ReadBody(maxJoinRequestBytes)
	if err != nil {
		return nil, err
	}
	request, err := s.authenticateRequest(stream, signedRequest)
	if err != nil {
		return nil, err
	}
	return s.policy.RedeemInvite(hashInviteSecret(secret), request)
}

// authenticateRequest also fails if the server has no policy.
func (s *joinServer) authenticateRequest(
	stream *transport.Stream,
	signedRequest []byte,
) (*identity.JoinRequest, error) {
	request, err := identity.ParseJoinRequest(signedRequest)
	if err != nil {
		return nil, err
	}
	if key, err := transport.GetRemoteKey(stream.Conn()); err != nil || key != request.Keys.Signing {
		return nil, errors.New("the signing key in the join request does not match the connection's peer ID")
	}
	if s.policy == nil {
		return nil, errors.New("the invite has expired or was not issued by this node; ask for a new one")
	}
	return request, nil
}

package gossip

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"

	"creatura/gossip/hubproto"
	"creatura/gossip/rpc"
	"creatura/gossip/transport"
	"creatura/gossip/trustproto"
	"creatura/ledger/codec"
	"creatura/ledger/identity"
)

// applyProtocol is joinProtocol for a DelegatedToken. The body is an applyRequest.
const applyProtocol = "/creatura/apply/1"

type applyRequest struct {
	SignedJoinRequest []byte               `cbor:"1,keyasint"`
	Application       identity.Application `cbor:"2,keyasint"`
}

func (s *joinServer) serveApply(stream *transport.Stream, _ []byte) {
	sealedResponse, err := s.admitApplicant(stream)
	s.writeJoinResult(stream, sealedResponse, err)
}

func (s *joinServer) admitApplicant(stream *transport.Stream) ([]byte, error) {
	body, err := stream.ReadBody(maxJoinRequestBytes)
	if err != nil {
		return nil, err
	}
	var apply applyRequest
	if err := codec.Decode(body, &apply); err != nil {
		return nil, err
	}
	request, err := s.authenticateRequest(stream, apply.SignedJoinRequest)
	if err != nil {
		return nil, err
	}
	if apply.Application.Keys != request.Keys {
		return nil, errors.New("the application has other keys than the join request")
	}
	return s.policy.AdmitApplicant(request, &apply.Application)
}

// Redeem implements Invite. It applies to one member after another, in the order in which they connect.
func (t *DelegatedToken) Redeem(ctx context.Context, keys *identity.Keys, signedRequest []byte) ([]byte, error) {
	inviteKeys, err := t.ParseInviteKeys()
	if err != nil {
		return nil, errCorruptToken
	}
	application, err := identity.NewApplication(keys, inviteKeys)
	if err != nil {
		return nil, err
	}
	client, err := newJoinClient(keys)
	if err != nil {
		return nil, err
	}
	defer client.host.Close()
	dialCtx, cancel := context.WithTimeout(ctx, 2*dialTimeout)
	defer cancel()
	body := codec.Encode(applyRequest{SignedJoinRequest: signedRequest, Application: *application})
	cause := errors.New("none is connected to a hub")
	for route := range client.connectSponsors(dialCtx, t, application) {
		err := route.err
		if err == nil {
			var sealedResponse []byte
			if err = client.callPeer(ctx, route.peerID, applyProtocol, nil, body, &sealedResponse); err == nil {
				return sealedResponse, nil
			}
		}
		if rejection, ok := errors.AsType[*rpc.RemoteError](err); ok && rejection.Code == trustproto.CodeInviteClosed {
			return nil, err
		}
		if transport.IsUnsupportedProtocol(err) {
			err = trustproto.ErrUnsupported
		}
		if rpc.IsRemoteError(err) || !rpc.IsRemoteError(cause) {
			cause = simplifyDialError(err)
		}
	}
	return nil, fmt.Errorf("no member of the fleet accepted the invite (%w); "+
		"one must be awake, and on this network or connected to a hub", cause)
}

// sponsorRoute is the outcome of one attempt to reach a member.
type sponsorRoute struct {
	peerID peer.ID
	err    error
}

// connectSponsors tries every route concurrently. It closes the channel when all have ended.
func (c *joinClient) connectSponsors(
	ctx context.Context, token *DelegatedToken, application *identity.Application,
) <-chan sponsorRoute {
	routes := make(chan sponsorRoute)
	sendRoute := func(route sponsorRoute) {
		select {
		case routes <- route:
		case <-ctx.Done():
		}
	}
	var attempts sync.WaitGroup
	connectSponsor := func(sponsor peer.AddrInfo) {
		attempts.Go(func() { sendRoute(sponsorRoute{peerID: sponsor.ID, err: c.connectPeer(ctx, sponsor)}) })
	}
	for _, sponsor := range token.listSponsors() {
		connectSponsor(sponsor)
	}
	hubs, _ := peer.AddrInfosFromP2pAddrs(decodeAddrs(token.HubAddrs)...) // On failure, the direct routes remain.
	for _, hub := range hubs {
		attempts.Go(func() {
			var sponsorIDs []peer.ID
			err := c.connectPeer(ctx, hub)
			if err == nil {
				err = c.callPeer(ctx, hub.ID, hubproto.SponsorsProtocol, application.Invite[:], nil, &sponsorIDs)
			}
			if err != nil {
				sendRoute(sponsorRoute{err: err})
			}
			for _, sponsorID := range sponsorIDs {
				transport.ClearDialBackoff(c.host, sponsorID)
				connectSponsor(peer.AddrInfo{ID: sponsorID, Addrs: []ma.Multiaddr{transport.NewCircuitAddr(hub.ID)}})
			}
		})
	}
	go func() {
		attempts.Wait()
		close(routes)
	}()
	return routes
}

package gossip

import (
	"context"
	"fmt"

	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	ma "github.com/multiformats/go-multiaddr"

	"creatura/gossip/hubproto"
	"creatura/gossip/rpc"
	"creatura/gossip/transport"
	"creatura/ledger/identity"
)

// maxJoinAttemptCount allows for the inviter closing a relayed connection, even during its response, once a direct one
// is open. A retry is safe, because the invite stays valid for the same cell.
const maxJoinAttemptCount = 3

// Redeem implements Invite. The TLS handshake authenticates the inviter against the peer ID in the token.
func (t *Token) Redeem(ctx context.Context, keys *identity.Keys, signedRequest []byte) ([]byte, error) {
	inviterID, err := peer.IDFromBytes(t.InviterID)
	if err != nil {
		return nil, fmt.Errorf("decode the inviter's peer ID: %w", err)
	}
	client, err := newJoinClient(keys)
	if err != nil {
		return nil, err
	}
	defer client.host.Close()
	invitee := &inviteeClient{joinClient: client, token: t, inviterID: inviterID}
	return invitee.sendJoinRequest(ctx, signedRequest)
}

// joinClient makes requests from a temporary host, which its user must close.
type joinClient struct {
	host     host.Host
	watchdog *watchdog
}

func newJoinClient(keys *identity.Keys) (*joinClient, error) {
	hostKey, err := transport.NewHostKey(keys)
	if err != nil {
		return nil, err
	}
	localHost, err := transport.NewMonitoredHost(hostKey, nil, nil)
	if err != nil {
		return nil, err
	}
	return &joinClient{host: localHost, watchdog: newWatchdog(localHost.Monitor, nil)}, nil
}

// inviteeClient reaches the inviter of a Token.
type inviteeClient struct {
	*joinClient
	token     *Token
	inviterID peer.ID
}

func (c *inviteeClient) sendJoinRequest(ctx context.Context, signedRequest []byte) ([]byte, error) {
	for attemptCount := 1; ; attemptCount++ {
		if err := c.connectInviter(ctx); err != nil {
			return nil, err
		}
		var sealedResponse []byte
		err := c.callPeer(ctx, c.inviterID, joinProtocol, c.token.Secret[:], signedRequest, &sealedResponse)
		switch {
		case err == nil:
			return sealedResponse, nil
		case rpc.IsUnresponsive(err):
			return nil, fmt.Errorf("the inviting computer: %w; wake it and use the invite again", err)
		case rpc.IsRemoteError(err), attemptCount == maxJoinAttemptCount:
			return nil, err
		}
	}
}

// connectInviter tries the direct route and every hub concurrently.
func (c *inviteeClient) connectInviter(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*dialTimeout)
	defer cancel()
	hubs, _ := peer.AddrInfosFromP2pAddrs(decodeAddrs(c.token.HubAddrs)...) // on failure, the direct route remains
	routeCount := 1 + len(hubs)
	routeErrs := make(chan error, routeCount)
	inviter := peer.AddrInfo{ID: c.inviterID, Addrs: decodeAddrs(c.token.InviterAddrs)}
	go func() { routeErrs <- c.connectPeer(ctx, inviter) }()
	for _, hub := range hubs {
		go func() { routeErrs <- c.connectThroughHub(ctx, hub) }()
	}
	var cause error
	for range routeCount {
		err := <-routeErrs
		if err == nil {
			return nil
		}
		// A rejection is the most informative cause, followed by a timeout.
		if cause == nil || rpc.IsRemoteError(err) || rpc.IsUnresponsive(err) && !rpc.IsRemoteError(cause) {
			cause = simplifyDialError(err)
		}
	}
	return fmt.Errorf("the inviting computer cannot be reached (%w); "+
		"it must be awake, and on this network or connected to a hub", cause)
}

func (c *inviteeClient) connectThroughHub(ctx context.Context, hub peer.AddrInfo) error {
	if err := c.connectPeer(ctx, hub); err != nil {
		return err
	}
	inviteHash := c.token.Hash()
	if err := c.callPeer(ctx, hub.ID, hubproto.InviteeProtocol, inviteHash[:], nil, new(bool)); err != nil {
		return err
	}
	return c.connectPeer(ctx, peer.AddrInfo{ID: c.inviterID, Addrs: []ma.Multiaddr{transport.NewCircuitAddr(hub.ID)}})
}

func (c *joinClient) connectPeer(ctx context.Context, info peer.AddrInfo) error {
	return c.watchdog.runRequest(ctx, info.ID, func(ctx context.Context) error { return c.host.Connect(ctx, info) })
}

// callPeer makes one request and decodes its single-frame response into response.
func (c *joinClient) callPeer(
	ctx context.Context, peerID peer.ID, protocolID protocol.ID, header, body []byte, response any,
) error {
	return c.watchdog.runRequest(ctx, peerID, func(ctx context.Context) error {
		stream, err := transport.Call(ctx, c.host, peerID, protocolID, header, body)
		if err != nil {
			return err
		}
		defer stream.Close()
		return rpc.ReadResponse(stream, response)
	})
}

// decodeAddrs returns the valid multiaddrs in encodedAddrs.
func decodeAddrs(encodedAddrs [][]byte) []ma.Multiaddr {
	var addrs []ma.Multiaddr
	for _, encoded := range encodedAddrs {
		if addr, err := ma.NewMultiaddrBytes(encoded); err == nil {
			addrs = append(addrs, addr)
		}
	}
	return addrs
}

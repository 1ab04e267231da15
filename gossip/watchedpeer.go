package gossip

import (
	"context"
	"fmt"
	"io"

	"github.com/libp2p/go-libp2p/core/peer"

	"creatura/gossip/rpc"
)

// watchedPeer is a member or a hub whose requests fail when it stops responding.
type watchedPeer struct {
	members  *membership
	watchdog *watchdog
	peerID   peer.ID
	target   rpc.Peer
}

func newWatchedPeer(members *membership, watchdog *watchdog, peerID peer.ID, target rpc.Peer) *watchedPeer {
	return &watchedPeer{members: members, watchdog: watchdog, peerID: peerID, target: target}
}

// Call implements rpc.Peer.
func (p *watchedPeer) Call(ctx context.Context, method string, body []byte) (io.ReadCloser, error) {
	// An operation with many requests, such as an eviction of all blobs, waits for an unresponsive peer only once.
	err := p.watchdog.checkSilence(p.peerID, measurePendingSilence(p.watchdog.monitor, p.peerID))
	if err != nil {
		return nil, p.addPeerName(err)
	}
	ctx, stop := p.watchdog.watchPeer(ctx, p.peerID)
	response, err := p.target.Call(ctx, method, body)
	if err != nil {
		defer stop()
		return nil, p.addPeerName(preferCause(ctx, err))
	}
	return &watchedResponse{ReadCloser: response, peer: p, ctx: ctx, stop: stop}, nil
}

// addPeerName prefixes an *rpc.UnresponsiveError with the peer's name. It returns other errors unchanged.
func (p *watchedPeer) addPeerName(err error) error {
	if !rpc.IsUnresponsive(err) {
		return err
	}
	return fmt.Errorf("%s: %w", p.members.formatPeerName(p.peerID), err)
}

// watchedResponse keeps the watchdog running until it is closed.
type watchedResponse struct {
	io.ReadCloser
	peer *watchedPeer
	ctx  context.Context
	stop func()
}

func (r *watchedResponse) Read(buffer []byte) (int, error) {
	byteCount, err := r.ReadCloser.Read(buffer)
	return byteCount, r.peer.addPeerName(preferCause(r.ctx, err))
}

func (r *watchedResponse) Close() error {
	defer r.stop()
	return r.ReadCloser.Close()
}

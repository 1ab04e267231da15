package gossip

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/peer"

	"creatura/gossip/rpc"
	"creatura/gossip/trustproto"
	"creatura/ledger/identity"
)

// FetchRotation asks every known cell and hub for the rotation with fingerprint, and returns a valid one.
//
// It also dials them under a temporary identity, because the replaced key may have revoked them or this cell.
func (m *Mesh) FetchRotation(ctx context.Context, fingerprint identity.OwnerFingerprint) (*identity.Trust, error) {
	secrets, err := identity.NewSecrets()
	if err != nil {
		return nil, err
	}
	keys, err := secrets.ParseKeys()
	if err != nil {
		return nil, err
	}
	anonymous, err := newJoinClient(keys)
	if err != nil {
		return nil, err
	}
	defer anonymous.host.Close()
	m.waitForInitialConns(ctx)

	ctx, cancel := context.WithTimeout(ctx, 2*dialTimeout)
	defer cancel()
	var resultMu sync.Mutex
	var rotation *identity.Trust
	cause := errors.New("no other cell or hub is known")
	recordResult := func(peerID peer.ID, fetched *identity.Trust, err error) {
		resultMu.Lock()
		defer resultMu.Unlock()
		switch {
		case err == nil && fetched.IsActive(m.ledger.Self()):
			rotation = fetched
			cancel()
		case err == nil: // A member that has just accepted the key may lack this cell's ratification.
			rotation = cmp.Or(rotation, fetched)
		case rpc.IsRemoteError(err) || !rpc.IsRemoteError(cause):
			cause = fmt.Errorf("%s: %w", m.members.formatPeerName(peerID), simplifyDialError(err))
		}
	}
	fetchRotation := func(localHost host.Host, peerID peer.ID) {
		fetched, err := trustproto.FetchRotation(ctx, localHost, peerID, m.ledger, fingerprint)
		recordResult(peerID, fetched, err)
	}
	var requests sync.WaitGroup
	for _, peerID := range m.host.Network().Peers() {
		requests.Go(func() { fetchRotation(m.host, peerID) })
	}
	for _, peerID := range m.dialer.listDisconnected() {
		for _, hub := range m.hubs.listClients() {
			requests.Go(func() {
				m.dialer.dialRelayed(ctx, peerID, hub.peerID)
				if m.dialer.isConnected(peerID) {
					fetchRotation(m.host, peerID)
				}
			})
		}
	}
	for _, info := range m.listKnownPeers() {
		requests.Go(func() {
			if err := anonymous.connectPeer(ctx, info); err != nil {
				recordResult(info.ID, nil, err)
				return
			}
			fetchRotation(anonymous.host, info.ID)
		})
	}
	requests.Wait()
	if rotation == nil {
		return nil, cause
	}
	return rotation, nil
}

// listKnownPeers returns the hubs and every cell with a stored address, active or not.
func (m *Mesh) listKnownPeers() []peer.AddrInfo {
	var infos []peer.AddrInfo
	for _, peerID := range m.addresses.listPeers() {
		infos = append(infos, peer.AddrInfo{ID: peerID, Addrs: m.addresses.listAddrs(peerID)})
	}
	for _, hub := range m.hubs.listClients() {
		infos = append(infos, peer.AddrInfo{ID: hub.peerID, Addrs: hub.addrs})
	}
	return infos
}

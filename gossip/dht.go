package gossip

import (
	"context"

	dht "github.com/libp2p/go-libp2p-kad-dht"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/peer"
)

// dhtDiscovery finds the addresses of members in the fleet's private Kademlia DHT, which stores no values.
type dhtDiscovery struct {
	members *membership
	dialer  *dialer
	// kademlia is nil before start.
	kademlia *dht.IpfsDHT
}

func (d *dhtDiscovery) start(memberHost host.Host) error {
	isMember := func(_ any, info peer.AddrInfo) bool { return d.members.getIndex().isActive(info.ID) }
	kademlia, err := dht.New(memberHost,
		dht.ProtocolPrefix("/creatura"),
		dht.Mode(dht.ModeServer), // in the default mode, a cell behind a NAT never serves queries
		dht.DisableValues(),
		dht.DisableProviders(),
		dht.DisableAutoRefresh(),
		dht.QueryFilter(isMember),
	)
	if err != nil {
		return err
	}
	d.kademlia = kademlia
	return nil
}

func (d *dhtDiscovery) close() error {
	if d.kademlia == nil {
		return nil
	}
	return d.kademlia.Close()
}

// findAndDial looks up the addresses of peerID and tries to dial them.
func (d *dhtDiscovery) findAndDial(ctx context.Context, peerID peer.ID) {
	lookupCtx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	info, err := d.kademlia.FindPeer(lookupCtx, peerID)
	if err != nil || d.dialer.isConnected(peerID) {
		return
	}
	_ = d.dialer.dialDirect(ctx, peerID, info.Addrs)
}

package gossip

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/peerstore"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	ma "github.com/multiformats/go-multiaddr"

	"creatura/gossip/rpc"
	"creatura/gossip/transport"
	"creatura/gossip/trustproto"
)

const dialTimeout = 4 * time.Second

// dialer opens connections on request. The redialer and the hub clients decide when.
type dialer struct {
	host      host.Host
	members   *membership
	addresses *addressBook
	sessions  *sessionTable
}

func (d *dialer) isConnected(peerID peer.ID) bool { return hasConn(d.host.Network(), peerID) }

// dialDirect opens a direct connection, even if peerID is connected through a hub.
func (d *dialer) dialDirect(ctx context.Context, peerID peer.ID, addrs []ma.Multiaddr) error {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	d.host.Peerstore().AddAddrs(peerID, addrs, peerstore.TempAddrTTL)
	ctx = network.WithForceDirectDial(ctx, "bypass libp2p's dial backoff, which grows to minutes")
	_, err := d.host.Network().DialPeer(ctx, peerID)
	return simplifyDialError(err)
}

// dialRelayed tries to open a circuit to peerID through hubID.
func (d *dialer) dialRelayed(ctx context.Context, peerID, hubID peer.ID) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	transport.ClearDialBackoff(d.host, peerID)
	d.host.Peerstore().AddAddr(peerID, transport.NewCircuitAddr(hubID), peerstore.TempAddrTTL)
	_, _ = d.host.Network().DialPeer(ctx, peerID)
}

// connectMember dials peerID unless it is connected, and waits for its admission.
func (d *dialer) connectMember(ctx context.Context, peerID peer.ID) (*peerSession, error) {
	if !d.isConnected(peerID) {
		err := d.dialDirect(ctx, peerID, d.addresses.listAddrs(peerID))
		// The peer may have connected by another route during the dial.
		if err != nil && !d.isConnected(peerID) {
			return nil, err
		}
	}
	session := d.sessions.waitForSession(ctx, peerID)
	if session == nil {
		return nil, preferCause(ctx, ErrNotAdmitted)
	}
	return session, nil
}

// presentCredentials is trustproto.PresentCredentials, and records whether peerID reports this cell's revocation.
func (d *dialer) presentCredentials(ctx context.Context, peerID peer.ID) error {
	response, err := trustproto.PresentCredentials(ctx, d.host, peerID, d.members.ledger)
	if err == nil {
		d.addresses.recordRevocationReport(peerID, response...)
	}
	return err
}

// listDisconnected returns, sorted, the peers without a connection that are active members or have a stored address.
// The latter may be members whose endorsement has not arrived yet.
func (d *dialer) listDisconnected() []peer.ID {
	index := d.members.getIndex()
	if d.members.getSelf().HasDeparted() {
		return nil
	}
	peerIDs := append(d.addresses.listPeers(), index.activePeers...)
	slices.Sort(peerIDs)
	return slices.DeleteFunc(slices.Compact(peerIDs), func(peerID peer.ID) bool {
		return peerID == d.host.ID() || index.isRevoked(peerID) || d.isConnected(peerID)
	})
}

// simplifyDialError reduces libp2p's dial error, which has one line for each address, to its first cause.
func simplifyDialError(err error) error {
	dialErr, isDialErr := errors.AsType[*swarm.DialError](err)
	if isDialErr && len(dialErr.DialErrors) > 0 {
		err = dialErr.DialErrors[0].Cause
	}
	switch {
	case errors.Is(err, swarm.ErrNoAddresses), errors.Is(err, swarm.ErrNoGoodAddresses):
		return errors.New("no address is known")
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, os.ErrDeadlineExceeded):
		return &rpc.UnresponsiveError{Silence: dialTimeout}
	}
	return err
}

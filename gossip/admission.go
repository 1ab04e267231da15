package gossip

import (
	"context"
	"errors"
	"io"

	"github.com/libp2p/go-libp2p/core/control"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	ma "github.com/multiformats/go-multiaddr"

	"creatura/gossip/transport"
	"creatura/gossip/trustproto"
	"creatura/ledger"
	"creatura/ledger/codec"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
)

const (
	introductionProtocol = "/creatura/introduce/1"
	introductionLabel    = "introduction"
	credentialsLabel     = "credentials"
)

// ErrNotAdmitted means that a peer is not an active member of this fleet, or that it rejects this cell.
var ErrNotAdmitted = errors.New("the peer is not in this fleet, or one of the two cells is revoked")

// introducer exchanges endorsements on each new connection between members, because either side may lack the other's.
// A cell whose endorsement does not suffice adds its credentials. A revoked cell gets its revocation instead, and
// nothing else.
type introducer struct {
	ledger    *ledger.Ledger
	host      host.Host
	members   *membership
	addresses *addressBook
	// secret seals the endorsement, which is sent before the peer is known to be a member.
	secret entry.Secret
}

func (i *introducer) sendIntroduction(ctx context.Context, peerID peer.ID) {
	ctx, cancel := context.WithTimeout(ctx, admissionTimeout)
	defer cancel()
	self := i.members.getSelf()
	record := self.Record
	var sealedCredentials []byte
	if index := i.members.getIndex(); index.isRevoked(peerID) {
		record = index.trust.Member(index.cellByPeer[peerID]).EndRecord
	} else if !self.IsBase() || self.HasLeft {
		sealedCredentials = i.secret.Seal(credentialsLabel, codec.Encode(index.trust.ListCredentials(self.Cell())))
	}
	sealed := i.secret.Seal(introductionLabel, record)
	response, err := transport.Call(ctx, i.host, peerID, introductionProtocol, sealed, sealedCredentials)
	if err != nil {
		return
	}
	defer response.Close()
	_, _ = io.CopyN(io.Discard, response, 1) // EOF confirms that the peer has read the request
}

func (i *introducer) serveIntroduction(stream *transport.Stream, sealed []byte) {
	if err := i.addRecords(stream, sealed); err != nil {
		_ = stream.Conn().Close()
	}
}

func (i *introducer) addRecords(stream *transport.Stream, sealed []byte) error {
	record, err := i.secret.Open(introductionLabel, sealed)
	if err != nil {
		return err
	}
	sealedCredentials, err := stream.ReadBody(trustproto.MaxCredentialsBytes)
	if err != nil {
		return err
	}
	key, err := transport.GetRemoteKey(stream.Conn())
	if err != nil {
		return err
	}
	if i.ledger.Trust().IsActiveMember(key.Cell()) {
		i.addresses.recordRevocationReport(stream.Conn().RemotePeer(), record)
	}
	if len(sealedCredentials) > 0 {
		return i.addCredentials(key.Cell(), sealedCredentials)
	}
	if identity.Record(record).IsBase() || i.ledger.Trust().IsActiveMember(key.Cell()) {
		_, err = i.ledger.AddRecords(record)
	}
	return err
}

func (i *introducer) addCredentials(cell id.Cell, sealed []byte) error {
	encoded, err := i.secret.Open(credentialsLabel, sealed)
	if err != nil {
		return err
	}
	var records []identity.Record
	if err := codec.Decode(encoded, &records); err != nil {
		return err
	}
	return trustproto.AcceptCredentials(i.ledger, cell, records)
}

// membersOnlyHost is a host that opens and accepts streams only with active members. A connection gater cannot enforce
// this, because a new member is unknown until it has sent its introduction over the connection.
type membersOnlyHost struct {
	host.Host
	members *membership
	// ctx ends the admission waits of inbound streams.
	ctx context.Context
}

func (h membersOnlyHost) NewStream(
	ctx context.Context, peerID peer.ID, protocolIDs ...protocol.ID,
) (network.Stream, error) {
	if !h.members.waitForAdmission(ctx, peerID) {
		return nil, ErrNotAdmitted
	}
	return h.Host.NewStream(ctx, peerID, protocolIDs...)
}

func (h membersOnlyHost) SetStreamHandler(protocolID protocol.ID, handler network.StreamHandler) {
	h.Host.SetStreamHandler(protocolID, h.requireMember(handler))
}

func (h membersOnlyHost) SetStreamHandlerMatch(
	protocolID protocol.ID, isMatch func(protocol.ID) bool, handler network.StreamHandler,
) {
	h.Host.SetStreamHandlerMatch(protocolID, isMatch, h.requireMember(handler))
}

func (h membersOnlyHost) requireMember(handler network.StreamHandler) network.StreamHandler {
	return func(stream network.Stream) {
		if !h.members.waitForAdmission(h.ctx, stream.Conn().RemotePeer()) {
			_ = stream.Reset()
			return
		}
		handler(stream)
	}
}

// revocationGater prevents dials of revoked cells. One that dials in is told of its revocation, and disconnected.
type revocationGater struct{ members *membership }

func (g revocationGater) InterceptPeerDial(peerID peer.ID) bool {
	return !g.members.getIndex().isRevoked(peerID)
}

func (revocationGater) InterceptSecured(network.Direction, peer.ID, network.ConnMultiaddrs) bool {
	return true
}

func (revocationGater) InterceptAddrDial(peer.ID, ma.Multiaddr) bool { return true }

func (revocationGater) InterceptAccept(network.ConnMultiaddrs) bool { return true }

func (revocationGater) InterceptUpgraded(network.Conn) (bool, control.DisconnectReason) {
	return true, 0
}

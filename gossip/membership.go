package gossip

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"

	"creatura/gossip/transport"
	"creatura/gossip/trustproto"
	"creatura/ledger"
	"creatura/ledger/id"
	"creatura/ledger/identity"
)

// admissionTimeout is how long a connected peer has to prove that it is a member.
const admissionTimeout = 4 * time.Second

// membership resolves peer IDs against the ledger's trust records.
type membership struct {
	ledger      *ledger.Ledger
	cachedIndex atomic.Pointer[memberIndex]
}

// memberIndex maps between cells and the peer IDs of their signing keys, for one version of the trust records. It has
// every member, and the active reporters and guests. It is immutable.
type memberIndex struct {
	trust       *identity.Trust
	cellByPeer  map[peer.ID]id.Cell
	peerByCell  map[id.Cell]peer.ID
	activePeers []peer.ID
}

// isActive reports whether peerID is an active member.
func (index *memberIndex) isActive(peerID peer.ID) bool {
	return index.trust.IsActiveMember(index.cellByPeer[peerID])
}

// isRestricted reports whether peerID is an active reporter or guest.
func (index *memberIndex) isRestricted(peerID peer.ID) bool {
	cell, isKnown := index.cellByPeer[peerID]
	return isKnown && index.trust.GetRole(cell).IsRestricted()
}

// isRevoked reports whether peerID is a member that is revoked or has departed.
func (index *memberIndex) isRevoked(peerID peer.ID) bool {
	cell, isKnown := index.cellByPeer[peerID]
	return isKnown && !index.trust.IsActive(cell)
}

// getIndex returns the index of the current trust records.
func (m *membership) getIndex() *memberIndex {
	previous := m.cachedIndex.Load()
	trust := m.ledger.Trust()
	if previous != nil && previous.trust == trust {
		return previous
	}
	if previous == nil {
		previous = new(memberIndex)
	}
	index := &memberIndex{trust: trust, cellByPeer: map[peer.ID]id.Cell{}, peerByCell: map[id.Cell]peer.ID{}}
	for _, cell := range slices.Concat(trust.Members(), trust.ActiveCells()) {
		peerID, isCached := previous.peerByCell[cell]
		if !isCached {
			var err error
			if peerID, err = transport.PeerID(trust.Member(cell).Keys.Signing); err != nil {
				continue
			}
		}
		index.cellByPeer[peerID] = cell
		index.peerByCell[cell] = peerID
	}
	for _, cell := range trust.ActiveMembers() {
		if peerID, isValid := index.peerByCell[cell]; isValid {
			index.activePeers = append(index.activePeers, peerID)
		}
	}
	m.cachedIndex.Store(index)
	return index
}

// getSelf returns this cell's own state.
func (m *membership) getSelf() *identity.Member { return m.ledger.Trust().Member(m.ledger.Self()) }

// waitForAdmission reports whether peerID is an active member. For an unknown peer, it waits up to admissionTimeout for
// the endorsement to arrive.
func (m *membership) waitForAdmission(ctx context.Context, peerID peer.ID) bool {
	timer := time.NewTimer(admissionTimeout)
	defer timer.Stop()
	for {
		changed := m.ledger.Changed()
		index := m.getIndex()
		if _, isKnown := index.cellByPeer[peerID]; isKnown {
			return index.isActive(peerID)
		}
		select {
		case <-changed:
		case <-timer.C:
			return false
		case <-ctx.Done():
			return false
		}
	}
}

// disconnectInactive closes the open connections of the cells that are revoked or have departed.
func (m *membership) disconnectInactive(swarm network.Network) {
	for _, conn := range swarm.Conns() {
		if key, err := transport.GetRemoteKey(conn); err == nil {
			trustproto.DisconnectIfInactive(m.ledger, key.Cell(), conn)
		}
	}
}

// getIntervalScale returns the factor by which intervals grow with the fleet, which keeps each cell's traffic about
// constant. It is 1 for a small fleet.
func (m *membership) getIntervalScale() int {
	const cellsPerStep, maxScale = 25, 8
	return min(1+len(m.getIndex().activePeers)/cellsPerStep, maxScale)
}

func (m *membership) scaleInterval(interval time.Duration) time.Duration {
	return interval * time.Duration(m.getIntervalScale())
}

// formatPeerName returns the name of a cell or a hub, for an error message.
func (m *membership) formatPeerName(peerID peer.ID) string {
	cell, isCell := m.getIndex().cellByPeer[peerID]
	if !isCell {
		return fmt.Sprintf("hub %.12s", peerID)
	}
	name := cell.Short()
	// If the store fails, the ID identifies the cell.
	_ = m.ledger.View(func(snapshot *ledger.Snapshot) error {
		hello := snapshot.Work.GetHello(cell)
		if hello != nil && hello.Name != "" {
			name = hello.Name
		}
		return nil
	})
	return name
}

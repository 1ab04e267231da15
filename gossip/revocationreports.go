package gossip

import (
	"bytes"
	"slices"

	"github.com/libp2p/go-libp2p/core/peer"

	"creatura/ledger/identity"
)

// recordRevocationReport stores whether records, which peerID has sent about this cell, have its revocation by an owner
// key that it does not trust. The cell cannot verify such a record, so it only tells its user, and goes on writing.
func (b *addressBook) recordRevocationReport(peerID peer.ID, records ...identity.Record) {
	var revocation identity.Record
	if index := slices.IndexFunc(records, b.isUnverifiableRevocation); index >= 0 {
		revocation = records[index]
	}
	if !bytes.Equal(b.getRecord(peerID).ReportedRevocation, revocation) {
		b.updateRecord(peerID, func(record *peerRecord) { record.ReportedRevocation = revocation })
	}
}

func (b *addressBook) isUnverifiableRevocation(record identity.Record) bool {
	return b.ledger.Trust().IsRevocationByUnknownKey(record, b.ledger.Self())
}

func (b *addressBook) listRevocationReporters() []peer.ID {
	b.mu.Lock()
	defer b.mu.Unlock()
	var peerIDs []peer.ID
	for peerID, record := range b.records {
		// The cell may have accepted that key since.
		if record.ReportedRevocation != nil && b.isUnverifiableRevocation(record.ReportedRevocation) {
			peerIDs = append(peerIDs, peerID)
		}
	}
	return peerIDs
}

// ListRevocationReporters returns the sorted names of the active members and the hubs according to which a new owner
// key has revoked this cell.
func (m *Mesh) ListRevocationReporters() []string {
	var names []string
	for _, peerID := range m.addresses.listRevocationReporters() {
		if m.hubs.getClient(peerID) != nil || m.members.getIndex().isActive(peerID) {
			names = append(names, m.members.formatPeerName(peerID))
		}
	}
	slices.Sort(names)
	return names
}

package gossip

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"

	"creatura/gossip/transport"
	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/identity"
	"creatura/ledger/store"
)

// maxAddrCount limits each list of a peer's addresses.
const maxAddrCount = 12

// peerRecords is keyed by peer ID.
var peerRecords = ledger.NewLocalTable[peerRecord](store.Peers)

// peerRecord is the stored state of one peer. Its slices are replaced, never modified.
type peerRecord struct {
	// DialedAddrs were dialed successfully or added by the user. The most recent is first.
	DialedAddrs []string `cbor:"1,keyasint,omitempty"`
	// AnnouncedAddrs are the listen addresses in the peer's latest presence.
	AnnouncedAddrs []string   `cbor:"2,keyasint,omitempty"`
	LastSeenAt     entry.Time `cbor:"3,keyasint,omitempty"`
	SyncedAt       entry.Time `cbor:"4,keyasint,omitempty"`
	// ReportedRevocation is the unverified record with which the peer last rejected this cell.
	ReportedRevocation identity.Record `cbor:"5,keyasint,omitempty"`
}

// addressBook keeps the addresses of peers across restarts. Changes stay in memory until save.
type addressBook struct {
	ledger *ledger.Ledger

	mu             sync.Mutex
	records        map[peer.ID]peerRecord
	dirtyPeers     map[peer.ID]bool
	hasAddrChanges bool
}

// loadAddressBook reads the stored records. The full addresses in seedAddrs apply to the peers that have none.
func loadAddressBook(local *ledger.Ledger, seedAddrs []string) (*addressBook, error) {
	book := &addressBook{ledger: local, records: map[peer.ID]peerRecord{}, dirtyPeers: map[peer.ID]bool{}}
	for peerID, addrs := range transport.ParsePeers(seedAddrs) {
		book.records[peerID] = peerRecord{AnnouncedAddrs: formatAddrs(addrs)}
	}
	err := local.View(func(snapshot *ledger.Snapshot) error {
		for key, record := range peerRecords.Scan(snapshot, nil) {
			book.records[peer.ID(key)] = record
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("load peer addresses: %w", err)
	}
	return book, nil
}

func formatAddrs(addrs []ma.Multiaddr) []string {
	var texts []string
	for _, addr := range addrs {
		texts = append(texts, addr.String())
	}
	return texts
}

// truncateSlice returns the first maxCount elements, or all if there are fewer.
func truncateSlice[E any](elements []E, maxCount int) []E {
	return elements[:min(len(elements), maxCount)]
}

// updateRecord applies update to the record of peerID, and reports whether that changed an address.
func (b *addressBook) updateRecord(peerID peer.ID, update func(*peerRecord)) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	previous := b.records[peerID]
	updated := previous
	update(&updated)
	b.records[peerID] = updated
	b.dirtyPeers[peerID] = true
	if slices.Equal(previous.DialedAddrs, updated.DialedAddrs) &&
		slices.Equal(previous.AnnouncedAddrs, updated.AnnouncedAddrs) {
		return false
	}
	b.hasAddrChanges = true
	return true
}

func (b *addressBook) addDialedAddr(peerID peer.ID, addr ma.Multiaddr) {
	added := addr.String()
	b.updateRecord(peerID, func(record *peerRecord) {
		others := slices.DeleteFunc(slices.Clone(record.DialedAddrs), func(text string) bool { return text == added })
		record.DialedAddrs = append([]string{added}, truncateSlice(others, maxAddrCount-1)...)
	})
}

// recordPresence reports whether the peer's addresses changed. An empty addrs keeps the previous ones.
func (b *addressBook) recordPresence(peerID peer.ID, addrs []string, seenAt time.Time) bool {
	return b.updateRecord(peerID, func(record *peerRecord) {
		record.LastSeenAt = entry.NewTime(seenAt)
		if len(addrs) > 0 {
			record.AnnouncedAddrs = truncateSlice(addrs, maxAddrCount)
		}
	})
}

func (b *addressBook) recordSync(peerID peer.ID) {
	b.updateRecord(peerID, func(record *peerRecord) { record.SyncedAt = entry.NewTime(time.Now()) })
}

// clearAddrs keeps the record, without addresses, so that the seed addresses do not apply after a restart.
func (b *addressBook) clearAddrs(peerID peer.ID) {
	b.updateRecord(peerID, func(record *peerRecord) {
		record.DialedAddrs = nil
		record.AnnouncedAddrs = nil
	})
}

// deleteRecords forgets the peers that isSelected selects.
func (b *addressBook) deleteRecords(isSelected func(peer.ID) bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for peerID := range b.records {
		if isSelected(peerID) {
			delete(b.records, peerID)
			b.dirtyPeers[peerID] = true
		}
	}
}

func (b *addressBook) findRecord(peerID peer.ID) (peerRecord, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	record, found := b.records[peerID]
	return record, found
}

func (b *addressBook) getRecord(peerID peer.ID) peerRecord {
	record, _ := b.findRecord(peerID)
	return record
}

func (b *addressBook) getLastSeenAt(peerID peer.ID) time.Time {
	return toOptionalTime(b.getRecord(peerID).LastSeenAt)
}

func (b *addressBook) getSyncedAt(peerID peer.ID) time.Time {
	return toOptionalTime(b.getRecord(peerID).SyncedAt)
}

// toOptionalTime converts an unset timestamp to the zero time.Time, and not to the Unix epoch.
func toOptionalTime(timestamp entry.Time) time.Time {
	if timestamp == 0 {
		return time.Time{}
	}
	return timestamp.Std()
}

// listAddrs returns the valid addresses of peerID without duplicates, the dialed ones first.
func (b *addressBook) listAddrs(peerID peer.ID) []ma.Multiaddr {
	record := b.getRecord(peerID)
	var addrs []ma.Multiaddr
	for _, text := range slices.Concat(record.DialedAddrs, record.AnnouncedAddrs) {
		addr, err := ma.NewMultiaddr(text)
		if err == nil && !ma.Contains(addrs, addr) {
			addrs = append(addrs, addr)
		}
	}
	return addrs
}

// listPeers returns the peers that have an address.
func (b *addressBook) listPeers() []peer.ID {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Keys(b.records)), func(peerID peer.ID) bool {
		record := b.records[peerID]
		return len(record.DialedAddrs) == 0 && len(record.AnnouncedAddrs) == 0
	})
}

func (b *addressBook) hasUnsavedAddrs() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.hasAddrChanges
}

func (b *addressBook) save() error {
	b.mu.Lock()
	dirtyPeers := b.dirtyPeers
	b.dirtyPeers = map[peer.ID]bool{}
	b.hasAddrChanges = false
	b.mu.Unlock()
	return b.ledger.Update(func(tx *ledger.Tx) error {
		for peerID := range dirtyPeers {
			if record, found := b.findRecord(peerID); found {
				peerRecords.Put(tx, []byte(peerID), record)
			} else {
				peerRecords.Delete(tx, []byte(peerID))
			}
		}
		return nil
	})
}

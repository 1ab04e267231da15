package servicetest

import (
	"context"

	"creatura/gossip"
	"creatura/gossip/presence"
	"creatura/ledger/id"
	"creatura/ledger/ledgertest"
	"creatura/node/internal/network"
)

// fakeNetwork is network.Offline until Connect. Entries then move only when a service calls Sync.
type fakeNetwork struct {
	network.Offline
	self, peer *ledgertest.Cell
}

// Connect brings two nodes online and connects them. It does not synchronize them.
func Connect(a, b *Node) {
	a.network.peer = b.Cell
	b.network.peer = a.Cell
}

// Sync exchanges the entries of two nodes, connected or not.
func Sync(a, b *Node) { ledgertest.SyncAll(a.Cell, b.Cell) }

func (f *fakeNetwork) IsOnline() bool { return f.peer != nil }

func (f *fakeNetwork) GetPresence(id.Cell) presence.Status {
	return presence.Status{IsLive: f.IsOnline()}
}

func (f *fakeNetwork) Sync(context.Context, bool) []gossip.SyncResult {
	if !f.IsOnline() {
		return nil
	}
	ledgertest.SyncAll(f.self, f.peer)
	return []gossip.SyncResult{{Cell: f.peer.Self(), IsConnected: true}}
}

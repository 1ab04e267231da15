package network

import (
	"context"

	"creatura/gossip"
	"creatura/gossip/presence"
	"creatura/gossip/rpc"
	"creatura/ledger/id"
	"creatura/node/home"
)

// Offline is the Network of a home that was created on other hardware. Such a node signs nothing as the cell, not
// even a handshake, so it has no peers.
type Offline struct{}

func (Offline) Sync(context.Context, bool) []gossip.SyncResult { return nil }
func (Offline) SyncHub(context.Context, rpc.Peer) error        { return home.ErrOtherHardware }
func (Offline) Deliver(context.Context, id.Ref) (bool, bool)   { return false, false }
func (Offline) AnnounceEntries()                               {}

func (Offline) IsOnline() bool                         { return false }
func (Offline) AnnouncePresence()                      {}
func (Offline) WaitForInitialPresence(context.Context) {}
func (Offline) GetPresence(id.Cell) presence.Status    { return presence.Status{} }

func (Offline) Addrs() []string                            { return []string{} }
func (Offline) ListPeers() []gossip.PeerStatus             { return nil }
func (Offline) ListRevocationReporters() []string          { return nil }
func (Offline) IsConnected(id.Cell) bool                   { return false }
func (Offline) RefreshPeers(context.Context)               {}
func (Offline) ListRemotes(context.Context) gossip.Remotes { return gossip.Remotes{} }
func (Offline) GetCell(rpc.Peer) id.Cell                   { return id.Cell{} }
func (Offline) ConnectToCell(context.Context, id.Cell)     {}

func (Offline) RequireMesh() (*gossip.Mesh, error) { return nil, home.ErrOtherHardware }

package network

import (
	"context"
	"sync/atomic"

	"creatura/gossip"
	"creatura/gossip/presence"
	"creatura/gossip/rpc"
	"creatura/ledger/id"
)

// online is the Network of a running mesh.
type online struct{ *gossip.Mesh }

func (online) IsOnline() bool                       { return true }
func (o online) RequireMesh() (*gossip.Mesh, error) { return o.Mesh, nil }

// Proxy is Offline until SetMesh, and forwards to the mesh afterwards. It breaks a cycle in start-up: the services
// need a Network, and the mesh calls them as soon as it starts.
type Proxy struct{ mesh atomic.Pointer[gossip.Mesh] }

// SetMesh is safe to call concurrently with the other methods.
func (p *Proxy) SetMesh(mesh *gossip.Mesh) { p.mesh.Store(mesh) }

func (p *Proxy) target() Network {
	if mesh := p.mesh.Load(); mesh != nil {
		return online{mesh}
	}
	return Offline{}
}

func (p *Proxy) Sync(ctx context.Context, dial bool) []gossip.SyncResult {
	return p.target().Sync(ctx, dial)
}

func (p *Proxy) SyncHub(ctx context.Context, hub rpc.Peer) error { return p.target().SyncHub(ctx, hub) }

func (p *Proxy) Deliver(ctx context.Context, ref id.Ref) (bool, bool) {
	return p.target().Deliver(ctx, ref)
}

func (p *Proxy) AnnounceEntries() { p.target().AnnounceEntries() }

func (p *Proxy) IsOnline() bool                             { return p.target().IsOnline() }
func (p *Proxy) AnnouncePresence()                          { p.target().AnnouncePresence() }
func (p *Proxy) WaitForInitialPresence(ctx context.Context) { p.target().WaitForInitialPresence(ctx) }
func (p *Proxy) GetPresence(cell id.Cell) presence.Status   { return p.target().GetPresence(cell) }

func (p *Proxy) Addrs() []string                                 { return p.target().Addrs() }
func (p *Proxy) ListPeers() []gossip.PeerStatus                  { return p.target().ListPeers() }
func (p *Proxy) ListRevocationReporters() []string               { return p.target().ListRevocationReporters() }
func (p *Proxy) IsConnected(cell id.Cell) bool                   { return p.target().IsConnected(cell) }
func (p *Proxy) RefreshPeers(ctx context.Context)                { p.target().RefreshPeers(ctx) }
func (p *Proxy) ListRemotes(ctx context.Context) gossip.Remotes  { return p.target().ListRemotes(ctx) }
func (p *Proxy) GetCell(peer rpc.Peer) id.Cell                   { return p.target().GetCell(peer) }
func (p *Proxy) ConnectToCell(ctx context.Context, cell id.Cell) { p.target().ConnectToCell(ctx, cell) }

func (p *Proxy) RequireMesh() (*gossip.Mesh, error) { return p.target().RequireMesh() }

package gossip

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/sec"
	ma "github.com/multiformats/go-multiaddr"

	"creatura/gossip/hubproto"
	"creatura/gossip/rpc"
	"creatura/gossip/transport"
	"creatura/ledger"
	"creatura/ledger/id"
	"creatura/ledger/identity"
)

// ErrNotHub means that the peer at an address is not a hub, or has a different peer ID than the address.
var ErrNotHub = errors.New("the peer at that address is not the hub that the address names")

// ListHubAddrs returns the sorted full addresses of the fleet's hubs: seedAddrs, which are from the join response, with
// the ledger's additions and removals applied.
func ListHubAddrs(snapshot *ledger.Snapshot, seedAddrs []string) []string {
	addrs := slices.Clone(seedAddrs)
	for _, hub := range snapshot.Work.ListHubs() {
		addrs = slices.DeleteFunc(addrs, func(addr string) bool { return addr == hub.Addr })
		if !hub.IsRemoved {
			addrs = append(addrs, hub.Addr)
		}
	}
	slices.Sort(addrs)
	return addrs
}

// hubPool runs one hubClient for each of the fleet's hubs, and holds the dependencies that they share.
type hubPool struct {
	ledger   *ledger.Ledger
	keys     *identity.Keys
	host     *transport.Host
	members  *membership
	sessions *sessionTable
	dialer   *dialer
	prober   *prober
	syncer   *syncer
	tasks    *taskGroup
	log      *slog.Logger
	// invites may be nil.
	invites     InvitePolicy
	onConnected func()
	seedAddrs   []string

	// reconcileMu serializes reconcileClients and removeHub.
	reconcileMu sync.Mutex

	clientsMu sync.Mutex
	clients   map[peer.ID]*hubClient
}

// getClient returns nil if hubID is not one of the fleet's hubs.
func (p *hubPool) getClient(hubID peer.ID) *hubClient {
	p.clientsMu.Lock()
	defer p.clientsMu.Unlock()
	return p.clients[hubID]
}

// listClients returns the clients, sorted by peer ID.
func (p *hubPool) listClients() []*hubClient {
	p.clientsMu.Lock()
	defer p.clientsMu.Unlock()
	return slices.SortedFunc(maps.Values(p.clients), func(a, b *hubClient) int {
		return cmp.Compare(a.peerID, b.peerID)
	})
}

// listRelays returns the hubs at which cell is online.
func (p *hubPool) listRelays(cell id.Cell) []peer.ID {
	var hubIDs []peer.ID
	for _, client := range p.listClients() {
		if slices.Contains(client.getFleetState().OnlineCells, cell) {
			hubIDs = append(hubIDs, client.peerID)
		}
	}
	return hubIDs
}

// reconcileClients starts and stops clients to match the ledger's list of hubs, and schedules a sync with the others.
func (p *hubPool) reconcileClients() {
	p.reconcileMu.Lock()
	defer p.reconcileMu.Unlock()
	var addrsByHub map[peer.ID][]ma.Multiaddr
	err := p.ledger.View(func(snapshot *ledger.Snapshot) error {
		if !p.members.getSelf().HasDeparted() {
			addrsByHub = transport.ParsePeers(ListHubAddrs(snapshot, p.seedAddrs))
		}
		return nil
	})
	if err != nil {
		return
	}
	for _, client := range p.listClients() {
		if !slices.EqualFunc(client.addrs, addrsByHub[client.peerID], ma.Multiaddr.Equal) {
			p.stopClient(client)
			continue
		}
		delete(addrsByHub, client.peerID)
		client.resync.Notify()
	}
	for hubID, addrs := range addrsByHub {
		p.startClient(newHubClient(p, hubID, addrs))
	}
}

func (p *hubPool) startClient(client *hubClient) {
	p.clientsMu.Lock()
	p.clients[client.peerID] = client
	p.clientsMu.Unlock()
	p.tasks.spawn(client.connectLoop)
}

func (p *hubPool) stopClient(client *hubClient) {
	p.clientsMu.Lock()
	delete(p.clients, client.peerID)
	p.clientsMu.Unlock()
	client.cancel()
	p.host.Peerstore().ClearAddrs(client.peerID)
	_ = p.host.Network().ClosePeer(client.peerID)
}

// checkHub implements Mesh.CheckHub.
func (p *hubPool) checkHub(ctx context.Context, info peer.AddrInfo) error {
	if _, isCell := p.members.getIndex().cellByPeer[info.ID]; isCell {
		return ErrNotHub
	}
	client := newHubClient(p, info.ID, info.Addrs)
	defer client.cancel()
	watchdog := newWatchdog(p.host.Monitor, nil) // no other peer is an alternate for this hub
	err := watchdog.runRequest(ctx, info.ID, client.dial)
	if _, isMismatch := errors.AsType[sec.ErrPeerIDMismatch](err); isMismatch {
		return ErrNotHub
	}
	if err != nil {
		return err
	}
	err = watchdog.runRequest(ctx, info.ID, client.authenticateConn)
	if err == nil || rpc.IsRemoteError(err) || rpc.IsUnresponsive(err) || ctx.Err() != nil {
		return err
	}
	return ErrNotHub
}

// removeHub implements Mesh.LeaveHub. It holds reconcileMu so that the client outlives the push of the removal.
func (p *hubPool) removeHub(ctx context.Context, hubID peer.ID, writeRemoval func() error) error {
	defer p.reconcileClients()
	p.reconcileMu.Lock()
	defer p.reconcileMu.Unlock()
	if err := writeRemoval(); err != nil {
		return err
	}
	if client := p.getClient(hubID); client != nil {
		_ = client.syncWatched(ctx, p.prober.newFleetWatchdog()) // the hub is removed whether or not it responds
	}
	return nil
}

func (p *hubPool) listOpenInvites() []hubproto.InviteHash {
	if p.invites == nil {
		return nil
	}
	return p.invites.ListOpenInvites()
}

// publishInvites implements Mesh.PublishInvites.
func (p *hubPool) publishInvites(ctx context.Context) {
	watchdog := p.prober.newFleetWatchdog()
	var waits sync.WaitGroup
	for _, client := range p.listClients() {
		requestCtx, finishRequest := context.WithCancel(client.ctx)
		p.tasks.spawn(func() {
			defer finishRequest()
			client.waitForFirstSync(requestCtx)
			_ = client.sendRegistration(requestCtx)
		})
		waits.Go(func() {
			waitCtx, stop := watchdog.watchPeer(ctx, client.peerID)
			defer stop()
			select {
			case <-requestCtx.Done():
			case <-waitCtx.Done():
			}
		})
	}
	waits.Wait()
}

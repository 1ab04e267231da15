// Package peers lists and configures the node's connections to other cells and to hubs.
package peers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/libp2p/go-libp2p/core/peer"

	"creatura/gossip"
	"creatura/gossip/transport"
	"creatura/ledger"
	"creatura/ledger/id"
	"creatura/node/api"
	"creatura/node/home"
	"creatura/node/internal/database"
	"creatura/node/internal/lookup"
	"creatura/node/internal/network"
	"creatura/node/internal/server"
)

// Service manages peers and hubs.
type Service struct {
	DB      *database.DB
	Network network.Network
	// Version is the node's build version.
	Version string
	// OnSynced runs after a sync that a client requested, before the response.
	OnSynced func(context.Context)
}

// Register adds the service's routes.
func (s *Service) Register(router *server.Router) {
	router.Handle(api.GetStatus, s.getStatus)
	router.Handle(api.Sync, s.syncPeers)
	router.Handle(api.ListPeers, s.listPeers)
	router.Handle(api.AddPeer, s.addPeer)
	router.Handle(api.RemovePeer, s.removePeer)
	router.Handle(api.ListHubs, s.listHubs)
	router.Handle(api.AddHub, s.addHub)
	router.Handle(api.RemoveHub, s.removeHub)
}

func describePeer(snapshot *ledger.Snapshot, status gossip.PeerStatus) api.Peer {
	described := api.Peer{
		Peer: status.PeerID.String(), IsHub: status.IsHub, IsConnected: status.IsConnected, IsRelayed: status.IsRelayed,
		Addrs: append([]string{}, status.Addrs...), LastSyncAt: status.SyncedAt.UTC(),
	}
	if status.Cell != (id.Cell{}) {
		described.Cell = status.Cell.String()
		described.Name = lookup.GetCellName(snapshot, status.Cell)
	}
	if status.IsConnected && status.Tips != nil {
		behindCount, aheadCount := snapshot.EstimateLag(status.Tips)
		described.BehindCount = &behindCount
		described.AheadCount = &aheadCount
		described.RoundTripMS = float64(status.RoundTrip.Microseconds()) / 1000
	}
	if status.Err != nil {
		described.Problem = status.Err.Error()
	}
	return described
}

// ListAll probes and describes every peer and hub, sorted by name.
func (s *Service) ListAll(ctx context.Context) ([]api.Peer, error) {
	return s.listMatching(ctx, func(gossip.PeerStatus) bool { return true })
}

func (s *Service) listMatching(ctx context.Context, isMatch func(gossip.PeerStatus) bool) ([]api.Peer, error) {
	s.Network.RefreshPeers(ctx)
	return s.DB.Read(func(snapshot *ledger.Snapshot) ([]api.Peer, error) {
		matches := []api.Peer{}
		for _, status := range s.Network.ListPeers() {
			if isMatch(status) {
				matches = append(matches, describePeer(snapshot, status))
			}
		}
		slices.SortStableFunc(matches, func(a, b api.Peer) int { return strings.Compare(a.Name, b.Name) })
		return matches, nil
	})
}

func (s *Service) getPeer(ctx context.Context, peerID peer.ID) (api.Peer, error) {
	matches, err := s.listMatching(ctx, func(status gossip.PeerStatus) bool { return status.PeerID == peerID })
	if err != nil {
		return api.Peer{}, err
	}
	if len(matches) == 0 {
		return api.Peer{Peer: peerID.String(), Addrs: []string{}}, nil
	}
	return matches[0], nil
}

func (s *Service) listPeers(ctx context.Context, _ api.None) ([]api.Peer, error) {
	s.Network.WaitForInitialPresence(ctx)
	return s.listMatching(ctx, func(status gossip.PeerStatus) bool { return !status.IsHub })
}

func (s *Service) getStatus(ctx context.Context, _ api.None) (api.NodeStatus, error) {
	status := api.NodeStatus{
		IsRunning: true, PID: os.Getpid(), Addrs: s.Network.Addrs(), Version: s.Version,
		StartedAt: s.DB.Lifecycle.StartedAt().UTC(), GoroutineCount: runtime.NumGoroutine(),
	}
	var err error
	status.Peers, err = s.ListAll(ctx)
	return status, err
}

func (s *Service) syncPeers(ctx context.Context, _ api.None) ([]api.SyncRound, error) {
	if !s.Network.IsOnline() {
		return nil, home.ErrOtherHardware
	}
	results := s.Network.Sync(ctx, true)
	s.OnSynced(ctx)
	return s.DB.Read(func(snapshot *ledger.Snapshot) ([]api.SyncRound, error) {
		rounds := []api.SyncRound{}
		var failures []string
		for _, result := range results {
			remote := describePeer(snapshot, result.PeerStatus)
			rounds = append(
				rounds,
				api.SyncRound{Peer: remote, PulledCount: result.PulledCount, PushedCount: result.PushedCount},
			)
			if result.Err != nil {
				failures = append(failures, fmt.Sprintf("%s: %v", remote.Title(), result.Err))
			}
		}
		if len(failures) > 0 && len(failures) == len(results) {
			if revocation := network.FindReportedRevocation(s.Network); revocation != nil {
				return nil, api.Errorf(api.Conflict, "%s. %s", revocation.Detail, revocation.Fix)
			}
			const format = "no peer or hub responded (%s); nothing is lost, and the node keeps retrying"
			return nil, api.Errorf(api.Unreachable, format, lookup.FormatStrings(failures))
		}
		return rounds, nil
	})
}

func parseAddress(text string) (peer.AddrInfo, error) {
	info, err := transport.ParsePeer(text)
	if err != nil {
		return peer.AddrInfo{}, api.WithHint(api.Errorf(api.Usage, "%v", err), api.HintShowAddresses)
	}
	return info, nil
}

func (s *Service) addPeer(ctx context.Context, req api.Address) (api.Peer, error) {
	info, err := parseAddress(req.Addr)
	if err != nil {
		return api.Peer{}, err
	}
	mesh, err := s.Network.RequireMesh()
	if err != nil {
		return api.Peer{}, err
	}
	dialErr := mesh.AddPeer(ctx, info)
	if errors.Is(dialErr, gossip.ErrNotAdmitted) {
		return api.Peer{}, api.WithHint(fmt.Errorf("the peer responded, but %w", dialErr), api.HintJoinOrAddHub)
	}
	added, err := s.getPeer(ctx, info.ID)
	if err != nil {
		return api.Peer{}, err
	}
	if dialErr != nil {
		added.Problem = dialErr.Error()
	}
	return added, nil
}

// findPeer resolves an address, a peer id or its prefix, or a cell, among either the hubs or the other peers.
func (s *Service) findPeer(text string, isHub bool) (gossip.PeerStatus, error) {
	if info, err := transport.ParsePeer(text); err == nil {
		text = info.ID.String()
	}
	cell, cellErr := s.DB.Read(func(snapshot *ledger.Snapshot) (id.Cell, error) {
		return lookup.FindCell(snapshot, text)
	})
	var matches []gossip.PeerStatus
	for _, status := range s.Network.ListPeers() {
		hasPrefix := text != "" && strings.HasPrefix(status.PeerID.String(), text)
		isCell := cellErr == nil && status.Cell == cell
		if status.IsHub == isHub && (hasPrefix || isCell) {
			matches = append(matches, status)
		}
	}
	var err error
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case len(matches) > 1:
		list := lookup.FormatList(matches, func(status gossip.PeerStatus) string { return status.PeerID.String() })
		err = api.Errorf(api.Ambiguous, "%.80q matches several peer ids: %s", text, list)
	case isHub:
		err = api.WithHint(api.Errorf(api.NotFound, "the fleet uses no hub %.80q", text), api.HintListHubs)
	case api.HasCode(cellErr, api.Ambiguous):
		err = cellErr
	default:
		err = api.WithHint(api.Errorf(api.NotFound, "there is no peer %.80q", text), api.HintListPeers)
	}
	return gossip.PeerStatus{}, err
}

func (s *Service) removePeer(_ context.Context, req api.Address) (api.Peer, error) {
	mesh, err := s.Network.RequireMesh()
	if err != nil {
		return api.Peer{}, err
	}
	status, err := s.findPeer(req.Addr, false)
	if err != nil {
		return api.Peer{}, err
	}
	if err := mesh.RemovePeer(status.PeerID); err != nil {
		return api.Peer{}, err
	}
	return s.describeRemovedPeer(status)
}

func (s *Service) describeRemovedPeer(status gossip.PeerStatus) (api.Peer, error) {
	status.IsConnected = false
	status.IsRelayed = false
	return s.DB.Read(func(snapshot *ledger.Snapshot) (api.Peer, error) { return describePeer(snapshot, status), nil })
}

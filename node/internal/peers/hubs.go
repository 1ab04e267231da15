package peers

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"creatura/gossip"
	"creatura/gossip/rpc"
	"creatura/gossip/transport"
	"creatura/ledger"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/internal/database"
)

func (s *Service) listHubs(ctx context.Context, _ api.None) ([]api.Peer, error) {
	return s.listMatching(ctx, func(status gossip.PeerStatus) bool { return status.IsHub })
}

// writeHubEntries adds addrs to the fleet's hubs, or removes them. It skips an address that is already in that state.
func (s *Service) writeHubEntries(addrs []string, isRemoved bool) error {
	return s.DB.Update(func(tx *ledger.Tx) error {
		for _, addr := range addrs {
			change := &work.Hub{Addr: addr, IsRemoved: isRemoved}
			hubs := tx.Work.ListHubs()
			if i := slices.IndexFunc(hubs, func(hub work.Hub) bool { return hub.Addr == addr }); i >= 0 {
				if hubs[i].IsRemoved == isRemoved {
					continue
				}
				change.Epoch = hubs[i].Epoch + 1
			}
			if _, err := tx.Append(change, database.Now()); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Service) addHub(ctx context.Context, req api.Address) (api.Peer, error) {
	info, err := parseAddress(req.Addr)
	if err != nil {
		return api.Peer{}, err
	}
	mesh, err := s.Network.RequireMesh()
	if err != nil {
		return api.Peer{}, err
	}
	// An unreachable hub is added, because that is transient. A rejection is permanent.
	checkErr := mesh.CheckHub(ctx, info)
	if errors.Is(checkErr, gossip.ErrNotHub) {
		return api.Peer{}, api.WithHint(fmt.Errorf("the hub was not added: %w", checkErr), api.HintCheckHubAddress)
	}
	if _, isRejected := errors.AsType[*rpc.RemoteError](checkErr); isRejected {
		return api.Peer{}, fmt.Errorf("the hub was not added: %w", checkErr)
	}
	if err := s.writeHubEntries(transport.FormatFullAddrs(info.ID, info.Addrs), false); err != nil {
		return api.Peer{}, err
	}
	mesh.WaitForHub(ctx, info.ID)
	hub, err := s.getPeer(ctx, info.ID)
	if err != nil {
		return api.Peer{}, err
	}
	if checkErr != nil && !hub.IsConnected {
		hub.Problem = checkErr.Error()
	}
	return hub, nil
}

func (s *Service) removeHub(ctx context.Context, req api.Address) (api.Peer, error) {
	mesh, err := s.Network.RequireMesh()
	if err != nil {
		return api.Peer{}, err
	}
	status, err := s.findPeer(req.Addr, true)
	if err != nil {
		return api.Peer{}, err
	}
	writeRemoval := func() error { return s.writeHubEntries(status.Addrs, true) }
	if err := mesh.LeaveHub(ctx, status.PeerID, writeRemoval); err != nil {
		return api.Peer{}, err
	}
	return s.describeRemovedPeer(status)
}

package gossip

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"creatura/gossip/trustproto"
	"creatura/ledger/identity"
)

// AnnounceDeparture delivers this cell's entries, and then its departure to each peer and hub that has them all. It
// stores the departure once one of them has, and returns their number. If that is zero, nothing has changed.
func (m *Mesh) AnnounceDeparture(ctx context.Context, departure identity.Record) (int, error) {
	results := m.Sync(ctx, true)
	watchdog := m.prober.newFleetWatchdog()
	var announcements sync.WaitGroup
	for index := range results {
		result := &results[index]
		switch {
		case result.Err != nil:
		case !result.SharesOwner && m.ledger.Role() == identity.RoleMember:
			result.Err = errors.New("it runs creatura 0.1.0, or trusts another owner key")
		default:
			announcements.Go(func() {
				result.Err = watchdog.runRequest(ctx, result.PeerID, func(ctx context.Context) error {
					_, err := trustproto.PresentCredentials(ctx, m.host, result.PeerID, m.ledger, departure)
					return err
				})
			})
		}
	}
	announcements.Wait()
	failed := slices.DeleteFunc(slices.Clone(results), func(result SyncResult) bool { return result.Err == nil })
	if m.ledger.Trust().Member(m.ledger.Self()).HasLeft {
		return max(1, len(results)-len(failed)), nil
	}
	if len(failed) == 0 {
		return 0, errors.New("no address of one is known")
	}
	return 0, fmt.Errorf("%s: %w", m.members.formatPeerName(failed[0].PeerID), failed[0].Err)
}

package membership

import (
	"context"
	"slices"
	"sync"
	"time"

	"creatura/gossip"
	"creatura/gossip/syncutil"
	"creatura/ledger"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/internal/database"
	"creatura/node/internal/network"
)

const (
	// ephemeralLeaveTimeout is how long an ephemeral cell, whose home is about to be deleted, waits for a peer.
	ephemeralLeaveTimeout = 30 * time.Second
	leaveRetryInterval    = time.Second

	// retireInterval separates two checks of the ephemeral cells.
	retireInterval = time.Second
)

func (s *Service) leaveFleet(ctx context.Context, req api.LeaveRequest) (api.Departure, error) {
	if s.canDepart() {
		if slices.Equal(s.DB.Trust().ActiveMembers(), []id.Cell{s.DB.Self()}) {
			const message = "this cell is its fleet's only member, so nobody could invite it back; " +
				"`creatura join` moves it to another fleet, and `creatura uninstall` stops it"
			return api.Departure{}, api.Errorf(api.Conflict, message)
		}
		if s.Authority.Owner != nil && !req.IsConfirmed {
			const message = "this cell has the owner's key, and without it no cell can be added or revoked " +
				"until that is restored or rotated on another computer"
			return api.Departure{}, api.Errorf(api.NeedsConfirmation, message)
		}
		informedCount, err := s.deliverAndDepart(ctx)
		if err != nil {
			return api.Departure{}, err
		}
		s.Authority.Backup.SaveOrReport()
		cell, err := s.Roster.GetCell(s.DB.Self())
		return api.Departure{Cell: cell, InformedCount: informedCount}, err
	}
	cell, err := s.Roster.GetCell(s.DB.Self())
	return api.Departure{Cell: cell}, err
}

// deliverAndDepart returns how many peers and hubs have this cell's entries and its departure.
func (s *Service) deliverAndDepart(ctx context.Context) (informedCount int, err error) {
	mesh, err := s.Network.RequireMesh()
	if err != nil {
		return 0, err
	}
	if isAccepted, err := s.waitForPeer(ctx); !isAccepted {
		return 0, err
	}
	if _, err := s.Tracker.ObserveSessions(); err != nil { // It records the usage of the last turns.
		return 0, err
	}
	if err := s.endClaims(s.DB.Self(), work.HandOff{Reason: "the cell left the fleet", IsAutomatic: true}); err != nil {
		return 0, err
	}
	departure, err := s.DB.SignRecord(s.DB.Trust().NewDeparture(s.getSelf(), time.Now()))
	if err != nil {
		return 0, err
	}
	informedCount, err = mesh.AnnounceDeparture(ctx, departure)
	if err != nil {
		const format = "this cell has not left, because no member or hub confirmed it (%v); " +
			"try again, or have the owner revoke this cell"
		return 0, api.Errorf(api.Unreachable, format, err)
	}
	return informedCount, nil
}

func (s *Service) getSelf() *identity.Member { return s.DB.Trust().Member(s.DB.Self()) }

// canDepart reports whether this cell is in the fleet, or can return to it.
func (s *Service) canDepart() bool {
	self := s.getSelf()
	return self.IsActive() || self.CanReturn()
}

// waitForPeer returns true once a sync has succeeded. It returns false and no error if the peers have instead shown or
// reported that this cell is no longer in the fleet.
func (s *Service) waitForPeer(ctx context.Context) (isAccepted bool, err error) {
	deadline := time.Now()
	if s.getSelf().IsEphemeral() {
		deadline = deadline.Add(ephemeralLeaveTimeout)
	}
	for network.SyncAll(ctx, s.Network, true) == 0 {
		if !s.canDepart() || len(s.Network.ListRevocationReporters()) > 0 {
			return false, nil
		}
		if time.Now().After(deadline) || !syncutil.Sleep(ctx, leaveRetryInterval) {
			const message = "this cell has not left, because no member or hub responded, and its entries may exist only here; " +
				"try again when one is online, or have the owner revoke this cell"
			return false, api.Errorf(api.Unreachable, message)
		}
	}
	return s.canDepart(), nil
}

// endClaims appends a copy of template for each open claim that holder has.
func (s *Service) endClaims(holder id.Cell, template work.HandOff) error {
	return s.DB.UpdateInBatches(func(tx *ledger.Tx) error {
		for _, claim := range tx.Work.ListOpenClaims() {
			if claim.Holder.Cell != holder || tx.IsFull() {
				continue
			}
			template.Step = claim.NextStep()
			if _, err := tx.Append(new(template), database.Now()); err != nil {
				return err
			}
		}
		return nil
	})
}

// RetireLoop retires the ephemeral cells that have vanished, until ctx is canceled.
func (s *Service) RetireLoop(ctx context.Context) {
	// offlineDurations count only the time in which this node ran and could have heard of the cell.
	offlineDurations := map[id.Cell]time.Duration{}
	for {
		changed := s.DB.Changed()
		candidates := s.listEphemeralCells()
		if len(candidates) == 0 {
			clear(offlineDurations)
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
		if !syncutil.Sleep(ctx, retireInterval) {
			return
		}
		offlineDurations = s.retireVanishedCells(candidates, offlineDurations)
	}
}

func (s *Service) listEphemeralCells() []*identity.Member {
	trust := s.DB.Trust()
	if !trust.IsActiveMember(s.DB.Self()) {
		return nil
	}
	var members []*identity.Member
	for _, cell := range trust.ActiveCells() {
		if member := trust.Member(cell); member.IsEphemeral() && cell != s.DB.Self() {
			members = append(members, member)
		}
	}
	return members
}

// retireVanishedCells returns previousDurations, advanced by one retireInterval.
func (s *Service) retireVanishedCells(
	candidates []*identity.Member, previousDurations map[id.Cell]time.Duration,
) map[id.Cell]time.Duration {
	durations := map[id.Cell]time.Duration{}
	isIsolated := sync.OnceValue(s.isIsolated)
	for _, member := range candidates {
		cell := member.Cell()
		if s.Network.GetPresence(cell).IsLive || s.Network.IsConnected(cell) {
			continue
		}
		durations[cell] = previousDurations[cell]
		isSponsor := member.Sponsor == s.DB.Self()
		// A reporter that was retired by mistake returns, so its sponsor need not be sure.
		if isIsolated() && (!isSponsor || member.Role != identity.RoleReporter) {
			continue
		}
		durations[cell] += retireInterval
		timeout := member.Delegation.RetireTimeout
		if !isSponsor {
			timeout *= 2 // The sponsor usually acts alone.
		}
		if durations[cell] >= timeout {
			s.DB.Lifecycle.ReportError("retiring a vanished cell", s.retireCell(cell))
		}
	}
	return durations
}

// isIsolated reports whether the fleet has a hub or another permanent member, and none is connected.
func (s *Service) isIsolated() bool {
	if !s.Network.IsOnline() {
		return true
	}
	statuses := slices.DeleteFunc(s.Network.ListPeers(), func(status gossip.PeerStatus) bool {
		member := s.DB.Trust().Member(status.Cell)
		return !status.IsHub && (member == nil || member.IsEphemeral())
	})
	return len(statuses) > 0 &&
		!slices.ContainsFunc(statuses, func(status gossip.PeerStatus) bool { return status.IsConnected })
}

func (s *Service) retireCell(cell id.Cell) error {
	if !s.DB.Trust().IsActive(cell) {
		return nil
	}
	if err := s.endClaims(cell, work.HandOff{Reason: "the cell vanished", IsWorkerDead: true}); err != nil {
		return err
	}
	s.Log.Info("retiring a vanished cell", "cell", cell.Short())
	return s.DB.Update(func(tx *ledger.Tx) error { return tx.RetireCell(cell, time.Now()) })
}

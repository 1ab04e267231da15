// Package roster describes the fleet's cells, combining their trust records with their presence.
package roster

import (
	"cmp"
	"context"
	"iter"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"creatura/gossip/presence"
	"creatura/ledger"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/internal/database"
	"creatura/node/internal/lookup"
	"creatura/node/internal/network"
	"creatura/node/internal/server"
	"creatura/node/workers"
)

// forkWarningEntryCount is for how many of a cell's entries a closed fork is still reported.
const forkWarningEntryCount = 500

// Service lists cells.
type Service struct {
	DB      *database.DB
	Network network.Network
	Tracker *workers.Tracker
	Self    Self
}

// Self holds the properties that a cell knows only of itself.
type Self struct {
	// InitialName applies until the cell has written a Hello.
	InitialName       string
	HasOwnerKey       bool
	HasRandomVesselID bool
	IsOnOtherHardware bool
}

// CellStatus is this node's view of one cell at one instant.
type CellStatus struct {
	Cell     api.Cell
	Presence presence.Status
	// WorkerByClaim indexes Presence.Workers.
	WorkerByClaim map[id.Hash]presence.Worker

	// workerBySession is built on first use.
	workerBySession map[string]presence.Worker
}

// FindSessionWorker returns the live worker of session. It is not safe for concurrent use.
func (s *CellStatus) FindSessionWorker(snapshot *ledger.Snapshot, session string) (presence.Worker, bool) {
	if s.workerBySession == nil {
		s.workerBySession = map[string]presence.Worker{}
		for _, worker := range s.Presence.Workers {
			if claim := snapshot.Work.GetClaim(worker.Claim); claim != nil {
				s.workerBySession[claim.Holder.Session] = worker
			}
		}
	}
	worker, found := s.workerBySession[session]
	return worker, found
}

// Register adds the service's routes.
func (s *Service) Register(router *server.Router) {
	router.Handle(api.WhoAmI, s.getSelf)
	router.Handle(api.ListCells, s.listCells)
	router.Handle(api.RenameCell, s.renameCell)
}

// GetDisplayName returns the name of cell, or its short id if it has none.
func GetDisplayName(cell api.Cell) string { return cmp.Or(cell.Name, cell.Cell.Short()) }

// HasRecentFork reports whether the log of cell forked recently enough for a warning.
func HasRecentFork(snapshot *ledger.Snapshot, cell id.Cell) bool {
	status := snapshot.GetLogStatus(cell)
	return status.DisplacedCount > 0 && status.SinceForkCount < forkWarningEntryCount
}

// GetPresence returns the presence of any cell, this one included. Offline, no cell is live.
func (s *Service) GetPresence(snapshot *ledger.Snapshot, cell id.Cell) presence.Status {
	if cell == s.DB.Self() && s.Network.IsOnline() {
		now := time.Now()
		return presence.Status{IsLive: true, LastSeenAt: now, Workers: s.Tracker.ListLiveWorkers(snapshot)}
	}
	status := s.Network.GetPresence(cell)
	status.IsLive = status.IsLive && snapshot.Trust().IsActive(cell)
	return status
}

// Statuses computes the status of each cell on first use, because a fleet may have had very many. It is valid as long
// as its snapshot, and is not safe for concurrent use.
type Statuses struct {
	service  *Service
	snapshot *ledger.Snapshot
	byCell   map[id.Cell]*CellStatus
}

// GetStatuses returns the statuses of the cells in snapshot.
func (s *Service) GetStatuses(snapshot *ledger.Snapshot) *Statuses {
	return &Statuses{service: s, snapshot: snapshot, byCell: map[id.Cell]*CellStatus{}}
}

// Get returns the status of cell, active or not, or nil if the cell is unknown.
func (s *Statuses) Get(cell id.Cell) *CellStatus {
	if status := s.byCell[cell]; status != nil || s.snapshot.Trust().Member(cell) == nil {
		return status
	}
	cellPresence := s.service.GetPresence(s.snapshot, cell)
	workerByClaim := map[id.Hash]presence.Worker{}
	for _, worker := range cellPresence.Workers {
		workerByClaim[worker.Claim] = worker
	}
	s.byCell[cell] = &CellStatus{
		Cell: s.service.describeCell(
			s.snapshot,
			cell,
			cellPresence,
		),
		Presence:      cellPresence,
		WorkerByClaim: workerByClaim,
	}
	return s.byCell[cell]
}

// ScanActive yields the active cells whose presence this one receives, itself included.
func (s *Statuses) ScanActive() iter.Seq2[id.Cell, *CellStatus] {
	return func(yield func(id.Cell, *CellStatus) bool) {
		trust, self := s.snapshot.Trust(), s.snapshot.Self()
		for _, cell := range trust.ActiveCells() {
			isVisible := cell == self ||
				!trust.GetRole(self).IsRestricted() && trust.GetRole(cell) != identity.RoleGuest
			if isVisible && !yield(cell, s.Get(cell)) {
				return
			}
		}
	}
}

// GetCell describes cell, which must be endorsed.
func (s *Service) GetCell(cell id.Cell) (api.Cell, error) {
	return s.DB.Read(func(snapshot *ledger.Snapshot) (api.Cell, error) {
		return s.describeCell(snapshot, cell, s.GetPresence(snapshot, cell)), nil
	})
}

func (s *Service) describeCell(snapshot *ledger.Snapshot, cell id.Cell, cellPresence presence.Status) api.Cell {
	member := snapshot.Trust().Member(cell)
	logStatus := snapshot.GetLogStatus(cell)
	described := api.Cell{
		Creatura:       member.Creatura,
		Cell:           cell,
		Vessel:         member.Vessel,
		Name:           lookup.FindCellName(snapshot, cell),
		Owner:          snapshot.Trust().Fleet(),
		IsSelf:         cell == s.DB.Self(),
		IsReachable:    cellPresence.IsLive,
		LastSeenAt:     cellPresence.LastSeenAt.UTC(),
		EntryCount:     logStatus.EntryCount,
		DisplacedCount: logStatus.DisplacedCount,
		IsRevoked:      member.IsRevoked(),
		Role:           member.Role,
		IsEphemeral:    member.IsEphemeral(),
	}
	if member.Departure != nil {
		described.LeftAt = time.Unix(member.Departure.DepartedAt, 0).UTC()
		described.IsRetired = !member.HasLeft
	}
	if member.Role == identity.RoleGuest ||
		snapshot.Trust().GetRole(s.DB.Self()).IsRestricted() { // There is no presence.
		described.IsReachable = described.IsReachable || member.IsActive() && s.Network.IsConnected(cell)
	}
	if described.IsRevoked {
		if revocation := snapshot.Work.GetRevocationReason(cell); revocation != nil {
			described.Reason = revocation.Reason
		}
	}
	if described.IsSelf {
		described.Name = s.GetOwnName(snapshot)
		if ownerKeys := snapshot.Trust().OwnerKeys(); ownerKeys.IsRotated() {
			described.OwnerFingerprint = ownerKeys.Fingerprint().String()
		}
		described.ReportedRevocation = strings.Join(network.FindReportedRevocation(s.Network).ListCaveats(), "")
		described.HasOwnerKey = s.Self.HasOwnerKey
		described.HasRandomVesselID = s.Self.HasRandomVesselID
		described.IsOnOtherHardware = s.Self.IsOnOtherHardware
	}
	return described
}

func (s *Service) getSelf(context.Context, api.None) (api.Cell, error) { return s.GetCell(s.DB.Self()) }

func (s *Service) listCells(ctx context.Context, req api.CellsRequest) ([]api.Cell, error) {
	s.Network.WaitForInitialPresence(ctx)
	return s.DB.Read(func(snapshot *ledger.Snapshot) ([]api.Cell, error) {
		var cells []api.Cell
		selected := listPresentCells(snapshot)
		if req.All {
			selected = snapshot.Trust().Cells()
		}
		for _, cell := range selected {
			cells = append(cells, s.describeCell(snapshot, cell, s.GetPresence(snapshot, cell)))
		}
		slices.SortStableFunc(cells, func(a, b api.Cell) int {
			return strings.Compare(GetDisplayName(a), GetDisplayName(b))
		})
		return cells, nil
	})
}

// listPresentCells returns this cell, the active ones, and the members that were revoked without having departed.
func listPresentCells(snapshot *ledger.Snapshot) []id.Cell {
	trust := snapshot.Trust()
	members := slices.DeleteFunc(
		trust.Members(),
		func(cell id.Cell) bool { return trust.Member(cell).Departure != nil },
	)
	cells := slices.Concat(members, trust.ActiveCells(), []id.Cell{snapshot.Self()})
	slices.SortFunc(cells, id.Cell.Compare)
	return slices.Compact(cells)
}

// WriteHello appends this cell's Hello with addrs, unless the ledger has one.
func (s *Service) WriteHello(addrs []string) error {
	return s.DB.Update(func(tx *ledger.Tx) error {
		if tx.Work.GetHello(s.DB.Self()) != nil || s.DB.Role() == identity.RoleGuest {
			return nil
		}
		_, err := tx.Append(s.newHello(&tx.Snapshot, s.Self.InitialName, addrs), database.Now())
		return err
	})
}

func (s *Service) newHello(snapshot *ledger.Snapshot, name string, addrs []string) *work.Hello {
	hostname, _ := os.Hostname()
	member := snapshot.Trust().Member(s.DB.Self())
	return &work.Hello{
		Name: name, Creatura: member.Creatura, Vessel: member.Vessel, Addrs: addrs,
		Hardware:   work.Hardware{Host: hostname, OS: runtime.GOOS, Arch: runtime.GOARCH, CPUCount: runtime.NumCPU()},
		SigningKey: member.Keys.Signing[:], EncryptionKey: member.Keys.Encryption[:],
	}
}

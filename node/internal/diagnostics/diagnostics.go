// Package diagnostics checks the health of the cell, its store and its network.
package diagnostics

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"

	"creatura/ledger"
	"creatura/ledger/store"
	"creatura/node/api"
	"creatura/node/home"
	"creatura/node/internal/database"
	"creatura/node/internal/messaging"
	"creatura/node/internal/network"
	"creatura/node/internal/notify"
	"creatura/node/internal/peers"
	"creatura/node/internal/roster"
	"creatura/node/internal/server"
	"creatura/node/internal/sessions"
	"creatura/node/internal/trust"
	"creatura/node/spool"
)

// Service runs the checks.
type Service struct {
	DB        *database.DB
	Network   network.Network
	Home      home.Home
	Sessions  *sessions.Service
	Roster    *roster.Service
	Backup    *trust.Backup
	Guests    *trust.GuestTracker
	Peers     *peers.Service
	Messaging *messaging.Service
	Notify    *notify.Service
	LAN       *network.LANProbe
}

// Register adds the service's routes.
func (s *Service) Register(router *server.Router) {
	router.Handle(api.Diagnose, s.runChecks)
}

// report accumulates findings.
type report struct{ findings []api.Finding }

func (r *report) addFinding(check string, severity api.Severity, detail, fix string) {
	r.findings = append(r.findings, api.Finding{Check: check, Severity: severity, Detail: detail, Fix: fix})
}

func (r *report) addWarning(check, detail, fix string) {
	r.addFinding(check, api.SeverityWarning, detail, fix)
}

func (r *report) addError(check, detail, fix string) {
	r.addFinding(check, api.SeverityError, detail, fix)
}

// addDefaultOK adds a passing finding for check, unless it already has a finding.
func (r *report) addDefaultOK(check, detail string) {
	if !slices.ContainsFunc(r.findings, func(finding api.Finding) bool { return finding.Check == check }) {
		r.addFinding(check, api.SeverityOK, detail, "")
	}
}

func (s *Service) runChecks(ctx context.Context, _ api.None) ([]api.Finding, error) {
	s.Network.ListRemotes(ctx) // It waits for the first connections of a node that has just started.
	remotes, peersErr := s.Peers.ListAll(ctx)
	unconfirmedGuests, guestsErr := s.Guests.ListUnconfirmed(ctx)
	s.DB.Lifecycle.ReportError("recording the guests' owner keys", guestsErr)
	r := new(report)
	// checkStore reports a store that cannot be read.
	_ = s.DB.View(func(snapshot *ledger.Snapshot) error {
		s.checkSigning(r)
		s.checkForksAndClocks(r, snapshot)
		s.checkRestore(r, snapshot)
		s.checkMembers(r, snapshot)
		s.checkOwnerKeys(r, snapshot)
		s.checkOwnerCell(r, snapshot)
		s.checkStewards(r, snapshot)
		checkGuests(r, snapshot, unconfirmedGuests)
		s.checkLinks(r, snapshot)
		checkKeys(r, snapshot)
		return nil
	})
	s.checkStore(ctx, r)
	s.checkEvents(r)
	s.checkNotices(ctx, r)
	checkGit(r)
	// No peer or hub accepts a cell that is not active, which checkSigning has reported.
	isExcluded := errors.Is(s.DB.CheckCanSign(), ledger.ErrNotMember) || len(s.Network.ListRevocationReporters()) > 0
	if mesh, err := s.Network.RequireMesh(); err == nil && !isExcluded {
		isLANBlocked := s.checkLAN(r)
		checkHubs(r, remotes, s.DB.Trust().OwnerKeys().IsRotated())
		if s.DB.Role().IsRestricted() {
			checkUplink(r, remotes)
		} else {
			checkPeers(r, remotes)
			if !isLANBlocked {
				checkMDNS(r, mesh.CheckLANDiscovery())
			}
		}
	}
	return r.findings, peersErr
}

func (s *Service) checkStore(ctx context.Context, r *report) {
	if err := s.DB.VerifyChecksums(ctx.Err); err != nil {
		s.DB.Lifecycle.StopIfFatal(err)
		fix := "Check the disk and this user's resource limits, and run `creatura node stop`."
		if errors.Is(err, store.ErrCorrupt) {
			fix = "Run any command. " +
				"The node sets the store aside, keeps its valid entries, and gets the rest from peers."
		}
		r.addError("store", err.Error(), fix)
	}
	for _, directory := range s.DB.ListSalvagedStores() {
		r.addWarning("store", "a corrupt store was set aside in "+directory,
			"Check the disk. Once no data is missing, delete that directory; the next redaction also does.")
	}
	if percent, isIncomplete := s.DB.GetDownloadProgress(); isIncomplete {
		r.addWarning("store", fmt.Sprintf("history is incomplete: %d%% of the ledger is downloaded", percent),
			"Keep this computer online with another member or a hub.")
	}
	r.addDefaultOK("store", fmt.Sprintf("%d entries are intact", s.DB.Summary().EntryCount))
}

func (s *Service) checkEvents(r *report) {
	events := spool.Spool(s.Home.SpoolDirectory())
	drainErr := s.Sessions.DrainSpool()
	writeErr := events.CheckWritable()
	if err := errors.Join(drainErr, writeErr); err != nil {
		r.addError("events", "hook events are not being applied: "+err.Error(),
			fmt.Sprintf("Make sure that %s belongs to you and that the disk has free space.", s.Home.SpoolDirectory()))
	}
	if count := events.CountQuarantined(); count > 0 {
		const format = "%d hook event(s) could not be applied, and are in %s"
		detail := fmt.Sprintf(format, count, events.QuarantineDirectory())
		fix := s.Home.LogPath() + " has the cause. Correct it and move them up one directory, or delete them."
		r.addError("events", detail, fix)
	}
	r.addDefaultOK("events", "every hook event has been applied")
}

func (s *Service) checkNotices(ctx context.Context, r *report) {
	destinations, err := s.Notify.List(ctx, api.None{})
	if err != nil {
		r.addError("notify", err.Error(), "")
	}
	for _, destination := range destinations {
		if destination.Problem != "" {
			const format = "notices to %s (%s) fail, and are retried: %s"
			r.addError("notify", fmt.Sprintf(format, destination.ID, destination.Service, destination.Problem),
				"Check the service, and run `creatura notify test`.")
		}
	}
	if len(destinations) > 0 {
		r.addDefaultOK("notify", "no notice has failed")
	}
}

func checkGit(r *report) {
	if _, err := exec.LookPath("git"); err != nil {
		r.addWarning("git", "the node cannot find git, so it names each repository by its directory",
			"Install git, and run `creatura node stop`.")
	}
}

// Package sessions identifies the worker behind a request, applies hook events, and imports past sessions.
package sessions

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"creatura/gossip/presence"
	"creatura/ledger"
	"creatura/ledger/channels"
	"creatura/ledger/memory"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/internal/database"
	"creatura/node/internal/lookup"
	"creatura/node/internal/repos"
	"creatura/node/internal/server"
	"creatura/node/process"
	"creatura/node/scrub"
	"creatura/node/workers"
)

// Service is the API of the worker tracker.
type Service struct {
	DB      *database.DB
	Tracker *workers.Tracker
	Repos   *repos.Resolver

	// importMu serializes imports, each of which skips what was recorded before it started.
	importMu sync.Mutex
}

// Register adds the service's routes.
func (s *Service) Register(router *server.Router) {
	// The spool is drained before every handler, so this one is empty.
	router.Handle(api.Drain, func(context.Context, api.None) (api.None, error) { return api.None{}, nil })
	router.Handle(api.FindSession, s.findSession)
	router.HandleStream(api.ImportHistory, s.importHistory)
}

// DrainSpool applies the spooled hook events. While the cell cannot sign, it leaves them in the spool.
func (s *Service) DrainSpool() error {
	if s.DB.CheckCanSign() != nil {
		return nil //nolint:nilerr // Every write reports this error to its client.
	}
	return s.Tracker.DrainSpool()
}

// ListLiveWorkers returns this cell's live workers, or none if the store cannot be read.
func (s *Service) ListLiveWorkers() []presence.Worker {
	liveWorkers, err := s.DB.Read(func(snapshot *ledger.Snapshot) ([]presence.Worker, error) {
		return s.Tracker.ListLiveWorkers(snapshot), nil
	})
	s.DB.Lifecycle.ReportError("listing the workers", err)
	return liveWorkers
}

func (s *Service) findSession(_ context.Context, processes []process.ID) (work.SessionContext, error) {
	return s.DB.Read(func(snapshot *ledger.Snapshot) (work.SessionContext, error) {
		return s.Tracker.FindWorkerByProcess(snapshot, processes), nil
	})
}

// ResolveActor validates actor, and completes its session id and tool from the hook events of its session.
func (s *Service) ResolveActor(snapshot *ledger.Snapshot, actor api.Actor) (memory.Actor, error) {
	session := strings.TrimSpace(actor.Session)
	if session == "" {
		return memory.Actor{}, nil
	}
	if len(session) > api.MaxSessionBytes || len(actor.Tool) > api.MaxNameBytes {
		const format = "a session id is limited to %d bytes, and a tool name to %d"
		return memory.Actor{}, api.Errorf(api.Usage, format, api.MaxSessionBytes, api.MaxNameBytes)
	}
	session = scrub.MaskSecrets(session)
	worker := s.Tracker.FindWorker(snapshot, session)
	return memory.Actor{
		Session: cmp.Or(worker.Session, session),
		Tool:    cmp.Or(worker.Tool, scrub.MaskSecrets(actor.Tool)),
	}, nil
}

// ResolveAttendee returns the attendee that actor of this cell is in channels.
func (s *Service) ResolveAttendee(snapshot *ledger.Snapshot, actor api.Actor) (channels.Attendee, error) {
	actor, err := s.ResolveActor(snapshot, actor)
	if err != nil {
		return channels.Attendee{}, err
	}
	return snapshot.Channels().GetAttendee(s.DB.Self(), actor), nil
}

// ResolveClaim returns the claim that target names.
func (s *Service) ResolveClaim(snapshot *ledger.Snapshot, target api.Target) (*work.ClaimState, error) {
	if target.Claim != "" {
		return lookup.FindClaim(snapshot, target.Claim)
	}
	if target.Session == "" {
		return s.findOnlyOpenClaim(snapshot)
	}
	claim, err := s.Tracker.FindSessionClaim(snapshot, target.Session)
	if err != nil {
		return nil, err
	}
	if claim == nil {
		cause := api.Errorf(api.NotFound, "session %.80q has no claim in this cell", target.Session)
		return nil, api.WithHint(cause, api.HintOpenOrNameClaim)
	}
	return claim, nil
}

// findOnlyOpenClaim returns this cell's only open claim or, of several, the only one without a session.
func (s *Service) findOnlyOpenClaim(snapshot *ledger.Snapshot) (*work.ClaimState, error) {
	ownClaims := slices.DeleteFunc(snapshot.Work.ListOpenClaims(), func(claim *work.ClaimState) bool {
		return claim.Holder.Cell != s.DB.Self()
	})
	switch len(ownClaims) {
	case 0:
		return nil, api.WithHint(api.Errorf(api.NotFound, "this cell has no open claim"), api.HintOpenOrNameClaim)
	case 1:
		return ownClaims[0], nil
	}
	sessionless := slices.DeleteFunc(slices.Clone(ownClaims), func(claim *work.ClaimState) bool {
		return claim.Holder.Session != ""
	})
	if len(sessionless) == 1 {
		return sessionless[0], nil
	}
	list := lookup.FormatList(ownClaims, lookup.FormatClaim)
	cause := api.Errorf(api.Ambiguous, "this cell has %d open claims: %s", len(ownClaims), list)
	return nil, api.WithHint(cause, api.HintNameClaim)
}

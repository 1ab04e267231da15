// Package claims opens, advances, ends and resumes claims.
package claims

import (
	"context"

	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/internal/database"
	"creatura/node/internal/entries"
	"creatura/node/internal/input"
	"creatura/node/internal/network"
	"creatura/node/internal/roster"
	"creatura/node/internal/server"
	"creatura/node/internal/sessions"
	"creatura/node/workers"
)

// Service writes the entries of claims, and the cell-wide heartbeats and warnings.
type Service struct {
	DB       *database.DB
	Network  network.Network
	Tracker  *workers.Tracker
	Entries  *entries.Service
	Sessions *sessions.Service
	Roster   *roster.Service
	// OnWorkersChanged is called after a write that may have changed this cell's presence.
	OnWorkersChanged func()
}

// Register adds the service's routes.
func (s *Service) Register(router *server.Router) {
	router.Handle(api.Claim, s.openClaim)
	router.Handle(api.FindClaim, s.findClaim)
	router.Handle(api.Progress, s.reportProgress)
	router.Handle(api.HandOff, s.handOffClaim)
	router.Handle(api.Release, s.releaseClaim)
	router.Handle(api.Resume, s.resumeClaim)
	router.Handle(api.Heartbeat, s.WriteHeartbeat)
	router.Handle(api.Warn, s.writeWarning)
}

func (s *Service) openClaim(ctx context.Context, req api.ClaimRequest) (api.Entry, error) {
	if err := input.SanitizeRequiredText(ctx, "goal", &req.Goal); err != nil {
		return api.Entry{}, err
	}
	if err := input.SanitizeSessionContext(ctx, &req.SessionContext); err != nil {
		return api.Entry{}, err
	}
	if req.Session != "" {
		defer s.OnWorkersChanged()
	}
	return s.Entries.WriteOnce(ctx, func(tx *ledger.Tx) (*entry.Opened, error) {
		claim := &work.Claim{Goal: req.Goal, SessionContext: req.SessionContext}
		return s.Tracker.OpenClaim(tx, claim, req.Replace, database.Now())
	})
}

// resolveUnreleasedClaim returns the claim that target names, and fails if it was released.
func (s *Service) resolveUnreleasedClaim(snapshot *ledger.Snapshot, target api.Target) (*work.ClaimState, error) {
	claim, err := s.Sessions.ResolveClaim(snapshot, target)
	if err != nil {
		return nil, err
	}
	return claim, checkNotReleased(claim)
}

func checkNotReleased(claim *work.ClaimState) error {
	if claim.Release == nil {
		return nil
	}
	cause := api.Errorf(api.Conflict, "claim %s was released, which is final", claim.ID.Short())
	return api.WithHint(cause, api.HintOpenClaim)
}

// stepBuilder returns the content of a claim's next entry.
type stepBuilder func(*ledger.Tx, *work.ClaimState) (entry.Content, error)

func (s *Service) appendStep(ctx context.Context, target api.Target, buildStep stepBuilder) (api.Entry, error) {
	return s.Entries.WriteOnce(ctx, func(tx *ledger.Tx) (*entry.Opened, error) {
		claim, err := s.resolveUnreleasedClaim(&tx.Snapshot, target)
		if err != nil {
			return nil, err
		}
		content, err := buildStep(tx, claim)
		if err != nil {
			return nil, err
		}
		written, err := tx.Append(content, database.Now())
		if err != nil {
			return nil, err
		}
		return written, s.Tracker.RecordActivity(tx, tx.Work.GetClaim(claim.ID), database.Now())
	})
}

func (s *Service) reportProgress(ctx context.Context, req api.ProgressRequest) (api.Entry, error) {
	if err := input.SanitizeRequiredText(ctx, "row", &req.Row); err != nil {
		return api.Entry{}, err
	}
	if req.Stress < 0 || req.Stress > 1 {
		return api.Entry{}, api.Errorf(api.Usage, "the stress is %v; it must be from 0 to 1", req.Stress)
	}
	return s.appendStep(ctx, req.Target, func(tx *ledger.Tx, claim *work.ClaimState) (entry.Content, error) {
		// Progress on a claim that was handed off resumes it.
		if claim.IsEnded() {
			session := claim.Holder.SessionContext
			if req.Claim != "" {
				session.Tool = ""
				session.Session = req.Session
			}
			if _, err := s.Tracker.ResumeClaim(tx, claim.NewResume(session), database.Now()); err != nil {
				return nil, err
			}
			claim = tx.Work.GetClaim(claim.ID)
		}
		return &work.Progress{
			Step:        claim.NextStep(),
			Row:         req.Row,
			Stress:      req.Stress,
			IsBlocked:   req.IsBlocked,
			IsEscalated: req.IsEscalated,
		}, nil
	})
}

func (s *Service) handOffClaim(ctx context.Context, req api.EndRequest) (api.Entry, error) {
	if err := input.SanitizeRequiredText(ctx, "reason", &req.Text); err != nil {
		return api.Entry{}, err
	}
	written, err := s.appendStep(ctx, req.Target, func(_ *ledger.Tx, claim *work.ClaimState) (entry.Content, error) {
		return &work.HandOff{Step: claim.NextStep(), Reason: req.Text, Patch: req.Patch}, nil
	})
	if err != nil {
		return api.Entry{}, err
	}
	if req.Patch != nil {
		// Only this entry attaches the patch to the claim, and this node may go offline right after the response.
		network.DeliverEntry(ctx, s.Network, id.Ref{Seq: written.Seq, Hash: written.ID})
	}
	return written, nil
}

func (s *Service) releaseClaim(ctx context.Context, req api.EndRequest) (api.Entry, error) {
	if err := input.SanitizeRequiredText(ctx, "evidence", &req.Text); err != nil {
		return api.Entry{}, err
	}
	return s.appendStep(ctx, req.Target, func(_ *ledger.Tx, claim *work.ClaimState) (entry.Content, error) {
		return &work.Release{Step: claim.NextStep(), Evidence: req.Text}, nil
	})
}

// WriteHeartbeat appends a Heartbeat with the number of live workers.
func (s *Service) WriteHeartbeat(ctx context.Context, _ api.None) (api.Entry, error) {
	return s.Entries.AppendOnce(ctx, &work.Heartbeat{WorkerCount: len(s.Sessions.ListLiveWorkers())})
}

func (s *Service) writeWarning(ctx context.Context, req api.WarnRequest) (api.Entry, error) {
	if err := input.SanitizeRequiredText(ctx, "warning", &req.Text); err != nil {
		return api.Entry{}, err
	}
	return s.Entries.AppendOnce(ctx, &work.Warning{Text: req.Text})
}

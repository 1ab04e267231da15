package claims

import (
	"context"

	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/home"
	"creatura/node/internal/database"
	"creatura/node/internal/input"
	"creatura/node/internal/lookup"
	"creatura/node/internal/network"
)

func (s *Service) resumeClaim(ctx context.Context, req api.ResumeRequest) (api.Resumed, error) {
	if err := input.SanitizeSessionContext(ctx, &req.SessionContext); err != nil {
		return api.Resumed{}, err
	}
	if !s.Network.IsOnline() {
		return api.Resumed{}, home.ErrOtherHardware
	}
	if err := s.DB.WaitForMigration(ctx); err != nil {
		return api.Resumed{}, err
	}
	if req.DryRun {
		return s.previewResume(ctx, req)
	}
	written, err := s.Entries.WriteOnce(ctx, func(tx *ledger.Tx) (*entry.Opened, error) {
		claim, _, err := s.findResumableClaim(&tx.Snapshot, req)
		if err != nil {
			return nil, err
		}
		resume := claim.NewResume(req.SessionContext)
		resume.Patch = req.AppliedPatch
		return s.Tracker.ResumeClaim(tx, resume, database.Now())
	})
	if err != nil {
		return api.Resumed{}, err
	}
	s.OnWorkersChanged()

	described, err := s.findClaim(ctx, api.Target{Claim: req.Claim})
	if err != nil {
		return api.Resumed{}, err
	}
	resumed := newResumed(described)
	resumed.Entry = written
	err = s.Entries.List(ctx, api.EntriesRequest{Path: req.Claim}, func(step api.Entry) error {
		resumed.History = append(resumed.History, step)
		return nil
	})
	return resumed, err
}

func newResumed(described api.Work) api.Resumed {
	resumed := api.Resumed{Work: described}
	if described.Patch != nil {
		resumed.Patch = &described.Patch.File
	}
	return resumed
}

// previewResume is the dry run. The client modifies its worktree next, so this must detect every rejection.
func (s *Service) previewResume(ctx context.Context, req api.ResumeRequest) (api.Resumed, error) {
	// Another cell may have just resumed the claim.
	network.SyncAll(ctx, s.Network, false)
	return s.DB.Read(func(snapshot *ledger.Snapshot) (api.Resumed, error) {
		_, described, err := s.findResumableClaim(snapshot, req)
		return newResumed(described), err
	})
}

func (s *Service) findResumableClaim(
	snapshot *ledger.Snapshot, req api.ResumeRequest,
) (*work.ClaimState, api.Work, error) {
	claim, err := lookup.FindClaim(snapshot, req.Claim)
	if err != nil {
		return nil, api.Work{}, err
	}
	if err := checkNotReleased(claim); err != nil {
		return nil, api.Work{}, err
	}
	described, err := s.DescribeWithPatch(snapshot, claim)
	if err != nil {
		return nil, api.Work{}, err
	}
	isAvailable := claim.IsEnded() || described.State == api.StateHandedOff
	isHeldByCaller := claim.Holder.Cell == s.DB.Self() && claim.Holder.Session == req.Session
	if !isAvailable && !isHeldByCaller && !req.TakeOver {
		const format = "claim %s is not handed off: it is %s on %s"
		err := api.Errorf(api.NeedsConfirmation, format, claim.ID.Short(), described.State, described.Name)
		return nil, api.Work{}, err
	}
	return claim, described, nil
}

// Package runs starts agents on behalf of signed tasks. send.go serves the sender. On a target, schedule.go decides
// when a run starts, arbitration.go makes several targets agree on one, and supervisor.go serves the process that runs
// the host tool.
package runs

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"creatura/gossip/syncutil"
	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/controlkey"
	"creatura/node/home"
	"creatura/node/internal/database"
	"creatura/node/internal/input"
	"creatura/node/internal/lookup"
	"creatura/node/internal/network"
	"creatura/node/internal/server"
	"creatura/node/internal/tasks"
	"creatura/node/internal/usage"
)

// Service sends runs, and schedules those for this cell.
type Service struct {
	DB      *database.DB
	Network network.Network
	Usage   *usage.Service
	Home    home.Home
	// Trigger wakes Run for a cause that is not a change of the ledger.
	Trigger syncutil.Signal

	// winningBids maps a task's ID to the hash of the bid with which this cell has won the arbitration.
	winningBids sync.Map
	// attempts maps a task's ID to an empty value while this node tries to start it, or waits for its supervisor.
	attempts sync.Map
}

// Register adds the service's routes.
func (s *Service) Register(router *server.Router) {
	router.Handle(api.ListRunOffers, s.listOffers)
	router.Handle(api.PrepareRun, s.prepareRun)
	router.Handle(api.AddRun, s.addRun)
	router.Handle(api.PublishRunOffer, s.publishOffer)
	router.Handle(api.BeginRun, s.beginRun)
	router.Handle(api.GetRunUsage, s.getUsage)
	router.Handle(api.FinishRun, s.finishRun)
}

func (s *Service) listOffers(context.Context, api.None) ([]api.RunOffer, error) {
	return s.DB.Read(func(snapshot *ledger.Snapshot) ([]api.RunOffer, error) {
		offers := []api.RunOffer{}
		for _, cell := range snapshot.Trust().ActiveMembers() {
			if offer := snapshot.Work.GetRunOffer(cell); len(offer.Repos) > 0 {
				name := lookup.GetCellName(snapshot, cell)
				offers = append(offers, api.RunOffer{Cell: cell, Name: name, Repos: offer.Repos, Tools: offer.Tools})
			}
		}
		return offers, nil
	})
}

func (s *Service) prepareRun(ctx context.Context, req api.RunRequest) (api.RunDraft, error) {
	if err := input.SanitizeRequiredText(ctx, "prompt", &req.Prompt); err != nil {
		return api.RunDraft{}, err
	}
	req.TTL = cmp.Or(req.TTL, api.DefaultRunTTL)
	if req.TTL < time.Second || req.TTL > api.MaxRunTTL {
		return api.RunDraft{}, api.Errorf(api.Usage, "invalid TTL %v: it must be between 1s and 30d", req.TTL)
	}
	policy, _ := controlkey.LoadPolicy(s.Home.ControlPolicyPath()) // A sender needs no policy.
	buildDraft := func(snapshot *ledger.Snapshot) (api.RunDraft, error) { return s.buildDraft(snapshot, req, policy.Key) }
	if draft, err := s.DB.Read(buildDraft); !api.HasCode(err, api.NotFound) {
		return draft, err
	}
	// The target may have opted in a moment ago.
	network.SyncAll(ctx, s.Network, true)
	return s.DB.Read(buildDraft)
}

// buildDraft includes only targets that have pinned the same key. It prefers those with pinnedKey.
func (s *Service) buildDraft(
	snapshot *ledger.Snapshot,
	req api.RunRequest,
	pinnedKey api.ControlKey,
) (api.RunDraft, error) {
	targets, err := selectTargets(snapshot, req)
	if err != nil {
		return api.RunDraft{}, err
	}
	keyIndex := slices.IndexFunc(targets, func(target work.RunTarget) bool {
		return bytes.Equal(snapshot.Work.GetRunOffer(target.Cell).PublicKey, pinnedKey.PublicKey)
	})
	keyOffer := snapshot.Work.GetRunOffer(targets[max(keyIndex, 0)].Cell)
	draft := api.RunDraft{
		Prompt:     req.Prompt,
		ControlKey: api.ControlKey{PublicKey: keyOffer.PublicKey, Ciphertext: keyOffer.KeyCiphertext},
		Command: work.RunCommand{
			Fleet: snapshot.Trust().Fleet(), From: s.DB.Self(), Commit: req.Commit,
			ExpiresAt: entry.NewTime(time.Now().Add(req.TTL)),
		},
	}
	_, _ = rand.Read(draft.Command.Nonce[:]) // It never fails.
	for _, target := range targets {
		if bytes.Equal(snapshot.Work.GetRunOffer(target.Cell).PublicKey, keyOffer.PublicKey) {
			draft.Command.Targets = append(draft.Command.Targets, target)
			draft.TargetNames = append(draft.TargetNames, lookup.GetCellName(snapshot, target.Cell))
		}
	}
	draft.Command.ArbiterHub = s.selectArbiterHub()
	draft.Command.Dependencies, err = tasks.ResolveDependencies(snapshot, req.Dependencies)
	return draft, err
}

// selectArbiterHub returns a hub that is connected now, or an empty string.
func (s *Service) selectArbiterHub() string {
	var hubID peer.ID
	for _, status := range s.Network.ListPeers() {
		if status.IsHub && status.IsConnected {
			hubID = cmp.Or(hubID, status.PeerID)
		}
	}
	return hubID.String()
}

func selectTargets(snapshot *ledger.Snapshot, req api.RunRequest) ([]work.RunTarget, error) {
	if req.Target != "" {
		cell, err := lookup.FindActiveMember(snapshot, req.Target)
		if err != nil {
			return nil, err
		}
		target, err := matchOffer(snapshot, cell, req)
		return []work.RunTarget{target}, err
	}
	var targets []work.RunTarget
	for _, cell := range snapshot.Trust().ActiveMembers() {
		if target, err := matchOffer(snapshot, cell, req); err == nil {
			targets = append(targets, target)
		}
	}
	if len(targets) == 0 {
		const format = "no computer accepts runs of %s in %s; run `creatura control enable --run DIR` on one that has a clone"
		return nil, api.Errorf(api.NotFound, format, cmp.Or(req.Tool, "any tool"), req.Repo)
	}
	return targets, nil
}

func matchOffer(snapshot *ledger.Snapshot, cell id.Cell, req api.RunRequest) (work.RunTarget, error) {
	offer := snapshot.Work.GetRunOffer(cell)
	name := lookup.GetCellName(snapshot, cell)
	repoIndex := slices.Index(offer.Repos, req.Repo)
	if repoIndex < 0 {
		repoIndex = slices.IndexFunc(offer.Repos, func(repo string) bool {
			return lookup.MatchesRepo(snapshot, repo, req.Repo)
		})
	}
	if repoIndex < 0 || len(offer.Tools) == 0 {
		const format = "%s accepts no runs in %s; run `creatura control enable --run DIR` there, with DIR its clone"
		return work.RunTarget{}, api.Errorf(api.NotFound, format, name, req.Repo)
	}
	tool := cmp.Or(req.Tool, offer.Tools[0])
	if !slices.Contains(offer.Tools, tool) {
		const format = "%s accepts runs of %s, and not of %.40q; `creatura control enable --tool` changes that there"
		return work.RunTarget{}, api.Errorf(api.NotFound, format, name, lookup.FormatStrings(offer.Tools), tool)
	}
	return work.RunTarget{Cell: cell, Repo: offer.Repos[repoIndex], Tool: tool}, nil
}

// addRun verifies no signature, because only a target has the key that counts.
func (s *Service) addRun(ctx context.Context, req api.AddRunRequest) (api.Task, error) {
	if err := input.SanitizeRequiredText(ctx, "prompt", &req.Prompt); err != nil {
		return api.Task{}, err
	}
	command := req.Signed.DecodeUnverified()
	if len(command.Targets) == 0 || len(req.Signed) > api.MaxTextBytes {
		return api.Task{}, api.Errorf(api.Usage, "the run is malformed")
	}
	// The assignee keeps the agents of a 0.1.0 cell, to which this is an ordinary task, from taking it.
	content := &work.Task{Goal: req.Prompt, Repo: command.Targets[0].Repo, Assignee: s.DB.Self(), Run: req.Signed}
	ref, err := s.DB.WriteOnce(ctx, func(tx *ledger.Tx) (id.Ref, error) {
		written, err := tx.Append(content, database.Now())
		if err != nil {
			return id.Ref{}, err
		}
		return written.Ref, nil
	})
	if err != nil {
		return api.Task{}, err
	}
	// This computer may sleep right after the response.
	if command.FindTarget(s.DB.Self()) < 0 && network.DeliverEntry(ctx, s.Network, ref) == api.Stored {
		server.GetCall(ctx).AddWarning("No other computer or hub has the run yet. Keep this one online until one does.")
	}
	isOnline := func(target work.RunTarget) bool {
		return target.Cell == s.DB.Self() || s.Network.GetPresence(target.Cell).IsLive
	}
	s.Network.WaitForInitialPresence(ctx)
	if !slices.ContainsFunc(command.Targets, isOnline) {
		server.GetCall(ctx).AddWarning("No computer that can take the run is online, so it waits for one.")
	}
	return s.DB.Read(func(snapshot *ledger.Snapshot) (api.Task, error) {
		return tasks.Describe(snapshot, snapshot.Work.GetTask(ref.Hash)), nil
	})
}

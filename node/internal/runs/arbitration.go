package runs

// Several targets agree on one with Burns' mutual exclusion, in which a target's flag is its newest status. A target
// writes a bid, delivers it, reads the others' statuses, and starts only if none of them has a bid or has started. It
// yields to the bid of an earlier target, and waits for a later one to yield.
//
// It delivers and reads by synchronizing with a quorum: the command's arbiter, or every other target. Any two quorums
// have a member in common, so of two bids at least one writer sees the other. No clock is involved, and a target
// without a quorum waits.

import (
	"context"
	"slices"

	"creatura/gossip"
	"creatura/gossip/syncutil"
	"creatura/ledger"
	"creatura/ledger/work"
)

// isQuorum reports whether peers, together with this cell, are a quorum for command.
func (s *Service) isQuorum(command *work.RunCommand, peers []gossip.PeerStatus) bool {
	hasArbiter := command.ArbiterHub == "" && command.From == s.DB.Self()
	missingTargets := slices.DeleteFunc(slices.Clone(command.Targets), func(target work.RunTarget) bool {
		return target.Cell == s.DB.Self() || !s.DB.Trust().IsActive(target.Cell)
	})
	for _, status := range peers {
		if !status.IsConnected {
			continue
		}
		isArbiter := status.PeerID.String() == command.ArbiterHub ||
			command.ArbiterHub == "" && status.Cell == command.From
		hasArbiter = hasArbiter || isArbiter
		missingTargets = slices.DeleteFunc(
			missingTargets,
			func(target work.RunTarget) bool { return target.Cell == status.Cell },
		)
	}
	return hasArbiter || len(missingTargets) == 0
}

// hasOtherBid reports whether one of targets, other than this cell, has a bid for task.
func (s *Service) hasOtherBid(snapshot *ledger.Snapshot, task *work.TaskState, targets []work.RunTarget) bool {
	return slices.ContainsFunc(targets, func(target work.RunTarget) bool {
		isOther := target.Cell != s.DB.Self() && snapshot.Trust().IsActive(target.Cell)
		return isOther && task.GetRunStage(target.Cell) == work.RunBid
	})
}

// canCompete reports whether this cell should have a bid for task, or needs none.
func (s *Service) canCompete(snapshot *ledger.Snapshot, task *work.TaskState) bool {
	command := task.DecodeRun()
	rivals := command.Targets
	if task.GetRunStage(s.DB.Self()) == work.RunBid {
		rivals = rivals[:command.FindTarget(s.DB.Self())]
	}
	return !s.hasOtherBid(snapshot, task, rivals)
}

// competeForRun reports whether no other target can start task for as long as this cell's bid stands.
func (s *Service) competeForRun(ctx context.Context, task *work.TaskState) (hasWon bool, err error) {
	command := task.DecodeRun()
	if !s.isQuorum(command, s.Network.ListPeers()) {
		return false, nil
	}
	if err := s.appendBeforeStart(ctx, &work.RunStatus{Task: task.ID, Stage: work.RunBid}); err != nil {
		return false, err
	}
	bid, err := s.DB.Read(func(snapshot *ledger.Snapshot) (work.Authored[work.RunStatus], error) {
		return snapshot.Work.GetTask(task.ID).RunStatuses[s.DB.Self()], nil
	})
	if err != nil || bid.Content.Stage != work.RunBid {
		return false, err
	}
	// The first round delivers the bid, and the second reads from the same peers after that.
	deliveredPeers := s.syncWithPeers(ctx)
	readPeers := slices.DeleteFunc(s.syncWithPeers(ctx), func(status gossip.PeerStatus) bool {
		return !slices.ContainsFunc(
			deliveredPeers,
			func(other gossip.PeerStatus) bool { return other.PeerID == status.PeerID },
		)
	})
	if !s.isQuorum(command, readPeers) || s.DB.IsFoldingBacklog() {
		syncutil.Sleep(ctx, pollInterval)
		return false, nil
	}
	return s.DB.Read(func(snapshot *ledger.Snapshot) (bool, error) {
		current := snapshot.Work.GetTask(task.ID)
		if s.hasOtherBid(snapshot, current, command.Targets) || current.FindRunner() != nil {
			return false, nil
		}
		s.winningBids.Store(task.ID, bid.Hash)
		return true, nil
	})
}

// syncWithPeers returns the peers with which a whole sync has succeeded.
func (s *Service) syncWithPeers(ctx context.Context) []gossip.PeerStatus {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	var synced []gossip.PeerStatus
	for _, result := range s.Network.Sync(ctx, false) {
		if result.Err == nil {
			synced = append(synced, result.PeerStatus)
		}
	}
	return synced
}

// isChosen reports whether this cell is the only target of task, or its current bid has won.
func (s *Service) isChosen(task *work.TaskState) bool {
	winningBid, _ := s.winningBids.Load(task.ID)
	return len(task.DecodeRun().Targets) == 1 || winningBid == task.RunStatuses[s.DB.Self()].Hash
}

package messaging

import (
	"slices"

	"creatura/gossip/presence"
	"creatura/ledger"
	"creatura/ledger/channels"
	"creatura/ledger/id"
)

// describeArrival says when a worker on one of cells will learn of a message that mentions it. A hook notifies a
// session only at a prompt or a wake-up.
func (s *Service) describeArrival(snapshot *ledger.Snapshot, attendee channels.Attendee, cells []id.Cell) string {
	for _, claim := range slices.Backward(snapshot.Work.ListSessionClaims(attendee.Session)) {
		if claim.Holder.Session != attendee.Session || !slices.Contains(cells, claim.Holder.Cell) {
			continue
		}
		status := s.Roster.GetPresence(snapshot, claim.Holder.Cell)
		index := slices.IndexFunc(status.Workers, func(worker presence.Worker) bool { return worker.Claim == claim.ID })
		switch {
		case claim.IsEnded() && index < 0:
			return "holds no claim, and is notified only if it gets another prompt."
		case !status.IsLive:
			return "is unreachable, and is notified at a prompt after its computer has reconnected."
		case index >= 0 && status.Workers[index].CanWake:
			return "is idle, and is woken now unless it has used up its wake-ups."
		case index >= 0 && status.Workers[index].State == presence.Idle:
			return "is idle, and is notified only at its next prompt."
		default:
			return "is in a turn, and is notified after it, at its next prompt or wake-up."
		}
	}
	return "is notified at its next prompt, if it has hooks."
}

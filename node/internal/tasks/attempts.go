package tasks

import (
	"fmt"

	"creatura/ledger"
	"creatura/ledger/store"
	"creatura/node/api"
)

// reportedAttemptTable has an empty value under each claim whose end was reported to the author of its task.
var reportedAttemptTable = ledger.NewLocalTable[ledger.RawValue](store.ReportedAttempts)

// ReportAttempts notifies each session of this cell whose task someone has left unfinished. The inbox tells the person.
func (s *Service) ReportAttempts() error {
	return s.DB.UpdateInBatches(func(tx *ledger.Tx) error {
		for _, task := range tx.Work.ListOpenTasks() {
			author := task.Definition.Content.Session
			if task.Definition.Cell != s.DB.Self() || author == "" || len(task.ClaimIDs) == 0 || tx.IsFull() {
				continue
			}
			described := Describe(&tx.Snapshot, task)
			if described.State != api.TaskReady || len(described.Attempts) == 0 {
				continue
			}
			claimID := described.Attempts[len(described.Attempts)-1].Claim
			if reportedAttemptTable.Has(&tx.Snapshot, claimID[:]) ||
				tx.Work.GetClaim(claimID).Holder.Session == author {
				continue
			}
			reportedAttemptTable.Put(tx, claimID[:], nil)
			const format = "Your task %s was taken and left unfinished. The show tool has the attempt."
			s.Tracker.EnqueueNotification(tx, author, fmt.Sprintf(format, task.ID.Short()))
		}
		return nil
	})
}

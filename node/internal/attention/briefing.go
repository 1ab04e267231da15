package attention

import (
	"slices"
	"time"

	"creatura/ledger"
	"creatura/ledger/codec"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/store"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/internal/database"
	"creatura/node/internal/lookup"
	"creatura/node/internal/tasks"
)

// briefingTable maps a session to what it was told.
var briefingTable = ledger.NewLocalTable[briefingRecord](store.Briefings)

type briefingRecord struct {
	ItemIDs   []id.Hash  `cbor:"1,keyasint,omitempty"`
	UpdatedAt entry.Time `cbor:"2,keyasint"`
}

// addBriefing adds to summary what is open for session, unless that was told of all of it. It omits the channels if
// they are as the session heard at its start, which was just before its first prompt.
func (s *Service) addBriefing(
	summary *api.AttentionSummary, snapshot *ledger.Snapshot, session work.SessionContext, isSessionStart bool,
) {
	record, _ := briefingTable.Get(snapshot, []byte(session.Session))
	isNew := func(itemID id.Hash) bool { return !slices.Contains(record.ItemIDs, itemID) }
	warnings := listWarnings(snapshot)
	handOffs := listHandOffs(snapshot, session)
	assignedTasks := s.listTasks(snapshot, session)
	itemIDs := slices.Concat(warnings, handOffs, assignedTasks)
	if slices.ContainsFunc(itemIDs, isNew) {
		summary.WarningCount, summary.HandOffCount, summary.TaskCount = len(warnings), len(handOffs), len(assignedTasks)
	}
	if claim := s.Tracker.FindContinuedClaim(snapshot, session); claim != nil && !isSessionStart {
		itemID := id.Sum("continued claim", claim.ID[:])
		itemIDs = append(itemIDs, itemID)
		if isNew(itemID) {
			summary.ContinuedClaim = claim.ID
		}
	}
	channelsID := id.Sum("unread channels", codec.Encode(summary.Channels))
	switch {
	case isSessionStart && len(summary.Channels) > 0:
		itemIDs = append(itemIDs, channelsID)
	case !isNew(channelsID):
		summary.Channels = summary.Channels[:0]
	}
	if !slices.Equal(itemIDs, record.ItemIDs) {
		summary.Receipt = &api.BriefingReceipt{ItemIDs: itemIDs}
	}
}

func listWarnings(snapshot *ledger.Snapshot) (warningIDs []id.Hash) {
	for _, warning := range snapshot.Work.ListWarningsSince(entry.NewTime(time.Now().Add(-api.WarningTTL))) {
		warningIDs = append(warningIDs, warning.Hash)
	}
	return warningIDs
}

// listHandOffs returns the deliberate hand-offs of other sessions in the repository of session.
func listHandOffs(snapshot *ledger.Snapshot, session work.SessionContext) (entryIDs []id.Hash) {
	if session.Repo == "" {
		return nil
	}
	for _, claim := range snapshot.Work.ListUnfinishedSince(entry.NewTime(time.Now().Add(-api.HandOffTTL))) {
		isOpen := !claim.Latest().IsWorkerDead && !snapshot.Work.IsSuperseded(claim, snapshot.Trust().IsActive)
		if isOpen && claim.Holder.Session != session.Session &&
			lookup.MatchesRepo(snapshot, claim.Holder.Repo, session.Repo) {
			entryIDs = append(entryIDs, claim.Latest().Rank.Hash)
		}
	}
	return entryIDs
}

// listTasks returns the ready tasks that others have assigned to this cell.
func (s *Service) listTasks(snapshot *ledger.Snapshot, session work.SessionContext) (taskIDs []id.Hash) {
	for _, task := range tasks.ListReady(snapshot, s.DB.Self()) {
		if task.GetAssignee() == s.DB.Self() && task.Definition.Content.Session != session.Session {
			taskIDs = append(taskIDs, task.ID)
		}
	}
	return taskIDs
}

func recordBriefing(tx *ledger.Tx, session string, receipt *api.BriefingReceipt) {
	if receipt != nil {
		briefingTable.Put(tx, []byte(session), briefingRecord{ItemIDs: receipt.ItemIDs, UpdatedAt: database.Now()})
	}
}

// DeleteExpiredBriefings deletes the records that are older than any hand-off.
func (s *Service) DeleteExpiredBriefings() error {
	return s.DB.UpdateInBatches(func(tx *ledger.Tx) error {
		var expiredKeys [][]byte
		for key, record := range briefingTable.Scan(&tx.Snapshot, nil) {
			if time.Since(record.UpdatedAt.Std()) > api.HandOffTTL {
				expiredKeys = append(expiredKeys, slices.Clone(key))
			}
		}
		for _, key := range expiredKeys {
			if !tx.IsFull() {
				briefingTable.Delete(tx, key)
			}
		}
		return nil
	})
}

// Package inbox lists all that needs the person, fetches prompts from the cells that have them, and passes on and
// verifies answers.
package inbox

import (
	"cmp"
	"slices"
	"time"

	"creatura/gossip/presence"
	"creatura/ledger"
	"creatura/ledger/channels"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/memory"
	"creatura/ledger/store"
	"creatura/node/api"
	"creatura/node/internal/lookup"
	"creatura/node/internal/refs"
	"creatura/node/internal/roster"
)

const (
	// maxMentionCount bounds the items of one channel. The others follow as these are read or dismissed.
	maxMentionCount  = 100
	summaryRuneCount = 160
)

// Collector derives the items from the ledger and the cells' presence, so every cell has the same ones.
type Collector struct{ Refs refs.Resolver }

// CollectItems returns the items of rows, of tasks and of the person's unread mentions, most urgent first. Prompts have
// no summary.
func (c Collector) CollectItems(
	snapshot *ledger.Snapshot, rows []api.Work, statuses *roster.Statuses,
) []api.InboxItem {
	items := append(c.listMentions(snapshot), listTaskItems(snapshot)...)
	for _, row := range rows {
		item, needsPerson := describeRow(snapshot, row, statuses.Get(row.Cell))
		if needsPerson && !snapshot.Control().IsDismissed(item.Key) {
			items = append(items, item)
		}
	}
	kinds := api.ListItemKinds()
	slices.SortFunc(items, func(a, b api.InboxItem) int {
		byKind := slices.Index(kinds, a.Kind) - slices.Index(kinds, b.Kind)
		return cmp.Or(byKind, a.Since.Compare(b.Since), a.ID.Compare(b.ID))
	})
	return items
}

func describeRow(snapshot *ledger.Snapshot, row api.Work, status *roster.CellStatus) (api.InboxItem, bool) {
	worker, hasWorker := status.WorkerByClaim[row.Claim]
	item := api.InboxItem{
		Name: row.Name, Cell: row.Cell, Tool: row.Tool, Session: row.Session, Claim: row.Claim, Goal: row.Goal,
		Summary: lookup.TruncateLine(row.Reason, summaryRuneCount),
	}
	// A cell of 0.1.0 sends no StateChangedAt.
	since := cmp.Or(worker.StateChangedAt, worker.LastActiveAt)
	task := snapshot.Work.GetTask(row.Task)
	switch {
	case task != nil && task.IsRun() && !task.IsClosed() && row.State != api.StateWaiting && row.State != api.StateBlocked:
		return api.InboxItem{}, false // The run's result will have an item.
	case status.Cell.Role == identity.RoleReporter && row.State == api.StateIdle:
		return api.InboxItem{}, false // Nobody continues a CI job's session.
	case row.State == api.StateWaiting && worker.IsQuestion:
		item.Kind = api.ItemQuestion
	case row.State == api.StateWaiting:
		item.Kind = api.ItemPermission
	case row.State == api.StateFailed:
		item.Kind = api.ItemFailed
	case row.State == api.StateBlocked:
		item.Kind = api.ItemBlocked
		since = snapshot.Work.GetClaim(row.Claim).Note.Time
	case row.State == api.StateDead && time.Since(row.UpdatedAt) < api.DeathTTL:
		item.Kind = api.ItemDead
		since = snapshot.Work.GetClaim(row.Claim).Latest().Rank.Time
	case row.State == api.StateIdle && hasWorker && worker.State == presence.Idle && worker.HasFinishedTurn:
		item.Kind = api.ItemFinished
	default:
		return api.InboxItem{}, false
	}
	if status.Cell.Role == identity.RoleReporter {
		worker.PromptID = id.Hash{} // No cell can send a reporter a request.
	}
	item.Since = status.Presence.ToLocalTime(since)
	item.Key = computeKey(row, since)
	item.ID = item.Key
	if item.IsPrompt() {
		item.ID = cmp.Or(worker.PromptID, item.Key)
	}
	return item, true
}

func computeKey(row api.Work, since entry.Time) id.Hash {
	return id.Sum("inbox item", row.Claim[:], store.EncodeUint64(uint64(since)), []byte(row.State))
}

func (c Collector) listMentions(snapshot *ledger.Snapshot) []api.InboxItem {
	view := snapshot.Channels()
	person := view.GetAttendee(c.Refs.Ledger.Self(), memory.Actor{})
	items := []api.InboxItem{}
	for channelID, mentions := range view.ScanMentions(person) {
		channel, isReadable := c.findChannel(snapshot, channelID, mentions)
		if !isReadable {
			continue
		}
		unread := view.FilterMentioning(channel.Channel, view.GetUnread(person, channel.Channel), person)
		itemCount := 0
		for number := range unread.ScanAbove(0) {
			stored := view.GetMessage(channelID, number)
			if stored == nil || snapshot.Control().IsDismissed(stored.Version.Hash) {
				continue
			}
			items = append(items, api.InboxItem{
				ID: stored.Version.Hash, Key: stored.Version.Hash, Kind: api.ItemMention,
				Name: lookup.GetCellName(snapshot, stored.Version.Cell), Cell: stored.Version.Cell,
				Tool: stored.Message.Tool, Session: stored.Message.Session, Goal: channel.String(),
				Summary: lookup.TruncateLine(stored.Message.Text, summaryRuneCount), Since: stored.Version.Time.Std(),
			})
			if itemCount++; itemCount == maxMentionCount {
				break
			}
		}
	}
	return items
}

// findChannel returns the live channel that has mentions, if this cell can read it.
func (c Collector) findChannel(
	snapshot *ledger.Snapshot, channelID channels.ID, mentions *channels.NumberSet,
) (refs.Channel, bool) {
	for number := range mentions.ScanAbove(0) {
		if stored := snapshot.Channels().GetMessage(channelID, number); stored != nil {
			host := snapshot.GetMemory(stored.Memory)
			channel := refs.LoadChannel(snapshot, c.Refs.NewRef(snapshot, host, stored.Message.Address))
			return channel, c.Refs.CanRead(host) && channel.IsLive()
		}
	}
	return refs.Channel{}, false
}

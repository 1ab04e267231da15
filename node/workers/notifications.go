package workers

import (
	"slices"

	"creatura/ledger"
	"creatura/ledger/store"
)

const (
	// maxQueuedNotificationCount bounds the queue of a session that never reads it.
	maxQueuedNotificationCount = 500
	// MaxNotificationsPerPrompt is how many notifications one prompt receives. The rest stay queued.
	MaxNotificationsPerPrompt = 5
)

// notificationTable maps a session key to its queued notifications, oldest first.
var notificationTable = ledger.NewLocalTable[[]string](store.Notifications)

// EnqueueNotification queues text for session or, if session is empty, for the cell's user. A full queue drops it.
func (t *Tracker) EnqueueNotification(tx *ledger.Tx, session, text string) {
	queue := notificationTable.Edit(tx, t.makeSessionKey(session))
	if len(*queue) < maxQueuedNotificationCount {
		*queue = append(*queue, text)
	}
}

// ListNotifications returns the queue of session, oldest first.
func (t *Tracker) ListNotifications(snapshot *ledger.Snapshot, session string) []string {
	queue, _ := notificationTable.Get(snapshot, t.makeSessionKey(session))
	return queue
}

// RemoveNotifications removes each text in delivered from the queue of session.
func (t *Tracker) RemoveNotifications(tx *ledger.Tx, session string, delivered []string) {
	isDelivered := func(text string) bool { return slices.Contains(delivered, text) }
	remaining := slices.DeleteFunc(t.ListNotifications(&tx.Snapshot, session), isDelivered)
	if len(remaining) == 0 {
		notificationTable.Delete(tx, t.makeSessionKey(session))
		return
	}
	notificationTable.Put(tx, t.makeSessionKey(session), remaining)
}

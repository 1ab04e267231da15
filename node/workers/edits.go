package workers

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"creatura/gossip/presence"
	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/store"
	"creatura/ledger/work"
	"creatura/node/spool"
)

const (
	// recentEditTTL is how long an edit conflicts with other sessions' edits of the same file.
	recentEditTTL    = 10 * time.Minute
	editKeySeparator = "\x00"
)

// editTable stores the time of a session's last edit of a file, as a big-endian integer. The key is the session key,
// the repository and the path, joined by editKeySeparator.
var editTable = ledger.NewLocalTable[ledger.RawValue](store.Edits)

func (t *Tracker) makeEditPrefix(session string) []byte {
	return t.makeSessionKey(session + editKeySeparator)
}

func encodeEditTime(editedAt entry.Time) []byte {
	return binary.BigEndian.AppendUint64(nil, uint64(editedAt))
}

func decodeEditTime(value []byte) entry.Time { return entry.Time(binary.BigEndian.Uint64(value)) }

func (u *workerUpdate) recordEdits(event *spool.Event) {
	for _, path := range event.EditedPaths {
		key := append(u.tracker.makeEditPrefix(u.Session), path.Repo+editKeySeparator+path.Path...)
		editTable.Put(u.tx, key, encodeEditTime(event.Time))
	}
}

// listRecentEdits returns the edits of session within recentEditTTL before now, newest first.
func (t *Tracker) listRecentEdits(snapshot *ledger.Snapshot, session string, now time.Time) []presence.Edit {
	prefix := t.makeEditPrefix(session)
	cutoff := entry.NewTime(now.Add(-recentEditTTL))
	var edits []presence.Edit
	for key, value := range editTable.Scan(snapshot, prefix) {
		editedAt := decodeEditTime(value)
		if editedAt <= cutoff {
			continue
		}
		repo, path, _ := strings.Cut(string(key[len(prefix):]), editKeySeparator)
		edits = append(edits, presence.Edit{Path: work.Path{Repo: repo, Path: path}, Time: editedAt})
	}
	slices.SortStableFunc(edits, func(a, b presence.Edit) int { return cmp.Compare(b.Time, a.Time) })
	return edits
}

func deleteExpiredEdits(tx *ledger.Tx) error {
	cutoff := entry.NewTime(time.Now().Add(-recentEditTTL))
	for key, value := range editTable.Scan(&tx.Snapshot, nil) {
		if tx.IsFull() {
			break
		}
		if decodeEditTime(value) <= cutoff {
			editTable.Delete(tx, key)
		}
	}
	return nil
}

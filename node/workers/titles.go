package workers

import (
	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/store"
	"creatura/ledger/work"
)

// titleEntryTable maps the hash of a title to the entry in which this cell last recorded it.
var titleEntryTable = ledger.NewLocalTable[id.Hash](store.TitleEntries)

func makeTitleKey(title string) []byte {
	hash := id.Sum("session title", []byte(title))
	return hash[:]
}

// canSetTitle reports whether title should become the goal of claim, which may be nil. A stated goal takes precedence.
// A redacted title is never recorded again, although the host tool still has it.
func canSetTitle(snapshot *ledger.Snapshot, claim *work.ClaimState, title string) bool {
	if claim == nil || !claim.IsImplied || claim.Goal == entry.RedactedText {
		return false
	}
	if title == "" || title == claim.Title.Text {
		return false
	}
	earlierEntry, found := titleEntryTable.Get(snapshot, makeTitleKey(title))
	return !found || snapshot.Trust().Redaction(earlierEntry) == nil
}

func (u *workerUpdate) recordTitle(title string) error {
	if !canSetTitle(&u.tx.Snapshot, u.currentClaim, title) {
		return nil
	}
	return appendTitle(u.tx, u.currentClaim, title, u.updatedAt)
}

func appendTitle(tx *ledger.Tx, claim *work.ClaimState, title string, titledAt entry.Time) error {
	// The newest title wins, even if the clock went backward.
	appended, err := tx.Append(&work.Goal{Claim: claim.ID, Text: title}, max(titledAt, claim.Title.Time+1))
	if err != nil {
		return err
	}
	titleEntryTable.Put(tx, makeTitleKey(title), appended.Hash)
	return nil
}

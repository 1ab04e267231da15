package database

import (
	"fmt"

	"creatura/ledger/identity"
)

// ListCompletenessCaveats returns one caveat if this cell is known to lack much of the ledger.
func (db *DB) ListCompletenessCaveats() []string {
	if db.Role() == identity.RoleReporter {
		return []string{"This cell is a reporter, so it sees only its own work."}
	}
	percent, isIncomplete := db.GetDownloadProgress()
	if !isIncomplete {
		return nil
	}
	return []string{fmt.Sprintf("History is incomplete: this computer has downloaded %d%% of the ledger.", percent)}
}

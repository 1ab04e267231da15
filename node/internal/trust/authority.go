// Package trust signs the owner's trust records, and keeps a restored home from losing them.
package trust

import (
	"context"
	"fmt"

	"creatura/ledger"
	"creatura/ledger/identity"
	"creatura/node/api"
	"creatura/node/home"
	"creatura/node/internal/database"
	"creatura/node/internal/network"
)

// Authority acts with the owner's key.
type Authority struct {
	DB      *database.DB
	Network network.Network
	Backup  *Backup
	// Owner is nil in every home but the owner's.
	Owner *home.Owner
}

// CheckOwner fails unless this home has the owner's key and can publish what it signs. The other methods require it.
func (a *Authority) CheckOwner() error {
	if a.Owner == nil {
		return home.ErrNotOwner
	}
	if !a.DB.Trust().IsActive(a.DB.Self()) && a.Network.IsOnline() {
		const message = "this cell has the owner's key but is no longer in the fleet, so no peer would accept the change; " +
			"on a member, run `creatura owner restore` or `creatura owner rotate`"
		return api.Errorf(api.Conflict, message)
	}
	return nil
}

// AddRecord signs statement as the owner and adds it in tx.
func (a *Authority) AddRecord(tx *ledger.Tx, statement identity.Statement) error {
	record, err := a.Owner.SignRecord(statement)
	if err != nil {
		return err
	}
	return tx.AddRecord(record)
}

// AddRecords signs any number of statements as the owner and adds them.
func (a *Authority) AddRecords(statements []identity.Statement) error {
	records := make([]identity.Record, len(statements))
	for i, statement := range statements {
		var err error
		if records[i], err = a.Owner.SignRecord(statement); err != nil {
			return err
		}
	}
	_, err := a.DB.AddRecords(records...)
	return err
}

// PublishRecords follows the commit of AddRecord. It returns once the records are in effect on this cell, with the
// number of peers and hubs that have them.
func (a *Authority) PublishRecords(ctx context.Context) (syncedCount int, err error) {
	a.Backup.SaveOrReport()
	syncedCount = network.SyncAll(ctx, a.Network, false)
	if err := a.DB.WaitForRebuild(ctx); err != nil {
		return 0, fmt.Errorf("the change was made, and takes effect once the views are rebuilt: %w", err)
	}
	return syncedCount, nil
}

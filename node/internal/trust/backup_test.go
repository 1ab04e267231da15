package trust_test

import (
	"os"
	"testing"
	"time"

	"creatura/ledger"
	"creatura/ledger/ledgertest"
	"creatura/node/api"
	"creatura/node/home"
	"creatura/node/internal/database"
	"creatura/node/internal/servicetest"
	"creatura/node/internal/trust"
)

func TestSavedRevocationIsLoadedAndReportedForOneDay(t *testing.T) {
	servicetest.RunPair(t, func(t *testing.T, desk, _ *servicetest.Node) {
		oldCopy := desk.Cell.CloneEmpty()
		oldCopy.MergeFrom(desk.Cell)
		revoked := desk.Call(api.Revoke, api.RevokeRequest{Cell: "laptop", Reason: "stolen"})

		ledgertest.RequireNoError(t, os.MkdirAll(desk.Home.StoreDirectory(), 0o700))
		backup := &trust.Backup{DB: &database.DB{Ledger: oldCopy.Ledger, Lifecycle: desk.Lifecycle}}
		isRestored, err := backup.DetectRestore(desk.Home, new(home.Cell), false)
		ledgertest.RequireNoError(t, err)
		servicetest.AssertEqual(t, "isRestored", isRestored, true)
		servicetest.AssertEqual(t, "revoked cell is active", oldCopy.Trust().IsActive(revoked.Cell.Cell), false)

		oldCopy.ReadSnapshot(func(snapshot *ledger.Snapshot) {
			servicetest.AssertEqual(t, "caveat count", len(backup.ListRestoreCaveats(snapshot)), 1)
		})
		time.Sleep(24*time.Hour + time.Second)
		oldCopy.ReadSnapshot(func(snapshot *ledger.Snapshot) {
			servicetest.AssertEqual(t, "caveat count a day later", len(backup.ListRestoreCaveats(snapshot)), 0)
		})
	})
}

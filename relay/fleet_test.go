package relay

import (
	"errors"
	"testing"
	"time"

	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/ledgertest"
)

func TestDeleteExpiredRequestIDsKeepsRecentOnes(t *testing.T) {
	t.Parallel()
	testFleet := ledgertest.NewFleet(t)
	fleet := getFleetOf(startHub(t, t.TempDir(), testFleet), testFleet.NewCells(1)[0])
	now := time.Now()
	expiredAt := entry.NewTime(now.Add(-requestIDTTL - time.Second))
	requireNoError(t, fleet.recordRequestID(id.Hash{1}, expiredAt))
	requireNoError(t, fleet.recordRequestID(id.Hash{2}, entry.NewTime(now)))

	requireNoError(t, fleet.deleteExpiredRequestIDs(now))
	requireNoError(t, fleet.recordRequestID(id.Hash{1}, expiredAt))
	if err := fleet.recordRequestID(id.Hash{2}, entry.NewTime(now)); !errors.Is(err, errReplayed) {
		t.Errorf("error = %v, expected %v", err, errReplayed)
	}
}

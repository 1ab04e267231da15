package relay

import (
	"bytes"
	"errors"
	"path/filepath"
	"time"

	"creatura/artifacts"
	"creatura/gossip/hubproto"
	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/store"
)

const (
	// uploadSlotCount limits the concurrent uploads of one fleet. Each needs a slot before its body is read.
	uploadSlotCount = 4
	// requestIDTTL is well beyond the age at which a request is rejected for its timestamp.
	requestIDTTL = 2 * hubproto.MaxClockSkew
	// maxDeleteCount limits the size of one transaction.
	maxDeleteCount = 4096
)

// usedRequestIDs has an empty value for each served request. The key is the request's timestamp and a prefix of its ID.
var usedRequestIDs = ledger.NewLocalTable[ledger.RawValue](store.Requests)

var errReplayed = errors.New("the request was used already")

// fleet is the state of one owner's fleet. It has its own stores, so no key or query can reach another fleet's data.
type fleet struct {
	id          id.Fleet
	ledger      *ledger.Ledger
	files       *artifacts.HubStore
	uploadSlots chan struct{}
}

func openFleet(owner identity.OwnerKeys, config Config) (*fleet, error) {
	directory := filepath.Join(config.DataDirectory, "fleets", owner.Fleet().String())
	options := ledger.Options{Owner: owner, QuotaBytes: config.MaxLedgerBytes}
	fleetLedger, err := ledger.Open(filepath.Join(directory, "store"), options)
	if err != nil {
		return nil, err
	}
	files, err := artifacts.OpenHubStore(filepath.Join(directory, "files"), config.FileLimits)
	if err != nil {
		closeErr := fleetLedger.Close()
		return nil, errors.Join(err, closeErr)
	}
	return &fleet{
		id:          owner.Fleet(),
		ledger:      fleetLedger,
		files:       files,
		uploadSlots: make(chan struct{}, uploadSlotCount),
	}, nil
}

// recordRequestID returns errReplayed for a request that it has recorded before. It commits before the request is
// served, so that a replay fails even after a restart.
func (f *fleet) recordRequestID(requestID id.Hash, signedAt entry.Time) error {
	key := append(store.EncodeUint64(uint64(signedAt)), requestID[:16]...)
	return f.ledger.Update(func(tx *ledger.Tx) error {
		if usedRequestIDs.Has(&tx.Snapshot, key) {
			return errReplayed
		}
		usedRequestIDs.Put(tx, key, nil)
		return nil
	})
}

// deleteExpiredRequestIDs deletes the IDs of the requests that were signed more than requestIDTTL before now.
func (f *fleet) deleteExpiredRequestIDs(now time.Time) error {
	cutoffKey := store.EncodeUint64(uint64(entry.NewTime(now.Add(-requestIDTTL))))
	for {
		deletedCount := 0
		err := f.ledger.Update(func(tx *ledger.Tx) error {
			deletedCount = deleteRequestIDsBefore(tx, cutoffKey)
			return nil
		})
		if err != nil {
			return err
		}
		if deletedCount < maxDeleteCount {
			return nil
		}
	}
}

// deleteRequestIDsBefore deletes up to maxDeleteCount keys below cutoffKey, and returns their number.
func deleteRequestIDsBefore(tx *ledger.Tx, cutoffKey []byte) int {
	deletedCount := 0
	for key := range usedRequestIDs.Scan(&tx.Snapshot, nil) {
		if deletedCount == maxDeleteCount || bytes.Compare(key, cutoffKey) >= 0 {
			break
		}
		usedRequestIDs.Delete(tx, key)
		deletedCount++
	}
	return deletedCount
}

package ledger

import (
	"context"
	"fmt"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/kinds"
)

// maxFaultCount limits VerifyResult.Faults. A single fault is reason enough to restore from a peer.
const maxFaultCount = 100

// VerifyResult counts what Verify checked, and lists what failed.
type VerifyResult struct {
	RecordCount int
	EntryCount  uint64
	Faults      []error
}

// Verify checks every link, hash and signature of the trust records and the counted entries, and decrypts every body
// whose key this cell has. It returns an error only if ctx is canceled.
func (s *Snapshot) Verify(ctx context.Context) (VerifyResult, error) {
	v := &verifier{snapshot: s}
	v.workers.SetLimit(runtime.GOMAXPROCS(0))
	records := s.trust.Records()
	v.result.RecordCount = len(records)
	if _, _, err := identity.NewTrust(s.trust.OwnerKeys()).WithRecords(records...); err != nil {
		v.addFault(err)
	}
	for log := range s.logs.scanAll() {
		v.verifyLog(ctx, *log)
	}
	_ = v.workers.Wait() // The workers report through addFault.
	return v.result, ctx.Err()
}

// verifier reads the logs on one goroutine, and checks their signatures in parallel.
type verifier struct {
	snapshot *Snapshot
	workers  errgroup.Group
	result   VerifyResult
	// faultsMu guards result.Faults.
	faultsMu sync.Mutex
}

func (v *verifier) addFault(err error) {
	v.faultsMu.Lock()
	defer v.faultsMu.Unlock()
	if len(v.result.Faults) < maxFaultCount {
		v.result.Faults = append(v.result.Faults, err)
	}
}

func (v *verifier) verifyLog(ctx context.Context, log cellLog) {
	for stored := range log.ReadBatches(v.snapshot.txn, nil, log.Counted) {
		if ctx.Err() != nil {
			return
		}
		batch, err := entry.ParseBatch(stored.Bytes)
		if err != nil {
			v.addFault(fmt.Errorf("log of cell %s: %w", log.Cell.Short(), err))
			continue
		}
		if _, err := log.FindParents(v.snapshot.txn, batch.Entries[0]); err != nil {
			v.addFault(wrapBatchError(batch.Slice(0, 1), err))
		}
		v.result.EntryCount += uint64(batch.Len())
		v.workers.Go(func() error {
			for i, sealed := range batch.Entries {
				if err := v.snapshot.verifyEntry(log.Cell, sealed, batch.Hashes[i]); err != nil {
					v.addFault(wrapBatchError(batch.Slice(i, i+1), err))
				}
			}
			return nil
		})
	}
}

// verifyEntry checks the writer, the body and the signature of an entry in the log of cell.
func (s *state) verifyEntry(cell id.Cell, sealed entry.Entry, hash id.Hash) error {
	member := s.trust.Member(cell)
	switch {
	case member == nil || sealed.Cell() != cell || sealed.Fleet() != s.trust.Fleet():
		return errUnendorsed
	case sealed.IsErased() && s.trust.Redaction(hash) == nil:
		return errMissingRedaction
	case !sealed.IsErased() && s.keys[sealed.Key()] != nil:
		if _, err := s.decodeEntry(new(entryDecoder), sealed, hash, kinds.DecodeAll); err != nil {
			return err
		}
	}
	return sealed.Verify(member.Keys.Signing)
}

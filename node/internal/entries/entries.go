// Package entries serves the ledger as a whole: listing, verification, export, import and recovery.
package entries

import (
	"context"
	"errors"
	"fmt"

	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/node/api"
	"creatura/node/internal/database"
	"creatura/node/internal/lookup"
	"creatura/node/internal/network"
	"creatura/node/internal/server"
)

// Service reads and appends entries of any kind.
type Service struct {
	DB      *database.DB
	Network network.Syncer
}

// Register adds the service's routes.
func (s *Service) Register(router *server.Router) {
	router.HandleListing(api.ListEntries, s.List)
	router.Handle(api.GetDigest, s.getDigest)
	router.Handle(api.Verify, s.verifyLedger)
	router.Handle(api.Recover, s.forceRecovery)
	router.HandleStream(api.Export, s.exportLedger)
	router.HandleUpload(api.Import, s.importLedger)
}

// WriteOnce commits appendEntry at most once for each idempotency key, and describes the entry that it returns.
func (s *Service) WriteOnce(
	ctx context.Context, appendEntry func(*ledger.Tx) (*entry.Opened, error),
) (api.Entry, error) {
	var written *entry.Opened
	var cellName string
	ref, err := s.DB.WriteOnce(ctx, func(tx *ledger.Tx) (id.Ref, error) {
		var err error
		written, err = appendEntry(tx)
		if err != nil {
			return id.Ref{}, err
		}
		cellName = lookup.GetCellName(&tx.Snapshot, s.DB.Self())
		return written.Ref, nil
	})
	if err != nil {
		return api.Entry{}, err
	}
	if written == nil { // An earlier attempt committed it.
		written, err = s.DB.Read(func(snapshot *ledger.Snapshot) (*entry.Opened, error) {
			cellName = lookup.GetCellName(snapshot, s.DB.Self())
			return snapshot.OpenEntry(snapshot.GetEntry(s.DB.Self(), ref)), nil
		})
		if err != nil {
			return api.Entry{}, err
		}
	}
	return Describe(&ledger.ListedEntry{Opened: *written}, cellName)
}

// AppendOnce is WriteOnce for content that depends on nothing in the ledger.
func (s *Service) AppendOnce(ctx context.Context, content entry.Content) (api.Entry, error) {
	return s.WriteOnce(ctx, func(tx *ledger.Tx) (*entry.Opened, error) { return tx.Append(content, database.Now()) })
}

func describeSummary(summary ledger.Summary) api.LedgerDigest {
	return api.LedgerDigest{
		Digest:           summary.Digest,
		EntryCount:       summary.EntryCount,
		CellCount:        summary.CellCount,
		QuarantinedCount: summary.QuarantinedCount,
	}
}

func (s *Service) getDigest(context.Context, api.None) (api.LedgerDigest, error) {
	return s.DB.Read(func(snapshot *ledger.Snapshot) (api.LedgerDigest, error) {
		digest := describeSummary(snapshot.Summary())
		digest.LockedCount = snapshot.ListMissingKeys(nil).CountEntries()
		return digest, nil
	})
}

func (s *Service) verifyLedger(ctx context.Context, _ api.None) (api.VerifyResult, error) {
	return s.DB.Read(func(snapshot *ledger.Snapshot) (api.VerifyResult, error) {
		audit, err := snapshot.Verify(ctx)
		if err != nil {
			return api.VerifyResult{}, err
		}
		result := api.VerifyResult{RecordCount: audit.RecordCount, EntryCount: audit.EntryCount, Faults: []string{}}
		for _, fault := range audit.Faults {
			result.Faults = append(result.Faults, fault.Error())
		}
		return result, nil
	})
}

func (s *Service) forceRecovery(ctx context.Context, _ api.None) (api.LedgerDigest, error) {
	if err := s.DB.Recover(); err != nil {
		return api.LedgerDigest{}, err
	}
	return s.getDigest(ctx, api.None{})
}

func (s *Service) exportLedger(_ context.Context, _ api.None, call *server.Call) (api.LedgerDigest, error) {
	summary, err := s.DB.Export(call.OpenDownload())
	return describeSummary(summary), err
}

func (s *Service) importLedger(_ context.Context, _ api.None, call *server.Call) (api.Imported, error) {
	result, err := s.DB.Import(call.OpenUpload())
	if result.AddedCount > 0 {
		s.Network.AnnounceEntries()
	}
	// Entries that a revocation cuts off are counted in the response, and are no failure.
	isOnlyCutOff := result.PendingCount == 0 && errors.Is(result.Reason, ledger.ErrRevokedEntry)
	if err == nil && !isOnlyCutOff {
		err = result.Reason
	}
	if errors.Is(err, identity.ErrOtherFleet) {
		return api.Imported{}, errors.New("the export is the ledger of another owner's fleet; join that fleet first")
	}
	if err != nil {
		const format = "%w; %d valid entries were imported, so export again and import that for the rest"
		return api.Imported{}, fmt.Errorf(format, err, result.AddedCount)
	}
	return api.Imported{
		RecordCount:   result.RecordCount,
		EntryCount:    result.AddedCount,
		ExcludedCount: result.DroppedCount,
	}, nil
}

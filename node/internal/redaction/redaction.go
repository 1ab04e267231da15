// Package redaction lets the owner erase an entry's text, together with the copies that creatura made of it.
package redaction

import (
	"context"
	"iter"
	"slices"

	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/kinds"
	"creatura/node/api"
	"creatura/node/internal/database"
	"creatura/node/internal/entries"
	"creatura/node/internal/lookup"
	"creatura/node/internal/network"
	"creatura/node/internal/server"
	"creatura/node/internal/trust"
)

// maxCommitRedactionCount bounds the redactions in one commit, because each rewrites a stored batch.
const maxCommitRedactionCount = 32

// Service redacts entries.
type Service struct {
	DB        *database.DB
	Network   network.Syncer
	Authority *trust.Authority
}

// Register adds the service's routes.
func (s *Service) Register(router *server.Router) {
	router.Handle(api.Redact, s.redactEntry)
}

func (s *Service) redactEntry(ctx context.Context, req api.RedactRequest) (api.Entry, error) {
	if err := s.Authority.CheckOwner(); err != nil {
		return api.Entry{}, err
	}
	// Other cells may have written copies.
	network.SyncAll(ctx, s.Network, false)
	target, err := s.findEntry(ctx, req.ID)
	if err != nil {
		return api.Entry{}, err
	}
	copies, err := s.DB.Read(func(snapshot *ledger.Snapshot) ([]id.Hash, error) {
		return planRedaction(snapshot, target)
	})
	if err != nil {
		return api.Entry{}, err
	}
	if err := s.writeRedactions(ctx, copies, target); err != nil {
		return api.Entry{}, err
	}
	if _, err := s.Authority.PublishRecords(ctx); err != nil {
		return api.Entry{}, err
	}
	if err := s.DB.Compact(); err != nil {
		return api.Entry{}, err
	}
	if len(copies) > 0 {
		list := lookup.FormatList(copies, id.Hash.Short)
		server.GetCall(ctx).AddWarning("Also redacted, as copies of it: " + list + ".")
	}
	return s.DB.Read(func(snapshot *ledger.Snapshot) (api.Entry, error) {
		redacted := &ledger.ListedEntry{Opened: *snapshot.OpenEntry(target), IsRedacted: true}
		return entries.Describe(redacted, lookup.GetCellName(snapshot, target.Cell()))
	})
}

// planRedaction checks that target can be redacted, and returns the copies to redact with it.
func planRedaction(snapshot *ledger.Snapshot, target entry.Entry) ([]id.Hash, error) {
	opened := snapshot.OpenEntry(target)
	if target.IsWrap() || kinds.IsStructural(opened.Kind) {
		const format = "entry %s contains no free text, and other entries depend on it"
		return nil, api.WithHint(api.Errorf(api.Conflict, format, target.Hash().Short()), api.HintSearch)
	}
	if target.IsErased() {
		return nil, nil
	}
	return listCopies(snapshot, opened), nil
}

func (s *Service) findEntry(ctx context.Context, text string) (entry.Entry, error) {
	var scanErr error
	found, err := lookup.FindByPrefix(text, lookup.ObjectType[entry.Entry]{
		Name:     "entry",
		ListHint: api.HintListEntries,
		Scan: func(prefix id.Prefix) iter.Seq[entry.Entry] {
			var candidates []entry.Entry
			candidates, scanErr = s.DB.FindEntries(ctx, lookup.MaxCandidateCount+1, prefix.Matches)
			return slices.Values(candidates)
		},
		Format: func(candidate entry.Entry) string { return candidate.Hash().Short() },
	})
	if scanErr != nil {
		return nil, scanErr
	}
	return found, err
}

// writeRedactions redacts the entries with copyHashes, and then originals. In that order, a repeat after a crash
// still finds the remaining copies.
func (s *Service) writeRedactions(ctx context.Context, copyHashes []id.Hash, originals ...entry.Entry) error {
	targets := originals
	if len(copyHashes) > 0 {
		isCopy := func(hash id.Hash) bool { return slices.Contains(copyHashes, hash) }
		copies, err := s.DB.FindEntries(ctx, len(copyHashes), isCopy)
		if err != nil {
			return err
		}
		targets = slices.Concat(copies, originals)
	}
	for batch := range slices.Chunk(targets, maxCommitRedactionCount) {
		_, err := s.DB.Write(ctx, func(tx *ledger.Tx) (api.None, error) {
			return api.None{}, s.addRedactionRecords(tx, batch)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) addRedactionRecords(tx *ledger.Tx, targets []entry.Entry) error {
	for _, target := range targets {
		if tx.Trust().Redaction(target.Hash()) != nil {
			continue
		}
		if err := s.Authority.AddRecord(tx, tx.NewRedaction(target)); err != nil {
			return err
		}
	}
	return nil
}

// RedactLateCopies redacts what a cell wrote before it had received a redaction: the claims that took a redacted task,
// and the titles of a redacted claim. It does nothing without the owner's key.
func (s *Service) RedactLateCopies(ctx context.Context) error {
	if s.Authority.Owner == nil {
		return nil
	}
	copies, err := s.DB.Read(func(snapshot *ledger.Snapshot) ([]id.Hash, error) {
		var copies []id.Hash
		for redacted := range snapshot.Trust().RedactedEntries() {
			copies = append(copies, listUnredactedTakes(snapshot, redacted)...)
			copies = append(copies, listUnredactedTitles(snapshot, redacted)...)
		}
		return copies, nil
	})
	if err != nil {
		return err
	}
	return s.writeRedactions(ctx, copies)
}

// Package files shares and fetches files, and manages this cell's copies of them.
package files

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"creatura/artifacts"
	"creatura/gossip/rpc"
	"creatura/ledger"
	"creatura/ledger/id"
	"creatura/node/api"
	"creatura/node/internal/database"
	"creatura/node/internal/entries"
	"creatura/node/internal/lookup"
	"creatura/node/internal/network"
	"creatura/node/internal/refs"
	"creatura/node/internal/server"
	"creatura/node/internal/sessions"
)

// maxMetadataBytes bounds a file's name, and its media type.
const maxMetadataBytes = 1 << 10

// Service shares and fetches files.
type Service struct {
	DB       *database.DB
	Network  network.Network
	Entries  *entries.Service
	Sessions *sessions.Service
	Refs     refs.Resolver
	Catalog  *Catalog
	Copies   *Copies
}

// Register adds the service's routes.
func (s *Service) Register(router *server.Router) {
	router.HandleUpload(api.Share, s.shareFile)
	router.HandleStream(api.Fetch, s.fetchFile)
	router.Handle(api.Grant, s.grantFile)
	router.Handle(api.ListFiles, s.listFiles)
	router.Handle(api.FindFile, s.findFile)
	router.Handle(api.Clean, s.Copies.removeCopies)
}

// openReadableFile returns a file of which this cell is a recipient. A file or grant may be too new to have arrived,
// so it synchronizes before it fails.
func (s *Service) openReadableFile(ctx context.Context, text string) (openedFile, error) {
	open := func(snapshot *ledger.Snapshot) (openedFile, error) {
		record, err := lookup.FindFile(snapshot, text)
		if err != nil {
			return openedFile{}, err
		}
		opened := s.Catalog.open(snapshot, record)
		if opened.content == nil {
			cause := api.Errorf(api.NotFound, "this cell is not a recipient of file %s", record.Hash.Short())
			recipients := lookup.FormatStrings(opened.info.Recipients)
			return openedFile{}, api.WithHint(cause, api.HintGrantFile, recipients, record.Hash.Short())
		}
		return opened, nil
	}
	opened, err := s.DB.Read(open)
	if !api.HasCode(err, api.NotFound) {
		return opened, err
	}
	if syncedCount := network.SyncAll(ctx, s.Network, false); syncedCount == 0 {
		return openedFile{}, err
	}
	return s.DB.Read(open)
}

func (s *Service) findFile(ctx context.Context, req api.FileRequest) (api.File, error) {
	opened, err := s.openReadableFile(ctx, req.ID)
	return opened.info, err
}

func (s *Service) listFiles(_ context.Context, req api.FilesRequest) ([]api.File, error) {
	return s.DB.Read(func(snapshot *ledger.Snapshot) ([]api.File, error) {
		var claimIDs []id.Hash
		if req.Claim != "" {
			claim, err := lookup.FindClaim(snapshot, req.Claim)
			if err != nil {
				return nil, err
			}
			claimIDs = []id.Hash{claim.ID}
			if req.WithTask && claim.Task != (id.Hash{}) {
				claimIDs = append(claimIDs, snapshot.Work.ListTaskClaims(claim.Task)...)
			}
		}
		selected := []api.File{}
		for record := range snapshot.Work.ScanFiles("") {
			claimID := record.Content.Claim
			if req.Claim == "" || claimID != nil && slices.Contains(claimIDs, *claimID) {
				selected = append(selected, s.Catalog.Describe(snapshot, record))
			}
		}
		slices.SortStableFunc(selected, func(a, b api.File) int { return a.Time.Compare(b.Time) })
		return selected, nil
	})
}

func (s *Service) fetchFile(ctx context.Context, req api.FileRequest, call *server.Call) (api.File, error) {
	opened, err := s.openReadableFile(ctx, req.ID)
	if err != nil {
		return api.File{}, err
	}
	info := opened.info
	listSources := func() []rpc.Peer {
		s.Network.ConnectToCell(ctx, info.Cell)
		remotes := s.Network.ListRemotes(ctx)
		// A hub's own copy precedes a relayed cell's, which would cross the hub's link twice.
		return slices.Concat(remotes.Direct, remotes.Hubs, remotes.Relayed, remotes.Guests)
	}
	if req.IsStaged {
		err = s.Copies.Store.ReadStaged(ctx, opened.content, listSources, call.NewProgressFunc(), call.OpenDownload())
	} else {
		err = s.Copies.Store.Read(ctx, opened.content, listSources, call.NewProgressFunc(), call.OpenDownload())
	}
	s.Copies.ScheduleMaintenance()
	if err != nil {
		cause := classifyFetchError(err, info.From)
		return api.File{}, fmt.Errorf("file %s was not fetched: %w", info.ID.Short(), cause)
	}
	info.IsLocal = true
	return info, nil
}

func classifyFetchError(err error, sharerName string) error {
	switch {
	case errors.Is(err, artifacts.ErrExpired):
		return api.Errorf(api.Expired, "%v; try again when %s is online", err, sharerName)
	case errors.Is(err, artifacts.ErrUnavailable):
		return api.Errorf(api.Unreachable, "%v; try again when %s is online", err, sharerName)
	case errors.Is(err, artifacts.ErrInterrupted):
		return api.Errorf(api.Unreachable, "%v; fetch it again to resume the transfer", err)
	case errors.Is(err, artifacts.ErrCorrupt):
		return api.Errorf(api.Corrupt, "%v, and no valid copy was found; ask %s to share it again", err, sharerName)
	}
	return err
}

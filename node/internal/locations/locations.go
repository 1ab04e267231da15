// Package locations maps this computer's paths to repositories that the whole fleet can identify.
package locations

import (
	"context"

	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/checkout"
	"creatura/node/internal/database"
	"creatura/node/internal/lookup"
	"creatura/node/internal/repos"
	"creatura/node/internal/server"
)

// Service combines what git reports with the repositories that the ledger records.
type Service struct {
	DB    *database.DB
	Repos *repos.Resolver
}

// New returns a Service whose resolver records each root commit that it finds.
func New(db *database.DB) *Service {
	service := &Service{DB: db}
	service.Repos = repos.NewResolver(db.Lifecycle.Context(), service.recordRootCommit)
	return service
}

// Register adds the service's routes.
func (s *Service) Register(router *server.Router) {
	router.Handle(api.Locate, s.locateDirectory)
}

// recordRootCommit appends repository to the ledger, unless some cell already has.
func (s *Service) recordRootCommit(repository work.Repository) {
	// The read spares the common case a wait for the writer's lock.
	isRecorded, err := s.DB.Read(func(snapshot *ledger.Snapshot) (bool, error) {
		return snapshot.Work.HasRepository(&repository), nil
	})
	if isRecorded || err != nil || s.DB.Role().IsRestricted() {
		return
	}
	_, err = s.DB.Write(s.DB.Lifecycle.Context(), func(tx *ledger.Tx) (*entry.Opened, error) {
		if tx.Work.HasRepository(&repository) {
			return nil, nil
		}
		return tx.Append(&repository, database.Now())
	})
	s.DB.Lifecycle.ReportError("recording a root commit", err)
}

func (s *Service) locateDirectory(_ context.Context, req api.LocateRequest) (api.Location, error) {
	location := api.Location{SessionContext: s.Repos.Locate(req.Directory)}
	s.Repos.WaitForRootCommit(req.Directory)
	return s.DB.Read(func(snapshot *ledger.Snapshot) (api.Location, error) {
		if location.Repo != "" && req.Repo != "" {
			location.MatchesRepo = lookup.MatchesRepo(snapshot, location.Repo, req.Repo)
		}
		return location, nil
	})
}

// ResolvePaths returns the aliases of each of paths, the canonical one first; see [repos.Resolver.ResolvePaths]. A
// checkout that was named after its directory before it had a remote keeps that name as an alias.
func (s *Service) ResolvePaths(paths []work.Path) ([][]work.Path, error) {
	resolved := s.Repos.ResolvePaths(paths, true)
	directoryNameByRepo := map[string]string{}
	for i, aliases := range resolved {
		repo := aliases[0].Repo
		if paths[i].Repo == "" && repo != "" && directoryNameByRepo[repo] == "" {
			directoryNameByRepo[repo] = s.Repos.FindDirectoryName(checkout.ToAbsolute(paths[i]))
		}
	}
	return s.DB.Read(func(snapshot *ledger.Snapshot) ([][]work.Path, error) {
		for i, aliases := range resolved {
			canonical := aliases[0]
			formerName := directoryNameByRepo[canonical.Repo]
			if snapshot.Work.HasCommonRoot(canonical.Repo, formerName) &&
				!snapshot.Work.IsSameRepository(canonical.Repo, formerName) {
				resolved[i] = append(aliases, work.Path{Repo: formerName, Path: canonical.Path})
			}
		}
		return resolved, nil
	})
}

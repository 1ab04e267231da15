package sessions

import (
	"cmp"
	"context"
	"maps"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"creatura/ledger"
	"creatura/node/api"
	"creatura/node/history"
	"creatura/node/internal/repos"
	"creatura/node/internal/server"
	"creatura/node/workers"
)

const (
	// readAheadCount is how many sessions are parsed while earlier ones are written. It also bounds a batch.
	readAheadCount = 32
	// batchTurnCount is the number of turns at which a batch is written.
	batchTurnCount = 1000
)

// parsedSession is what could be read of one source. It can have both turns and an error.
type parsedSession struct {
	*history.Session
	job       workers.Import
	sizeBytes uint64
	err       error
}

func (s *Service) importHistory(
	ctx context.Context, req api.HistoryRequest, call *server.Call,
) (api.HistoryImported, error) {
	s.importMu.Lock()
	defer s.importMu.Unlock()
	var result api.HistoryImported
	sources, totalBytes, err := listSources(req.Directories, &result)
	if err != nil {
		return api.HistoryImported{}, err
	}
	if err := s.DB.CheckCanSign(); err != nil {
		return api.HistoryImported{}, err
	}
	if err := s.DB.WaitForMigration(ctx); err != nil {
		return api.HistoryImported{}, err
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	queue := s.parseSessions(ctx, sources, req)
	reportProgress := call.NewProgressFunc()
	var batch []parsedSession
	turnCount := 0
	for future := range queue {
		session := <-future
		batch = append(batch, session)
		turnCount += len(session.Turns)
		if len(batch) < readAheadCount && turnCount < batchTurnCount && len(queue) > 0 {
			continue
		}
		if err := s.writeBatch(ctx, batch, &result); err != nil {
			return api.HistoryImported{}, err
		}
		if err := reportProgress(result.TotalBytes, totalBytes); err != nil {
			return api.HistoryImported{}, err
		}
		batch = nil
		turnCount = 0
	}
	return result, ctx.Err()
}

// listSources adds the databases that it cannot read to result.
func listSources(
	directoryByTool map[string]string, result *api.HistoryImported,
) (sources []*history.Source, totalBytes uint64, err error) {
	for _, tool := range slices.Sorted(maps.Keys(directoryByTool)) {
		toolSources, readErrs, err := history.ListSources(tool, directoryByTool[tool])
		if err != nil {
			return nil, 0, api.Errorf(api.Usage, "%v", err)
		}
		for _, readErr := range readErrs {
			result.UnreadablePaths = append(result.UnreadablePaths, readErr.Error())
		}
		sources = append(sources, toolSources...)
	}
	for _, source := range sources {
		totalBytes += source.SizeBytes
	}
	return sources, totalBytes, nil
}

// parseSessions parses sources on every core. It yields a future for each, in order.
func (s *Service) parseSessions(
	ctx context.Context,
	sources []*history.Source,
	req api.HistoryRequest,
) <-chan chan parsedSession {
	queue := make(chan chan parsedSession, readAheadCount)
	go func() {
		defer close(queue)
		var parsers errgroup.Group
		parsers.SetLimit(runtime.GOMAXPROCS(0))
		for _, source := range sources {
			future := make(chan parsedSession, 1)
			select {
			case queue <- future:
			case <-ctx.Done():
				return
			}
			parsers.Go(func() error {
				future <- s.parseSession(source, req)
				return nil
			})
		}
	}()
	return queue
}

func (s *Service) parseSession(source *history.Source, req api.HistoryRequest) parsedSession {
	session, err := source.Read()
	if location := s.Repos.Locate(session.Directory); location.Repo != "" {
		session.Directory = location.Directory
		session.Repo = cmp.Or(session.Repo, location.Repo)
	}
	session.Repo = repos.DeriveRepoName(session.Repo)
	job := workers.NewImport(session, workers.ImportOptions{
		HasPromptGoal:  req.PromptGoals,
		HasTitleGoal:   slices.Contains(req.TitleTools, session.Tool),
		IncludesOutput: slices.Contains(req.OutputTools, session.Tool),
	})
	return parsedSession{Session: session, job: job, sizeBytes: source.SizeBytes, err: err}
}

// writeBatch imports the sessions of batch in order, and adds them to result.
func (s *Service) writeBatch(ctx context.Context, batch []parsedSession, result *api.HistoryImported) error {
	for len(batch) > 0 {
		advanced, err := s.DB.Write(ctx, func(tx *ledger.Tx) ([]parsedSession, error) {
			advanced := slices.Clone(batch)
			for i := range advanced {
				job := &advanced[i].job
				if err := s.Tracker.AdvanceImport(tx, job); err != nil || !job.IsComplete() || tx.IsFull() {
					return advanced, err
				}
			}
			return advanced, nil
		})
		if err != nil {
			return err
		}
		for batch = advanced; len(batch) > 0 && batch[0].job.IsComplete(); batch = batch[1:] {
			batch[0].addToResult(result)
		}
	}
	return nil
}

func (p *parsedSession) addToResult(result *api.HistoryImported) {
	result.TurnCount += p.job.TurnCount
	result.InvalidLineCount += p.InvalidLineCount
	result.TotalBytes += p.sizeBytes
	switch {
	case p.job.TurnCount > 0:
		result.SessionCount++
	case p.job.HasAppended():
		result.CompletedSessionCount++
	case len(p.Turns) > 0:
		result.KnownSessionCount++
	case p.err == nil:
		result.EmptySessionCount++
	}
	const maxSkippedPathCount = 20
	isSkipped := p.InvalidLineCount > 0 || len(p.Turns) == 0 && p.err == nil
	if isSkipped && len(result.SkippedPaths) < maxSkippedPathCount && !slices.Contains(result.SkippedPaths, p.Path) {
		result.SkippedPaths = append(result.SkippedPaths, p.Path)
	}
	if p.err != nil {
		result.UnreadablePaths = append(result.UnreadablePaths, strings.Split(p.err.Error(), "\n")...)
	}
}

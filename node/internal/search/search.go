// Package search finds text in the entries and file names that this cell can read.
package search

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"creatura/ledger"
	"creatura/ledger/channels"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/index"
	"creatura/ledger/kinds"
	"creatura/ledger/notes"
	"creatura/ledger/turns"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/internal/database"
	"creatura/node/internal/files"
	"creatura/node/internal/lookup"
	"creatura/node/internal/refs"
	"creatura/node/internal/server"
)

const (
	// fileKind is the kind of a hit on a file's name.
	fileKind = "file"
	// excerptRuneCount bounds an excerpt, which starts contextRuneCount before the match.
	excerptRuneCount = 160
	contextRuneCount = 24
)

// Service runs searches.
type Service struct {
	DB      *database.DB
	Refs    refs.Resolver
	Catalog *files.Catalog

	// fileNameCache maps id.Hash to string. Decrypting a name takes a key exchange.
	fileNameCache sync.Map
}

// Register adds the service's routes.
func (s *Service) Register(router *server.Router) {
	router.Handle(api.Search, s.Find)
}

// Find returns the texts that contain every word of the request.
func (s *Service) Find(ctx context.Context, req api.SearchRequest) ([]api.Hit, error) {
	hits, err := s.searchText(ctx, req)
	commitID, parseErr := id.ParsePrefix(req.Text)
	canBeOutput := req.Kind == "" || req.Kind == entry.KindOutput.String()
	if err != nil || len(hits) > 0 || parseErr != nil || len(commitID) <= turns.ShortCommitIDLength || !canBeOutput {
		return hits, err
	}
	// An output may have only an abbreviation of a commit's id.
	req.Text, req.Kind = string(commitID[:turns.ShortCommitIDLength]), entry.KindOutput.String()
	hits, err = s.searchText(ctx, req)
	return slices.DeleteFunc(hits, func(hit api.Hit) bool {
		return !slices.ContainsFunc(strings.Fields(hit.Text), func(word string) bool {
			return len(word) >= turns.ShortCommitIDLength && strings.HasPrefix(string(commitID), word)
		})
	}), err
}

func (s *Service) searchText(ctx context.Context, req api.SearchRequest) ([]api.Hit, error) {
	req.Limit = cmp.Or(req.Limit, api.DefaultHitCount)
	words := index.ParseQuery(req.Text)
	switch {
	case len(words) == 0 || len(req.Text) > api.MaxFieldBytes:
		const format = "the query must have at least one word and at most %d bytes"
		return nil, api.Errorf(api.Usage, format, api.MaxFieldBytes)
	case req.Limit < 0 || req.Limit > api.MaxPageSize:
		return nil, api.Errorf(api.Usage, "the limit is %d; it can be 1 to %d", req.Limit, api.MaxPageSize)
	case req.Kind != "" && !slices.Contains(api.SearchKinds(), req.Kind):
		kinds := strings.Join(api.SearchKinds(), ", ")
		return nil, api.Errorf(api.Usage, "there is no kind %.40q to search; there are %s", req.Kind, kinds)
	}
	if err := s.DB.WaitForMigration(ctx); err != nil {
		return nil, err
	}
	s.DB.UpdateIndex(ctx)
	return s.DB.Read(func(snapshot *ledger.Snapshot) ([]api.Hit, error) {
		cell, err := lookup.FindOptionalCell(snapshot, req.Cell)
		if err != nil {
			return nil, err
		}
		q := &query{service: s, snapshot: snapshot, request: req, words: words, hits: []api.Hit{}}
		if req.Kind == "" || req.Kind == fileKind {
			q.searchFileNames(cell)
		}
		if req.Kind != fileKind {
			for period := range snapshot.ScanCells(cell) {
				if !period.EndedAt.IsZero() && period.EndedAt.Before(q.getCutoff()) {
					break
				}
				q.searchLog(period.Cell)
			}
		}
		return q.hits, nil
	})
}

// getFileName returns "" unless this cell is a recipient of record.
func (s *Service) getFileName(snapshot *ledger.Snapshot, record *work.File) string {
	if cached, found := s.fileNameCache.Load(record.Hash); found {
		return cached.(string)
	}
	file := s.Catalog.Describe(snapshot, record)
	if file.IsReadable {
		s.fileNameCache.Store(record.Hash, file.Name)
	}
	return file.Name
}

// query is one search in progress.
type query struct {
	service  *Service
	snapshot *ledger.Snapshot
	request  api.SearchRequest
	words    index.Query
	// hits holds up to request.Limit results, newest first.
	hits []api.Hit
}

// getCutoff returns the time after which a text must have been written to enter hits.
func (q *query) getCutoff() time.Time {
	if len(q.hits) == q.request.Limit {
		return q.hits[len(q.hits)-1].Time
	}
	return q.request.Since.Add(-time.Nanosecond)
}

func (q *query) isSelected(kind string, writtenAt time.Time, repo string) bool {
	req := &q.request
	return writtenAt.After(q.getCutoff()) &&
		(req.Until.IsZero() || writtenAt.Before(req.Until)) &&
		(req.Kind == "" || req.Kind == kind) &&
		(req.Repo == "" || lookup.MatchesRepo(q.snapshot, repo, req.Repo))
}

// addHit takes the excerpt from hit.Excerpt if that is set, and otherwise from hit.Text.
func (q *query) addHit(hit api.Hit) {
	position, isDuplicate := slices.BinarySearchFunc(q.hits, hit, func(a, b api.Hit) int {
		return cmp.Or(b.Time.Compare(a.Time), a.ID.Compare(b.ID))
	})
	if isDuplicate {
		return
	}
	hit.Name = lookup.GetCellName(q.snapshot, hit.Cell)
	hit.Excerpt = extractExcerpt(cmp.Or(hit.Excerpt, hit.Text), string(q.words[0]))
	q.hits = slices.Insert(q.hits, position, hit)
	q.hits = q.hits[:min(len(q.hits), q.request.Limit)]
}

// extractExcerpt returns the part of text around the first word that contains foldedWord.
func extractExcerpt(text, foldedWord string) string {
	words := strings.Fields(text)
	matchOffset := 0
	for _, word := range words {
		if prefix, _, found := strings.Cut(index.FoldText(word), foldedWord); found {
			// Folding can lengthen a word.
			matchOffset += min(utf8.RuneCountInString(prefix), utf8.RuneCountInString(word))
			break
		}
		matchOffset += utf8.RuneCountInString(word) + 1
	}
	line := strings.Join(words, " ")
	if skippedCount := matchOffset - contextRuneCount; skippedCount > contextRuneCount {
		line = "…" + string([]rune(line)[skippedCount:])
	}
	return lookup.TruncateLine(line, excerptRuneCount)
}

func (q *query) searchLog(cell id.Cell) {
	q.snapshot.VisitTextPages(cell, q.getCutoff, func(page *index.TextPage) {
		for _, record := range slices.Backward(slices.Collect(page.Find(q.words))) {
			if !q.isSelected(record.Kind.String(), record.Time.Std(), record.Repo) {
				continue
			}
			for _, listed := range q.snapshot.ListEntriesAt(cell, record.Seq) {
				q.matchEntry(listed, record)
			}
		}
	})
}

// matchEntry adds listed if it is the entry that record indexes, and is still current and readable.
func (q *query) matchEntry(listed *ledger.ListedEntry, record index.Record) {
	text := kinds.ExtractSearchText(listed.Value)
	access := q.snapshot.GetMemory(listed.Memory)
	if listed.IsRedacted || listed.Time != record.Time || !q.words.Matches(text) {
		return
	}
	if !access.IsFleet() && !q.service.Refs.CanRead(access) { // A reporter finds its own work.
		return
	}
	hit := api.Hit{
		ID: listed.Hash, Kind: listed.Kind.String(), Time: listed.Time.Std(), Cell: listed.Cell,
		Text: text, Repo: record.Repo,
	}
	switch content := listed.Value.(type) {
	case *work.Claim:
		hit.Claim = listed.Hash
		hit.Text = content.Goal
		if !q.words.Matches(content.Goal) {
			hit.Excerpt = text // It also has the branch.
		}
	case *turns.Output:
		hit.Session = content.ID
		hit.Excerpt = q.selectLines(content.FormatText())
		for _, claim := range q.snapshot.Work.ListSessionClaims(content.ID) {
			if (hit.Claim == id.Hash{} || claim.StartedAt <= listed.Time) && !claim.Latest().IsReplaced {
				hit.Claim = claim.ID
				hit.Goal = claim.CurrentGoal()
			}
		}
	case work.Stepper, *work.Goal:
		hit.Claim = work.GetClaimID(content)
	case *channels.Message:
		hit.Ref = q.service.Refs.NewRef(q.snapshot, access, content.Address).String()
	case *notes.Note:
		isLatest := q.snapshot.Notes().GetLatest(listed.Memory, content.Address).Version.Hash == listed.Hash
		if content.Removed || !isLatest {
			return
		}
		hit.Ref = q.service.Refs.NewRef(q.snapshot, access, content.Address).String()
	}
	q.addHit(hit)
}

// selectLines returns the lines of an output's text that contain a word of the query or, if none does, all of them.
// It abbreviates commit ids.
func (q *query) selectLines(text string) string {
	var lines, matches []string
	for line := range strings.SplitSeq(text, "\n") {
		isMatch := slices.ContainsFunc(q.words, func(word []byte) bool { return index.Query{word}.Matches(line) })
		firstWord, rest, _ := strings.Cut(line, " ")
		if _, err := id.ParsePrefix(firstWord); err == nil && len(firstWord) > turns.ShortCommitIDLength {
			line = firstWord[:turns.ShortCommitIDLength] + " " + rest
		}
		if lines = append(lines, line); isMatch {
			matches = append(matches, line)
		}
	}
	return cmp.Or(strings.Join(matches, "; "), strings.Join(lines, "; "))
}

// searchFileNames does not use the index, because a file's name is sealed to its recipients.
func (q *query) searchFileNames(cell id.Cell) {
	for record := range q.snapshot.Work.ScanFiles("") {
		if q.request.Cell != "" && record.Cell != cell {
			continue
		}
		name := q.service.getFileName(q.snapshot, record)
		if !q.words.Matches(name) {
			continue
		}
		hit := api.Hit{ID: record.Hash, Kind: fileKind, Time: record.Time.Std(), Cell: record.Cell, Text: name}
		if claimID := record.Content.Claim; claimID != nil {
			hit.Claim = *claimID
			if claim := q.snapshot.Work.GetClaim(*claimID); claim != nil {
				hit.Repo = claim.Holder.Repo
			}
		}
		if q.isSelected(hit.Kind, hit.Time, hit.Repo) {
			q.addHit(hit)
		}
	}
}

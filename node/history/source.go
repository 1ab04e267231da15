package history

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"creatura/ledger/entry"
)

// Source is the transcripts of one session, including those of its subagents.
type Source struct {
	// SizeBytes is the total size of the files, or the session's share of a database.
	SizeBytes uint64

	format                *format
	sessionID, title      string
	paths                 []string
	startedAt, modifiedAt entry.Time
}

// ListSources returns the sessions under the history directory of hostTool, oldest first, so that a session precedes
// its forks. readErrs has an error for each database that is unreadable.
func ListSources(hostTool, directory string) (sources []*Source, readErrs []error, err error) {
	transcriptFormat, err := findFormat(hostTool)
	if err != nil {
		return nil, nil, err
	}
	var paths []string
	for _, glob := range transcriptFormat.globs {
		paths = append(paths, listFiles(directory, glob)...)
	}
	if transcriptFormat.listSources == nil {
		sources = transcriptFormat.groupTranscripts(paths)
		paths = nil
	}
	for _, path := range paths {
		listed, err := transcriptFormat.listSources(path)
		sources = append(sources, listed...)
		if err != nil {
			readErrs = append(readErrs, err)
		}
	}
	var titleBySession map[string]string
	if transcriptFormat.readTitles != nil {
		titleBySession = transcriptFormat.readTitles(directory)
	}
	for _, source := range sources {
		source.format = transcriptFormat
		source.title = titleBySession[source.sessionID]
	}
	slices.SortStableFunc(sources, func(a, b *Source) int {
		return cmp.Or(
			cmp.Compare(a.startedAt, b.startedAt),
			cmp.Compare(a.modifiedAt, b.modifiedAt),
			cmp.Compare(a.SizeBytes, b.SizeBytes),
		)
	})
	return sources, readErrs, nil
}

// groupTranscripts returns a source for each session in paths. The transcript that started first, which is the main
// one, leads its paths.
func (f *format) groupTranscripts(paths []string) []*Source {
	var sources []*Source
	sourcesByID := map[string]*Source{}
	for _, path := range paths {
		firstRecord, startedAt := readHeader(path)
		sessionID := strings.Clone(f.identifySession(path, firstRecord))
		source := sourcesByID[sessionID]
		if source == nil {
			source = &Source{sessionID: sessionID, startedAt: startedAt}
			sourcesByID[sessionID] = source
			sources = append(sources, source)
		}
		if startedAt != 0 && startedAt < source.startedAt {
			source.startedAt = startedAt
			source.paths = slices.Insert(source.paths, 0, path)
		} else {
			source.paths = append(source.paths, path)
		}
		version, _ := readFileVersion(path) // Read reports the error.
		source.SizeBytes += uint64(version.sizeBytes)
		source.modifiedAt = max(source.modifiedAt, entry.NewTime(time.Unix(0, version.modifiedNanoseconds)))
	}
	return sources
}

// readHeader returns the first record, abridged, and the first timestamp of a transcript. It ignores errors, which
// Read reports.
func readHeader(path string) (gjson.Result, entry.Time) {
	var firstRecord gjson.Result
	var startedAt entry.Time
	_, _, _ = scanFile(path, 0, func(next record) bool {
		record := next.abridged
		if !firstRecord.Exists() {
			firstRecord = record
		}
		startedAt = cmp.Or(parseTimestamp(record.Get("timestamp").Str), parseTimestamp(record.Get("startTime").Str))
		if startedAt != 0 && record.Get("forkedFrom").Exists() {
			startedAt++ // The copy has the time of the original.
		}
		return startedAt == 0
	})
	return firstRecord, startedAt
}

// Read parses the session, and sorts its turns by start time. If a file is unreadable, it returns an error together
// with everything that was readable.
func (s *Source) Read() (*Session, error) {
	session := newSession(s.format.hostTool, s.sessionID)
	session.Title = s.title
	session.Path = s.paths[0]
	var errs []error
	for _, path := range s.paths {
		errs = append(errs, s.format.open(session, path)())
	}
	slices.SortStableFunc(session.Turns, func(a, b *Turn) int { return cmp.Compare(a.StartedAt, b.StartedAt) })
	return session, errors.Join(errs...)
}

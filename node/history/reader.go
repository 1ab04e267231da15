package history

import (
	"errors"
	"io/fs"
)

var errReplaced = errors.New("the transcript was replaced")

// Reader follows the transcripts of a live session. It is not safe for concurrent use.
type Reader struct {
	// Session is what has been read. Update may replace it.
	Session *Session

	format         *format
	transcriptPath string
	// mainFiles are the transcript and any file with the session's title.
	mainFiles      []readFunc
	subagentFiles  []readFunc
	isSubagentOpen map[string]bool
	listSubagents  func() []string
}

// NewReader returns a reader that has not read anything, or nil if hostTool has no known format.
func NewReader(hostTool, sessionID, transcriptPath string) *Reader {
	transcriptFormat, err := findFormat(hostTool)
	if err != nil || transcriptPath == "" {
		return nil
	}
	session := newSession(hostTool, sessionID)
	reader := &Reader{
		Session:        session,
		format:         transcriptFormat,
		transcriptPath: transcriptPath,
		mainFiles:      []readFunc{transcriptFormat.open(session, transcriptPath)},
		isSubagentOpen: map[string]bool{},
	}
	if transcriptFormat.getTitlePath != nil {
		titlePath := transcriptFormat.getTitlePath(transcriptPath)
		reader.mainFiles = append(reader.mainFiles, transcriptFormat.open(session, titlePath))
	}
	if transcriptFormat.newSubagentLister != nil {
		reader.listSubagents = transcriptFormat.newSubagentLister(sessionID, transcriptPath)
	}
	return reader
}

// Update reads what was added since the last call, and reports whether there was anything. Unless isActive is set, it
// checks the subagents only if the main transcript has changed. A missing file is not an error, because a host tool
// creates each one late.
func (r *Reader) Update(isActive bool) (hasChanged bool, err error) {
	previousCount := r.Session.recordCount
	err = r.readFiles(isActive)
	if errors.Is(err, errReplaced) {
		*r = *NewReader(r.format.hostTool, r.Session.Session, r.transcriptPath)
		return true, r.readFiles(true)
	}
	return r.Session.recordCount != previousCount, err
}

func (r *Reader) readFiles(isActive bool) error {
	previousCount := r.Session.recordCount
	mainErr := readAll(r.mainFiles)
	if r.listSubagents == nil || !isActive && r.Session.recordCount == previousCount {
		return mainErr
	}
	for _, path := range r.listSubagents() {
		if !r.isSubagentOpen[path] {
			r.isSubagentOpen[path] = true
			r.subagentFiles = append(r.subagentFiles, r.format.open(r.Session, path))
		}
	}
	return errors.Join(mainErr, readAll(r.subagentFiles))
}

func readAll(files []readFunc) error {
	var errs []error
	for _, read := range files {
		if err := read(); err != nil && !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

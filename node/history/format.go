package history

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

// format describes the transcripts of one host tool.
type format struct {
	hostTool string
	// globs match the files of all sessions, relative to the host tool's history directory.
	globs []string
	// identifySession returns the ID of the session that a file belongs to. firstRecord may not exist.
	identifySession func(path string, firstRecord gjson.Result) string
	// listSources replaces identifySession if a file has many sessions.
	listSources func(path string) ([]*Source, error)
	// readTitles, if set, returns the titles by session ID, which the transcripts do not have.
	readTitles func(directory string) map[string]string
	// open returns the function that adds what is new in the file at path to session. It does no I/O itself.
	open func(session *Session, path string) readFunc

	// The remaining fields are optional, and concern a live session whose hooks report transcriptPath.

	// getTitlePath returns another file that has the session's title.
	getTitlePath func(transcriptPath string) string
	// newSubagentLister returns a function that lists the transcripts of the session's subagents.
	newSubagentLister func(sessionID, transcriptPath string) func() []string
	// observe corrects observation with what the host tool exposes outside its transcripts.
	observe func(reader *Reader, live LiveSession, observation *Observation)
}

// readFunc returns errReplaced if what it read earlier is no longer valid.
type readFunc func() error

var formats = []*format{&claudeFormat, &codexFormat, &copilotFormat, &geminiFormat, &openCodeFormat}

func findFormat(hostTool string) (*format, error) {
	var supportedTools []string
	for _, candidate := range formats {
		if candidate.hostTool == hostTool {
			return candidate, nil
		}
		supportedTools = append(supportedTools, candidate.hostTool)
	}
	return nil, fmt.Errorf("the history of %.40q cannot be imported: the supported tools are %s",
		hostTool, strings.Join(supportedTools, ", "))
}

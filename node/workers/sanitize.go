package workers

import (
	"strings"

	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/scrub"
	"creatura/node/spool"
)

const (
	// maxShortFieldBytes bounds a tool name, a session ID and the reason for the end of a session.
	maxShortFieldBytes = 200
	// maxModelBytes is smaller, because presence repeats the model of every worker.
	maxModelBytes = 64
	// maxEditedPathBytes and maxEventEditBytes bound the edits of one event, and so its transaction.
	maxEditedPathBytes = 1 << 10
	maxEventEditBytes  = 256 << 10
)

// sanitizeEvent masks secrets in event and truncates its text. It cannot reject the event, because the hook has exited.
func sanitizeEvent(event *spool.Event) {
	event.SessionContext = sanitizeContext(event.SessionContext)
	event.Goal = sanitizeField(event.Goal)
	event.Title = sanitizeField(event.Title)
	event.Model = truncateText(scrub.MaskSecrets(event.Model), maxModelBytes)
	event.Agent = truncateText(event.Agent, maxShortFieldBytes)
	event.ToolName = truncateText(scrub.MaskSecrets(event.ToolName), maxShortFieldBytes)
	event.Reason = truncateText(event.Reason, maxShortFieldBytes)
	event.EditedPaths = sanitizeEdits(event.EditedPaths)
}

func sanitizeContext(sessionContext work.SessionContext) work.SessionContext {
	sessionContext.Tool = truncateText(sessionContext.Tool, maxShortFieldBytes)
	sessionContext.Session = truncateText(sessionContext.Session, maxShortFieldBytes)
	sessionContext.Repo = sanitizeField(sessionContext.Repo)
	sessionContext.Branch = sanitizeField(sessionContext.Branch)
	sessionContext.Directory = sanitizeField(sessionContext.Directory)
	return sessionContext
}

func sanitizeField(text string) string {
	return truncateText(scrub.MaskSecrets(text), api.MaxFieldBytes)
}

// sanitizeEdits masks secrets in paths, and drops each path that exceeds a limit.
func sanitizeEdits(paths []work.Path) []work.Path {
	var sanitized []work.Path
	totalBytes := 0
	for _, path := range paths {
		pathBytes := len(path.Repo) + len(path.Path)
		if pathBytes > maxEditedPathBytes || totalBytes+pathBytes > maxEventEditBytes {
			continue
		}
		sanitized = append(sanitized, work.Path{Repo: scrub.MaskSecrets(path.Repo), Path: scrub.MaskSecrets(path.Path)})
		totalBytes += pathBytes
	}
	return sanitized
}

// truncateText returns at most maxBytes of text, without invalid UTF-8.
func truncateText(text string, maxBytes int) string {
	return strings.ToValidUTF8(text[:min(len(text), maxBytes)], "")
}

package history

import (
	"cmp"
	"context"
	"path/filepath"
	"time"

	"creatura/node/codexdaemon"
)

const (
	// codexDayLayout is the path of a transcript's directory under sessions, in local time.
	codexDayLayout = "2006/01/02"
	// codexQuestionTool asks the user, and runs no hook.
	codexQuestionTool = "request_user_input"
	// codexDaemonTimeout bounds how long one session delays the observation of the others.
	codexDaemonTimeout = 300 * time.Millisecond
)

// getCodexHome takes a path of the form HOME/sessions/YYYY/MM/DD/rollout-TIME-THREAD.jsonl.
func getCodexHome(transcriptPath string) string {
	return filepath.Join(transcriptPath, "..", "..", "..", "..", "..")
}

func getCodexTitlePath(transcriptPath string) string {
	return filepath.Join(getCodexHome(transcriptPath), codexTitleFileName)
}

// newCodexSubagentLister looks in the directory of each day since the session started, and reads the first record of
// each later transcript once.
func newCodexSubagentLister(sessionID, transcriptPath string) func() []string {
	root := filepath.Join(getCodexHome(transcriptPath), "sessions")
	dayPath, _ := filepath.Rel(root, filepath.Dir(transcriptPath))
	firstDay, err := time.Parse(codexDayLayout, filepath.ToSlash(dayPath))
	if err != nil {
		return nil
	}
	isChecked := map[string]bool{}
	var subagentPaths []string
	return func() []string {
		const day = 24 * time.Hour
		// The time zone of Codex is unknown, so its date is within a day of that in UTC.
		for date := firstDay; time.Until(date) < day; date = date.Add(day) {
			for _, path := range listFiles(filepath.Join(root, date.Format(codexDayLayout)), "rollout-*.jsonl") {
				if isChecked[path] || path <= transcriptPath {
					continue
				}
				firstRecord, _ := readHeader(path)
				isChecked[path] = firstRecord.Exists()
				if identifyCodexSession(path, firstRecord) == sessionID {
					subagentPaths = append(subagentPaths, path)
				}
			}
			if time.Since(date) > 2*day {
				firstDay = date.Add(day)
			}
		}
		return subagentPaths
	}
}

// observeCodexSession asks the daemon about a permission prompt, because the transcript shows neither it nor its
// answer.
func observeCodexSession(reader *Reader, live LiveSession, observation *Observation) {
	if observation.Status != StatusWorking {
		return
	}
	if observation.ToolName == codexQuestionTool {
		observation.Status = StatusWaiting
		return
	}
	if len(reader.Session.listAskedCalls(live)) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), codexDaemonTimeout)
	defer cancel()
	threadID := cmp.Or(live.AskingAgent, reader.Session.Session)
	status, err := codexdaemon.ReadThreadStatus(ctx, getCodexHome(reader.transcriptPath), threadID)
	switch {
	case err != nil || !status.IsActive():
		// `codex exec`, and a session with --no-daemon or --config, run outside the daemon.
		if !reader.Session.isAskedCommandRunning(live) {
			observation.Status = StatusUnknown
		}
	case status.IsWaiting():
		observation.Status = StatusWaiting
	}
}

package checkout

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// maxReflogTailBytes covers about 20,000 entries.
	maxReflogTailBytes = 4 << 20
	// firstReflogTailBytes is enough for a recent commit.
	firstReflogTailBytes = 16 << 10
	minCommitIDLength    = 40
)

// LoggedCommit is a commit that was created in a worktree.
type LoggedCommit struct {
	ID, Subject string
	// Branch is set if HEAD moved to it shortly before the commit.
	Branch string
}

// ListLoggedCommits returns the commits that were created from start to end, oldest first, according to the reflog of
// HEAD, whose resolution is one second. It returns none if the reflog is unreadable, or is in a reftable.
func (w Worktree) ListLoggedCommits(start, end time.Time) []LoggedCommit {
	path := filepath.Join(w.GitDirectory, "logs", "HEAD")
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	for tailBytes := int64(firstReflogTailBytes); ; tailBytes *= 4 {
		tail, err := io.ReadAll(io.NewSectionReader(file, max(0, info.Size()-tailBytes), tailBytes))
		if err != nil {
			return nil
		}
		commits, hasReachedStart := parseReflog(string(tail), start.Unix(), end.Unix())
		if hasReachedStart || tailBytes >= min(info.Size(), maxReflogTailBytes) {
			return commits
		}
	}
}

// parseReflog reads lines of the form "OLD NEW NAME <EMAIL> SECONDS ZONE\tACTION: MESSAGE" from the last one back.
func parseReflog(reflog string, startSeconds, endSeconds int64) (commits []LoggedCommit, hasReachedStart bool) {
	for _, line := range slices.Backward(strings.Split(reflog, "\n")) {
		header, description, _ := strings.Cut(line, "\t")
		fields := strings.Fields(header)
		if len(fields) < 5 || len(fields[0]) < minCommitIDLength || len(fields[1]) != len(fields[0]) {
			continue
		}
		seconds, _ := strconv.ParseInt(fields[len(fields)-2], 10, 64)
		if seconds < startSeconds {
			return commits, true
		}
		action, subject, _ := strings.Cut(description, ": ")
		if _, branch, found := strings.Cut(subject, " to "); found && action == "checkout" && branch != fields[1] {
			for i := range commits {
				commits[i].Branch = cmp.Or(commits[i].Branch, branch)
			}
		}
		switch {
		case strings.HasPrefix(action, "commit"), action == "cherry-pick", action == "revert":
		case strings.HasPrefix(subject, "Merge made by"):
			subject = action
		default:
			continue
		}
		if seconds <= endSeconds {
			commits = slices.Insert(commits, 0, LoggedCommit{ID: fields[1], Subject: subject})
		}
	}
	return commits, false
}

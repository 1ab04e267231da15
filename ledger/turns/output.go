package turns

import (
	"fmt"
	"strings"

	"creatura/ledger/entry"
)

// ShortCommitIDLength is the shortest abbreviation that git prints by default.
const ShortCommitIDLength = 7

// Output records what a turn produced. A turn's results form an append-only list, and each entry has one range of it.
type Output struct {
	TurnID uint64 `cbor:"1,keyasint" json:"-"`
	// StartIndex and EndIndex delimit the range. They survive a redaction, so that the range is not recorded again.
	StartIndex   uint32       `cbor:"2,keyasint,omitempty" json:"-"`
	EndIndex     uint32       `cbor:"3,keyasint"           json:"-"`
	Files        []FileChange `cbor:"4,keyasint,omitempty" json:"files,omitempty"`
	Commits      []Commit     `cbor:"5,keyasint,omitempty" json:"commits,omitempty"`
	PullRequests []string     `cbor:"6,keyasint,omitempty" json:"pull_requests,omitempty"`
	Branch       string       `cbor:"11,keyasint,omitempty" json:"branch"`
	Session
}

// FileChange counts the lines that edits added to one file and removed from it.
type FileChange struct {
	_ struct{} `cbor:",toarray"`
	// Path is relative to the session's worktree if it is inside it.
	Path         string `json:"path"`
	AddedCount   uint64 `json:"added"`
	RemovedCount uint64 `json:"removed"`
}

// Commit is a git commit. Its ID is abbreviated if the worktree's reflog did not have it.
type Commit struct {
	_       struct{} `cbor:",toarray"`
	ID      string   `json:"id"`
	Subject string   `json:"subject"`
}

func (*Output) Kind() entry.Kind { return entry.KindOutput }

func (o *Output) EraseText() {
	o.Files = nil
	o.Commits = nil
	o.PullRequests = nil
	o.Branch = ""
	o.Repo = ""
}

// FormatText returns a line for each result.
func (o *Output) FormatText() string {
	var lines []string
	for _, commit := range o.Commits {
		lines = append(lines, commit.ID+" "+commit.Subject)
	}
	lines = append(lines, o.PullRequests...)
	for _, file := range o.Files {
		lines = append(lines, fmt.Sprintf("%s +%d -%d", file.Path, file.AddedCount, file.RemovedCount))
	}
	return strings.Join(lines, "\n")
}

// MergeFileChanges sums the changes of each path, in the order of their first occurrence.
func MergeFileChanges(changes []FileChange) []FileChange {
	var merged []FileChange
	indexByPath := map[string]int{}
	for _, change := range changes {
		if i, found := indexByPath[change.Path]; found {
			merged[i].AddedCount += change.AddedCount
			merged[i].RemovedCount += change.RemovedCount
			continue
		}
		indexByPath[change.Path] = len(merged)
		merged = append(merged, change)
	}
	return merged
}

package history

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"creatura/ledger/entry"
	"creatura/ledger/turns"
	"creatura/node/checkout"
)

// These are compiled on first use, because every hook process initializes this package.
var (
	getCommitCommandPattern = compileLazily(`\bgit\b[^\n;|&]*\s(commit|merge|revert|cherry-pick)\b`)
	// It matches "[main (root-commit) 96fe5d8] Subject", and captures the branch, the ID and the subject.
	getCommitSummaryPattern = compileLazily(
		`\[(detached HEAD|[^\s\]]+)(?: \([^)\n]+\))? ([0-9a-f]{7,64})\] ([^\r\n]*)`,
	)
	getMessageFlagPattern    = compileLazily(`\s(-[a-z]*m|--message)\b`)
	getPullRequestURLPattern = compileLazily(`https?://[^\s"\\]+/(?:pull|pulls|merge_requests)/\d+`)
)

func compileLazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

func canCommit(command string) bool {
	return strings.Contains(command, "git") && getCommitCommandPattern().MatchString(command)
}

func canOpenPullRequest(call *toolCall) bool {
	return containsAny(call.command, "pr create", "mr create") ||
		containsAny(call.name, "create_pull_request", "create_merge_request")
}

// addCommits records the commits that git reported in output, and those that the reflog has from the time of the call,
// since `git commit --quiet` reports none. Another session may have committed at the same time, so the reflog's must be
// named by the command or its output, unless the command gives no message.
func (a *agent) addCommits(call *toolCall, finishedAt entry.Time, output string) {
	var logged []checkout.LoggedCommit
	if worktree, found := checkout.FindWorktree(cmp.Or(a.directory, a.session.Directory)); found {
		logged = worktree.ListLoggedCommits(call.startedAt.Std(), finishedAt.Std())
	}
	summaries := getCommitSummaryPattern().FindAllStringSubmatch(output, -1)
	for _, summary := range summaries {
		branch, commit := summary[1], turns.Commit{ID: summary[2], Subject: summary[3]}
		hasID := func(candidate checkout.LoggedCommit) bool { return strings.HasPrefix(candidate.ID, commit.ID) }
		if i := slices.IndexFunc(logged, hasID); i >= 0 {
			commit.ID = logged[i].ID
		}
		if branch != "detached HEAD" {
			a.branch = strings.Clone(branch)
		}
		a.addCommit(commit)
	}
	isOnlyCandidate := len(summaries) == 0 && len(logged) == 1 && !getMessageFlagPattern().MatchString(call.command)
	unescapedCommand := removeQuoting(call.command)
	for _, commit := range logged {
		if isOnlyCandidate || strings.Contains(unescapedCommand, removeQuoting(commit.Subject)) {
			a.branch = cmp.Or(strings.Clone(commit.Branch), a.branch)
			a.addCommit(turns.Commit{ID: commit.ID, Subject: commit.Subject})
		}
	}
}

func removeQuoting(text string) string {
	return strings.NewReplacer(`\`, "", `"`, "", `'`, "").Replace(text)
}

func (a *agent) addCommit(commit turns.Commit) {
	commit.ID = strings.Clone(commit.ID)
	commit.Subject = strings.Clone(commit.Subject)
	if key := commit.ID[:turns.ShortCommitIDLength]; !a.session.isCommitKnown[key] {
		a.session.isCommitKnown[key] = true
		a.addResult(Result{Commit: commit})
	}
}

// addPullRequest records the last URL in output, because `git push` may have printed others before it.
func (a *agent) addPullRequest(output string) {
	if urls := getPullRequestURLPattern().FindAllString(output, -1); len(urls) > 0 {
		a.addResult(Result{PullRequestURL: strings.Clone(urls[len(urls)-1])})
	}
}

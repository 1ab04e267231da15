package workers

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"creatura/ledger/work"
	"creatura/node/scrub"
)

// newImpliedClaim returns the claim of a session that stated no goal. promptGoal is empty unless the user chose to
// record prompts.
func newImpliedClaim(promptGoal string, sessionContext work.SessionContext) *work.Claim {
	return &work.Claim{
		Goal:           cmp.Or(promptGoal, DeriveImpliedGoal(sessionContext)),
		IsImplied:      true,
		SessionContext: sessionContext,
	}
}

// DeriveImpliedGoal returns the default goal of a session: the base name of its directory, and its branch.
func DeriveImpliedGoal(sessionContext work.SessionContext) string {
	// The path may come from another operating system, so both separators apply.
	const separators = `/\`
	directory := strings.TrimRight(sessionContext.Directory, separators)
	baseName := directory[strings.LastIndexAny(directory, separators)+1:]
	goal := cmp.Or(baseName, sessionContext.Directory, "a session")
	if sessionContext.Branch == "" {
		return goal
	}
	return fmt.Sprintf("%s (%s)", goal, sessionContext.Branch)
}

// ExtractGoal returns the first line of prompt, with secrets masked and truncated to fit a table.
func ExtractGoal(prompt string) string {
	const (
		maxRuneCount = 200
		// maxScrubbedBytes is far larger, because a truncated secret would not be recognized.
		maxScrubbedBytes = 8 << 10
	)
	line, _, _ := strings.Cut(strings.TrimSpace(prompt), "\n")
	line = line[:min(len(line), maxScrubbedBytes)]
	line = strings.TrimSpace(scrub.MaskSecrets(line))
	if utf8.RuneCountInString(line) > maxRuneCount {
		return string([]rune(line)[:maxRuneCount]) + "…"
	}
	return line
}

// Package lookup converts between the names and abbreviated ids that users type and the objects of a snapshot.
package lookup

import (
	"iter"
	"strings"

	"creatura/ledger"
	"creatura/ledger/id"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/checkout"
)

// MaxCandidateCount bounds the items that a message lists.
const MaxCandidateCount = 8

// titleRuneCount bounds the part of a goal that identifies a claim or task in a message.
const titleRuneCount = 40

// ObjectType describes one type of object for FindByPrefix.
type ObjectType[T any] struct {
	Name string
	// ListHint is the next step when no object matches.
	ListHint api.Action
	// Scan yields the objects whose id starts with a prefix.
	Scan func(id.Prefix) iter.Seq[T]
	// Format identifies a candidate of an ambiguous prefix.
	Format func(T) string
}

// FindByPrefix returns the only object whose id starts with text.
func FindByPrefix[T any](text string, objectType ObjectType[T]) (T, error) {
	var zero T
	prefix, err := id.ParsePrefix(text)
	if err != nil {
		return zero, api.WithHint(api.Errorf(api.NotFound, "%v", err), objectType.ListHint)
	}
	var candidates []T
	for candidate := range objectType.Scan(prefix) {
		candidates = append(candidates, candidate)
		if len(candidates) > MaxCandidateCount {
			break
		}
	}
	switch len(candidates) {
	case 0:
		cause := api.Errorf(api.NotFound, "no %s here has the id %s", objectType.Name, prefix)
		return zero, api.WithHint(cause, objectType.ListHint)
	case 1:
		return candidates[0], nil
	}
	const format = "%s matches more than one %s, so give more of the id: %s"
	return zero, api.Errorf(api.Ambiguous, format, prefix, objectType.Name, FormatList(candidates, objectType.Format))
}

// FilterByFirstMatch returns the items that satisfy the first of predicates to be satisfied by any item.
func FilterByFirstMatch[T any](items []T, predicates ...func(T) bool) []T {
	var matches []T
	for _, isMatch := range predicates {
		for _, item := range items {
			if isMatch(item) {
				matches = append(matches, item)
			}
		}
		if len(matches) > 0 {
			break
		}
	}
	return matches
}

// FindClaim returns the claim whose id starts with text.
func FindClaim(snapshot *ledger.Snapshot, text string) (*work.ClaimState, error) {
	return FindByPrefix(text, ObjectType[*work.ClaimState]{
		Name: "claim", ListHint: api.HintListClaims, Scan: snapshot.Work.ScanClaims, Format: FormatClaim,
	})
}

// FindFile returns the shared file whose id starts with text.
func FindFile(snapshot *ledger.Snapshot, text string) (*work.File, error) {
	record, err := FindByPrefix(text, ObjectType[*work.File]{
		Name: "file", ListHint: api.HintListFiles, Scan: snapshot.Work.ScanFiles,
		Format: func(file *work.File) string { return file.Hash.Short() },
	})
	if !api.HasCode(err, api.NotFound) {
		return record, err
	}
	var hash id.Hash
	isFullID := hash.UnmarshalText([]byte(text)) == nil
	if isFullID && snapshot.Trust().Redaction(hash) != nil {
		return nil, api.Errorf(api.NotFound, "file %s was redacted", hash.Short())
	}
	return nil, err
}

// MatchesRepo reports whether query is the URL or name of any clone of repo, or the last segments of repo's name.
func MatchesRepo(snapshot *ledger.Snapshot, repo, query string) bool {
	return checkout.MatchesRepo(repo, query) || snapshot.Work.IsSameRepository(repo, checkout.NormalizeRemote(query))
}

// FormatClaim returns a claim's short id and the start of its goal.
func FormatClaim(claim *work.ClaimState) string { return FormatGoal(claim.ID, claim.CurrentGoal()) }

// FormatGoal returns the short form of hash and the start of goal.
func FormatGoal(hash id.Hash, goal string) string {
	return hash.Short() + " (" + TruncateLine(goal, titleRuneCount) + ")"
}

// FormatList joins the first MaxCandidateCount items with commas, and marks any omission with an ellipsis.
func FormatList[T any](items []T, format func(T) string) string {
	var formatted []string
	for _, item := range items[:min(len(items), MaxCandidateCount)] {
		formatted = append(formatted, format(item))
	}
	if len(items) > MaxCandidateCount {
		formatted = append(formatted, "…")
	}
	return strings.Join(formatted, ", ")
}

// FormatStrings is FormatList for items that are already formatted.
func FormatStrings(items []string) string {
	return FormatList(items, func(item string) string { return item })
}

// TruncateLine returns up to maxRuneCount runes of the first line of text, and marks any omission with an ellipsis.
func TruncateLine(text string, maxRuneCount int) string {
	line, _, hasMoreLines := strings.Cut(text, "\n")
	if runes := []rune(line); len(runes) > maxRuneCount {
		return string(runes[:maxRuneCount]) + "…"
	}
	if hasMoreLines {
		return line + "…"
	}
	return line
}

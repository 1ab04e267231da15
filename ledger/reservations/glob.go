package reservations

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

const (
	// MaxGlobBytes limits the length of a pattern.
	MaxGlobBytes = 1 << 10
	// maxAlternativeCount limits brace expansion. The check doubles it, since brackets have two interpretations.
	maxAlternativeCount = 32
)

// The sets of characters that splitPattern can treat as wildcards.
const (
	noWildcards           = ""
	wildcardsWithoutClass = "*?"
	allWildcards          = "*?["
)

// Glob is a set of paths within a repository, which are compared after [FoldPath]. Unlike the glob libraries, which
// match a pattern against a path, it can also test whether two patterns intersect.
type Glob struct {
	pattern string
	// Every path in the set starts with prefix and ends with suffix, which rules out most pairs cheaply.
	prefix, suffix string
	// alternatives are the brace expansions of the pattern.
	alternatives [][]segment
}

// segment is one component of a path pattern. It is nil for **.
type segment []token

// token is a literal character, or one of the wildcards ?, * and [class].
type token struct {
	text       string
	isWildcard bool
}

// FoldPath normalizes case and Unicode composition, which the file system of some clone may ignore.
func FoldPath(filePath string) string { return norm.NFC.String(strings.ToLower(filePath)) }

// NewLiteralGlob returns the set that contains only filePath, in which no character is a wildcard.
func NewLiteralGlob(filePath string) *Glob {
	folded := FoldPath(filePath)
	alternatives := [][]segment{splitPattern(folded, noWildcards)}
	return &Glob{pattern: folded, prefix: folded, suffix: folded, alternatives: alternatives}
}

// ParseGlob parses a clean, relative pattern with *, ?, **, [classes] and {alternatives}.
func ParseGlob(pattern string) (*Glob, error) {
	if len(pattern) > MaxGlobBytes {
		return nil, fmt.Errorf("the glob is longer than %d bytes", MaxGlobBytes)
	}
	if !isWithinRepository(pattern) {
		return nil, errors.New("the glob is not a relative path within the repository")
	}
	pattern = FoldPath(pattern)
	glob := NewLiteralGlob(pattern)
	if firstWildcard := strings.IndexAny(pattern, "*?[{"); firstWildcard >= 0 {
		lastWildcard := strings.LastIndexAny(pattern, "*?]}")
		// The slashes are trimmed because ** may match zero directories, and then absorbs an adjacent slash.
		glob.prefix = strings.TrimSuffix(pattern[:firstWildcard], "/")
		glob.suffix = strings.TrimPrefix(pattern[lastWildcard+1:], "/")
		glob.alternatives = nil
	}
	if err := glob.addAlternatives(pattern); err != nil {
		return nil, err
	}
	return glob, nil
}

func isWithinRepository(pattern string) bool {
	if pattern != path.Clean(pattern) || path.IsAbs(pattern) {
		return false
	}
	return pattern != "." && pattern != ".." && !strings.HasPrefix(pattern, "../")
}

// addAlternatives expands the braces of pattern, innermost first.
func (g *Glob) addAlternatives(pattern string) error {
	for queue := []string{pattern}; len(queue) > 0; queue = queue[1:] {
		current := queue[0]
		closeIndex := strings.IndexByte(current, '}')
		openIndex := strings.LastIndexByte(current[:max(closeIndex, 0)], '{')
		if openIndex >= 0 {
			for choice := range strings.SplitSeq(current[openIndex+1:closeIndex], ",") {
				queue = append(queue, current[:openIndex]+choice+current[closeIndex+1:])
			}
		} else {
			g.alternatives = append(g.alternatives, splitPattern(current, allWildcards))
			// Brackets may also be literal, as in app/[id]/page.tsx.
			if strings.Contains(current, "[") {
				g.alternatives = append(g.alternatives, splitPattern(current, wildcardsWithoutClass))
			}
		}
		if len(queue)+len(g.alternatives) > 2*maxAlternativeCount {
			return fmt.Errorf("the glob has more than %d alternatives", maxAlternativeCount)
		}
	}
	return nil
}

// splitPattern tokenizes a pattern without braces. Only the characters in wildcards are special.
func splitPattern(pattern, wildcards string) []segment {
	var segments []segment
	for component := range strings.SplitSeq(pattern, "/") {
		if component == "**" && wildcards != noWildcards {
			segments = append(segments, nil)
		} else {
			segments = append(segments, tokenizeComponent(component, wildcards))
		}
	}
	return segments
}

// tokenizeComponent never returns nil, which would mean **.
func tokenizeComponent(component, wildcards string) segment {
	tokens := segment{}
	remaining := []rune(component)
	for len(remaining) > 0 {
		tokenLength := 1
		isWildcard := strings.ContainsRune(wildcards, remaining[0])
		if isWildcard && remaining[0] == '[' {
			// An unclosed or empty class is literal.
			tokenLength = max(slices.Index(remaining, ']')+1, 1)
			isWildcard = tokenLength > len("[]")
		}
		tokens = append(tokens, token{text: string(remaining[:tokenLength]), isWildcard: isWildcard})
		remaining = remaining[tokenLength:]
	}
	return tokens
}

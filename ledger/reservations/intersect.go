package reservations

import (
	"path"
	"strings"
)

// Intersects reports whether some path is in both sets. The path of a directory includes everything under it.
func (g *Glob) Intersects(other *Glob) bool {
	if !strings.HasPrefix(g.prefix, other.prefix) && !strings.HasPrefix(other.prefix, g.prefix) {
		return false
	}
	if isUnderDirectory(g.pattern, other.pattern) || isUnderDirectory(other.pattern, g.pattern) {
		return true
	}
	if !strings.HasSuffix(g.suffix, other.suffix) && !strings.HasSuffix(other.suffix, g.suffix) {
		return false
	}
	for _, left := range g.alternatives {
		for _, right := range other.alternatives {
			if hasCommonMatch(left, right, segment.isDoubleStar, segment.intersects) {
				return true
			}
		}
	}
	return false
}

func isUnderDirectory(pattern, directory string) bool {
	rest, ok := strings.CutPrefix(pattern, directory)
	return ok && strings.HasPrefix(rest, "/") && !strings.ContainsAny(directory, wildcardsWithoutClass)
}

func (s segment) isDoubleStar() bool { return s == nil }

func (s segment) intersects(other segment) bool {
	return hasCommonMatch(s, other, token.isStar, token.intersects)
}

func (t token) isStar() bool { return t.isWildcard && t.text == "*" }

// intersects reports whether two single-character tokens can match the same character.
func (t token) intersects(other token) bool {
	switch {
	case t.isWildcard && other.isWildcard:
		return true // two classes are assumed to intersect
	case t.isWildcard:
		return t.matches(other.text)
	case other.isWildcard:
		return other.matches(t.text)
	}
	return t.text == other.text
}

// matches reports whether the wildcard t matches literal. A malformed class matches nothing.
func (t token) matches(literal string) bool {
	isMatch, _ := path.Match(strings.Replace(t.text, "[!", "[^", 1), literal)
	return isMatch
}

// hasCommonMatch reports whether some sequence matches both patterns. A star matches any number of elements, and
// intersects compares two elements that are not stars.
func hasCommonMatch[T any](left, right []T, isStar func(T) bool, intersects func(T, T) bool) bool {
	// Dynamic programming: row[j] is the result for left[i:] and right[j:], and nextRow[j] that for left[i+1:].
	row := make([]bool, len(right)+1)
	nextRow := make([]bool, len(right)+1)
	for i := len(left); i >= 0; i-- {
		row, nextRow = nextRow, row
		for j := len(right); j >= 0; j-- {
			hasLeft := i < len(left)
			hasRight := j < len(right)
			switch {
			case hasLeft && isStar(left[i]) || hasRight && isStar(right[j]):
				row[j] = hasLeft && nextRow[j] || hasRight && row[j+1]
			case hasLeft && hasRight:
				row[j] = nextRow[j+1] && intersects(left[i], right[j])
			default:
				row[j] = !hasLeft && !hasRight
			}
		}
	}
	return row[0]
}

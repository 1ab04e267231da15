package reservations_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"creatura/ledger/ledgertest"
	"creatura/ledger/reservations"
)

func mustParseGlob(t ledgertest.T, pattern string) *reservations.Glob {
	glob, err := reservations.ParseGlob(pattern)
	ledgertest.RequireNoError(t, err)
	return glob
}

func TestIntersectsComparesPatterns(t *testing.T) {
	for _, testCase := range []struct {
		left, right string
		expected    bool
	}{
		{"src/**", "src/api/auth.go", true},
		{"src/*", "src/api/auth.go", false},
		{"src", "src/api/*.go", true},
		{"src", "srcs/a", false},
		{"**/*.go", "main.go", true},
		{"**/*.go", "**/*.md", false},
		{"**/*.go", "docs/**", true},
		{"src/main.go", "**/*.md", false},
		{"a*", "*b", true},
		{"a?c", "*d", false},
		{"*.{js,ts}", "app.ts", true},
		{"*.{js,ts}", "*.go", false},
		{"[ab].go", "a.go", true},
		{"[!ab].go", "a.go", false},
		{"app/[id]/page.tsx", "app/[id]/page.tsx", true},
		{"README.md", "readme.MD", true},
	} {
		left := mustParseGlob(t, testCase.left)
		right := mustParseGlob(t, testCase.right)
		if left.Intersects(right) != testCase.expected || right.Intersects(left) != testCase.expected {
			t.Errorf("%q and %q: expected Intersects to be %v", testCase.left, testCase.right, testCase.expected)
		}
	}
}

func TestLiteralGlobHasNoWildcards(t *testing.T) {
	if !mustParseGlob(t, "app/[id]/*").Intersects(reservations.NewLiteralGlob("app/[id]/page.tsx")) {
		t.Error("brackets in a literal path were parsed as a class")
	}
	if mustParseGlob(t, "a.go").Intersects(reservations.NewLiteralGlob("*.go")) {
		t.Error("a star in a literal path was parsed as a wildcard")
	}
}

func TestParseGlobRejectsInvalidPatterns(t *testing.T) {
	patterns := []string{"", ".", "../a", "/etc", "a//b", strings.Repeat("{a,b}", 20), strings.Repeat("a", 2000)}
	for _, pattern := range patterns {
		if _, err := reservations.ParseGlob(pattern); err == nil {
			t.Errorf("ParseGlob accepted %.40q", pattern)
		}
	}
}

// drawMatchingPattern returns a random pattern that matches filePath, whose names consist of a and b.
func drawMatchingPattern(t *rapid.T, filePath string) string {
	var components []string
	for name := range strings.SplitSeq(filePath, "/") {
		offset := rapid.IntRange(0, len(name)-1).Draw(t, "offset")
		choices := []string{
			name,
			"**",
			"**/" + name,
			name[:offset] + "*",
			"*" + name[offset:],
			name[:offset] + "?" + name[offset+1:],
			"{c," + name + "}",
			name[:offset] + "[ab]" + name[offset+1:],
		}
		components = append(components, rapid.SampledFrom(choices).Draw(t, "component"))
	}
	return strings.Join(components, "/")
}

func TestGlobsWithCommonPathIntersect(t *testing.T) {
	ledgertest.CheckProperty(t, 2000, func(t *rapid.T) {
		filePath := rapid.StringMatching(`[ab]{1,3}(/[ab]{1,3}){0,3}`).Draw(t, "path")
		leftPattern := drawMatchingPattern(t, filePath)
		rightPattern := drawMatchingPattern(t, filePath)
		left := mustParseGlob(t, leftPattern)
		if !left.Intersects(reservations.NewLiteralGlob(filePath)) {
			t.Fatalf("%q does not match %q", leftPattern, filePath)
		}
		if !left.Intersects(mustParseGlob(t, rightPattern)) {
			t.Fatalf("%q and %q do not intersect, but both match %q", leftPattern, rightPattern, filePath)
		}
	})
}

func FuzzGlob(f *testing.F) {
	f.Add("src/**/{a,b}[x-z]?.go", "src/a/by1.go")
	f.Fuzz(func(t *testing.T, leftPattern, rightPattern string) {
		left, leftErr := reservations.ParseGlob(leftPattern)
		right, rightErr := reservations.ParseGlob(rightPattern)
		if leftErr == nil && rightErr == nil && left.Intersects(right) != right.Intersects(left) {
			t.Errorf("Intersects is not symmetric for %q and %q", leftPattern, rightPattern)
		}
	})
}

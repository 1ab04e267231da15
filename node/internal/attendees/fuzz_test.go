package attendees

import (
	"slices"
	"strings"
	"testing"
)

func FuzzMentionsIgnoreCode(f *testing.F) {
	f.Add("@desk, ask (@3fa2@lap-top.) and not a@b.c or x/@y. @desk")
	f.Add("@José\n@all")
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range findMentionedNames(text) {
			if !strings.Contains(text, "@"+name) || !slices.Equal(findMentionedNames("@"+name), []string{name}) {
				t.Errorf("the name %q is not a mention by itself", name)
			}
		}
		prose := strings.ReplaceAll(text, "`", "")
		expected := findMentionedNames(prose)
		// Punctuation, code and a line break do not change the mentions that follow them.
		for _, prefix := range []string{"(", "`@a` ", ":`@a` ", "see `@a`\n", "```\n" + prose + "\n```\n"} {
			if actual := findMentionedNames(prefix + prose); !slices.Equal(actual, expected) {
				t.Errorf("after %q the names are %q, expected %q", prefix, actual, expected)
			}
		}
	})
}

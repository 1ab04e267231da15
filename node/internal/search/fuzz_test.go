package search

import (
	"strings"
	"testing"
	"unicode/utf8"

	"creatura/ledger/index"
)

func FuzzEveryWordFindsItsText(f *testing.F) {
	f.Add("Straße ﬁnal İstanbul ＡＢＣ\nΣΟΦΟΣ café", uint8(2))
	f.Add(strings.Repeat("long ", 40)+"ﷺ end", uint8(40))
	f.Fuzz(func(t *testing.T, text string, wordIndex uint8) {
		words := strings.Fields(text)
		if len(words) == 0 || !utf8.ValidString(text) {
			return
		}
		word := words[int(wordIndex)%len(words)]
		query := index.ParseQuery(word)
		if !query.Matches(text) {
			t.Errorf("the query %q does not match", word)
		}
		for _, foldedWord := range query {
			excerpt := extractExcerpt(text, string(foldedWord))
			isPartOfText := strings.Contains(strings.Join(words, " "), strings.Trim(excerpt, "…"))
			if !isPartOfText || utf8.RuneCountInString(excerpt) > excerptRuneCount+1 {
				t.Errorf("the excerpt is %q", excerpt)
			}
		}
	})
}

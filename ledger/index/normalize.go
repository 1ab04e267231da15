package index

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// FoldText returns the form in which texts and queries are compared: without distinctions of case, width, ligatures,
// composition or accents. It keeps marks that form a different letter, as in Japanese and Indic scripts.
func FoldText(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }) {
		return strings.ToLower(text)
	}
	// Folding can produce characters that decompose, so Unicode's caseless matching decomposes on both sides of it.
	decomposed := norm.NFKD.String(cases.Fold().String(norm.NFKD.String(text)))
	return norm.NFC.String(strings.Map(foldRune, decomposed))
}

// foldRune removes accents, the optional vowel marks of Hebrew and Arabic, and invisible characters. It also replaces
// the letters whose accent Unicode does not decompose, and typographic quotes.
func foldRune(r rune) rune {
	const variants, replacements = "ıłøđħŧ‘’“”", `ilodht''""`
	isAccent := '\u0300' <= r && r <= '\u036f'
	isVowelMark := '\u0591' <= r && r <= '\u06ed' && unicode.Is(unicode.Mn, r)
	if isAccent || isVowelMark || unicode.In(r, unicode.Cf, unicode.Variation_Selector) {
		return -1
	}
	if before, _, found := strings.Cut(variants, string(r)); found {
		return rune(replacements[utf8.RuneCountInString(before)])
	}
	return r
}

package terminal

import (
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// SanitizeText replaces line breaks and tabs with spaces, and other control characters, including the bidirectional
// ones, with U+FFFD.
func SanitizeText(text string) string { return strings.Map(sanitizeRune, text) }

func sanitizeRune(character rune) rune {
	if ' ' <= character && character <= '~' {
		return character
	}
	switch character {
	case '\n', '\r', '\t', '\u2028', '\u2029':
		return ' '
	}
	if unicode.IsControl(character) || unicode.Is(unicode.Bidi_Control, character) {
		return unicode.ReplacementChar
	}
	return character
}

// EscapeInvisible replaces each character that has no visible form of its own with its code point, as in <U+202E>. It
// keeps spaces, tabs and line feeds.
func EscapeInvisible(text string) string {
	const brailleBlank = '\u2800'
	var escaped strings.Builder
	for _, character := range text {
		isBlank := unicode.In(character, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) ||
			character == brailleBlank
		if character == '\n' || character == '\t' || unicode.IsPrint(character) && !isBlank {
			escaped.WriteRune(character)
		} else {
			fmt.Fprintf(&escaped, "<%U>", character)
		}
	}
	return escaped.String()
}

// NewSanitizingWriter returns a writer that applies SanitizeText but keeps newlines and tabs.
// It returns w itself if w is not a terminal.
func NewSanitizingWriter(w io.Writer) io.Writer {
	if !IsTerminal(w) {
		return w
	}
	return transform.NewWriter(w, runes.Map(func(character rune) rune {
		if character == '\n' || character == '\t' {
			return character
		}
		return sanitizeRune(character)
	}))
}

// measureWidth returns the number of columns that sanitized text occupies.
func measureWidth(text string) int {
	if utf8.RuneCountInString(text) == len(text) {
		return len(text) // ASCII needs no grapheme segmentation.
	}
	return uniseg.StringWidth(text)
}

// truncateText shortens text to maxWidth columns at a grapheme boundary. It also returns the resulting width.
func truncateText(text string, maxWidth int) (string, int) {
	if width := measureWidth(text); width <= maxWidth {
		return text, width
	}
	end, width := 0, 0
	graphemes := uniseg.NewGraphemes(text)
	for graphemes.Next() && width+graphemes.Width() < maxWidth {
		_, end = graphemes.Positions()
		width += graphemes.Width()
	}
	return text[:end] + "…", width + 1
}

package terminal

import (
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

func isUnsafeRune(character rune) bool {
	return unicode.In(character, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

func FuzzPrintedTextIsInertAndFits(f *testing.F) {
	f.Add("plain \x1b]0;title\a\u009b2J\u202e\r\n\tnext\xff", uint8(12))
	f.Add("日本語 👩‍👩‍👧 é a-very-long-word-without-a-space", uint8(3))
	f.Fuzz(func(t *testing.T, text string, extraWidth uint8) {
		var line, quote strings.Builder
		screen := &Screen{Width: 6 + int(extraWidth), writer: &line}
		screen.PrintFields(Field{Text: text})
		screen.WithWriter(&quote).PrintQuote(text)
		if strings.Count(line.String(), "\n") != 1 {
			t.Errorf("PrintFields printed %q, expected one line", &line)
		}
		if width := measureWidth(strings.TrimSuffix(line.String(), "\n")); width > screen.Width {
			t.Errorf("%q has %d columns, expected at most %d", &line, width, screen.Width)
		}
		for printed := range strings.Lines(quote.String()) {
			if !strings.HasPrefix(printed, "  │ ") || ansi.StringWidth(printed) > screen.Width {
				t.Errorf("the quoted line %q lacks its prefix, or exceeds %d columns", printed, screen.Width)
			}
		}
		output := strings.ReplaceAll(line.String()+quote.String(), "\n", "")
		if !utf8.ValidString(output) || strings.ContainsFunc(output, isUnsafeRune) {
			t.Errorf("%q has a control character or invalid UTF-8", output)
		}
	})
}

func FuzzEscapeInvisibleIsReversible(f *testing.F) {
	f.Add("rm\u202e -rf\u00a0\u2800\ufe0f\x1b[2K\r\n\t\U000e0041")
	codePoint := regexp.MustCompile(`<U\+[0-9A-F]+>`)
	f.Fuzz(func(t *testing.T, text string) {
		escaped := EscapeInvisible(text)
		if strings.ContainsFunc(strings.NewReplacer("\n", "", "\t", "").Replace(escaped), isUnsafeRune) {
			t.Errorf("%q has a control character", escaped)
		}
		restored := codePoint.ReplaceAllStringFunc(escaped, func(match string) string {
			value, _ := strconv.ParseInt(strings.Trim(match, "<U+>"), 16, 32)
			return string(rune(value))
		})
		if utf8.ValidString(text) && !codePoint.MatchString(text) && restored != text {
			t.Errorf("%q decodes to %q", escaped, restored)
		}
	})
}

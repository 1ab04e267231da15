package hosts

import (
	"path/filepath"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

// The reference for QuoteShellWord is the shell parser.
func FuzzQuotedHookCommandParsesBack(f *testing.F) {
	f.Add("/home/Ann O'Lee/$HOME/{a,b}/*/creatura")
	f.Add("sh -c 'env A=1 creatura cell hook --tool claude' <(x) $((1/0)) ${a[1]/b} {1..3} ~+")
	setTempHome(f)
	f.Fuzz(func(t *testing.T, text string) {
		parseInvocations(text) // It accepts any text.
		if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
			return
		}
		program := "/" + filepath.ToSlash(text) + "/creatura"
		calls := parseInvocations(QuoteShellWord(program) + " cell hook --tool claude; exit 0")
		if len(calls) != 1 || calls[0].program() != program || !calls[0].isManaged() {
			t.Errorf("the invocations are %+v, expected one of %q", calls, program)
		}
	})
}

package web

import (
	"net/url"
	"strconv"
	"strings"
	"testing"
	"unicode"
)

// An accepted origin must be in the form that a browser sends, because requests are compared with it.
func FuzzParseOriginIsCanonical(f *testing.F) {
	for _, seed := range []string{
		"https://Desk.test:443/", "https://[::1]:8443", "https://desk.test:", "https://desk.test:0443",
		"https://desk.test:70000", "https://bücher.test", "https://" + strings.Repeat("a", 4000),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		origin, err := ParseOrigin(text)
		if err != nil || origin == "" {
			return
		}
		if again, err := ParseOrigin(origin); err != nil || again != origin {
			t.Errorf("%q parses to %q with error %v", origin, again, err)
		}
		parsed, err := url.Parse(origin)
		if err != nil {
			t.Fatal(err)
		}
		port, _ := strconv.ParseUint(parsed.Port(), 10, 16)
		hasValidPort := parsed.Port() == "" || parsed.Port() == strconv.FormatUint(port, 10) && port != 443
		isASCII := !strings.ContainsFunc(origin, func(character rune) bool { return character > unicode.MaxASCII })
		if !hasValidPort || strings.HasSuffix(origin, ":") || !isASCII || len(parsed.Hostname()) > 253 {
			t.Errorf("no browser sends the origin %.80q", origin)
		}
	})
}

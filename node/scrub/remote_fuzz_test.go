package scrub

import (
	"regexp"
	"testing"
)

func FuzzMaskRemoteURLKeepsTheRepositoryAndNoToken(f *testing.F) {
	f.Add("shop")
	f.Add("git@example.com:a/b.git?c#d")
	isName := regexp.MustCompile(`^[a-z]{1,12}$`).MatchString
	f.Fuzz(func(t *testing.T, name string) {
		MaskRemoteURL(name) // It accepts any text.
		if !isName(name) {
			return
		}
		const segment = "q7ZxK2mVb9RtL4wNc8HyD3fJ"
		for _, prefix := range []string{"https://example.com/", "git@example.com:", "ssh://git@example.com:22/"} {
			expected := prefix + Mask + "/" + name + ".git"
			if actual := MaskRemoteURL(prefix + segment + "/" + name + ".git"); actual != expected {
				t.Errorf("the masked URL is %q, expected %q", actual, expected)
			}
		}
	})
}

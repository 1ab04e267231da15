// Package scrub masks secrets in free text before it is stored.
//
// It applies the rules of gitleaks without its engine, whose initialization would add milliseconds to every hook. A
// rule is compiled when one of its keywords first appears in a text. URLs are parsed rather than matched.
package scrub

import (
	"cmp"
	"slices"
	"strings"
)

// Mask is the text that replaces a secret.
const Mask = "[secret]"

// A span is the byte range of a secret within a text.
type span struct{ start, end int }

// MaskSecrets returns text with each secret replaced by Mask.
func MaskSecrets(text string) string { return maskSpans(text, findSecrets(text)) }

func maskSpans(text string, secrets []span) string {
	if len(secrets) == 0 {
		return text
	}
	slices.SortFunc(secrets, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var masked strings.Builder
	offset := 0
	for _, secret := range secrets {
		if secret.start >= offset {
			masked.WriteString(text[offset:secret.start])
			masked.WriteString(Mask)
		}
		offset = max(offset, secret.end)
	}
	masked.WriteString(text[offset:])
	return masked.String()
}

// findSecrets returns the secrets in text, unordered and possibly overlapping.
func findSecrets(text string) []span {
	const minSecretBytes = 8
	if len(text) < minSecretBytes {
		return nil
	}
	return append(findRuleSecrets(text), findURLSecrets(text)...)
}

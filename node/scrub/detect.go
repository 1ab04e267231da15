package scrub

import (
	"slices"
	"strings"
)

// minWordBytes is the length of the shortest token that HasSecret recognizes outside a URL.
const minWordBytes = 16

// HasSecret reports whether the content of a file contains a credential. It is stricter than MaskSecrets, because
// source code has many short sample passwords. It is fast enough to run on every file of a directory.
func HasSecret(content string) bool { return hasSecretWord(content) || hasURLSecret(content) }

func hasSecretWord(content string) bool {
	for start := 0; start+minWordBytes <= len(content); {
		// Checking a candidate from its end skips most bytes of the content.
		index := start + minWordBytes - 1
		for index >= start && isTokenByte(content[index]) {
			index--
		}
		if index >= start {
			start = index + 1
			continue
		}
		end := start + minWordBytes
		for end < len(content) && isTokenByte(content[end]) {
			end++
		}
		if isSecretWord(content[:start], content[start:end]) {
			return true
		}
		start = end + 1
	}
	return false
}

func hasURLSecret(content string) bool {
	return slices.ContainsFunc(findURLSecrets(content), func(secret span) bool {
		const minPasswordBytes = 8
		value := content[secret.start:secret.end]
		isBadge := strings.HasSuffix(content[:secret.start], ".svg?token=") // A badge token is public.
		return len(value) >= minPasswordBytes && !isBadge && isRandom(value)
	})
}

func isTokenByte(c byte) bool { return isNameByte(c) || c == '+' || c == '/' || c == '~' }

// isSecretWord reports whether word is a secret, by its own format or by the text before it.
func isSecretWord(before, word string) bool {
	const contextBytes = 200
	if !isRandom(word) {
		return false
	}
	before = before[max(len(before)-contextBytes, 0):]
	if strings.Contains(before, "PRIVATE KEY-----") || strings.Contains(before, "PRIVATE KEY BLOCK-----") {
		return true
	}
	if hasAnySuffix(before, "Bearer ", "Authorization: Basic ") {
		return true
	}
	hasOperator := hasAnySuffix(strings.TrimRight(before, " \t\"'`"), "=", ":", "=>")
	if hasOperator && parseAssignment(before, word).isCertainSecret() {
		return true
	}
	return !isDigest(word) && len(findRuleSecrets(word)) > 0
}

package scrub

import (
	"slices"
	"strconv"
	"strings"
)

// A labelKind classifies a label, such as `api_key` or "the auth fix", by how likely a secret is to follow it.
type labelKind int

const (
	// publicLabel names something that is not secret: `auth_commit`, "cache key".
	publicLabel labelKind = iota
	// unknownLabel implies nothing about the value: "the auth fix".
	unknownLabel
	// ambiguousLabel names a secret in some contexts: `key`, `auth`, `signature`.
	ambiguousLabel
	// secretLabel names a secret: `api_key`, "the token for staging".
	secretLabel
	// passwordLabel names a secret that a user may have chosen, and so need not be random.
	passwordLabel
)

// splitWords returns the lower-case words of a phrase or an identifier.
func splitWords(label string) []string {
	var spaced strings.Builder
	for index := range len(label) {
		character := label[index]
		if !isLower(character) && !isUpper(character) {
			character = ' '
		}
		if index > 0 && isUpper(character) && isLower(label[index-1]) {
			spaced.WriteByte(' ')
		}
		spaced.WriteByte(character)
	}
	return strings.Fields(strings.ToLower(spaced.String()))
}

// classifyWords classifies a label by its last word and the qualifier before that.
func classifyWords(words []string) labelKind {
	if len(words) == 0 {
		return unknownLabel
	}
	lastWord := words[len(words)-1]
	qualifier := ""
	if len(words) > 1 {
		qualifier = words[len(words)-2]
	}
	switch lastWord {
	case "commit", "sha", "rev", "revision", "ref", "hash", "digest", "sum", "checksum", "fingerprint", "id", "uuid",
		"version", "name", "path", "file", "type", "pub", "issuer":
		return publicLabel
	case "auth", "authorization", "sig", "signature", "pass", "pwd":
		return ambiguousLabel
	case "credential", "credentials", "creds", "jwt", "pat":
		return secretLabel
	}
	switch {
	case hasAnySuffix(lastWord, "password", "passwd", "passphrase"):
		return passwordLabel
	case !hasAnySuffix(lastWord, "key", "token", "secret"):
		return unknownLabel
	}
	if lastWord != "key" && strings.HasSuffix(lastWord, "key") {
		qualifier = strings.TrimSuffix(lastWord, "key")
	}
	switch qualifier {
	case "public", "pub", "cache", "page", "next", "continuation", "idempotency", "primary", "foreign", "sort":
		return publicLabel
	case "api", "access", "secret", "private", "auth", "signing", "encryption", "master", "license", "app", "account":
		return secretLabel
	}
	if strings.HasSuffix(lastWord, "key") {
		return ambiguousLabel
	}
	return secretLabel
}

func hasAnySuffix(word string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(word, suffix) })
}

// An assignment is a label, an operator and a value: `token = VALUE`, "the token: VALUE", `"token", "VALUE"`.
type assignment struct {
	label labelKind
	// isListItem is set if only a comma, or an operator that assigns nothing, follows the label.
	isListItem bool
	// isVariable is set for `NAME=VALUE` and for a quoted value, which are configuration and not prose.
	isVariable bool
	value      string
}

// parseAssignment reads the label and the operator from the end of before, which is the text that precedes value.
func parseAssignment(before, value string) assignment {
	const maxLabelBytes = 80
	before = before[max(len(before)-maxLabelBytes, 0):]
	label := strings.TrimRight(before, " \t\r\n'\"`=>:|?,")
	operator := before[len(label):]
	start := len(label)
	for start > 0 && (isNameByte(label[start-1]) || label[start-1] == ' ') {
		start--
	}
	words := splitWords(label[start:])
	parsed := assignment{
		label:      classifyWords(words),
		isListItem: !strings.ContainsAny(operator, "=:"),
		isVariable: strings.ContainsAny(operator, `="'`),
		value:      value,
	}
	if parsed.label != unknownLabel {
		return parsed
	}
	// A suffix does not change what a name means: `API_KEY_PROD`, "the token for staging".
	name := label[max(start, strings.LastIndexByte(label, ' ')+1):]
	nameIndex := len(words) - len(splitWords(name))
	isConfigName := parsed.isVariable || !strings.ContainsAny(name, ".-")
	for index := 1; index < len(words); index++ {
		isSuffix := isConfigName && index > nameIndex
		if isSuffix || slices.Contains([]string{"for", "from", "is", "of", "to"}, words[index]) {
			kind := classifyWords(words[:index])
			if kind >= secretLabel || kind == ambiguousLabel && words[index-1] == "key" {
				parsed.label = max(parsed.label, kind)
			}
		}
	}
	return parsed
}

// isCertainSecret reports whether both the label and the format of the value indicate a secret.
func (a assignment) isCertainSecret() bool {
	const minLetterCount = 16
	if len(a.value) < minLetterCount && !strings.ContainsAny(a.value, "0123456789") {
		return false // an identifier with an acronym looks random at this length
	}
	return a.label >= secretLabel && !a.isListItem && a.isPossibleSecret() && isRandom(a.value)
}

// isPossibleSecret reports whether the label and the format of the value are consistent with a secret.
func (a assignment) isPossibleSecret() bool {
	switch {
	case a.label == publicLabel || a.isQualifiedIdentifier() || a.isNumber():
		return false
	case isDigest(a.value) && a.isListItem:
		return a.isVariable && a.label >= secretLabel
	case isDigest(a.value):
		return a.isVariable || a.label >= secretLabel
	case a.label >= secretLabel && !a.isListItem && !strings.HasPrefix(a.value, "/"):
		return true
	}
	return isRandom(a.value)
}

// isNumber reports whether the value is a numeric literal of at most 64 bits, other than a password.
func (a assignment) isNumber() bool {
	_, err := strconv.ParseInt(a.value, 0, 64)
	return err == nil && a.label != passwordLabel
}

// isQualifiedIdentifier reports whether the value is source code such as `x509.ParsePKCS8PrivateKey`.
func (a assignment) isQualifiedIdentifier() bool {
	const minTokenBytes = 16
	if !strings.Contains(a.value, ".") || strings.ContainsAny(a.value, "-=+/") {
		return false
	}
	for part := range strings.SplitSeq(a.value, ".") {
		if part == "" || isDigit(part[0]) || len(part) >= minTokenBytes && isRandom(part) {
			return false
		}
	}
	return a.label != passwordLabel || strings.Contains(strings.ToLower(a.value), "pass")
}

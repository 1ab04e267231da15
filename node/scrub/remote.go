package scrub

import "strings"

// MaskRemoteURL is like MaskSecrets, but also masks tokens in the path of a git remote URL in any form.
func MaskRemoteURL(remoteURL string) string {
	remoteURL = MaskSecrets(remoteURL)
	address := remoteURL
	separator := ":" // as in git@host:path
	if _, afterScheme, hasScheme := strings.Cut(remoteURL, schemeSeparator); hasScheme {
		address = afterScheme
		separator = "/"
	}
	authority := cutAtAny(address, separator+"/")
	resource, hasPath := strings.CutPrefix(address[len(authority):], separator)
	if !hasPath || len(authority) <= 1 {
		return remoteURL // a local path, which may start with a drive letter
	}
	path := strings.TrimRight(cutAtAny(resource, "?#"), "/")
	secrets := findRepositoryPathSecrets(path, len(remoteURL)-len(resource), true)
	return maskSpans(remoteURL, secrets)
}

// findRepositoryPathSecrets returns the random segments of a repository's path, which starts at offset. It excludes the
// last segment, which distinguishes repositories, and UUIDs, which identify projects. Hexadecimal segments are included
// only with isHexSecret.
func findRepositoryPathSecrets(path string, offset int, isHexSecret bool) []span {
	const minTokenBytes, minHexTokenBytes = 20, 32
	var secrets []span
	segments := strings.Split(path, "/")
	for _, segment := range segments[:len(segments)-1] {
		isToken := len(segment) >= minTokenBytes && !isDigest(segment) && isSingleWord(segment)
		isHexToken := isHexSecret && len(segment) >= minHexTokenBytes && isHex(segment)
		if (isToken || isHexToken) && isRandom(segment) {
			secrets = append(secrets, span{offset, offset + len(segment)})
		}
		offset += len(segment) + 1
	}
	return secrets
}

// isSingleWord reports whether segment is neither a host nor a lower-case name that separators divide into words.
func isSingleWord(segment string) bool {
	hasMixedCase := segment != strings.ToLower(segment) && segment != strings.ToUpper(segment)
	return !strings.ContainsAny(segment, ".:@") && (hasMixedCase || !strings.ContainsAny(segment, "-_"))
}

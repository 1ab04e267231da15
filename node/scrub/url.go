package scrub

import (
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"unicode"
)

const (
	schemeSeparator = "://"
	// urlDelimiters end a URL that is embedded in prose, markup or source code. Only userinfo may contain them.
	urlDelimiters = "\"'`<>()\\|,"
	// minURLTokenBytes is the length from which a random user name or path segment can be a token.
	minURLTokenBytes = 16
)

// findURLSecrets returns the secrets in the userinfo, path, query and fragment of each URL in text. A URL extends to
// the next white space or the next URL, so that no byte is parsed as part of two.
func findURLSecrets(text string) []span {
	var secrets []span
	offset := 0
	for {
		before, address, found := strings.Cut(text[offset:], schemeSeparator)
		if !found {
			return secrets
		}
		offset = len(text) - len(address)
		address, _, _ = strings.Cut(address, schemeSeparator)
		if end := strings.IndexFunc(address, unicode.IsSpace); end >= 0 {
			address = address[:end]
		}
		isWebScheme := hasAnySuffix(strings.ToLower(before), "http", "https", "ws", "wss")
		if end := findUserinfoEnd(address, isWebScheme); end >= 0 {
			secrets = append(secrets, findUserinfoSecrets(address[:end], offset)...)
			offset += end + 1
			address = address[end+1:]
		}
		secrets = append(secrets, findResourceSecrets(address, offset)...)
	}
}

// cutAtAny returns text up to the first of the characters in delimiters.
func cutAtAny(text, delimiters string) string {
	if end := strings.IndexAny(text, delimiters); end >= 0 {
		return text[:end]
	}
	return text
}

// findUserinfoEnd returns the index of the "@" that ends the userinfo in address, which follows "://", or -1.
//
// Users paste passwords without escaping them, so the userinfo may contain any character. It ends at the first "@"
// that a well-formed public or local host follows, or else at the last "@" that any host follows.
func findUserinfoEnd(address string, isWebScheme bool) int {
	authority := cutAtAny(address, "/?#"+urlDelimiters)
	if !strings.Contains(authority, "@") && isHostAndPort(address, isWebScheme) {
		return -1
	}
	user := cutAtAny(address, ":/?#\"'`)")
	if !strings.HasPrefix(address[len(user):], ":") {
		return strings.LastIndexByte(user, '@') // there is no password
	}
	end := -1
	for index := len(user); index < len(address); index++ {
		if address[index] != '@' {
			continue
		}
		host := cutAtAny(address[index+1:], "@/?#"+urlDelimiters)
		if strings.HasPrefix(address[index+1+len(host):], "@") || strings.HasPrefix(host, "sha256:") {
			continue
		}
		if isQualifiedHost(host) {
			return index
		}
		end = index
	}
	if strings.Contains(user, "@") {
		return strings.LastIndexByte(user, '@') // as in git@host:owner/repository@v1
	}
	return end
}

// isQualifiedHost reports whether authority is localhost, an IP address or a domain name, with an optional port.
func isQualifiedHost(authority string) bool {
	parsed, err := url.Parse("//" + strings.TrimRight(authority, ".;"))
	if err != nil {
		return false
	}
	host := parsed.Hostname()
	if _, err := netip.ParseAddr(host); err == nil || host == "localhost" {
		return true
	}
	_, topLevelDomain, found := strings.CutLast(host, ".")
	return found && len(topLevelDomain) >= 2 && strings.Trim(topLevelDomain, "abcdefghijklmnopqrstuvwxyz") == ""
}

// isHostAndPort reports whether address starts with HOST:PORT, and not with a user and a password like "1234/abc".
func isHostAndPort(address string, isWebScheme bool) bool {
	host, afterHost, _ := strings.Cut(address, ":")
	if strings.HasPrefix(host, "[") && !strings.HasPrefix(host, Mask) || host == "localhost" {
		return true
	}
	port := cutAtAny(afterHost, "/?#\"'`),>]")
	_, err := strconv.ParseUint(port, 10, 16)
	isTemplate := port == "%d" || strings.EqualFold(strings.Trim(port, "<${}"), "port") ||
		strings.HasPrefix(port, "$") && isPlaceholder(port)
	if host == "" || err != nil && !isTemplate {
		return false
	}
	beforeAt := cutAtAny(afterHost[len(port):], "@")
	if isTemplate || isQualifiedHost(host) || hasAnySuffix(beforeAt, "/") || strings.Contains(beforeAt, "=") {
		return true
	}
	isWebPath := isWebScheme && !strings.HasPrefix(beforeAt, "#") && !isRandom(beforeAt)
	containsJSONKey := strings.Contains(beforeAt, `":`)
	return isWebPath || containsJSONKey
}

// findUserinfoSecrets returns the password, and the user name if it is a token. userinfo starts at offset.
func findUserinfoSecrets(userinfo string, offset int) []span {
	var secrets []span
	user, password, _ := strings.Cut(userinfo, ":")
	if !isPlaceholder(password) {
		secrets = append(secrets, span{offset + len(user) + 1, offset + len(userinfo)})
	}
	if len(user) >= minURLTokenBytes && !strings.Contains(user, "@") && isRandom(user) {
		secrets = append(secrets, span{offset, offset + len(user)})
	}
	return secrets
}

// findResourceSecrets returns the secrets in resource, which is a URL from its host on and starts at offset.
// It splits the raw text, because url.URL keeps no offsets and a URL that does not parse can still contain a secret.
func findResourceSecrets(resource string, offset int) []span {
	resource = strings.TrimRight(cutAtAny(resource, urlDelimiters), ".;:!?")
	path := cutAtAny(resource, "?#;")
	secrets := findPathSecrets(path, offset)
	isFileURL := strings.HasPrefix(path, "/")
	repositoryEnd := strings.Index(path+"/", ".git/")
	if repositoryEnd >= 0 && !isFileURL {
		secrets = append(secrets, findRepositoryPathSecrets(path[:repositoryEnd], offset, false)...)
	}
	for index := len(path) + 1; index < len(resource); {
		parameter := cutAtAny(resource[index:], "&?#;")
		name, value, _ := strings.Cut(parameter, "=")
		if isSecretParameter(unescapeComponent(name), value) {
			secrets = append(secrets, span{offset + index + len(name) + 1, offset + index + len(parameter)})
		}
		index += len(parameter) + 1
	}
	return secrets
}

// findPathSecrets returns the random segments that follow one such as "token" or "webhooks". Other random segments
// identify documents. A token with a vendor's prefix is found by its rule.
func findPathSecrets(path string, offset int) []span {
	var secrets []span
	isTokenExpected := false
	for segment := range strings.SplitSeq(path, "/") {
		if isTokenExpected && len(segment) >= minURLTokenBytes && isRandom(segment) {
			secrets = append(secrets, span{offset, offset + len(segment)})
		}
		offset += len(segment) + 1
		switch strings.ToLower(segment) {
		case "token", "access_token", "key", "apikey", "api_key", "api-key", "secret", "webhook", "webhooks", "hooks":
			isTokenExpected = true
		default:
			// A numeric identifier may come between the two.
			isTokenExpected = isTokenExpected && strings.Trim(segment, "0123456789") == ""
		}
	}
	return secrets
}

func isSecretParameter(name, rawValue string) bool {
	const minTokenBytes = 8
	value := unescapeComponent(rawValue)
	if isPlaceholder(value) {
		return false
	}
	switch classifyWords(splitWords(name)) {
	case passwordLabel:
		return true
	case secretLabel:
		if len(value) >= minTokenBytes && (isRandom(value) || strings.ContainsAny(value, "0123456789")) {
			return true
		}
	case ambiguousLabel:
		if len(value) >= minURLTokenBytes && isRandom(value) {
			return true
		}
	}
	// An escaped value may be a URL itself. Only one level is decoded, which keeps the cost linear.
	return value != rawValue && len(findSecrets(strings.ReplaceAll(value, "%", "_"))) > 0
}

// unescapeComponent decodes percent escapes, and returns a malformed component unchanged.
func unescapeComponent(component string) string {
	unescaped, err := url.PathUnescape(component)
	if err != nil {
		return component
	}
	return unescaped
}

package checkout

import "strings"

// ParseLocalPath returns the path of remote, and whether it is a local path or a file URL. As in git, a colon before
// the first slash ends a host name, unless it follows a drive letter.
func ParseLocalPath(remote string) (path string, isLocal bool) {
	if path, ok := strings.CutPrefix(remote, "file://"); ok {
		return path, true
	}
	colonIndex := strings.Index(remote, ":")
	slashIndex := strings.IndexAny(remote, `/\`)
	hasDriveLetter := colonIndex == 1
	hasSlashBeforeColon := 0 <= slashIndex && slashIndex < colonIndex
	return remote, colonIndex < 0 || hasDriveLetter || (hasSlashBeforeColon && !strings.Contains(remote, "@"))
}

// NormalizeRemote reduces a remote URL to its lower-case host and path, so that its SSH and HTTPS forms are equal and
// contain no credentials. A local path is only trimmed.
func NormalizeRemote(remote string) string {
	remote = strings.TrimSpace(remote)
	if _, isLocal := ParseLocalPath(remote); isLocal {
		return remote
	}
	_, address, hasScheme := strings.Cut(remote, "://")
	pathSeparator := "/"
	if !hasScheme {
		address = remote
		pathSeparator = ":"
	}
	address = stripUserinfo(address, hasScheme)
	if queryIndex := strings.IndexAny(address, "?#"); queryIndex >= 0 {
		address = address[:queryIndex]
	}
	host, path, _ := strings.Cut(address, pathSeparator)
	if portIndex := strings.LastIndex(host, ":"); portIndex > strings.LastIndex(host, "]") {
		host = host[:portIndex]
	}
	name := strings.ToLower(host + "/" + strings.Trim(path, "/"))
	return strings.TrimSuffix(name, ".git")
}

// stripUserinfo removes the user and the password from address, which is a URL without its scheme. It does not use
// url.Parse, because a password may contain unescaped delimiters.
func stripUserinfo(address string, hasScheme bool) string {
	searched := address
	// Without a colon before the first slash there is no password, and a later @ belongs to the path or the query.
	authority, _, _ := strings.Cut(address, "/")
	if hasScheme && !strings.Contains(authority, ":") {
		searched = authority
	}
	return address[strings.LastIndex(searched, "@")+1:]
}

// MatchesRepo reports whether query is the URL of repo, its name, or the last path segments of its name.
func MatchesRepo(repo, query string) bool {
	repo = strings.ToLower(repo)
	query = strings.ToLower(NormalizeRemote(query))
	query = strings.TrimSuffix(strings.Trim(query, "/"), ".git")
	return repo == query || strings.HasSuffix(repo, "/"+query)
}

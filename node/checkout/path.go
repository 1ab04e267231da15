package checkout

import (
	"os"
	"path/filepath"
	"strings"

	"creatura/ledger/work"
)

// JoinAbsolute returns path, cleaned, and joined to base unless it is absolute.
func JoinAbsolute(base, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}

// NewAbsolutePath returns file as a work.Path without a repository, which is relative to the root of the file system.
// A relative file is resolved against directory.
func NewAbsolutePath(directory, file string) work.Path {
	slashPath := filepath.ToSlash(JoinAbsolute(directory, file))
	return work.Path{Path: strings.TrimPrefix(slashPath, "/")}
}

// NewAbsoluteGlob is like NewAbsolutePath, but appends "**" to a glob that is a directory or ends in a slash.
func NewAbsoluteGlob(directory, glob string) work.Path {
	if strings.HasSuffix(glob, "/") || isDirectory(JoinAbsolute(directory, glob)) {
		glob = filepath.Join(glob, "**")
	}
	return NewAbsolutePath(directory, glob)
}

func isDirectory(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// ToAbsolute is the inverse of NewAbsolutePath.
func ToAbsolute(path work.Path) string {
	return JoinAbsolute(string(filepath.Separator), filepath.FromSlash(path.Path))
}

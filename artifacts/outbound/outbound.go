// Package outbound decides which files may be sent to other cells. The CLI and the MCP server check every file with it.
//
// A creatura home and a creatura private key are never sent. A file that may contain a credential is sent only if
// the user names its path. The checks prevent accidents: they do not look into compressed or encrypted data.
package outbound

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// A HomeError reports an attempt to send a creatura home, a part of one, or a creatura private key.
type HomeError struct {
	// Path is the offending file or directory.
	Path string
	// IsKey is set if Path was recognized by its content, and not by its location.
	IsKey bool
}

func (e *HomeError) Error() string {
	if e.IsKey {
		return fmt.Sprintf("%s contains a creatura private key, which may never leave this computer", e.Path)
	}
	return fmt.Sprintf("%s is part of a creatura home, which may never leave this computer", e.Path)
}

// A Checker checks the files of one operation. It caches what it has read, and is not safe for concurrent use.
type Checker struct {
	home      string
	hasSecret func(text string) bool
	// isInHome caches isDirectoryInHome by absolute path.
	isInHome map[string]bool
	// homeFiles are the files and directories of home, including itself.
	homeFiles []fs.FileInfo
	// toolDirectories is the result of listToolDirectories.
	toolDirectories []string
	buffer          []byte
}

// New returns a checker for the cell whose data directory is home.
// hasSecret reports whether a text contains a credential.
func New(home string, hasSecret func(text string) bool) *Checker {
	return &Checker{
		home:            home,
		hasSecret:       hasSecret,
		isInHome:        map[string]bool{},
		homeFiles:       listHomeFiles(home),
		toolDirectories: listToolDirectories(),
	}
}

// NewCheckedReader checks a file, opened from path, that the user named explicitly. It returns a *HomeError if the file
// is part of a home, and otherwise a reader of the file that fails with a *HomeError at a private key.
func (c *Checker) NewCheckedReader(path string, file *os.File) (io.Reader, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	absolutePath, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	isInHome := c.isHomeFile(info)
	for _, candidate := range []string{absolutePath, resolveLinks(absolutePath)} {
		if !info.IsDir() {
			candidate = filepath.Dir(candidate)
		}
		isInHome = isInHome || c.isDirectoryInHome(candidate)
	}
	if isInHome {
		return nil, &HomeError{Path: path}
	}
	return NewReader(path, file), nil
}

// ContainsOwnHome reports whether the home of this cell is directory or is below it.
func (c *Checker) ContainsOwnHome(directory string) bool {
	absolutePath, err := filepath.Abs(directory)
	if err != nil {
		return false
	}
	relativePath, err := filepath.Rel(resolveLinks(absolutePath), resolveLinks(c.home))
	return err == nil && filepath.IsLocal(relativePath)
}

// resolveLinks returns path unchanged if it has no target in the file system, as for a pipe behind /dev/stdin.
func resolveLinks(path string) string {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return path
	}
	return resolved
}

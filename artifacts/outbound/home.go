package outbound

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// listHomeFiles returns home, its entries, and the entries of its subdirectories that contain plaintext, so that they
// are recognized behind a hard link, a bind mount or a redirected stdin. Private keys are recognized by content.
func listHomeFiles(home string) []fs.FileInfo {
	paths := []string{home}
	for _, subdirectory := range []string{".", "links", "store"} {
		// A directory that cannot be listed has no file that could be read by its name.
		entries, _ := os.ReadDir(filepath.Join(home, subdirectory))
		for _, entry := range entries {
			paths = append(paths, filepath.Join(home, subdirectory, entry.Name()))
		}
	}
	var files []fs.FileInfo
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && (info.IsDir() || info.Mode().IsRegular()) {
			files = append(files, info)
		}
	}
	return files
}

func (c *Checker) isHomeFile(info fs.FileInfo) bool {
	return slices.ContainsFunc(c.homeFiles, func(homeFile fs.FileInfo) bool { return os.SameFile(homeFile, info) })
}

// isDirectoryInHome reports whether the absolute path directory, or one of its ancestors, is a home.
func (c *Checker) isDirectoryInHome(directory string) bool {
	if isInHome, isCached := c.isInHome[directory]; isCached {
		return isInHome
	}
	parent := filepath.Dir(directory)
	isInHome := parent != directory && c.isDirectoryInHome(parent) || c.isHome(directory)
	c.isInHome[directory] = isInHome
	return isInHome
}

// isHome reports whether directory is the home of any cell, a renamed former home, or the data directory of a hub.
// A key file alone does not make it one: that may be an accidental copy in a project.
func (c *Checker) isHome(directory string) bool {
	info, err := os.Stat(directory)
	if err != nil || !info.IsDir() {
		return false
	}
	if c.isHomeFile(info) {
		return true
	}
	hasEntry := func(name string) bool {
		_, err := os.Lstat(filepath.Join(directory, name))
		return err == nil
	}
	if !slices.ContainsFunc([]string{"keys.lock", "store", "spool", "fleets"}, hasEntry) {
		return false
	}
	if hasEntry("keys.lock") && hasEntry("node.lock") {
		return true
	}
	return slices.ContainsFunc([]string{"cell.key", "owner.key", "request.key", "hub.key"}, func(name string) bool {
		return isKeyFile(filepath.Join(directory, name))
	})
}

func isKeyFile(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, keyWindowBytes))
	return err == nil && containsKey(decodeText(start))
}

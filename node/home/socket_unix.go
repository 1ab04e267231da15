//go:build unix

package home

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

const socketFile = "node.sock"

// maxSocketPathBytes is below the size of sun_path, which is 104 or 108 bytes depending on the operating system.
const maxSocketPathBytes = 100

// SocketPath returns the path of the node's socket, in a directory that only this user can access. That is the home,
// unless its path is too long.
func (h Home) SocketPath() (string, error) {
	resolvedHome, err := filepath.EvalSymlinks(string(h))
	if err != nil {
		return "", err
	}
	if path := filepath.Join(resolvedHome, socketFile); len(path) <= maxSocketPathBytes {
		return path, nil
	}
	directory, err := ensureSocketDirectory()
	if err != nil {
		return "", err
	}
	digest := sha256.Sum256([]byte(resolvedHome))
	return filepath.Join(directory, hex.EncodeToString(digest[:12])+".sock"), nil
}

// ensureSocketDirectory returns a private directory with a short path. It ignores TMPDIR, which can differ between the
// node and its clients.
func ensureSocketDirectory() (string, error) {
	directory := fmt.Sprintf("/tmp/creatura-%d", os.Getuid())
	_ = os.Mkdir(directory, 0o700) // It may exist already. The checks below apply in either case.
	info, err := os.Lstat(directory)
	if err != nil {
		return "", err
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	isOwned := ok && int(stat.Uid) == os.Getuid()
	if !isOwned || !info.IsDir() || info.Mode().Perm() != 0o700 {
		return "", fmt.Errorf("%s is not a directory with mode 0700 that this user owns; "+
			"remove it, or use a home with a shorter path", directory)
	}
	return directory, nil
}

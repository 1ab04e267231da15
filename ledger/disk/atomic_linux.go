package disk

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// descriptorDir is the only way for an unprivileged process to link an unnamed file.
const descriptorDir = "/proc/self/fd"

func createUnnamedFile(dir string) (*os.File, error) {
	if _, err := os.Stat(descriptorDir); err != nil {
		return nil, err
	}
	return os.OpenFile(dir, os.O_RDWR|unix.O_TMPFILE, 0o600)
}

// linkUnnamedFile gives file a temporary name in dir, and returns its path.
func linkUnnamedFile(file *os.File, dir string) (string, error) {
	descriptorPath := fmt.Sprintf("%s/%d", descriptorDir, file.Fd())
	tempPath := filepath.Join(dir, strings.Replace(tempFilePattern, "*", rand.Text(), 1))
	return tempPath, unix.Linkat(unix.AT_FDCWD, descriptorPath, unix.AT_FDCWD, tempPath, unix.AT_SYMLINK_FOLLOW)
}

//go:build unix

package disk

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// GetFreeBytes returns the space that is available to this user on the file system of dir.
func GetFreeBytes(dir string) (uint64, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); err != nil {
		return 0, err
	}
	return stat.Bavail * uint64(stat.Bsize), nil
}

// SyncDir makes the creation, renaming and removal of files in dir durable.
func SyncDir(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	syncErr := file.Sync()
	closeErr := file.Close()
	return errors.Join(syncErr, closeErr)
}

// IsFull reports whether err means that the file system has no space left.
func IsFull(err error) bool { return errors.Is(err, unix.ENOSPC) }

// RetryWhileInUse runs operation once, because only on Windows does an open file block other operations on it.
func RetryWhileInUse(operation func() error) error { return operation() }

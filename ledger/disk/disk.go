// Package disk provides file system primitives: atomic writes, free space checks, a size-limited log, and sequential
// I/O that limits its use of the page cache.
package disk

import (
	"errors"
	"fmt"
	"os"
)

// ErrFull means that a write was rejected to keep the disk from filling up.
var ErrFull = errors.New("the disk is nearly full")

// CheckFreeSpace returns ErrFull unless the file system of dir has requiredBytes free.
func CheckFreeSpace(dir string, requiredBytes uint64) error {
	freeBytes, err := GetFreeBytes(dir)
	if err != nil {
		return fmt.Errorf("measuring the free space at %s: %w", dir, err)
	}
	if freeBytes < requiredBytes {
		return fmt.Errorf(
			"%w: %d MiB are free at %s and %d are required; free some space and try again",
			ErrFull, freeBytes>>20, dir, requiredBytes>>20,
		)
	}
	return nil
}

// IsSameFile reports whether both paths exist and lead to one file, after symbolic links.
func IsSameFile(firstPath, secondPath string) bool {
	first, firstErr := os.Stat(firstPath)
	second, secondErr := os.Stat(secondPath)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// Owner is the user and group that own a file.
type Owner struct{ UserID, GroupID int }

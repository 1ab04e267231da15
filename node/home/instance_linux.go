package home

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// readFileIdentity combines the inode number with the birth time, which is zero where the file system has none.
func readFileIdentity(path string) (string, error) {
	var status unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_INO|unix.STATX_BTIME, &status)
	return fmt.Sprint(status.Ino, status.Btime.Sec, status.Btime.Nsec), err
}

package home

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// readFileIdentity combines the inode number with the birth time.
func readFileIdentity(path string) (string, error) {
	var status unix.Stat_t
	err := unix.Stat(path, &status)
	return fmt.Sprint(status.Ino, status.Btim.Nano()), err
}

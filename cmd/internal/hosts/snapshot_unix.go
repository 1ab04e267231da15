//go:build unix

package hosts

import (
	"os"
	"syscall"
)

func countHardLinks(file *os.File) (int, error) {
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	return int(info.Sys().(*syscall.Stat_t).Nlink), nil
}

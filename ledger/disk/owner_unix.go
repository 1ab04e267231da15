//go:build unix

package disk

import (
	"os"
	"syscall"
)

// FindOtherOwner returns the owner of path if this process runs as root and path belongs to another user, as under
// sudo. That user could not access the files that root creates there.
func FindOtherOwner(path string) (Owner, bool) {
	if os.Geteuid() != 0 {
		return Owner{}, false
	}
	info, err := os.Stat(path)
	if err != nil {
		return Owner{}, false
	}
	stat := info.Sys().(*syscall.Stat_t)
	return Owner{UserID: int(stat.Uid), GroupID: int(stat.Gid)}, stat.Uid != 0
}

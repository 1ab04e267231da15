package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

// Both functions are only hints. Neither waits for the disk, which would consume an I/O error that Sync must report.

func startWriteback(file *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(file.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}

func evictPages(file *os.File, offset, length int64) {
	_ = unix.Fadvise(int(file.Fd()), offset, length, unix.FADV_DONTNEED)
}

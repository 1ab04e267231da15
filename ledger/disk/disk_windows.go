package disk

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/windows"
)

const (
	inUseTimeout       = 2 * time.Second
	inUseRetryInterval = 5 * time.Millisecond
)

// GetFreeBytes returns the space that is available to this user on the file system of dir.
func GetFreeBytes(dir string) (uint64, error) {
	utf16Path, err := windows.UTF16PtrFromString(strings.TrimRight(dir, `\/`) + `\`) // A UNC path needs the separator.
	if err != nil {
		return 0, err
	}
	var freeBytes uint64
	err = windows.GetDiskFreeSpaceEx(utf16Path, &freeBytes, nil, nil)
	return freeBytes, err
}

// IsFull reports whether err means that the file system has no space left.
func IsFull(err error) bool {
	return errors.Is(err, windows.ERROR_DISK_FULL) || errors.Is(err, windows.ERROR_HANDLE_DISK_FULL)
}

// SyncDir makes the creation, renaming and removal of files in dir durable, where its file system and its permissions
// allow a directory to be flushed.
func SyncDir(dir string) error {
	err := FlushPath(dir)
	isUnsupported := errors.Is(err, errors.ErrUnsupported) || errors.Is(err, windows.ERROR_INVALID_FUNCTION) ||
		errors.Is(err, windows.ERROR_INVALID_PARAMETER)
	if isUnsupported || isInUse(err) {
		return nil
	}
	return err
}

// FlushPath writes the cached data of a file or directory to the disk. It avoids os.OpenFile, whose share mode would
// keep others from deleting the file meanwhile.
func FlushPath(path string) error {
	utf16Path, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return err
	}
	const shareMode = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	handle, err := windows.CreateFile(
		utf16Path, windows.GENERIC_WRITE, shareMode, nil, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err != nil {
		return &os.PathError{Op: "open", Path: path, Err: err}
	}
	defer windows.CloseHandle(handle)
	if err := windows.FlushFileBuffers(handle); err != nil {
		return &os.PathError{Op: "flush", Path: path, Err: err}
	}
	return nil
}

// RetryWhileInUse repeats operation, for up to inUseTimeout, while it fails because its file is open elsewhere. Any
// reader, such as a virus scanner, blocks a rename or a removal, and a rename in progress blocks a reader.
func RetryWhileInUse(operation func() error) error {
	deadline := time.Now().Add(inUseTimeout)
	for {
		err := operation()
		if !isInUse(err) || time.Now().After(deadline) {
			return err
		}
		time.Sleep(inUseRetryInterval)
	}
}

// isInUse includes ERROR_ACCESS_DENIED, with which a rename over an open file fails.
func isInUse(err error) bool {
	return errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_ACCESS_DENIED)
}

// ReadFileID returns the file system's number for file, which a copy does not inherit.
func ReadFileID(file *os.File) (string, error) {
	var info windows.ByHandleFileInformation
	if err := windows.GetFileInformationByHandle(windows.Handle(file.Fd()), &info); err != nil {
		return "", &os.PathError{Op: "GetFileInformationByHandle", Path: file.Name(), Err: err}
	}
	return fmt.Sprintf("%08x%08x%08x", info.VolumeSerialNumber, info.FileIndexHigh, info.FileIndexLow), nil
}

package badgerstore

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"golang.org/x/sys/windows"

	"creatura/ledger/disk"
)

// flushedFileCount is how many files of each type are flushed. Badger numbers them, and writes only to the last ones.
const flushedFileCount = 3

// flushDirectory makes a commit durable. On Windows, Badger's sync of a mapped file does nothing, and a write to a view
// is on disk only after FlushViewOfFile and then FlushFileBuffers.
func flushDirectory(dir string) error {
	var names []string
	for _, pattern := range []string{"*.vlog", "*.sst", "*.mem"} {
		matches := listMatchingFiles(dir, pattern)
		names = append(names, matches[max(0, len(matches)-flushedFileCount):]...)
	}
	for _, view := range listWritableViews() {
		if !slices.Contains(names, view.fileName) {
			continue
		}
		// Badger may unmap a view at any time, which hands its modified pages to the file's cache.
		if err := windows.FlushViewOfFile(view.address, 0); err != nil && slices.Contains(listWritableViews(), view) {
			return &fs.PathError{Op: "FlushViewOfFile", Path: filepath.Join(dir, view.fileName), Err: err}
		}
	}
	for _, name := range names {
		err := disk.FlushPath(filepath.Join(dir, name))
		isBeingDeleted := errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)
		if err != nil && !isBeingDeleted {
			return err
		}
	}
	return nil
}

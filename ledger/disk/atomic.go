package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

const tempFilePattern = ".creatura-*.tmp"

// WriteFile replaces the file at path with data, atomically and durably.
func WriteFile(path string, data []byte, perm fs.FileMode) error {
	file, err := CreateAtomic(path)
	if err != nil {
		return err
	}
	defer file.Abort()
	if _, err := file.Write(data); err != nil {
		return err
	}
	return file.Commit(perm)
}

// AtomicFile is a file that appears at Path only when it is committed. Where the system supports it, the file has no
// name until then, so that even a killed process leaves nothing behind.
type AtomicFile struct {
	*os.File
	// Path may be changed until Commit, within the same directory.
	Path string
	// tempPath is empty while the file has no name.
	tempPath string
}

// CreateAtomic creates a file that Commit moves to path. The caller must defer Abort.
func CreateAtomic(path string) (*AtomicFile, error) {
	dir := filepath.Dir(path)
	if file, err := createUnnamedFile(dir); err == nil {
		return &AtomicFile{File: file, Path: path}, nil
	}
	file, err := os.CreateTemp(dir, tempFilePattern)
	if err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			pathErr.Path = path // the temporary name means nothing to the user
		}
		return nil, err
	}
	return &AtomicFile{File: file, Path: path, tempPath: file.Name()}, nil
}

// Commit closes the file and durably moves it to Path, replacing any file there.
func (f *AtomicFile) Commit(perm fs.FileMode) error { return f.commitWith(perm, os.Rename) }

// CommitNew is Commit, but fails with fs.ErrExist if Path exists.
func (f *AtomicFile) CommitNew(perm fs.FileMode) error { return f.commitWith(perm, linkOrRename) }

// linkOrRename gives a file the name newPath unless that exists. It renames only if the file system has no hard links.
func linkOrRename(oldPath, newPath string) error {
	linkErr := os.Link(oldPath, newPath)
	if linkErr == nil {
		return nil
	}
	if _, err := os.Lstat(newPath); err == nil {
		return linkErr
	}
	return os.Rename(oldPath, newPath)
}

func (f *AtomicFile) commitWith(perm fs.FileMode, moveFile func(oldPath, newPath string) error) error {
	err := f.syncAndClose(perm)
	if err == nil {
		err = RetryWhileInUse(func() error { return moveFile(f.tempPath, f.Path) })
	}
	f.Abort() // a hard link leaves the temporary name in place
	if err != nil {
		return err
	}
	return SyncDir(filepath.Dir(f.Path))
}

// syncAndClose leaves the complete file at tempPath.
func (f *AtomicFile) syncAndClose(perm fs.FileMode) error {
	if err := f.Chmod(perm); err != nil {
		return err
	}
	if err := f.Sync(); err != nil {
		return err
	}
	if f.tempPath == "" {
		tempPath, err := linkUnnamedFile(f.File, filepath.Dir(f.Path))
		if err != nil {
			return err
		}
		f.tempPath = tempPath
	}
	return f.Close()
}

// Abort closes the file and removes its temporary name. It does not undo a commit.
func (f *AtomicFile) Abort() {
	_ = f.Close()
	if f.tempPath != "" {
		_ = os.Remove(f.tempPath)
	}
}

// RemoveTempFiles removes the uncommitted files that a killed process left in dir.
func RemoveTempFiles(dir string) error {
	names, err := fs.Glob(os.DirFS(dir), tempFilePattern)
	if err != nil {
		return err
	}
	var errs []error
	for _, name := range names {
		errs = append(errs, os.Remove(filepath.Join(dir, name)))
	}
	return errors.Join(errs...)
}

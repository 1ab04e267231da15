package hosts

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"creatura/ledger/codec"
	"creatura/ledger/disk"
)

// maxSymlinkDepth is Linux's limit on the links in one path.
const maxSymlinkDepth = 40

var errConcurrentWrite = errors.New("another process is modifying the file")

// fileSnapshot is the content and metadata of a file at the time it was read.
type fileSnapshot struct {
	// path has all symbolic links resolved, so that a write does not replace a link.
	path string
	// text is raw decoded by its byte order mark, which an editor may have added.
	text string
	raw  []byte // nil if the file does not exist
	mode fs.FileMode
	// isSymlink is set if the last component of the original path is a symbolic link.
	isSymlink    bool
	hasHardLinks bool
}

// loadSnapshot reads the file at path. A missing file is not an error.
func loadSnapshot(path string) (*fileSnapshot, error) {
	if !filepath.IsAbs(path) {
		return nil, errors.New("the settings directory is not an absolute path (is HOME set?)")
	}
	resolvedPath, err := resolveSymlinks(path, maxSymlinkDepth)
	if err != nil {
		return nil, err
	}
	_, err = os.Readlink(path)
	snapshot := &fileSnapshot{path: resolvedPath, mode: 0o600, isSymlink: err == nil}
	info, err := os.Stat(resolvedPath)
	if errors.Is(err, fs.ErrNotExist) {
		return snapshot, nil
	}
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", resolvedPath)
	}
	snapshot.mode = info.Mode().Perm()
	return snapshot, snapshot.readContent()
}

// readContent reads the file once, so that raw and text are consistent.
func (s *fileSnapshot) readContent() error {
	file, err := os.Open(s.path)
	if err != nil {
		return err
	}
	defer file.Close()
	linkCount, err := countHardLinks(file)
	if err != nil {
		return err
	}
	s.hasHardLinks = linkCount > 1
	raw := bytes.NewBuffer([]byte{})
	s.text, err = codec.ReadText(io.TeeReader(file, raw))
	s.raw = raw.Bytes()
	return err
}

// resolveSymlinks is filepath.EvalSymlinks for a path that may not exist: it follows a dangling link to its target.
func resolveSymlinks(path string, remainingDepth int) (string, error) {
	resolvedPath, err := filepath.EvalSymlinks(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return resolvedPath, err
	}
	// filepath.Dir and Join would evaluate ".." lexically, which is wrong after a link.
	const separator = string(filepath.Separator)
	directory, name := filepath.Split(strings.TrimRight(filepath.FromSlash(path), separator))
	if name == "" || remainingDepth == 0 {
		return "", fmt.Errorf("resolve symbolic links in %s: %w", path, err)
	}
	directory, err = resolveSymlinks(directory, remainingDepth)
	if err != nil {
		return "", err
	}
	path = filepath.Join(directory, name)
	target, err := os.Readlink(path)
	if errors.Is(err, fs.ErrNotExist) {
		return path, nil
	}
	if err != nil {
		return filepath.EvalSymlinks(path)
	}
	if !filepath.IsAbs(target) {
		target = directory + separator + target
	}
	return resolveSymlinks(target, remainingDepth-1)
}

// createParentDirectory creates the directory that contains path, or the target of a dangling link to it.
func createParentDirectory(path string) error {
	directory, err := resolveSymlinks(filepath.Dir(path), maxSymlinkDepth)
	if err != nil {
		return err
	}
	return os.MkdirAll(directory, 0o700)
}

// verifyUnchanged fails with errConcurrentWrite if the file differs from what was read.
func (s *fileSnapshot) verifyUnchanged() error {
	current, err := loadSnapshot(s.path)
	if err != nil {
		return err
	}
	if !bytes.Equal(current.raw, s.raw) {
		return errConcurrentWrite
	}
	return nil
}

// write replaces the content and keeps all links. It fails with errConcurrentWrite if the snapshot is stale.
func (s *fileSnapshot) write(data []byte) error {
	if s.hasHardLinks {
		return s.writeInPlace(data)
	}
	if err := createParentDirectory(s.path); err != nil {
		return err
	}
	output, err := disk.CreateAtomic(s.path)
	if err != nil {
		return err
	}
	defer output.Abort()
	if _, err := output.Write(data); err != nil {
		return err
	}
	// Most tools take no lock, so the slow sync precedes the comparison to keep the race window short.
	if err := output.Sync(); err != nil {
		return err
	}
	if err := s.verifyUnchanged(); err != nil {
		return err
	}
	return output.Commit(s.mode)
}

// writeInPlace keeps the inode, which a rename would separate from the file's other names.
func (s *fileSnapshot) writeInPlace(data []byte) error {
	if err := s.verifyUnchanged(); err != nil {
		return err
	}
	file, err := os.OpenFile(s.path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Write(data); err != nil {
		return err
	}
	if err := file.Truncate(int64(len(data))); err != nil {
		return err
	}
	return file.Sync()
}

// remove deletes the file unless it changed since it was read.
func (s *fileSnapshot) remove() error {
	if err := s.verifyUnchanged(); err != nil {
		return err
	}
	return os.Remove(s.path)
}

func (s *fileSnapshot) isLinked() bool { return s.isSymlink || s.hasHardLinks }

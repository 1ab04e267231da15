// Package archive converts a directory to a tar stream and back. An archive comes from another cell and is untrusted:
// no entry can write or link outside the target directory.
package archive

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"creatura/artifacts/outbound"
	"creatura/ledger/disk"
)

// MediaType is the media type of an archive.
const MediaType = "application/x-tar"

// Pack writes directory to w as a tar archive. It follows no symbolic link. It omits what tree does not admit, special
// files, and links whose target is outside directory, and records each omission in tree.
func Pack(directory string, w io.Writer, tree *outbound.Tree) error {
	root, err := os.OpenRoot(directory)
	if err != nil {
		return err
	}
	defer root.Close()
	writer := tar.NewWriter(w)
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		return packEntry(writer, root, tree, name, entry)
	})
	if err != nil {
		return err
	}
	return writer.Close()
}

// packEntry returns fs.SkipDir for an omitted directory.
func packEntry(writer *tar.Writer, root *os.Root, tree *outbound.Tree, name string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	header := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime()}
	switch {
	case entry.IsDir():
		if !tree.AdmitDirectory(name) {
			return fs.SkipDir
		}
		header.Typeflag = tar.TypeDir
		return writer.WriteHeader(header)
	case entry.Type().IsRegular():
		isAdmitted, err := tree.AdmitFile(name)
		if err != nil || !isAdmitted {
			return err
		}
		header.Typeflag = tar.TypeReg
		header.Size = info.Size()
		return packFile(writer, root, header)
	case entry.Type() == fs.ModeSymlink && isLocalLink(root, name):
		target, err := root.Readlink(name)
		if err != nil {
			return err
		}
		header.Typeflag = tar.TypeSymlink
		header.Linkname = filepath.ToSlash(target)
		return writer.WriteHeader(header)
	}
	tree.Omit(name, outbound.ReasonUnsupported)
	return nil
}

// packFile writes only the first header.Size bytes of a file that grows concurrently, such as a log.
func packFile(writer *tar.Writer, root *os.Root, header *tar.Header) error {
	file, err := root.Open(header.Name)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := writer.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.CopyN(writer, outbound.NewReader(header.Name, file), header.Size)
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%s was truncated while it was read", header.Name)
	}
	return err
}

// isLocalLink reports whether the symbolic link at name stays within root, both lexically and after resolving the other
// links in its target.
func isLocalLink(root *os.Root, name string) bool {
	target, err := root.Readlink(name)
	if err != nil {
		return false
	}
	isAbsolute := filepath.IsAbs(target) || path.IsAbs(filepath.ToSlash(target))
	if isAbsolute || !filepath.IsLocal(filepath.Join(filepath.Dir(name), target)) {
		return false
	}
	_, err = root.Stat(name)
	return err == nil || errors.Is(err, fs.ErrNotExist) && filepath.IsLocal(target)
}

// Unpack extracts an archive of sizeBytes into directory, which must be new and empty.
func Unpack(r io.Reader, sizeBytes uint64, directory string) error {
	root, err := os.OpenRoot(directory)
	if err != nil {
		return err
	}
	defer root.Close()
	reader := tar.NewReader(r)
	remainingBytes := sizeBytes // The header of a sparse file can declare more than the archive contains.
	var links []*tar.Header
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return createLinks(root, links)
		}
		if err != nil {
			return err
		}
		if !filepath.IsLocal(header.Name) || uint64(header.Size) > remainingBytes {
			return newUnsafeEntryError(header)
		}
		remainingBytes -= uint64(header.Size)
		switch header.Typeflag {
		case tar.TypeDir:
			err = root.MkdirAll(header.Name, 0o700|fs.FileMode(header.Mode).Perm())
		case tar.TypeReg:
			err = unpackFile(reader, root, header)
		case tar.TypeSymlink:
			links = append(links, header) // Links are created last, so that no file is written through one.
		default:
			err = newUnsafeEntryError(header)
		}
		if err != nil {
			return err
		}
	}
}

func newUnsafeEntryError(header *tar.Header) error {
	return fmt.Errorf("unsafe archive entry %.200q: not a regular file, or outside the target directory", header.Name)
}

func unpackFile(r io.Reader, root *os.Root, header *tar.Header) error {
	if err := root.MkdirAll(path.Dir(header.Name), 0o777); err != nil {
		return err
	}
	file, err := root.OpenFile(header.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600|fs.FileMode(header.Mode)&0o755)
	if err != nil {
		return err
	}
	_, copyErr := io.Copy(disk.NewWriteBehindWriter(file), r)
	closeErr := file.Close()
	if err := errors.Join(copyErr, closeErr); err != nil {
		return err
	}
	return root.Chtimes(header.Name, header.ModTime, header.ModTime)
}

// createLinks validates the links only after all exist, because one link can change the target of another.
func createLinks(root *os.Root, links []*tar.Header) error {
	for _, link := range links {
		if err := root.Symlink(filepath.FromSlash(link.Linkname), link.Name); err != nil {
			return err
		}
	}
	for _, link := range links {
		if !isLocalLink(root, link.Name) {
			return newUnsafeEntryError(link)
		}
	}
	return nil
}

// Package artifacts encrypts, stores and transfers shared files.
//
// The ledger has only a file's record. Its content is a blob: ciphertext in a regular file that is named by its own
// SHA-256. Any peer may store or forward a blob, because only the recipients have the key and the name authenticates
// the content. A cell keeps blobs in a [Store], and a hub in a [HubStore], which adds a quota and an expiry.
package artifacts

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"creatura/ledger/disk"
	"creatura/ledger/entry"
	"creatura/ledger/id"
)

const (
	// partialSuffix marks the file of an incomplete transfer.
	partialSuffix = ".partial"
	// partialTTL is how long an incomplete transfer is kept after its last write.
	partialTTL = 7 * 24 * time.Hour
	// reservedDiskBytes stay free, so that blobs never take the space that the ledger needs.
	reservedDiskBytes = 256 << 20
	// spaceCheckBytes is how much a blobWriter writes between two checks of the free space.
	spaceCheckBytes = 16 << 20
	// copyBlockBytes lets a decryptingWriter decrypt each block without copying it.
	copyBlockBytes = sealedChunkBytes
)

// Store is a directory of blobs. A file gets the name of its hash only when it is complete.
// A Store is safe for concurrent use.
type Store struct {
	directory string

	mu sync.Mutex
	// blobLocks has a channel for each locked blob. Unlocking closes it.
	blobLocks map[id.Hash]chan struct{}
	// isEvicting has the blobs for which Evict is running.
	isEvicting map[id.Hash]bool
}

// OpenStore opens the store in directory, and creates the directory if necessary.
func OpenStore(directory string) (*Store, error) {
	if err := os.MkdirAll(directory, 0o700); err != nil {
		return nil, err
	}
	store := &Store{directory: directory, blobLocks: map[id.Hash]chan struct{}{}, isEvicting: map[id.Hash]bool{}}
	return store, disk.RemoveTempFiles(directory)
}

func (s *Store) blobPath(hash id.Hash) string { return filepath.Join(s.directory, hash.String()) }

func (s *Store) partialPath(hash id.Hash) string { return s.blobPath(hash) + partialSuffix }

// lockBlob waits for exclusive access to the files of one blob. The caller must call unlockBlob unless it fails.
func (s *Store) lockBlob(ctx context.Context, hash id.Hash) error {
	for {
		s.mu.Lock()
		unlocked, isLocked := s.blobLocks[hash]
		if !isLocked {
			s.blobLocks[hash] = make(chan struct{})
		}
		s.mu.Unlock()
		if !isLocked {
			return nil
		}
		select {
		case <-unlocked:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *Store) unlockBlob(hash id.Hash) {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.blobLocks[hash])
	delete(s.blobLocks, hash)
}

// Has reports whether the store has a complete file for hash. It does not verify the content.
func (s *Store) Has(hash id.Hash) bool {
	_, err := os.Stat(s.blobPath(hash))
	return err == nil
}

// StoredBlob is a complete or partial blob in a store. Its Size is the number of bytes on disk.
type StoredBlob struct {
	Blob
	// UsedAt is the time of the last write or, in a cell, of the last Read.
	UsedAt    time.Time
	IsPartial bool
}

// List returns all complete and partial blobs. After an error, it also returns those that it has found.
func (s *Store) List() ([]StoredBlob, error) {
	files, err := os.ReadDir(s.directory)
	var blobs []StoredBlob
	for _, file := range files {
		name, isPartial := strings.CutSuffix(file.Name(), partialSuffix)
		var hash id.Hash
		if hash.UnmarshalText([]byte(name)) != nil {
			continue
		}
		info, err := file.Info()
		if err != nil {
			continue // The file was removed concurrently.
		}
		blob := Blob{Hash: hash, Size: uint64(info.Size())}
		blobs = append(blobs, StoredBlob{Blob: blob, UsedAt: info.ModTime(), IsPartial: isPartial})
	}
	return blobs, err
}

// Add encrypts plaintext with a new key, and stores the blob durably. The file's Metadata is empty.
func (s *Store) Add(plaintext io.Reader) (*File, error) {
	output, err := disk.CreateAtomic(filepath.Join(s.directory, "blob"))
	if err != nil {
		return nil, err
	}
	defer output.Abort()

	file := &File{key: entry.NewSecret()}
	hasher := sha256.New()
	diskWriter := &blobWriter{output: disk.NewWriteBehindWriter(output.File), directory: s.directory}
	writer := newAsyncWriter(io.MultiWriter(hasher, diskWriter))
	err = sealStream(&file.key, plaintext, writer)
	closeErr := writer.Close()
	if err != nil {
		return nil, err
	}
	if closeErr != nil {
		return nil, closeErr
	}
	file.Blob = Blob{Hash: id.Hash(hasher.Sum(nil)), Size: diskWriter.writtenBytes}
	output.Path = s.blobPath(file.Blob.Hash)
	return file, output.Commit(0o600)
}

// blobWriter writes a blob of unknown size. It fails with disk.ErrFull once less than reservedDiskBytes are free.
type blobWriter struct {
	output          io.Writer
	directory       string
	writtenBytes    uint64
	nextCheckOffset uint64
}

func (w *blobWriter) Write(data []byte) (int, error) {
	if w.writtenBytes >= w.nextCheckOffset {
		if err := disk.CheckFreeSpace(w.directory, reservedDiskBytes); err != nil {
			return 0, err
		}
		w.nextCheckOffset = w.writtenBytes + spaceCheckBytes
	}
	count, err := w.output.Write(data)
	w.writtenBytes += uint64(count)
	return count, err
}

// Remove deletes the complete and the partial file of a blob.
func (s *Store) Remove(hash id.Hash) error {
	blobErr := os.RemoveAll(s.blobPath(hash))
	partialErr := os.RemoveAll(s.partialPath(hash))
	return errors.Join(blobErr, partialErr)
}

// verifyAndSync flushes the file at path to disk. It fails with ErrCorrupt unless the file's SHA-256 is expected.
func verifyAndSync(path string, expected id.Hash) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0) // Windows flushes only a writable handle.
	if err != nil {
		return err
	}
	defer file.Close()
	hasher := sha256.New()
	if err := copyBlocks(hasher, disk.NewUncachedReader(file)); err != nil {
		return err
	}
	if id.Hash(hasher.Sum(nil)) != expected {
		return ErrCorrupt
	}
	return file.Sync()
}

// isMissingOrCorrupt reports whether an error of verifyAndSync is about the blob, and is not an I/O failure.
func isMissingOrCorrupt(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrCorrupt)
}

func copyBlocks(w io.Writer, r io.Reader) error {
	// The wrapper hides os.File.WriteTo, which would ignore the buffer and copy 32 KiB at a time.
	_, err := io.CopyBuffer(w, struct{ io.Reader }{r}, make([]byte, copyBlockBytes))
	return err
}

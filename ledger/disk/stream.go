package disk

import (
	"io"
	"os"
)

const (
	// hintChunkBytes is the unit in which a file is written back and evicted from the page cache.
	hintChunkBytes = 4 << 20
	// cachedWindowBytes is how much of a file stays cached behind the current offset.
	cachedWindowBytes = 16 << 20
)

// sequentialFile reads or writes a file once, in order. It evicts what it has passed from the page cache, so that a
// large file does not displace other data.
type sequentialFile struct {
	file   *os.File
	offset int64
	// writebackOffset and evictionOffset are where the next hint of each kind starts.
	writebackOffset int64
	evictionOffset  int64
}

// WriteBehindWriter starts writeback as it goes, so that the final Sync of a large file has little to wait for.
type WriteBehindWriter struct{ *sequentialFile }

// NewWriteBehindWriter returns a writer at the current offset of file.
func NewWriteBehindWriter(file *os.File) WriteBehindWriter {
	return WriteBehindWriter{newSequentialFile(file)}
}

// Reset empties the file, and continues at its start.
func (w WriteBehindWriter) Reset() error {
	if err := w.file.Truncate(0); err != nil {
		return err
	}
	*w.sequentialFile = sequentialFile{file: w.file}
	_, err := w.file.Seek(0, io.SeekStart)
	return err
}

// NewUncachedReader returns a reader at the current offset of file, which leaves little of it in the page cache.
func NewUncachedReader(file *os.File) io.Reader { return newSequentialFile(file) }

func newSequentialFile(file *os.File) *sequentialFile {
	offset, _ := file.Seek(0, io.SeekCurrent) // a wrong offset affects only the hints
	return &sequentialFile{file: file, offset: offset, writebackOffset: offset, evictionOffset: offset}
}

func (s *sequentialFile) Write(data []byte) (int, error) {
	n, err := s.file.Write(data)
	s.advanceOffset(n)
	if s.offset-s.writebackOffset >= hintChunkBytes {
		startWriteback(s.file, s.writebackOffset, hintChunkBytes)
		s.writebackOffset += hintChunkBytes
	}
	return n, err
}

func (s *sequentialFile) Read(buffer []byte) (int, error) {
	n, err := s.file.Read(buffer)
	s.advanceOffset(n)
	return n, err
}

func (s *sequentialFile) advanceOffset(byteCount int) {
	s.offset += int64(byteCount)
	for s.offset-s.evictionOffset >= cachedWindowBytes+hintChunkBytes {
		evictPages(s.file, s.evictionOffset, hintChunkBytes)
		s.evictionOffset += hintChunkBytes
	}
}

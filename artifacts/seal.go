package artifacts

import (
	"crypto/cipher"
	"encoding/binary"
	"errors"
	"io"

	"creatura/ledger/entry"
	"creatura/ledger/work"
)

// A blob is a sequence of chunks, each sealed with its index in the nonce. The last chunk is always shorter than
// ChunkBytes, and may be empty. Its nonce has a flag, so truncation at a chunk boundary is detected.
const (
	ChunkBytes       = work.BlobChunkBytes
	sealedChunkBytes = ChunkBytes + work.BlobTagBytes

	contentLabel = "file content"
)

// ErrCorrupt means that the content of a blob does not match its size, its hash or its authentication tags.
var ErrCorrupt = errors.New("the copy is corrupt")

// chunkCipher seals or opens the chunks of one blob, in order.
type chunkCipher struct {
	aead       cipher.AEAD
	chunkIndex uint64
}

// advanceNonce returns the nonce of the next chunk. It is unique because each file has its own key.
func (c *chunkCipher) advanceNonce(isLast bool) []byte {
	nonce := make([]byte, c.aead.NonceSize())
	binary.BigEndian.PutUint64(nonce[3:], c.chunkIndex)
	c.chunkIndex++
	if isLast {
		nonce[11] = 1
	}
	return nonce
}

// readChunk fills buffer, and returns a shorter chunk only at io.EOF. Unlike with io.ReadFull, a source that fails with
// io.ErrUnexpectedEOF is distinguishable from one that ends.
func readChunk(r io.Reader, buffer []byte) ([]byte, error) {
	filledBytes := 0
	for filledBytes < len(buffer) {
		count, err := r.Read(buffer[filledBytes:])
		filledBytes += count
		if err == io.EOF {
			break
		}
		if err != nil && filledBytes < len(buffer) {
			return nil, err
		}
	}
	return buffer[:filledBytes], nil
}

// sealStream encrypts plaintext to blob.
func sealStream(key *entry.Secret, plaintext io.Reader, blob io.Writer) error {
	chunks := chunkCipher{aead: key.Cipher(contentLabel)}
	buffer := make([]byte, ChunkBytes, sealedChunkBytes)
	for {
		chunk, err := readChunk(plaintext, buffer)
		if err != nil {
			return err
		}
		isLast := len(chunk) < len(buffer)
		nonce := chunks.advanceNonce(isLast)
		sealedChunk := chunks.aead.Seal(chunk[:0], nonce, chunk, nil) //nolint:gosec // The nonce is a counter.
		if _, err := blob.Write(sealedChunk); err != nil || isLast {
			return err
		}
	}
}

// openStream decrypts blob to plaintext. It writes a chunk only after authenticating it.
func openStream(key *entry.Secret, blob io.Reader, plaintext io.Writer) error {
	writer := newDecryptingWriter(key, plaintext)
	if err := copyBlocks(writer, blob); err != nil {
		return err
	}
	return writer.Close()
}

// decryptingWriter decrypts the blob that is written to it, and passes on each chunk after authenticating it. It drops
// everything from the first invalid chunk on, which only Close reports.
type decryptingWriter struct {
	chunks    chunkCipher
	plaintext io.Writer
	// pending is the start of an incomplete sealed chunk. Its array is also the buffer for each chunk's plaintext.
	pending   []byte
	isCorrupt bool
}

func newDecryptingWriter(key *entry.Secret, plaintext io.Writer) *decryptingWriter {
	return &decryptingWriter{
		chunks:    chunkCipher{aead: key.Cipher(contentLabel)},
		plaintext: plaintext,
		pending:   make([]byte, 0, sealedChunkBytes),
	}
}

// Write copies data only where it is not aligned to whole chunks.
func (w *decryptingWriter) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		sealedChunk := rest[:min(len(rest), sealedChunkBytes-len(w.pending))]
		rest = rest[len(sealedChunk):]
		if len(sealedChunk) < sealedChunkBytes {
			w.pending = append(w.pending, sealedChunk...)
			sealedChunk = w.pending
		}
		if len(sealedChunk) < sealedChunkBytes {
			break
		}
		if err := w.openChunk(sealedChunk); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

// Close decrypts the last chunk. It returns ErrCorrupt if any chunk was invalid.
func (w *decryptingWriter) Close() error {
	if err := w.openChunk(w.pending); err != nil {
		return err
	}
	if w.isCorrupt {
		return ErrCorrupt
	}
	return nil
}

// openChunk returns only the errors of w.plaintext.
func (w *decryptingWriter) openChunk(sealedChunk []byte) error {
	w.pending = w.pending[:0]
	nonce := w.chunks.advanceNonce(len(sealedChunk) < sealedChunkBytes)
	chunk, err := w.chunks.aead.Open(w.pending, nonce, sealedChunk, nil)
	w.isCorrupt = w.isCorrupt || err != nil
	if w.isCorrupt {
		return nil
	}
	_, err = w.plaintext.Write(chunk)
	return err
}

package artifacts

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"os"
	"testing"

	"creatura/gossip/rpc"
)

// stagingBuffer is an in-memory StagingWriter.
type stagingBuffer struct{ bytes.Buffer }

func (b *stagingBuffer) Reset() error {
	b.Buffer.Reset()
	return nil
}

func readStaged(t *testing.T, store *Store, file *File, holders ...rpc.Peer) ([]byte, error) {
	var plaintext stagingBuffer
	err := store.ReadStaged(t.Context(), file, func() []rpc.Peer { return holders }, ignoreProgress, &plaintext)
	return plaintext.Bytes(), err
}

func TestReadStagedDecryptsDuringDownload(t *testing.T) {
	file, ciphertext := addFile(t, newTestStore(t), generateBytes(4*ChunkBytes))
	listHolders := func() []rpc.Peer { return []rpc.Peer{newHolder(t, file, ciphertext)} }
	var plaintext stagingBuffer
	onProgress := func(doneBytes, _ uint64) error {
		if expected := int(doneBytes/sealedChunkBytes) * ChunkBytes; plaintext.Len() != expected {
			t.Errorf("%d bytes are decrypted after %d were received, expected %d", plaintext.Len(), doneBytes, expected)
		}
		return nil
	}
	requireNoError(t, newTestStore(t).ReadStaged(t.Context(), file, listHolders, onProgress, &plaintext))
}

func TestReadStagedReturnsPlaintextFromAnySource(t *testing.T) {
	for _, sizeBytes := range []int{0, 1, ChunkBytes, 3*ChunkBytes - 1} {
		expected := generateBytes(sizeBytes)
		sharerStore := newTestStore(t)
		file, ciphertext := addFile(t, sharerStore, expected)
		resumingStore := newTestStore(t)
		partialPath := resumingStore.partialPath(file.Blob.Hash)
		requireNoError(t, os.WriteFile(partialPath, ciphertext[:len(ciphertext)/2], 0o600))
		stores := map[string]*Store{"local copy": sharerStore, "download": newTestStore(t), "resumption": resumingStore}
		for name, store := range stores {
			actual, err := readStaged(t, store, file, newHolder(t, file, ciphertext))
			if err != nil || !bytes.Equal(actual, expected) {
				t.Errorf("%s of %d bytes: read %d bytes, error %v", name, sizeBytes, len(actual), err)
			}
		}
	}
}

func TestReadStagedTruncatesOversizedPartialFile(t *testing.T) {
	file, ciphertext := addFile(t, newTestStore(t), generateBytes(1000))
	store := newTestStore(t)
	requireNoError(t, os.WriteFile(store.partialPath(file.Blob.Hash), append(bytes.Clone(ciphertext), 0), 0o600))
	_, err := readStaged(t, store, file, newHolder(t, file, ciphertext))
	requireNoError(t, err)
	requireNoError(t, verifyAndSync(store.blobPath(file.Blob.Hash), file.Blob.Hash))
}

func TestReadStagedDiscardsCorruptAndForgedContent(t *testing.T) {
	expected := generateBytes(2*ChunkBytes + 100)
	file, ciphertext := addFile(t, newTestStore(t), expected)
	var forged bytes.Buffer
	requireNoError(t, sealStream(&file.key, bytes.NewReader(make([]byte, len(expected))), &forged))
	corruptions := generateCorruptions(ciphertext)
	corruptions["forged with the key"] = forged.Bytes()
	for name, corruptCiphertext := range corruptions {
		corruptHolder := newHolder(t, file, corruptCiphertext)
		if _, err := readStaged(t, newTestStore(t), file, corruptHolder); !errors.Is(err, ErrCorrupt) {
			t.Errorf("%s: error = %v, expected ErrCorrupt", name, err)
		}
		actual, err := readStaged(t, newTestStore(t), file, corruptHolder, newHolder(t, file, ciphertext))
		if err != nil || !bytes.Equal(actual, expected) {
			t.Errorf("%s, then a valid holder: %d bytes, error %v; expected the plaintext", name, len(actual), err)
		}
	}
}

func TestReadStagedRejectsInvalidChunkUnderMatchingHash(t *testing.T) {
	file, ciphertext := addFile(t, newTestStore(t), generateBytes(2*ChunkBytes))
	ciphertext[0] ^= 1
	file.Blob.Hash = sha256.Sum256(ciphertext)
	if _, err := readStaged(t, newTestStore(t), file, newHolder(t, file, ciphertext)); !errors.Is(err, ErrCorrupt) {
		t.Errorf("error = %v, expected ErrCorrupt", err)
	}
}

package artifacts

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"creatura/gossip/rpc"
	"creatura/ledger/codec"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/ledgertest"
	"creatura/ledger/work"
)

var requireNoError = ledgertest.RequireNoError

func generateBytes(sizeBytes int) []byte {
	data := make([]byte, sizeBytes)
	_, _ = rand.NewChaCha8([32]byte{byte(sizeBytes)}).Read(data)
	return data
}

func newTestStore(t testing.TB) *Store {
	store, err := OpenStore(t.TempDir())
	requireNoError(t, err)
	return store
}

// addFile returns the new file and its ciphertext.
func addFile(t testing.TB, store *Store, plaintext []byte) (*File, []byte) {
	file, err := store.Add(bytes.NewReader(plaintext))
	requireNoError(t, err)
	ciphertext, err := os.ReadFile(store.blobPath(file.Blob.Hash))
	requireNoError(t, err)
	return file, ciphertext
}

func readFile(t *testing.T, store *Store, file *File, holders ...rpc.Peer) ([]byte, error) {
	var plaintext bytes.Buffer
	err := store.Read(t.Context(), file, func() []rpc.Peer { return holders }, ignoreProgress, &plaintext)
	return plaintext.Bytes(), err
}

// fakePeer is an in-memory rpc.Peer.
type fakePeer struct {
	serve func(method string, body []byte, w io.Writer) bool
	// maxResponseBytes truncates each response, unless it is 0.
	maxResponseBytes int
	transferredBytes int
}

func (p *fakePeer) Call(_ context.Context, method string, body []byte) (io.ReadCloser, error) {
	var response bytes.Buffer
	p.serve(method, body, &response)
	if p.maxResponseBytes > 0 {
		response.Truncate(min(response.Len(), p.maxResponseBytes))
	}
	p.transferredBytes += len(body) + response.Len()
	return io.NopCloser(&response), nil
}

// newHolder returns a peer that serves ciphertext as the blob of file.
func newHolder(t *testing.T, file *File, ciphertext []byte) *fakePeer {
	store := newTestStore(t)
	requireNoError(t, os.WriteFile(store.blobPath(file.Blob.Hash), ciphertext, 0o600))
	return &fakePeer{serve: store.Serve}
}

// generateCorruptions returns invalid variants of ciphertext, which must have at least three chunks.
func generateCorruptions(ciphertext []byte) map[string][]byte {
	flipped := bytes.Clone(ciphertext)
	flipped[len(flipped)/2] ^= 1
	chunks := slices.Collect(slices.Chunk(ciphertext, sealedChunkBytes))
	return map[string][]byte{
		"flipped bit":          flipped,
		"truncated":            ciphertext[:len(ciphertext)-1],
		"truncated at a chunk": ciphertext[:2*sealedChunkBytes],
		"extended":             append(bytes.Clone(ciphertext), 0),
		"repeated chunk":       slices.Concat(chunks[0], ciphertext),
		"swapped chunks":       slices.Concat(chunks[1], chunks[0], ciphertext[2*sealedChunkBytes:]),
		"empty":                nil,
	}
}

func TestReadRejectsCorruptBlobAndTriesNextHolder(t *testing.T) {
	expected := generateBytes(2*ChunkBytes + 100)
	file, ciphertext := addFile(t, newTestStore(t), expected)
	for name, corruptCiphertext := range generateCorruptions(ciphertext) {
		t.Run(name, func(t *testing.T) {
			store := newTestStore(t)
			corruptHolder := newHolder(t, file, corruptCiphertext)
			actual, err := readFile(t, store, file, corruptHolder)
			if !errors.Is(err, ErrCorrupt) || len(actual) > 0 || store.Has(file.Blob.Hash) {
				t.Errorf("corrupt holder: %d bytes, error %v; expected none, and ErrCorrupt", len(actual), err)
			}

			requireNoError(t, os.WriteFile(store.blobPath(file.Blob.Hash), corruptCiphertext, 0o600))
			actual, err = readFile(t, store, file)
			if !errors.Is(err, ErrCorrupt) || len(actual) > 0 {
				t.Errorf("corrupt local copy: %d bytes, error %v; expected none, and ErrCorrupt", len(actual), err)
			}

			actual, err = readFile(t, store, file, corruptHolder, newHolder(t, file, ciphertext))
			if err != nil || !bytes.Equal(actual, expected) {
				t.Errorf("valid second holder: %d bytes, error %v; expected the plaintext", len(actual), err)
			}

			// The authentication tags detect the corruption without the hash.
			err = openStream(&file.key, bytes.NewReader(corruptCiphertext), io.Discard)
			if !errors.Is(err, ErrCorrupt) {
				t.Errorf("openStream: error = %v, expected ErrCorrupt", err)
			}
		})
	}
}

func TestAddAndReadRoundTripAtChunkBoundaries(t *testing.T) {
	store := newTestStore(t)
	for _, sizeBytes := range []int{0, 1, ChunkBytes - 1, ChunkBytes, ChunkBytes + 1, 3 * ChunkBytes} {
		expected := generateBytes(sizeBytes)
		file, ciphertext := addFile(t, store, expected)
		actual, err := readFile(t, store, file)
		if err != nil || !bytes.Equal(actual, expected) {
			t.Errorf("size %d: read %d bytes, error %v", sizeBytes, len(actual), err)
		}
		if plainBytes := work.ComputePlaintextBytes(uint64(len(ciphertext))); plainBytes != uint64(sizeBytes) {
			t.Errorf("size %d: PlainSize = %d", sizeBytes, plainBytes)
		}
	}
}

func TestAddRejectsTruncatedSource(t *testing.T) {
	source := io.MultiReader(bytes.NewReader(generateBytes(10)), iotest.ErrReader(io.ErrUnexpectedEOF))
	if _, err := newTestStore(t).Add(source); err == nil {
		t.Error("Add accepted a source that failed with io.ErrUnexpectedEOF")
	}
}

func TestReadResumesFromAnotherHolder(t *testing.T) {
	expected := generateBytes(8 * ChunkBytes)
	file, ciphertext := addFile(t, newTestStore(t), expected)
	firstHolder := newHolder(t, file, ciphertext)
	firstHolder.maxResponseBytes = 6 * ChunkBytes
	secondHolder := newHolder(t, file, ciphertext)
	actual, err := readFile(t, newTestStore(t), file, firstHolder, secondHolder)
	if err != nil || !bytes.Equal(actual, expected) || secondHolder.transferredBytes > 3*ChunkBytes {
		t.Errorf("the second holder sent %d bytes, error %v", secondHolder.transferredBytes, err)
	}
}

func TestReadRestartsAfterCorruptPartialFile(t *testing.T) {
	expected := generateBytes(8 * ChunkBytes)
	file, ciphertext := addFile(t, newTestStore(t), expected)
	store := newTestStore(t)
	requireNoError(t, os.WriteFile(store.partialPath(file.Blob.Hash), generateBytes(1000), 0o600))
	actual, err := readFile(t, store, file, newHolder(t, file, ciphertext))
	if err != nil || !bytes.Equal(actual, expected) {
		t.Errorf("read %d bytes, error %v; expected the plaintext", len(actual), err)
	}
}

func TestUnwrapRequiresMatchingRecipientAndBlob(t *testing.T) {
	recipient := ledgertest.NewKeys(t)
	file, _ := addFile(t, newTestStore(t), nil)
	file.Name = "report.txt"
	keyWraps, err := file.WrapKey(map[id.Cell]*identity.PublicKey{recipient.Cell(): &recipient.Public.Encryption})
	requireNoError(t, err)
	keyWrap := keyWraps[recipient.Cell()]
	record := file.NewArtifact()
	if actual := UnwrapFile(record, keyWrap, recipient); actual == nil || actual.Name != file.Name {
		t.Errorf("Unwrap = %+v, expected the name %q", actual, file.Name)
	}
	if bytes.Contains(codec.Encode(record), []byte(file.Name)) {
		t.Error("the record contains the name in plaintext")
	}
	if UnwrapFile(record, keyWrap, ledgertest.NewKeys(t)) != nil {
		t.Error("Unwrap succeeded with the keys of another cell")
	}
	record.Blob[0]++
	if UnwrapFile(record, keyWrap, recipient) != nil {
		t.Error("Unwrap succeeded for another blob")
	}
}

func TestTrimKeepsLastValidCopy(t *testing.T) {
	store := newTestStore(t)
	file, ciphertext := addFile(t, store, generateBytes(1000))
	for name, cells := range map[string][]rpc.Peer{
		"no peer":      nil,
		"corrupt copy": {newHolder(t, file, ciphertext[1:])},
		"no copy":      {&fakePeer{serve: newTestStore(t).Serve}},
	} {
		result, err := store.Trim(t.Context(), 0, cells)
		if err != nil || result.RemovedCount != 0 || !store.Has(file.Blob.Hash) {
			t.Fatalf("%s: Trim = %+v, %v; expected no removal", name, result, err)
		}
	}
}

func TestConcurrentEvictionsKeepOneCopy(t *testing.T) {
	firstStore := newTestStore(t)
	file, ciphertext := addFile(t, firstStore, generateBytes(1000))
	secondStore := newTestStore(t)
	requireNoError(t, os.WriteFile(secondStore.blobPath(file.Blob.Hash), ciphertext, 0o600))

	// The barrier delays each response until both are computed.
	var barrier, evictions sync.WaitGroup
	barrier.Add(2)
	for store, otherStore := range map[*Store]*Store{firstStore: secondStore, secondStore: firstStore} {
		peer := &fakePeer{serve: func(method string, body []byte, w io.Writer) bool {
			isServed := otherStore.Serve(method, body, w)
			barrier.Done()
			barrier.Wait()
			return isServed
		}}
		evictions.Go(func() { _ = store.Evict(t.Context(), file.Blob.Hash, []rpc.Peer{peer}) })
	}
	evictions.Wait()
	if !firstStore.Has(file.Blob.Hash) && !secondStore.Has(file.Blob.Hash) {
		t.Error("both copies were evicted")
	}
}

func FuzzOpenStream(f *testing.F) {
	var key entry.Secret
	var ciphertext bytes.Buffer
	requireNoError(f, sealStream(&key, strings.NewReader("content"), &ciphertext))
	f.Add(ciphertext.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		err := openStream(&key, bytes.NewReader(data), io.Discard)
		if err == nil && !bytes.Equal(data, ciphertext.Bytes()) {
			t.Fatal("openStream accepted modified ciphertext")
		}
	})
}

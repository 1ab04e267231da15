package artifacts

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"creatura/gossip/rpc"
	"creatura/ledger/codec"
	"creatura/ledger/disk"
	"creatura/ledger/id"
)

// The errors of a failed fetch, besides ErrCorrupt.
var (
	ErrUnavailable = errors.New("no computer or hub that is online has a copy")
	ErrExpired     = errors.New("the hub's copy has expired, and no computer that is online has one")
	ErrInterrupted = errors.New("the transfer was interrupted")
)

const (
	// reconnectTimeout is how long an interrupted fetch waits for a holder to become reachable.
	reconnectTimeout   = 5 * time.Second
	fetchRetryInterval = reconnectTimeout / 20
	// maxTransferFactor bounds the bytes after which a fetch still retries, as a multiple of the blob's size.
	maxTransferFactor = 4
)

// interruptedError matches ErrInterrupted, and has the message of its cause.
type interruptedError struct{ cause error }

func (e interruptedError) Error() string   { return e.cause.Error() }
func (e interruptedError) Unwrap() []error { return []error{ErrInterrupted, e.cause} }

// annotateError appends to err the messages of the peers that did not respond.
func annotateError(err error, timeouts []error) error {
	if len(timeouts) == 0 {
		return err
	}
	messages := make([]string, len(timeouts))
	for index, timeout := range timeouts {
		messages[index] = timeout.Error()
	}
	return fmt.Errorf("%w (%s)", err, strings.Join(messages, ", "))
}

// ProgressFunc receives the progress of a transfer. An error aborts the transfer.
type ProgressFunc func(doneBytes, totalBytes uint64) error

// Read writes the plaintext of file to w. If the store has no valid blob, it downloads one from the first holder that
// does. It writes nothing before it has verified the hash of the whole blob.
func (s *Store) Read(
	ctx context.Context, file *File, listHolders func() []rpc.Peer, onProgress ProgressFunc, w io.Writer,
) error {
	blobFile, err := s.openBlob(ctx, &download{store: s, blob: file.Blob, onProgress: onProgress}, listHolders)
	if err != nil {
		return err
	}
	defer blobFile.Close()
	return openStream(&file.key, disk.NewUncachedReader(blobFile), w)
}

// StagingWriter is an output that its owner discards unless the operation that writes it succeeds.
type StagingWriter interface {
	io.Writer
	// Reset discards everything that was written.
	Reset() error
}

// ReadStaged is like Read, but decrypts a download as it arrives. The content of w is verified only if it returns nil.
func (s *Store) ReadStaged(
	ctx context.Context, file *File, listHolders func() []rpc.Peer, onProgress ProgressFunc, w StagingWriter,
) error {
	var decrypter *decryptingWriter
	transfer := &download{store: s, blob: file.Blob, onProgress: onProgress}
	transfer.onAttempt = func() (io.Writer, error) {
		// Any recipient can forge authentic chunks, so the plaintext of a failed attempt is never reused.
		decrypter = newDecryptingWriter(&file.key, w)
		return decrypter, w.Reset()
	}
	blobFile, err := s.openBlob(ctx, transfer, listHolders)
	if err != nil {
		return err
	}
	defer blobFile.Close()
	if decrypter != nil {
		return decrypter.Close()
	}
	return openStream(&file.key, disk.NewUncachedReader(blobFile), w)
}

// openBlob opens a verified copy of the blob of transfer, and runs transfer first if necessary.
func (s *Store) openBlob(ctx context.Context, transfer *download, listHolders func() []rpc.Peer) (*os.File, error) {
	blob := transfer.blob
	if err := s.lockBlob(ctx, blob.Hash); err != nil {
		return nil, err
	}
	defer s.unlockBlob(blob.Hash)
	path := s.blobPath(blob.Hash)
	err := verifyAndSync(path, blob.Hash)
	if isMissingOrCorrupt(err) {
		// A corrupt copy stays on disk until a valid one replaces it.
		hasCorruptCopy := errors.Is(err, ErrCorrupt)
		err = transfer.fetchWithRetry(ctx, listHolders)
		if hasCorruptCopy && errors.Is(err, ErrUnavailable) {
			err = ErrCorrupt
		}
	}
	if err != nil {
		return nil, err
	}
	_ = os.Chtimes(path, time.Time{}, time.Now()) // The time affects only the order of eviction.
	return os.Open(path)
}

// download is the state of one fetch. It appends to the blob's partial file, so it resumes from any holder, also after
// a restart.
type download struct {
	store      *Store
	blob       Blob
	onProgress ProgressFunc
	// onAttempt, if set, returns a writer that receives the blob from its start, as far as the next attempt gets.
	onAttempt func() (io.Writer, error)
	// receivedBytes is the total over all attempts.
	receivedBytes uint64
	// interruptedAt is when the last interrupted attempt stopped delivering bytes.
	interruptedAt time.Time
	// localErr is a failure in this process, after which no other holder is tried.
	localErr error
}

// abortFetch records err as a local failure, and returns it.
func (d *download) abortFetch(err error) error {
	d.localErr = err
	return err
}

// fetchWithRetry retries for reconnectTimeout after each interrupted attempt that made progress.
func (d *download) fetchWithRetry(ctx context.Context, listHolders func() []rpc.Peer) error {
	var retryDeadline time.Time
	for {
		previousBytes := d.receivedBytes
		timeouts, err := d.tryHolders(ctx, listHolders())
		if err == nil || d.localErr != nil || ctx.Err() != nil {
			return errors.Join(d.localErr, ctx.Err())
		}
		if errors.Is(err, ErrCorrupt) {
			return annotateError(err, timeouts)
		}
		hasProgress := d.receivedBytes > previousBytes && d.receivedBytes < maxTransferFactor*d.blob.Size
		if errors.Is(err, ErrInterrupted) && hasProgress {
			retryDeadline = d.interruptedAt.Add(reconnectTimeout)
		}
		if retryDeadline.IsZero() {
			return annotateError(err, timeouts)
		}
		if time.Now().After(retryDeadline) {
			return annotateError(ErrInterrupted, timeouts)
		}
		select {
		case <-time.After(fetchRetryInterval):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// tryHolders tries each holder once, until one delivers the blob. If none does, it returns an error for each holder
// that timed out, and the first of ErrInterrupted, ErrCorrupt, ErrExpired and ErrUnavailable that applies.
func (d *download) tryHolders(ctx context.Context, holders []rpc.Peer) ([]error, error) {
	var timeouts []error
	failure := ErrUnavailable
	for _, holder := range holders {
		err := d.fetchFromHolder(ctx, holder)
		if rpc.IsUnresponsive(err) {
			timeouts = append(timeouts, err)
		}
		switch {
		case err == nil || d.localErr != nil || ctx.Err() != nil:
			return nil, err
		case errors.Is(err, ErrInterrupted):
			failure = ErrInterrupted
		case errors.Is(err, ErrCorrupt) && !errors.Is(failure, ErrInterrupted):
			failure = err
		case hasErrorCode(err, codeExpired) && errors.Is(failure, ErrUnavailable):
			failure = ErrExpired
		}
	}
	return timeouts, failure
}

func (d *download) fetchFromHolder(ctx context.Context, holder rpc.Peer) error {
	partialPath := d.store.partialPath(d.blob.Hash)
	var offset uint64
	if info, err := os.Stat(partialPath); err == nil {
		offset = min(uint64(info.Size()), d.blob.Size)
	}
	response, err := holder.Call(ctx, MethodGet, codec.Encode(blobRequest{Hash: d.blob.Hash, Offset: offset}))
	if err != nil {
		return err
	}
	defer response.Close()
	var sizeBytes uint64
	if err := rpc.ReadResponse(response, &sizeBytes); err != nil {
		return err
	}
	if sizeBytes != d.blob.Size {
		return ErrCorrupt
	}
	if err := disk.CheckFreeSpace(d.store.directory, sizeBytes-offset+reservedDiskBytes); err != nil {
		return d.abortFetch(err)
	}

	err = d.appendToPartial(response, offset)
	if errors.Is(err, ErrCorrupt) {
		if err := os.Remove(partialPath); err != nil {
			return d.abortFetch(err)
		}
		if offset > 0 {
			return d.fetchFromHolder(ctx, holder) // The corrupt bytes may have come from another holder.
		}
	}
	if err != nil {
		return err
	}
	if err := os.Rename(partialPath, d.store.blobPath(d.blob.Hash)); err != nil {
		return d.abortFetch(err)
	}
	return nil
}

// appendToPartial completes the partial file from offset, and verifies its hash. It does not sync the file, because
// every operation that relies on a copy calls verifyAndSync first.
func (d *download) appendToPartial(response io.Reader, offset uint64) error {
	file, err := os.OpenFile(d.store.partialPath(d.blob.Hash), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return d.abortFetch(err)
	}
	defer file.Close()
	var output io.Writer = file
	consumer := io.Discard
	if d.onAttempt != nil {
		consumer, err = d.onAttempt()
		if err != nil {
			return d.abortFetch(err)
		}
	}
	hasher := sha256.New()
	if err := copyBlocks(io.MultiWriter(hasher, consumer), io.LimitReader(file, int64(offset))); err != nil {
		return d.abortFetch(err)
	}
	// Only a complete file can have bytes after offset. Truncating an empty one would make ext4 flush it on close.
	if offset == d.blob.Size {
		if err := file.Truncate(int64(offset)); err != nil {
			return d.abortFetch(err)
		}
	}
	// Early writeback would compete for the disk with the consumer's output, which is about to be synced.
	if d.onAttempt == nil {
		output = disk.NewWriteBehindWriter(file)
	}

	writer := newAsyncWriter(io.MultiWriter(hasher, output))
	err = d.copyResponse(io.MultiWriter(writer, consumer), response, offset)
	closeErr := writer.Close()
	if closeErr != nil && d.localErr == nil {
		return d.abortFetch(closeErr)
	}
	if err != nil {
		if timeout, isTimeout := errors.AsType[*rpc.UnresponsiveError](err); isTimeout {
			d.interruptedAt = time.Now().Add(-timeout.Silence)
		} else {
			d.interruptedAt = time.Now()
		}
		return err
	}
	if id.Hash(hasher.Sum(nil)) != d.blob.Hash {
		return ErrCorrupt
	}
	return nil
}

// copyResponse copies the bytes from offset to the end of the blob. After a read error, it keeps the bytes that it has
// received and returns an interruptedError.
func (d *download) copyResponse(w io.Writer, response io.Reader, offset uint64) error {
	buffer := make([]byte, copyBlockBytes)
	for offset < d.blob.Size {
		count, readErr := io.ReadFull(response, buffer[:min(copyBlockBytes, d.blob.Size-offset)])
		offset += uint64(count)
		d.receivedBytes += uint64(count)
		if _, err := w.Write(buffer[:count]); err != nil {
			return d.abortFetch(err)
		}
		if err := d.onProgress(offset, d.blob.Size); err != nil {
			return d.abortFetch(err)
		}
		if readErr != nil {
			return interruptedError{readErr}
		}
	}
	return nil
}

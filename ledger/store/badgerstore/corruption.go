package badgerstore

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/table"
	"github.com/dgraph-io/badger/v4/y"
	"github.com/dgraph-io/ristretto/v2/z"

	"creatura/ledger/store"
)

const (
	// corruptionMarkerName is the file that makes Open fail. It contains the error that revealed the corruption.
	corruptionMarkerName = "damaged"
	// maxVerifiedAtOpenBytes is the total size of the tables whose blocks Open verifies. Of the remaining tables it
	// verifies only the index.
	maxVerifiedAtOpenBytes = 32 << 20
)

func newCorruptionError(cause error) error { return fmt.Errorf("%w: %w", store.ErrCorrupt, cause) }

func (e *engine) MarkCorrupt(cause error) error {
	if !e.isReopenRequired.Swap(true) {
		// If the marker cannot be written, the corruption is detected again.
		_ = os.WriteFile(filepath.Join(e.dir, corruptionMarkerName), []byte(cause.Error()), 0o600)
	}
	return fmt.Errorf("%w; %w", cause, store.ErrReopenRequired)
}

func (e *engine) markIfCorrupt(err error) error {
	if errors.Is(err, store.ErrCorrupt) {
		return e.MarkCorrupt(err)
	}
	return err
}

func (e *engine) checkCorruptionMarker() error {
	if message, err := os.ReadFile(filepath.Join(e.dir, corruptionMarkerName)); err == nil {
		return newCorruptionError(errors.New(string(message)))
	}
	return nil
}

// VerifyChecksums verifies every table, one at a time. Badger's own reads treat a corrupt block as an empty one.
func (e *engine) VerifyChecksums() error {
	paths, err := e.listTablePaths()
	if err != nil {
		return err
	}
	for _, path := range paths {
		verifyErr := readAndVerifyTable(path)
		if verifyErr == nil {
			continue
		}
		// A compaction may have deleted the table while it was read.
		currentPaths, err := e.listTablePaths()
		if err != nil {
			return err
		}
		if slices.Contains(currentPaths, path) {
			return e.markIfCorrupt(verifyErr)
		}
	}
	return nil
}

func (e *engine) listTablePaths() ([]string, error) {
	gen, err := e.acquireGeneration()
	if err != nil {
		return nil, err
	}
	defer gen.release()
	var paths []string
	for _, info := range gen.Tables() {
		paths = append(paths, table.NewFilename(info.ID, gen.path))
	}
	return paths, nil
}

// readAndVerifyTable does not map the file, because a concurrent compaction truncates the tables that it deletes.
func readAndVerifyTable(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return classifyReadError(err)
	}
	return verifyTable(data, true)
}

// mapAndVerifyTable reads only the pages that it verifies. Badger must not have the file open.
func mapAndVerifyTable(path string, includeBlocks bool) error {
	mapped, err := z.OpenMmapFile(path, os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	const noTruncation = -1
	verifyErr := verifyTable(mapped.Data, includeBlocks)
	closeErr := mapped.Close(noTruncation)
	return errors.Join(verifyErr, closeErr)
}

// verifyTable checks a table's index and, if includeBlocks is set, its blocks.
func verifyTable(data []byte, includeBlocks bool) (err error) {
	defer func() {
		if recover() != nil {
			err = newCorruptionError(errors.New("a table is truncated or overwritten"))
		}
	}()
	opened, err := table.OpenInMemoryTable(data, 0, &table.Options{})
	if err == nil && includeBlocks {
		err = opened.VerifyChecksum()
	}
	if err != nil {
		return newCorruptionError(err)
	}
	return nil
}

// verifyDirectory must precede badger.Open. Badger deletes all tables if its own manifest is missing, and a truncated
// table makes it panic in a goroutine that cannot be recovered.
func verifyDirectory(dir string) error {
	badgerManifest, err := readBadgerManifest(dir)
	if err != nil {
		return err
	}
	var totalBytes int64
	for tableID := range badgerManifest.Tables {
		path := table.NewFilename(tableID, dir)
		info, err := os.Stat(path)
		if err != nil {
			return classifyReadError(err)
		}
		if info.Size() == 0 {
			return newCorruptionError(fmt.Errorf("table %s is empty", path))
		}
		totalBytes += info.Size()
		if err := mapAndVerifyTable(path, totalBytes <= maxVerifiedAtOpenBytes); err != nil {
			return err
		}
	}
	return nil
}

// readBadgerManifest returns an empty manifest if dir has neither a manifest nor tables.
func readBadgerManifest(dir string) (badger.Manifest, error) {
	path := filepath.Join(dir, badger.ManifestFilename)
	// Reading the whole file first distinguishes an I/O error from a parse error.
	_, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) && len(listMatchingFiles(dir, "*.sst")) == 0 {
		return badger.Manifest{}, nil
	}
	if err != nil {
		return badger.Manifest{}, classifyReadError(err)
	}
	file, err := os.Open(path)
	if err != nil {
		return badger.Manifest{}, err
	}
	defer file.Close()
	badgerManifest, _, err := badger.ReplayManifestFile(file, 0, badger.Options{})
	if err != nil {
		return badger.Manifest{}, newCorruptionError(err)
	}
	return badgerManifest, nil
}

// classifyReadError reports the absence of a required file as corruption, and returns any other error unchanged.
func classifyReadError(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return newCorruptionError(err)
	}
	return err
}

// classifyOpenError marks the errors of badger.Open that prove corruption. Any other, such as a resource limit,
// leaves the store usable. It compares text, because Badger does not wrap errors.
func classifyOpenError(err error) error {
	corruptionMessages := []string{
		y.ErrChecksumMismatch.Error(),
		badger.ErrEncryptionKeyMismatch.Error(),
		badger.ErrInvalidDataKeyID.Error(),
		badger.ErrTruncateNeeded.Error(),
		"err: " + io.EOF.Error(), // the key registry is truncated
	}
	for _, message := range corruptionMessages {
		if strings.Contains(err.Error(), message) {
			return newCorruptionError(err)
		}
	}
	if strings.Contains(err.Error(), syscall.EFBIG.Error()) {
		return errors.New("the file size limit is too low for the store; raise it with `ulimit -f unlimited`")
	}
	return err
}

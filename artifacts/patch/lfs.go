package patch

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"creatura/artifacts/outbound"
	"creatura/ledger/disk"
)

// The pointer format and the storage layout are those of Git LFS's docs/spec.md.
const (
	maxLFSPointerBytes = 1024
	lfsDirectoryName   = "lfs"
)

// An lfsFile is the content that a pointer refers to: its object id, and where it is stored.
type lfsFile struct{ object, path string }

// parseLFSPointer returns the object id in text, and whether text is a pointer.
func parseLFSPointer(text string) (string, bool) {
	if !strings.HasPrefix(text, "version https://git-lfs.github.com/spec/v1\n") {
		return "", false
	}
	_, rest, _ := strings.Cut(text, "\noid sha256:")
	object, _, _ := strings.Cut(rest, "\n")
	return object, isLFSObjectID(object)
}

func isLFSObjectID(text string) bool { return len(text) == sha256HexBytes && isObjectID(text) }

func joinLFSObject(storage, object string) string {
	return filepath.Join(storage, "objects", object[:2], object[2:4], object)
}

// getLFSStorage returns the repository's own LFS directory.
func (r *repository) getLFSStorage() string {
	storage := r.config["lfs.storage"]
	if storage == "" {
		storage = lfsDirectoryName
	}
	if filepath.IsAbs(storage) {
		return storage
	}
	return filepath.Join(r.commonDirectory, storage)
}

// findLFSFiles returns the content behind the pointers among changes that the receiver's LFS server may lack.
// pointers maps blobs to LFS object ids.
func (r *repository) findLFSFiles(
	ctx context.Context, changes []pathChange, pointers map[string]string, carried *history,
) ([]lfsFile, error) {
	var lfsFiles []lfsFile
	var missingPaths []string
	isFound := map[string]bool{}
	for _, change := range changes {
		object, isPointer := pointers[change.after.object]
		isUncommitted := change.commit == ""
		if !isPointer || isFound[object] || !isUncommitted && !carried.isMissingSomewhere[change.commit] {
			continue
		}
		path, err := r.locateLFSObject(object, describeChange(change))
		switch {
		case err == nil:
			isFound[object] = true
			lfsFiles = append(lfsFiles, lfsFile{object, path})
		case !errors.Is(err, fs.ErrNotExist):
			return nil, err
		case isUncommitted || carried.isUnpushed[change.commit]:
			missingPaths = append(missingPaths, change.path)
		}
	}
	return lfsFiles, r.checkNotInLFS(ctx, missingPaths)
}

// locateLFSObject returns the path of the content of object, after checking that it may be sent.
func (r *repository) locateLFSObject(object, description string) (string, error) {
	file, err := os.Open(joinLFSObject(r.joinTemporary(lfsDirectoryName), object))
	if errors.Is(err, fs.ErrNotExist) {
		file, err = os.Open(joinLFSObject(r.getLFSStorage(), object))
	}
	if err != nil {
		return "", err
	}
	defer file.Close()
	if err := copyLFSObject(io.Discard, outbound.NewReader(description, file), object); err != nil {
		return "", err
	}
	return file.Name(), nil
}

// checkNotInLFS fails if LFS manages one of missingPaths. Any other file that reads like a pointer is plain content.
func (r *repository) checkNotInLFS(ctx context.Context, missingPaths []string) error {
	if len(missingPaths) == 0 {
		return nil
	}
	output, err := r.scratch.runWithInput(ctx, joinNUL(missingPaths), "check-attr", "-z", "--stdin", "filter")
	if err != nil {
		return err
	}
	var managedPaths []string
	fields := strings.Split(output, "\x00") // path, attribute, value
	for index := 0; index+2 < len(fields); index += 3 {
		if fields[index+2] == "lfs" {
			managedPaths = append(managedPaths, fields[index])
		}
	}
	if len(managedPaths) == 0 {
		return nil
	}
	return fmt.Errorf("%w: the Git LFS content of %s is not in this clone; run `git lfs fetch --all`",
		ErrCannotCarry, FormatPaths(managedPaths))
}

// copyLFSObject fails unless source hashes to object.
func copyLFSObject(destination io.Writer, source io.Reader, object string) error {
	hash := sha256.New()
	if _, err := io.Copy(io.MultiWriter(destination, hash), source); err != nil {
		return err
	}
	if actual := hex.EncodeToString(hash.Sum(nil)); actual != object {
		return fmt.Errorf("LFS object %.12s is corrupt: its SHA-256 is %.12s; run `git lfs fsck` where it was made",
			object, actual)
	}
	return nil
}

// importLFSObjects adds content to the repository's LFS directory, where the smudge filter and `git push` look for it.
// lfsObjects maps attached blobs to LFS object ids.
func (r *repository) importLFSObjects(ctx context.Context, lfsObjects map[string]string) error {
	if len(lfsObjects) == 0 {
		return nil
	}
	if r.config["filter.lfs.process"] == "" && r.config["filter.lfs.smudge"] == "" {
		return errors.New("the patch has Git LFS content, and LFS is not set up here; run `git lfs install`")
	}
	var blobs []string
	for blob, object := range lfsObjects {
		if _, err := os.Stat(joinLFSObject(r.getLFSStorage(), object)); err != nil {
			blobs = append(blobs, blob)
		}
	}
	return r.scratch.readObjects(ctx, blobs, func(blob string, _ int64, content io.Reader) error {
		path := joinLFSObject(r.getLFSStorage(), lfsObjects[blob])
		if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			return err
		}
		output, err := disk.CreateAtomic(path)
		if err != nil {
			return err
		}
		defer output.Abort()
		if err := copyLFSObject(output, content, lfsObjects[blob]); err != nil {
			return err
		}
		return output.Commit(0o600)
	})
}

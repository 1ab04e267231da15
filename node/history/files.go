package history

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/klauspost/compress/zstd"
	"github.com/tidwall/gjson"
)

const (
	maxSmallFileBytes = 64 << 10
	// maxDocumentBytes bounds a transcript that is one JSON value, which is parsed in memory.
	maxDocumentBytes = 512 << 20
)

// listFiles returns the paths under directory that match glob. It skips directories that are unreadable. A
// ** follows no symbolic link, since that could be a cycle.
func listFiles(directory, glob string) []string {
	if _, err := os.Stat(directory); err != nil {
		return nil // This is the usual case for a live session's subagents, and is much cheaper than a glob.
	}
	if parentGlob, rest, isRecursive := strings.Cut(glob, "/**/"); isRecursive {
		var paths []string
		for _, parent := range listFiles(directory, parentGlob) {
			paths = append(paths, listFiles(parent, "**/"+rest)...)
		}
		return paths
	}
	var options []doublestar.GlobOption
	if strings.HasPrefix(glob, "**/") {
		options = append(options, doublestar.WithNoFollow())
	}
	paths, _ := doublestar.Glob(os.DirFS(directory), glob, options...) // It fails only for an invalid pattern.
	for i, path := range paths {
		paths[i] = filepath.Join(directory, filepath.FromSlash(path))
	}
	return paths
}

// fileVersion changes whenever a file does.
type fileVersion struct{ sizeBytes, modifiedNanoseconds int64 }

// readFileVersion fails for anything but a regular file, because opening a FIFO would block.
func readFileVersion(path string) (fileVersion, error) {
	info, err := os.Stat(path)
	if err != nil {
		return fileVersion{}, err
	}
	if !info.Mode().IsRegular() {
		return fileVersion{}, fmt.Errorf("%s is not a regular file", path)
	}
	return fileVersion{info.Size(), info.ModTime().UnixNano()}, nil
}

func readSmallFile(path string) (string, error) {
	content, err := readFile(path, maxSmallFileBytes)
	return string(content), err
}

func readFile(path string, maxBytes int64) ([]byte, error) {
	version, err := readFileVersion(path)
	if err != nil {
		return nil, err
	}
	if version.sizeBytes > maxBytes {
		return nil, fmt.Errorf("%s has %d bytes, and the limit is %d", path, version.sizeBytes, maxBytes)
	}
	return os.ReadFile(path)
}

// followRecords returns a function that passes each new record of the file at path to parse.
func followRecords(session *Session, path string, parse func(gjson.Result)) readFunc {
	return followAbridgedRecords(session, path, func(next record) { parse(next.parseComplete()) })
}

// followAbridgedRecords is followRecords for a parser that needs the bulk strings of only some records.
func followAbridgedRecords(session *Session, path string, parse func(record)) readFunc {
	var offset int64
	var lastVersion fileVersion
	return func() error {
		version, err := readFileVersion(path)
		if err != nil || version == lastVersion {
			return err
		}
		if version.sizeBytes < offset || offset > 0 && !strings.HasSuffix(path, ".jsonl") {
			return errReplaced
		}
		readBytes, invalidLineCount, err := scanFile(path, offset, func(next record) bool {
			session.recordCount++
			parse(next)
			return true
		})
		offset += readBytes
		session.InvalidLineCount += invalidLineCount
		if err == nil {
			lastVersion = version
		}
		return err
	}
}

// scanFile is scanRecords for the file at path, from offset. A file whose name ends in .json is one record. One whose
// name ends in .zst is decompressed. Both are read from their start.
func scanFile(path string, offset int64, yield func(record) bool) (readBytes int64, invalidCount int, err error) {
	if strings.HasSuffix(path, ".json") {
		return scanDocument(path, yield)
	}
	if _, err := readFileVersion(path); err != nil {
		return 0, 0, err
	}
	file, err := os.Open(path)
	if err != nil {
		return 0, 0, err
	}
	defer file.Close()

	var content io.Reader = io.NewSectionReader(file, offset, math.MaxInt64-offset)
	if strings.HasSuffix(path, ".zst") {
		decoder, err := zstd.NewReader(file, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return 0, 0, fmt.Errorf("decompressing %s: %w", path, err)
		}
		defer decoder.Close()
		content = decoder
	}
	readBytes, invalidCount, err = scanRecords(content, yield)
	if err != nil {
		err = fmt.Errorf("reading %s: %w", path, err)
	}
	return readBytes, invalidCount, err
}

func scanDocument(path string, yield func(record) bool) (readBytes int64, invalidCount int, err error) {
	content, err := readFile(path, maxDocumentBytes)
	if err != nil {
		return 0, 0, err
	}
	document, isValid := new(recordScanner).parseRecord(trimRecord(content))
	if !isValid {
		return 0, 0, fmt.Errorf("%s is not a complete JSON object", path)
	}
	yield(document)
	return int64(len(content)), 0, nil
}

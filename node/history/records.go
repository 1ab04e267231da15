package history

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"creatura/ledger/entry"
)

const (
	// maxLineBytes is the length at which a line is truncated, which makes it invalid.
	maxLineBytes    = 64 << 20
	readBufferBytes = 256 << 10
	firstReadBytes  = 8 << 10
	// maxBracketCount bounds the nesting of a record. gjson validates recursively, so deeper input would overflow the
	// stack.
	maxBracketCount = 1 << 20
)

// record is a JSON object in a transcript. It is valid only during the call that receives it.
type record struct {
	text []byte
	// abridged is the object with an empty string under each bulk key, which is much cheaper to search.
	abridged gjson.Result
}

// isAbridged reports whether abridged lacks any of the text.
func (r record) isAbridged() bool { return len(r.abridged.Raw) < len(r.text) }

// parseComplete returns the object with all of its strings.
func (r record) parseComplete() gjson.Result {
	if r.isAbridged() {
		return gjson.ParseBytes(r.text)
	}
	return r.abridged
}

// recordScanner has the buffers for reading one file.
type recordScanner struct {
	reader   *bufio.Reader
	abridged []byte
}

var scannerPool = sync.Pool{New: func() any {
	return &recordScanner{reader: bufio.NewReaderSize(nil, readBufferBytes)}
}}

// scanRecords yields each line of r that is a JSON object, until yield returns false, and counts the other non-blank
// lines. readBytes excludes an invalid last line without a line feed, which its writer may yet complete.
func scanRecords(r io.Reader, yield func(record) bool) (readBytes int64, invalidCount int, err error) {
	scanner := scannerPool.Get().(*recordScanner)
	defer scannerPool.Put(scanner)
	scanner.reader.Reset(&rampingReader{reader: r, limitBytes: firstReadBytes})
	for err == nil {
		var line []byte
		var lineBytes int64
		line, lineBytes, err = scanner.readLine()
		parsed, isValid := scanner.parseRecord(line)
		if isValid || err == nil {
			readBytes += lineBytes
		}
		if !isValid && len(line) > 0 {
			invalidCount++
		}
		if isValid && !yield(parsed) {
			break
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return readBytes, invalidCount, err
}

// rampingReader doubles the size of its reads, so that a scan that stops at the first record reads little.
type rampingReader struct {
	reader     io.Reader
	limitBytes int
}

func (r *rampingReader) Read(buffer []byte) (int, error) {
	buffer = buffer[:min(len(buffer), r.limitBytes)]
	r.limitBytes = min(2*r.limitBytes, readBufferBytes)
	return r.reader.Read(buffer)
}

// readLine returns the next line, trimmed, and its size. With an error, it returns what preceded the error. The line is
// valid until the next call.
func (s *recordScanner) readLine() ([]byte, int64, error) {
	line, err := s.reader.ReadSlice('\n')
	lineBytes := int64(len(line))
	if errors.Is(err, bufio.ErrBufferFull) {
		line = bytes.Clone(line)
	}
	for errors.Is(err, bufio.ErrBufferFull) {
		var chunk []byte
		chunk, err = s.reader.ReadSlice('\n')
		lineBytes += int64(len(chunk))
		if len(line) <= maxLineBytes {
			line = append(line, chunk...)
		}
	}
	return trimRecord(line), lineBytes, err
}

func trimRecord(text []byte) []byte { return bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff"))) }

// parseRecord returns false unless text is a JSON object.
func (s *recordScanner) parseRecord(text []byte) (record, bool) {
	buffer, hasValidStrings := appendAbridged(s.abridged[:0], text)
	if cap(buffer) <= readBufferBytes {
		s.abridged = buffer
	}
	abridged := string(buffer)
	if !hasValidStrings || !isValidRecord(abridged) {
		return record{}, false
	}
	return record{text: text, abridged: gjson.Parse(abridged)}, true
}

func isValidRecord(line string) bool {
	if !strings.HasPrefix(line, "{") {
		return false
	}
	if len(line) > maxBracketCount && strings.Count(line, "[")+strings.Count(line, "{") > maxBracketCount {
		return false
	}
	return gjson.Valid(line)
}

// forEachMember visits the members of an object, or the elements of an array, in one pass. A Get for each member would
// rescan a long record.
func forEachMember(container gjson.Result, visit func(key string, value gjson.Result)) {
	container.ForEach(func(key, value gjson.Result) bool {
		visit(key.Str, value)
		return true
	})
}

// parseTimestamp returns zero unless text is an RFC 3339 time.
func parseTimestamp(text string) entry.Time {
	parsed, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return 0
	}
	return entry.NewTime(parsed)
}

// findUserText returns the first text in content, a string or an array of blocks, that has none of injectedPrefixes.
// Those mark text that the host tool added to the user's message.
func findUserText(content gjson.Result, injectedPrefixes ...string) string {
	userText := ""
	content.ForEach(func(_, block gjson.Result) bool {
		if block.IsObject() {
			block = block.Get("text")
		}
		if !hasAnyPrefix(strings.TrimSpace(block.Str), injectedPrefixes) {
			userText = block.Str
		}
		return userText == ""
	})
	return userText
}

func hasAnyPrefix(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

func containsAny(text string, substrings ...string) bool {
	return slices.ContainsFunc(substrings, func(substring string) bool { return strings.Contains(text, substring) })
}

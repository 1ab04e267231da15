package outbound

import (
	"bytes"
	"encoding/base64"
	"io"
	"regexp"
	"sync"

	"creatura/ledger/codec"
)

// keyWindowBytes is at least the length of the longest match of keyPattern, also in UTF-16.
const keyWindowBytes = 1024

// keyPattern matches the header of a key that codec.Armor wrote and the start of its body, which may be indented,
// quoted or escaped. A mention of the header in prose or source code has no body.
var keyPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^CREATURA[A-Z\s]{1,32}PRIVATE\s?KEY-----(?s:.){0,200}?[A-Za-z0-9+/]{48}`)
})

func containsKey(data []byte) bool { return containsArmoredKey(data) || containsKeyBody(data) }

// containsKeyBody finds the base64 of a cell's or an owner's key file without its armor lines. Decoded, that starts
// with the format version, the head of a CBOR map, the key 1, and an array of two strings of 32 bytes.
func containsKeyBody(data []byte) bool {
	// marker encodes the end of the key 1, the array head and the first string head.
	const marker, markerOffset, prefixBytes, secondHeadOffset = "Bglgg", 3, 56, 38
	for offset := 0; ; offset += len(marker) {
		index := bytes.Index(data[offset:], []byte(marker))
		if index < 0 {
			return false
		}
		offset += index
		start := offset - markerOffset
		if start < 0 || start+prefixBytes > len(data) {
			continue
		}
		decoded, err := base64.StdEncoding.AppendDecode(nil, data[start:start+prefixBytes])
		if err != nil || len(decoded) < secondHeadOffset+2 {
			continue
		}
		if decoded[0] == 1 && bytes.HasPrefix(decoded[secondHeadOffset:], decoded[4:6]) {
			return true
		}
	}
}

func containsArmoredKey(data []byte) bool {
	const maxHeaderBytes = 64
	marker := []byte("CREATURA")
	for {
		index := bytes.Index(data, marker)
		if index < 0 {
			return false
		}
		data = data[index:]
		isHeader := bytes.Contains(data[:min(len(data), maxHeaderBytes)], []byte("KEY-----"))
		if isHeader && keyPattern().Match(data[:min(len(data), keyWindowBytes)]) {
			return true
		}
		data = data[len(marker):]
	}
}

// decodeText decodes data by its byte order mark, if it has one. A redirection in Windows PowerShell saves UTF-16.
func decodeText(data []byte) []byte {
	decoded, err := io.ReadAll(codec.NewTextReader(bytes.NewReader(data)))
	if err != nil {
		return data
	}
	return decoded
}

type keyReader struct {
	name   string
	source io.Reader
	// head and tail are the first and the last keyWindowBytes that were read.
	head, tail []byte
	err        error
}

// NewReader returns a reader of source that fails with a *HomeError for name when it reads a creatura private key,
// at any offset. The consumer must discard what it has read if the reader fails.
func NewReader(name string, source io.Reader) io.Reader {
	return &keyReader{name: name, source: source}
}

func (r *keyReader) Read(buffer []byte) (int, error) {
	if r.err != nil {
		return 0, r.err
	}
	count, err := r.source.Read(buffer)
	if r.scanChunk(buffer[:count]) {
		r.err = &HomeError{Path: r.name, IsKey: true}
		return 0, r.err
	}
	return count, err
}

// scanChunk reports whether a key ends within chunk.
func (r *keyReader) scanChunk(chunk []byte) bool {
	if len(r.head) < keyWindowBytes {
		r.head = append(r.head, chunk[:min(len(chunk), keyWindowBytes-len(r.head))]...)
		if containsKey(decodeText(r.head)) {
			return true
		}
	}
	r.tail = append(r.tail, chunk[:min(len(chunk), keyWindowBytes)]...)
	if containsKey(r.tail) || containsKey(chunk) {
		return true
	}
	latest := r.tail
	if len(chunk) >= keyWindowBytes {
		latest = chunk
	}
	r.tail = append(r.tail[:0], latest[max(len(latest)-keyWindowBytes, 0):]...)
	return false
}

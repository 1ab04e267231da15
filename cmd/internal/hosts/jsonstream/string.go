package jsonstream

import (
	"errors"
	"io"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// unicodeEscapeBytes is the length of \uXXXX.
const unicodeEscapeBytes = 6

// stringReader yields the unescaped content of a string whose opening quote is consumed.
type stringReader struct {
	decoder *Decoder
	// pending is the part of a decoded escape sequence that has not been returned yet. It is a slice of buffer.
	pending []byte
	buffer  [utf8.UTFMax]byte
	// err is io.EOF once the closing quote is consumed.
	err error
}

func (r *stringReader) Read(output []byte) (int, error) {
	count := 0
	for count < len(output) && r.err == nil {
		var segmentBytes int
		segmentBytes, r.err = r.readSegment(output[count:])
		count += segmentBytes
	}
	return count, r.err
}

// readSegment copies pending bytes or a run of literal bytes to output, or consumes one escape or the closing quote.
func (r *stringReader) readSegment(output []byte) (int, error) {
	if len(r.pending) > 0 {
		count := copy(output, r.pending)
		r.pending = r.pending[count:]
		return count, nil
	}
	chunk, err := r.decoder.peekChunk()
	if err != nil {
		return 0, err
	}
	switch chunk[0] {
	case '"':
		r.decoder.discardBytes(1)
		return 0, io.EOF
	case '\\':
		character, err := r.decoder.readEscape()
		r.pending = utf8.AppendRune(r.buffer[:0], character)
		return 0, err
	}
	chunk = chunk[:min(len(chunk), len(output))]
	count := 0
	for count < len(chunk) && chunk[count] != '"' && chunk[count] != '\\' {
		count++
	}
	copy(output, chunk[:count])
	r.decoder.discardBytes(count)
	return count, nil
}

// readEscape consumes one escape sequence, or a surrogate pair of two. A lone surrogate decodes to U+FFFD.
func (d *Decoder) readEscape() (rune, error) {
	const names, characters = `"\/bfnrt`, "\"\\/\b\f\n\r\t"
	sequence, err := d.input.Peek(2)
	if err != nil {
		return 0, io.ErrUnexpectedEOF
	}
	if index := strings.IndexByte(names, sequence[1]); index >= 0 {
		d.discardBytes(len(sequence))
		return rune(characters[index]), nil
	}
	first, isValid := d.peekUnicodeEscape()
	if !isValid {
		return 0, errors.New("invalid JSON: malformed escape sequence in a string")
	}
	d.discardBytes(unicodeEscapeBytes)
	if !utf16.IsSurrogate(first) {
		return first, nil
	}
	second, isValid := d.peekUnicodeEscape()
	character := utf16.DecodeRune(first, second)
	if isValid && character != utf8.RuneError {
		d.discardBytes(unicodeEscapeBytes)
	}
	return character, nil
}

// peekUnicodeEscape returns the code unit if the input starts with \uXXXX. It does not wait for bytes past the string.
func (d *Decoder) peekUnicodeEscape() (codeUnit rune, isValid bool) {
	for index, expected := range []byte(`\u`) {
		prefix, err := d.input.Peek(index + 1)
		if err != nil || prefix[index] != expected {
			return 0, false
		}
	}
	sequence, err := d.input.Peek(unicodeEscapeBytes)
	if err != nil {
		return 0, false
	}
	value, err := strconv.ParseUint(string(sequence[2:]), 16, 16)
	return rune(value), err == nil
}

// Package jsonstream reads selected fields of a JSON value of any size in constant memory.
//
// The standard decoders buffer each string whole, even one that they skip. Here a string is an io.Reader.
// A skipped value is delimited but not validated.
package jsonstream

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
)

// MaxTextBytes is the length at which member names and the results of ReadText are truncated.
const MaxTextBytes = 32 << 10

// maxDepth bounds the nesting of a skipped value.
const maxDepth = 1 << 20

// Decoder reads one value. Each Read method consumes the next value, and skips it if it has another type.
type Decoder struct{ input *bufio.Reader }

// NewDecoder returns a Decoder that never waits for input beyond the end of a top-level object.
func NewDecoder(input io.Reader) *Decoder { return &Decoder{input: bufio.NewReader(input)} }

// peekChunk returns the buffered input. It blocks only if there is none.
func (d *Decoder) peekChunk() ([]byte, error) {
	chunk, err := d.input.Peek(max(d.input.Buffered(), 1))
	if errors.Is(err, io.EOF) {
		return nil, io.ErrUnexpectedEOF
	}
	if err != nil || len(chunk) > 1 {
		return chunk, err
	}
	return d.input.Peek(d.input.Buffered())
}

// discardBytes consumes count bytes that are already buffered, which cannot fail.
func (d *Decoder) discardBytes(count int) { _, _ = d.input.Discard(count) }

// peekToken skips whitespace and returns the next byte without consuming it.
func (d *Decoder) peekToken() (byte, error) {
	for {
		chunk, err := d.peekChunk()
		if err != nil {
			return 0, err
		}
		for index, token := range chunk {
			if token != ' ' && token != '\n' && token != '\r' && token != '\t' {
				d.discardBytes(index)
				return token, nil
			}
		}
		d.discardBytes(len(chunk))
	}
}

// acceptToken consumes the next token if it is expected, and reports whether it was.
func (d *Decoder) acceptToken(expected byte) (bool, error) {
	token, err := d.peekToken()
	if err != nil || token != expected {
		return false, err
	}
	d.discardBytes(1)
	return true, nil
}

func (d *Decoder) requireToken(expected byte) error {
	isFound, err := d.acceptToken(expected)
	if err == nil && !isFound {
		return fmt.Errorf("invalid JSON: expected %q", expected)
	}
	return err
}

// enterValue consumes the opening token of the next value and returns true, or skips a value that starts otherwise.
func (d *Decoder) enterValue(opening byte) (bool, error) {
	isFound, err := d.acceptToken(opening)
	if err != nil || isFound {
		return isFound, err
	}
	return false, d.Skip()
}

func (d *Decoder) readItems(opening, closing byte, readItem func() error) error {
	isEntered, err := d.enterValue(opening)
	if !isEntered {
		return err
	}
	for isFirst := true; ; isFirst = false {
		isClosed, err := d.acceptToken(closing)
		if err != nil || isClosed {
			return err
		}
		if !isFirst {
			if err := d.requireToken(','); err != nil {
				return err
			}
		}
		if err := readItem(); err != nil {
			return err
		}
	}
}

// ReadArray calls onElement for each element. onElement must consume one value.
func (d *Decoder) ReadArray(onElement func() error) error { return d.readItems('[', ']', onElement) }

// ReadObject calls onMember for each member. onMember must consume one value.
func (d *Decoder) ReadObject(onMember func(name string) error) error {
	return d.readItems('{', '}', func() error {
		var name string
		if err := d.ReadText(&name); err != nil {
			return err
		}
		if err := d.requireToken(':'); err != nil {
			return err
		}
		return onMember(name)
	})
}

// ReadString calls onContent with the unescaped content of a string, and skips what onContent does not read.
func (d *Decoder) ReadString(onContent func(io.Reader) error) error {
	isEntered, err := d.enterValue('"')
	if !isEntered {
		return err
	}
	content := &stringReader{decoder: d}
	if err := onContent(content); err != nil {
		return err
	}
	if content.err == nil {
		return d.skipStringContent()
	}
	if errors.Is(content.err, io.EOF) {
		return nil
	}
	return content.err
}

// ReadText stores the first MaxTextBytes of a string in target.
func (d *Decoder) ReadText(target *string) error {
	return d.ReadString(func(content io.Reader) error {
		var err error
		*target, err = ReadPrefix(content)
		return err
	})
}

// ReadPrefix returns the first MaxTextBytes of content as valid UTF-8.
func ReadPrefix(content io.Reader) (string, error) {
	prefix, err := io.ReadAll(io.LimitReader(content, MaxTextBytes))
	return strings.ToValidUTF8(string(prefix), "\uFFFD"), err
}

// Skip consumes the next value. It counts brackets, so nesting takes no memory.
func (d *Decoder) Skip() error {
	for depth := 0; depth <= maxDepth; {
		chunk, err := d.peekChunk()
		if err != nil {
			return err
		}
		index := bytes.IndexAny(chunk, `"{[]},`)
		if index < 0 {
			d.discardBytes(len(chunk))
			continue
		}
		token := chunk[index]
		if depth == 0 && (token == ',' || token == '}' || token == ']') {
			d.discardBytes(index) // The token ends a number or literal, and belongs to the enclosing value.
			return nil
		}
		d.discardBytes(index + 1)
		switch token {
		case '"':
			err = d.skipStringContent()
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
		if err != nil || depth == 0 {
			return err
		}
	}
	return fmt.Errorf("JSON nesting exceeds %d levels", maxDepth)
}

// skipStringContent consumes input through the closing quote. The input must not start inside an escape sequence.
func (d *Decoder) skipStringContent() error {
	isEscaped := false // whether the first byte of the next chunk follows an escaping backslash
	for {
		chunk, err := d.peekChunk()
		if err != nil {
			return err
		}
		if isEscaped {
			d.discardBytes(1)
			isEscaped = false
			continue
		}
		content, _, hasQuote := bytes.Cut(chunk, []byte{'"'})
		backslashCount := len(content) - len(bytes.TrimRight(content, `\`))
		isEscaped = backslashCount%2 == 1
		d.discardBytes(len(content))
		if hasQuote && !isEscaped {
			d.discardBytes(1)
			return nil
		}
	}
}

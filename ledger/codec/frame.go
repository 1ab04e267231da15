package codec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

// frameHeaderBytes covers a one-byte tag and the payload's length as a big-endian uint32.
const frameHeaderBytes = 1 + 4

// WriteFrame writes a frame header followed by payload.
func WriteFrame(w io.Writer, tag byte, payload []byte) error {
	header := [frameHeaderBytes]byte{tag}
	binary.BigEndian.PutUint32(header[1:], uint32(len(payload)))
	if _, err := w.Write(header[:]); err != nil {
		return err
	}
	if len(payload) == 0 {
		return nil // an empty write blocks on a synchronous pipe
	}
	_, err := w.Write(payload)
	return err
}

// ReadFrame reads one frame. It rejects a payload over maxBytes before reading it.
func ReadFrame(r io.Reader, maxBytes int) (tag byte, payload []byte, err error) {
	return ReadFrameInto(nil, r, maxBytes)
}

// ReadFrameInto is ReadFrame, but reuses buffer for the payload if its capacity suffices.
func ReadFrameInto(buffer []byte, r io.Reader, maxBytes int) (tag byte, payload []byte, err error) {
	tag, payloadBytes, err := ReadFrameHeader(r, maxBytes)
	if err != nil {
		return 0, nil, err
	}
	payload = slices.Grow(buffer[:0], payloadBytes)[:payloadBytes]
	return tag, payload, readFull(r, payload)
}

// ReadFrameHeader is ReadFrame, but leaves the payload for the caller to read.
func ReadFrameHeader(r io.Reader, maxBytes int) (tag byte, payloadBytes int, err error) {
	var header [frameHeaderBytes]byte
	if err := readFull(r, header[:]); err != nil {
		return 0, 0, err
	}
	length := binary.BigEndian.Uint32(header[1:])
	if int64(length) > int64(maxBytes) {
		return 0, 0, fmt.Errorf("frame of %d bytes is over the limit of %d", length, maxBytes)
	}
	return header[0], int(length), nil
}

// readFull reports every EOF as unexpected, because each framed protocol ends with an explicit frame.
func readFull(r io.Reader, buffer []byte) error {
	_, err := io.ReadFull(r, buffer)
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

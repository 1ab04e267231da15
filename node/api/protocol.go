// Package api is the contract between a node and its local clients: the
// operations, their JSON types, and the frames that carry them.
//
// On a new connection the node sends a Greeting. The client then makes calls,
// one at a time. In a call, the client sends a request frame and then any upload, as data
// frames terminated by an empty one. The node sends any item, data, reset and warning frames, and then a response or
// an error. Closing the connection cancels its call.
package api

import (
	"encoding/json"
	"errors"
	"io"
	"slices"
	"time"

	"golang.org/x/mod/semver"

	"creatura/ledger/codec"
)

// The frame tags. The payload of every frame except a data or reset frame is JSON.
const (
	TagGreeting = 'g'
	TagRequest  = 'q'
	TagResponse = 'a'
	TagError    = 'x'
	TagItem     = 'i'
	TagData     = 'd'
	TagWarning  = 'w'
	// TagReset is an empty frame that voids the data frames before it.
	TagReset = 'r'
)

const (
	// MaxRequestBytes limits a frame from a client, and MaxResponseBytes a frame from the node.
	MaxRequestBytes  = 4 << 20
	MaxResponseBytes = 1 << 30
)

// Method names an operation that takes a Req and returns a Res.
type Method[Req, Res any] string

// Listing names an operation that takes Req and yields any number of Item.
type Listing[Req, Item any] string

// None is the request or response of an operation that has none.
type None struct{}

// Request is the content of a request frame.
type Request struct {
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
	// IdempotencyKey identifies a write across attempts, and IsRetry is set on every attempt but the first.
	IdempotencyKey string `json:"idempotency_key,omitempty"`
	IsRetry        bool   `json:"retry,omitempty"`
}

// Greeting is the first frame on a connection, and identifies the node.
type Greeting struct {
	Build Build `json:"build"`
	PID   int   `json:"pid"`
	// SupportsRetry is set if the node honours Request.IdempotencyKey.
	SupportsRetry bool `json:"supports_retry,omitempty"`
}

// Build identifies a binary.
type Build struct {
	Version string `json:"version"`
	// ModifiedAt is the executable's modification time, which orders builds of the same version.
	ModifiedAt time.Time `json:"modified"`
}

// IsNewerThan reports whether b should replace other.
func (b Build) IsNewerThan(other Build) bool {
	if order := semver.Compare(b.Version, other.Version); order != 0 {
		return order > 0
	}
	return b.ModifiedAt.After(other.ModifiedAt)
}

// WriteJSONFrame writes a value as one frame.
func WriteJSONFrame(w io.Writer, tag byte, value any) error {
	payload, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return codec.WriteFrame(w, tag, payload)
}

// DataWriter writes bytes to W as data frames.
type DataWriter struct{ W io.Writer }

func (d DataWriter) Write(p []byte) (int, error) {
	writtenBytes := 0
	for chunk := range slices.Chunk(p, MaxRequestBytes) {
		if err := codec.WriteFrame(d.W, TagData, chunk); err != nil {
			return writtenBytes, err
		}
		writtenBytes += len(chunk)
	}
	return writtenBytes, nil
}

// Reset sends a reset frame.
func (d DataWriter) Reset() error { return codec.WriteFrame(d.W, TagReset, nil) }

// DataReader reads an upload from the data frames in R. It fails if R ends before the terminating empty frame.
type DataReader struct {
	R io.Reader
	// remainingBytes is the unread part of the current frame.
	remainingBytes int
	isComplete     bool
}

func (d *DataReader) Read(p []byte) (int, error) {
	if d.remainingBytes == 0 && !d.isComplete {
		_, frameBytes, err := codec.ReadFrameHeader(d.R, MaxRequestBytes)
		if err != nil {
			return 0, err
		}
		d.remainingBytes = frameBytes
		d.isComplete = frameBytes == 0
	}
	if d.isComplete {
		return 0, io.EOF
	}
	n, err := d.R.Read(p[:min(len(p), d.remainingBytes)])
	d.remainingBytes -= n
	if errors.Is(err, io.EOF) {
		return n, io.ErrUnexpectedEOF
	}
	return n, err
}

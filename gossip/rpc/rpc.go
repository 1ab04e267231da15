// Package rpc frames the responses to requests between cells and hubs, over any transport.
package rpc

import (
	"context"
	"errors"
	"fmt"
	"io"

	"creatura/ledger/codec"
)

// MaxMessageBytes limits the body of a request and the first frame of a response.
const MaxMessageBytes = 8 << 20

// Peer sends one request and returns the response stream, which the caller must close.
type Peer interface {
	Call(ctx context.Context, method string, body []byte) (io.ReadCloser, error)
}

// The first frame of a response has one of these tags.
const (
	tagResponse = 'a'
	tagError    = 'x'
)

// RemoteError is a peer's rejection of a request. Its fields are untrusted input.
type RemoteError struct {
	Code    string `cbor:"1,keyasint"`
	Message string `cbor:"2,keyasint"`
	// Revocation is the owner's record, if that is the cause. The requester must verify it.
	Revocation []byte `cbor:"3,keyasint,omitempty"`
}

func (e *RemoteError) Error() string { return fmt.Sprintf("%.300s", e.Message) }

// IsRemoteError reports whether err is or wraps a RemoteError.
func IsRemoteError(err error) bool {
	_, ok := errors.AsType[*RemoteError](err)
	return ok
}

// WriteResponse writes response as the first frame of a successful response.
func WriteResponse(w io.Writer, response any) error {
	return codec.WriteFrame(w, tagResponse, codec.Encode(response))
}

// WriteError writes err as a RemoteError. It returns err, joined with any write error.
func WriteError(w io.Writer, err error) error {
	remoteErr, ok := errors.AsType[*RemoteError](err)
	if !ok {
		remoteErr = &RemoteError{Code: "failed", Message: err.Error()}
	}
	writeErr := codec.WriteFrame(w, tagError, codec.Encode(remoteErr))
	return errors.Join(err, writeErr)
}

// ReadResponse decodes the frame of WriteResponse into response, or returns the *RemoteError of WriteError.
func ReadResponse(r io.Reader, response any) error {
	tag, payload, err := codec.ReadFrame(r, MaxMessageBytes)
	if err != nil {
		return err
	}
	if tag == tagResponse {
		return codec.Decode(payload, response)
	}
	remoteErr := new(RemoteError)
	if err := codec.Decode(payload, remoteErr); err != nil {
		return err
	}
	return remoteErr
}

// Call makes one request and decodes its single-frame response into response.
func Call(ctx context.Context, peer Peer, method string, body []byte, response any) error {
	stream, err := peer.Call(ctx, method, body)
	if err != nil {
		return err
	}
	defer stream.Close()
	return ReadResponse(stream, response)
}

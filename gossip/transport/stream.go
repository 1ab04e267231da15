package transport

import (
	"bufio"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/multiformats/go-multistream"

	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"

	"creatura/ledger/codec"
)

// A stream carries one request, as a header frame and a body frame, and then its response.
const (
	tagHeader = 'h'
	tagBody   = 'b'
)

const (
	maxHeaderBytes = 4 << 10
	// idleTimeout ends a stream that transfers nothing. A stream's total duration is unlimited.
	idleTimeout = 45 * time.Second
	// drainTimeout is how long a server discards the unread rest of a request.
	drainTimeout = 2 * time.Second
	// maxWriteBytes fits one yamux frame. Each write of this size restarts idleTimeout and is counted by the Monitor.
	maxWriteBytes = 60 << 10
)

// Call sends a request to peerID and returns the response stream, which the caller must close. It never dials.
func Call(
	ctx context.Context, localHost host.Host, peerID peer.ID, protocolID protocol.ID, header, body []byte,
) (io.ReadCloser, error) {
	rawStream, err := localHost.NewStream(network.WithNoDial(ctx, "requests use open connections"), peerID, protocolID)
	if err != nil {
		return nil, err
	}
	stream := &Stream{Stream: rawStream}
	stream.detachContext = context.AfterFunc(ctx, func() {
		// A reset alone does not interrupt a wait for the connection's send queue.
		_ = rawStream.SetDeadline(time.Now())
		_ = rawStream.Reset()
	})
	// The peer may reject a request without reading its body, so only reading the response gives the outcome.
	go func() { _ = writeRequest(stream, header, body) }()
	return stream, nil
}

// IsUnsupportedProtocol reports whether err means that the peer has no handler for a request's protocol.
func IsUnsupportedProtocol(err error) bool {
	return errors.Is(err, multistream.ErrNotSupported[protocol.ID]{})
}

func writeRequest(w io.Writer, header, body []byte) error {
	buffered := bufio.NewWriter(w)
	if err := codec.WriteFrame(buffered, tagHeader, header); err != nil {
		return err
	}
	if err := codec.WriteFrame(buffered, tagBody, body); err != nil {
		return err
	}
	return buffered.Flush()
}

// Handle registers handler for the requests of protocolID. The handler can authorize a request by its header before it
// calls ReadBody.
func Handle(localHost host.Host, protocolID protocol.ID, handler func(stream *Stream, header []byte)) {
	localHost.SetStreamHandler(protocolID, func(rawStream network.Stream) {
		stream := &Stream{Stream: rawStream}
		defer stream.Close()
		tag, header, err := codec.ReadFrame(stream, maxHeaderBytes)
		if err != nil || tag != tagHeader {
			return
		}
		handler(stream, header)
		drainRequest(rawStream)
	})
}

// drainRequest ends the response and discards the rest of the request. Closing a stream with unread bytes would reset
// it and lose the response.
func drainRequest(rawStream network.Stream) {
	if err := rawStream.CloseWrite(); err != nil {
		return
	}
	if err := rawStream.SetReadDeadline(time.Now().Add(drainTimeout)); err != nil {
		return
	}
	_, _ = io.Copy(io.Discard, rawStream)
}

// Stream is a libp2p stream that times out when idle.
type Stream struct {
	network.Stream
	// detachContext is nil for an inbound stream.
	detachContext func() bool
}

// ReadBody reads a request body of at most maxBytes. It counts against the peer's memory limit until the stream ends.
func (s *Stream) ReadBody(maxBytes int) ([]byte, error) {
	_, bodyBytes, err := codec.ReadFrameHeader(s, maxBytes)
	if err != nil {
		return nil, err
	}
	if err := s.Scope().ReserveMemory(bodyBytes, network.ReservationPriorityLow); err != nil {
		return nil, err
	}
	body := make([]byte, bodyBytes)
	if _, err := io.ReadFull(s, body); err != nil {
		return nil, err
	}
	return body, nil
}

func (s *Stream) Read(buffer []byte) (int, error) {
	_ = s.SetReadDeadline(time.Now().Add(idleTimeout))
	return s.Stream.Read(buffer)
}

func (s *Stream) Write(data []byte) (int, error) {
	writtenBytes := 0
	for chunk := range slices.Chunk(data, maxWriteBytes) {
		// This extends the read deadline too, because the response to a slow upload follows its last byte.
		_ = s.SetDeadline(time.Now().Add(idleTimeout))
		byteCount, err := s.Stream.Write(chunk)
		writtenBytes += byteCount
		if err != nil {
			return writtenBytes, err
		}
	}
	return writtenBytes, nil
}

// Close ends the stream, and any read or write in progress.
func (s *Stream) Close() error {
	if s.detachContext == nil {
		return s.Stream.Close()
	}
	s.detachContext()
	// Closing an outbound stream waits for the protocol negotiation and the send queue, and so for the peer.
	go func() { _ = s.Stream.Close() }()
	return nil
}

// Package server implements the node's side of the framed protocol that package api defines.
package server

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"creatura/gossip/syncutil"
	"creatura/ledger"
	"creatura/ledger/codec"
	"creatura/node/api"
	"creatura/node/internal/socket"
)

const (
	// shutdownTimeout is how long a stopping node waits for calls in progress.
	shutdownTimeout = 2 * time.Second
	// acceptRetryDelay follows a failed accept, as when the process is out of file descriptors.
	acceptRetryDelay = 10 * time.Millisecond
)

// Config configures a Server.
type Config struct {
	SocketPath string
	Build      api.Build
	Router     *Router
	// OnError is called with the error of each failed call.
	OnError func(error)
}

// Server serves a Router on a socket that only its user can open.
type Server struct {
	config   Config
	listener *socket.Listener
}

// Listen creates the socket. The caller must hold the home's lock, because an existing socket is replaced as stale.
func Listen(config Config) (*Server, error) {
	listener, err := socket.Listen(config.SocketPath)
	if err != nil {
		return nil, err
	}
	return &Server{config: config, listener: listener}, nil
}

// OwnsSocket reports whether the socket's path still leads to this server.
func (s *Server) OwnsSocket() bool { return s.listener.OwnsPath() }

// Serve accepts connections until ctx is canceled. It returns when every call has completed, or has been canceled
// after shutdownTimeout.
func (s *Server) Serve(ctx context.Context) {
	stopCloser := context.AfterFunc(ctx, func() { _ = s.listener.Close() })
	defer stopCloser()
	callCtx, cancelCalls := context.WithCancel(context.WithoutCancel(ctx))
	defer cancelCalls()
	var connections sync.WaitGroup
	for ctx.Err() == nil {
		conn, err := s.listener.Accept()
		if err != nil {
			syncutil.Sleep(ctx, acceptRetryDelay)
			continue
		}
		connections.Go(func() { s.serveConn(callCtx, ctx, conn) })
	}
	_ = s.listener.Close()
	timer := time.AfterFunc(shutdownTimeout, cancelCalls)
	defer timer.Stop()
	connections.Wait()
}

// serveConn serves calls until the client disconnects or ctx is canceled. Once acceptCtx is canceled it closes the
// connection between calls, but never before the first.
func (s *Server) serveConn(ctx, acceptCtx context.Context, conn net.Conn) {
	defer conn.Close()
	closeConn := func() { _ = conn.Close() }
	stopCloser := context.AfterFunc(ctx, closeConn)
	defer stopCloser()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	reader := bufio.NewReader(conn)
	writer := bufio.NewWriter(conn)
	greeting := api.Greeting{Build: s.config.Build, PID: os.Getpid(), SupportsRetry: true}
	if err := sendFrame(writer, api.TagGreeting, greeting); err != nil {
		return
	}
	request, err := readRequest(reader)
	for err == nil {
		call := &Call{Request: request, reader: reader, writer: writer, onDisconnect: cancel}
		// The client may have disconnected while its request was queued, as behind a suspended node.
		if socket.IsPeerClosed(conn) {
			cancel()
		}
		if s.config.Router.routes[request.Method].hasUpload {
			// The connection may hold unread data afterwards, so it cannot be reused.
			_ = s.serveCall(ctx, call)
			return
		}
		watchDone := call.watchDisconnect()
		if err := s.serveCall(ctx, call); err != nil {
			return
		}
		stopIdleCloser := context.AfterFunc(acceptCtx, closeConn)
		<-watchDone
		request, err = readRequest(reader)
		if !stopIdleCloser() {
			return
		}
	}
}

func readRequest(r io.Reader) (api.Request, error) {
	var request api.Request
	_, payload, err := codec.ReadFrame(r, api.MaxRequestBytes)
	if err != nil {
		return request, err
	}
	err = json.Unmarshal(payload, &request)
	return request, err
}

// serveCall dispatches call and sends either its warnings and response, or its error. It returns only write errors.
func (s *Server) serveCall(ctx context.Context, call *Call) error {
	response, err := s.config.Router.Dispatch(ctx, call)
	if err != nil {
		s.config.OnError(err)
		return sendFrame(call.writer, api.TagError, convertError(err))
	}
	for _, warning := range call.warnings {
		if err := api.WriteJSONFrame(call.writer, api.TagWarning, warning); err != nil {
			return err
		}
	}
	return sendFrame(call.writer, api.TagResponse, response)
}

func convertError(err error) *api.Error {
	converted := api.AsError(err)
	if errors.Is(err, context.Canceled) {
		converted.Code = api.Canceled
	}
	converted.IsInterrupted = errors.Is(err, ledger.ErrReopenRequired)
	return converted
}

// Package web serves the web page on a loopback port: one HTML document, and the node operations that it calls.
package web

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	"creatura/node/api"
)

const (
	readHeaderTimeout = 10 * time.Second
	idleTimeout       = time.Minute
	maxHeaderBytes    = 64 << 10
)

// CallFunc runs a node operation, and writes the frames that precede its response to frames.
type CallFunc func(ctx context.Context, request api.Request, frames io.Writer) (any, error)

// Config is what a Server needs.
type Config struct {
	Settings *Settings
	Call     CallFunc
}

// Server is a running HTTP server for the page.
type Server struct {
	Port int

	config Config
	// runID is random and public. A device's token is its signature of runID, and so expires with the server. A
	// process that binds the port afterwards cannot predict the next runID, and so obtains no usable token.
	runID string
	// urlToken is the secret of URL.
	urlToken     string
	pairingCodes pairingCodes
	httpServer   *http.Server
}

// Start serves the page on 127.0.0.1:port. Port 0 selects an ephemeral port.
func Start(ctx context.Context, port int, config Config) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp4", "127.0.0.1:"+strconv.Itoa(port))
	if err != nil {
		return nil, err
	}
	server := &Server{
		Port:     listener.Addr().(*net.TCPAddr).Port,
		config:   config,
		runID:    rand.Text(),
		urlToken: rand.Text(),
	}
	// The port is recorded first, because a change of it unpairs the devices.
	if err := config.Settings.SetPort(server.Port); err != nil {
		_ = listener.Close()
		return nil, err
	}
	server.httpServer = &http.Server{
		Handler:           server.newHandler(),
		ReadHeaderTimeout: readHeaderTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
	}
	go func() { _ = server.httpServer.Serve(listener) }()
	return server, nil
}

// URL returns the loopback address of the page, with a token that is valid until the server stops.
func (s *Server) URL() string {
	return fmt.Sprintf("http://127.0.0.1:%d/?token=%s", s.Port, s.urlToken)
}

// NewPairingURL returns an address at origin that pairs one device. Its code is in the fragment, which no proxy logs.
func (s *Server) NewPairingURL(origin string) string {
	return origin + "/#pair?code=" + s.pairingCodes.issueCode()
}

// Close closes the listener and every connection. It does nothing if s is nil.
func (s *Server) Close() {
	if s != nil {
		_ = s.httpServer.Close()
	}
}
